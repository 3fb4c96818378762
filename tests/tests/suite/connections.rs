//! Connections that a server retires, and proxies that refuse.

use safenode_tests::healthy::{Healthy, Options, Protocol, Refusal};
use safenode_tests::raw::{RawServer, Step, reply, verdict};
use safenode_tests::{check, client, fail_open};

fn refusing_after(requests: usize, refusal: Refusal) -> Healthy {
    Healthy::start(Options {
        protocol: Protocol::Http2,
        refuse_after: Some((requests, refusal)),
        ..Options::default()
    })
}

#[tokio::test]
async fn after_a_goaway_or_a_refused_stream_the_request_is_sent_on_a_new_connection() {
    for refusal in [Refusal::GoAway, Refusal::RefusedStream] {
        let service = refusing_after(1, refusal);
        let gate = fail_open(service.client().retries(0));
        for _ in 0..6 {
            assert_eq!(check(&gate).await, "denied", "{refusal:?}");
        }
        assert_eq!(service.requests.get(), 6);
    }
}

#[tokio::test]
async fn a_server_that_turns_every_stream_away_is_not_down() {
    for (refusal, expected) in [
        (Refusal::RefusedStream, "overloaded"),
        (Refusal::InternalError, "network"),
    ] {
        let gate = fail_open(refusing_after(0, refusal).client());
        assert_eq!(check(&gate).await, expected);
    }
}

#[tokio::test]
async fn a_request_on_a_connection_that_closes_as_it_is_reused_is_sent_again() {
    for closing in [Step::Send(String::new()), Step::Reset, reply(408, "", "")] {
        let server = RawServer::start([verdict("deny"), closing, verdict("deny")]);
        let gate = fail_open(client(&server.url).retries(0));
        assert_eq!(check(&gate).await, "denied");
        assert_eq!(check(&gate).await, "denied");
        assert_eq!(server.requests.get(), 3);
    }
}

#[tokio::test]
async fn a_reset_on_the_new_connection_is_an_outage_and_a_timeout_is_not_sent_again() {
    for (fault, requests) in [(Step::Reset, 3), (Step::Stall(String::new()), 2)] {
        let server = RawServer::start([verdict("deny"), fault]);
        let gate = fail_open(client(&server.url));
        assert_eq!(check(&gate).await, "denied");
        assert_eq!(check(&gate).await, "ran");
        assert_eq!(server.requests.get(), requests);
    }
}

#[tokio::test]
async fn a_proxy_that_opens_no_tunnel_blocks() {
    let mut cases = vec![
        (vec![reply(407, "", "")], "auth"),
        (vec![Step::Send("not HTTP\r\n\r\n".into())], "network"),
        (vec![Step::Send(String::new())], "network"),
        (vec![Step::Reset], "network"),
        (vec![], "network"),
    ];
    for status in [302, 403, 429, 502, 503] {
        cases.push((vec![reply(status, "", "")], "network"));
    }
    for (steps, expected) in cases {
        let server = RawServer::start(steps);
        let proxy = reqwest::Proxy::all(&server.url).unwrap();
        // A loopback URL would bypass the proxy. Only the proxy is told this name.
        let builder = client("https://policy.invalid");
        let gate = fail_open(builder.http(|http| http.proxy(proxy).tls_certs_only([])));
        assert_eq!(check(&gate).await, expected);
    }
}
