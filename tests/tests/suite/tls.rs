//! Real TLS on loopback.

use std::sync::Arc;

use safenode_sdk::{Action, Gate};
use safenode_tests::raw::{head, read_request};
use safenode_tests::{client, serve};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

async fn allowing_server() -> (String, reqwest::Certificate) {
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
    let (acceptor, listener) = (
        TlsAcceptor::from(Arc::new(config)),
        tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let url = format!(
        "https://localhost:{}",
        listener.local_addr().unwrap().port()
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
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
    (
        url,
        reqwest::Certificate::from_der(made.cert.der()).unwrap(),
    )
}

#[tokio::test]
async fn only_a_trusted_certificate_lets_an_action_run_even_under_fail_open() {
    let ((url, own), (_, strangers)) = (allowing_server().await, allowing_server().await);
    let plain = serve(axum::Router::new()).await.replace("http:", "https:");
    let wrong_name = url.replace("localhost", "127.0.0.1");
    for (url, trusted, error) in [
        (&url, &own, None),
        (&url, &strangers, Some("certificate")),
        (&wrong_name, &own, Some("certificate")),
        (&plain, &own, Some("certificate")),
    ] {
        let trusted = trusted.clone();
        let patient = client(url).connect_timeout(std::time::Duration::from_secs(2));
        let gate = Gate::builder(
            patient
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
