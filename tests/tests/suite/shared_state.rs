//! What the clones of a client remember: throttles, a spent quota, and a service that is down.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::{Action, Client};
use safenode_tests::client;
use safenode_tests::raw::{RawServer, Step, reply};

const MOMENT: Duration = Duration::from_millis(800);

fn allow() -> Step {
    reply(200, "", r#"{"decision":"allow"}"#)
}

async fn ask(client: &Client) -> &'static str {
    client
        .clone()
        .evaluate(&Action::new("x"))
        .await
        .map_or_else(|error| error.name(), |_| "ok")
}

#[tokio::test]
async fn a_throttle_and_a_spent_quota_are_remembered_for_a_minute_at_most() {
    for (step, error) in [
        (reply(429, "retry-after: 3600\r\n", "{}"), "rate_limited"),
        (reply(429, "", r#"{"evaluations_cap":5}"#), "quota_exceeded"),
    ] {
        let server = RawServer::start([step, allow()]);
        let client = client(&server.url).build().unwrap();
        for _ in 0..20 {
            assert_eq!(ask(&client).await, error);
        }
        assert_eq!(server.requests.get(), 1);
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(61)).await;
        tokio::time::resume();
        assert_eq!(ask(&client).await, "ok");
    }
}

#[tokio::test]
async fn a_caller_can_wait_for_capacity_up_to_a_bound() {
    for (bound, expected, requests) in [(5000, "ok", 2), (500, "rate_limited", 1)] {
        let server = RawServer::start([reply(429, "retry-after: 1\r\n", "{}"), allow()]);
        let client = client(&server.url)
            .timeout(Duration::from_millis(900))
            .wait_for_capacity(Duration::from_millis(bound))
            .build()
            .unwrap();
        assert_eq!(ask(&client).await, expected);
        assert_eq!(server.requests.get(), requests);
    }
}

#[tokio::test]
async fn a_hanging_service_costs_a_few_timeouts_and_one_probe_ends_that() {
    let stall = Step::Stall(String::new());
    let server = RawServer::start([stall.clone(), stall.clone(), stall, allow()]);
    let client = client(&server.url)
        .timeout(MOMENT)
        .circuit_breaker(2, MOMENT)
        .build()
        .unwrap();
    assert_eq!(
        [ask(&client).await, ask(&client).await, ask(&client).await],
        ["timeout", "timeout", "unavailable"]
    );
    assert_eq!(server.requests.get(), 2);

    for (probe, requests) in [("timeout", 3), ("ok", 4)] {
        tokio::time::sleep(MOMENT).await;
        assert_eq!(
            join_all([(); 3].map(|()| ask(&client))).await,
            [probe, "unavailable", "unavailable"]
        );
        assert_eq!(server.requests.get(), requests);
    }
    assert_eq!(join_all([(); 3].map(|()| ask(&client))).await, ["ok"; 3]);
}

#[tokio::test]
async fn a_dropped_probe_lets_another_call_probe() {
    let server = RawServer::start([reply(503, "", ""), Step::Stall(String::new()), allow()]);
    let client = client(&server.url)
        .retries(0)
        .circuit_breaker(1, Duration::ZERO)
        .build()
        .unwrap();
    assert_eq!(ask(&client).await, "unavailable");
    assert!(tokio::time::timeout(MOMENT, ask(&client)).await.is_err());
    assert_eq!(ask(&client).await, "ok");
}

#[tokio::test]
async fn one_callers_short_deadline_or_bad_payload_does_not_open_the_breaker() {
    for step in [
        Step::Stall(String::new()),
        Step::Reset,
        reply(500, "", ""),
        reply(504, "", ""),
        reply(422, "", ""),
    ] {
        let server = RawServer::start([step, allow()]);
        let client = client(&server.url)
            .retries(0)
            .circuit_breaker(1, Duration::from_secs(60))
            .build()
            .unwrap();
        assert_ne!(ask(&client.with_timeout(MOMENT)).await, "ok");
        assert_eq!(ask(&client).await, "ok");
    }
}

#[tokio::test]
async fn a_caller_cannot_make_an_outage_by_padding_or_with_no_time() {
    let server = RawServer::start([Step::Reset]);
    let client = client(&server.url).build().unwrap();
    assert_eq!(
        client
            .evaluate(&Action::new("x").payload("x".repeat(100_000)))
            .await
            .unwrap_err()
            .name(),
        "payload_too_large"
    );
    assert_eq!(
        ask(&client.with_timeout(Duration::ZERO)).await,
        "invalid_action"
    );
}

#[tokio::test]
async fn a_key_that_is_echoed_with_escapes_is_still_removed() {
    let server = RawServer::start([reply(401, "", r#"{"message":"Bad abcd\/efgh"}"#)]);
    let error = client(&server.url)
        .api_key("abcd/efgh")
        .build()
        .unwrap()
        .evaluate(&Action::new("x"))
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("Bad [REDACTED:api_key]"),
        "{error}"
    );
}

#[tokio::test]
async fn a_large_request_does_not_open_the_breaker() {
    let padded = Action::new("x").payload("x".repeat(40_000));
    for step in [Step::Stall(String::new()), reply(502, "", "")] {
        let server = RawServer::start([step, allow()]);
        let builder = client(&server.url).timeout(MOMENT).retries(0);
        let client = builder
            .circuit_breaker(1, Duration::from_secs(60))
            .build()
            .unwrap();
        assert!(client.evaluate(&padded).await.is_err());
        assert_eq!(ask(&client).await, "ok");
    }
}

#[tokio::test]
async fn a_breaker_that_opened_long_ago_is_no_evidence_against_a_burst() {
    let server = RawServer::start([reply(503, "", ""), allow()]);
    let builder = client(&server.url).retries(0);
    let client = builder
        .circuit_breaker(1, Duration::from_secs(5))
        .build()
        .unwrap();
    assert_eq!(ask(&client).await, "unavailable");
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();
    assert_eq!(join_all([(); 3].map(|()| ask(&client))).await, ["ok"; 3]);
}
