//! Real TLS on loopback.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::{Action, ClientBuilder, Decision, Gate, SafeNode};
use safenode_tests::healthy::{Healthy, Options};
use safenode_tests::raw::{head, listen, read_request};
use safenode_tests::{Counter, check, client, fail_open, serve};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

fn self_signed() -> (ServerConfig, reqwest::Certificate) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der()).into();
    let config = ServerConfig::builder_with_provider(Arc::new(
        tokio_rustls::rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![made.cert.der().clone()], key)
    .unwrap();
    let certificate = reqwest::Certificate::from_der(made.cert.der()).unwrap();
    (config, certificate)
}

async fn allowing_server(handshake: Duration) -> (String, reqwest::Certificate) {
    let (config, certificate) = self_signed();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let (listener, url) = listen();
    let url = url.replace("http://127.0.0.1", "https://localhost");
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::time::sleep(handshake).await;
            let Ok(mut stream) = acceptor.accept(stream).await.map(BufReader::new) else {
                continue;
            };
            read_request(&mut stream).await;
            let body = r#"{"decision":"allow"}"#;
            stream
                .write_all((head(200, "", body.len()) + body).as_bytes())
                .await
                .unwrap();
            let _ = stream.shutdown().await;
        }
    });
    (url, certificate)
}

#[tokio::test]
async fn only_a_trusted_certificate_lets_an_action_run_even_under_fail_open() {
    let (url, own) = allowing_server(Duration::ZERO).await;
    let (_, strangers) = allowing_server(Duration::ZERO).await;
    let plain = serve(axum::Router::new()).await.replace("http:", "https:");
    let wrong_name = url.replace("localhost", "127.0.0.1");
    for (url, trusted, error) in [
        (&url, &own, None),
        (&url, &strangers, Some("certificate")),
        (&wrong_name, &own, Some("certificate")),
        (&plain, &own, Some("certificate")),
    ] {
        let trusted = trusted.clone();
        let gate = Gate::builder(
            client(url)
                .http(|http| http.tls_certs_only([trusted]))
                .build()
                .unwrap(),
        )
        .fail_open()
        .build();
        match gate.check(&Action::new("x")).await {
            Ok(permit) => assert_eq!((permit.is_degraded(), error), (false, None), "{permit:?}"),
            Err(blocked) => assert_eq!(
                blocked.error().map(|error| error.name()),
                error,
                "{blocked}"
            ),
        }
    }
}

#[tokio::test]
async fn a_slow_handshake_may_take_as_long_as_the_deadline_allows() {
    let short = Duration::from_millis(200);
    let long = Duration::from_secs(30);
    let (url, certificate) = allowing_server(Duration::from_millis(700)).await;
    let builder = || {
        let trusted = certificate.clone();
        client(&url).http(|http| http.tls_certs_only([trusted]))
    };
    let raised = |builder: ClientBuilder<SafeNode>| {
        builder.timeout(short).build().unwrap().with_timeout(long)
    };
    for client in [
        builder().timeout(long).build().unwrap(),
        raised(builder()),
        raised(builder().connect_timeout(short / 2)),
    ] {
        let evaluation = client.evaluate(&Action::new("x")).await.unwrap();
        assert_eq!(evaluation.decision(), Decision::Allow);
    }
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_an_outage_unless_its_limit_is_too_short_to_tell() {
    let (url, certificate) = allowing_server(Duration::from_secs(600)).await;
    let builder = || {
        let trusted = certificate.clone();
        client(&url).http(|http| http.tls_certs_only([trusted]))
    };
    for (builder, expected) in [
        (builder(), "timeout"),
        (builder().connect_timeout(Duration::from_secs(1)), "timeout"),
        (
            builder().connect_timeout(Duration::from_micros(500)),
            "overloaded",
        ),
    ] {
        let result = builder.build().unwrap().evaluate(&Action::new("x")).await;
        assert_eq!(result.unwrap_err().name(), expected);
    }
}

#[tokio::test]
async fn a_burst_that_finds_no_http2_connection_does_not_open_one_for_each_call() {
    let (mut config, certificate) = self_signed();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let (listener, url) = listen();
    let service = Healthy::start(Options::default());
    let connections = Counter::default();
    let counter = connections.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            counter.add();
            if let Ok(stream) = acceptor.accept(stream).await {
                tokio::spawn(service.clone().serve_http2(stream));
            }
        }
    });
    let builder = client(url.replace("http://127.0.0.1", "https://localhost"))
        .timeout(Duration::from_secs(60))
        .http(|http| http.tls_backend_rustls().tls_certs_only([certificate]));
    let gate = fail_open(builder);
    let burst = (0..100).map(|_| check(&gate));
    assert_eq!(join_all(burst).await, ["denied"; 100]);
    assert!(connections.get() < 10, "{}", connections.get());
}
