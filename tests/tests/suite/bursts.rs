//! An agent's own burst must not make a service look dead, and a dead one must still look so.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::Gate;
use safenode_tests::healthy::{Healthy, Options, Protocol};
use safenode_tests::raw::{RawServer, Step};
use safenode_tests::{check, client, fail_open};
use tokio::time::{sleep, timeout};

const SECOND: Duration = Duration::from_secs(1);

/// The different fates of calls that are made at once.
async fn burst(gate: &Gate, calls: usize) -> Vec<&'static str> {
    let fates = join_all((0..calls).map(|_| check(gate))).await;
    BTreeSet::from_iter(fates).into_iter().collect()
}

fn one_worker(protocol: Protocol) -> Healthy {
    Healthy::start(Options {
        protocol,
        delay: Duration::from_millis(100),
        workers: Some(1),
        ..Options::default()
    })
}

#[tokio::test]
async fn a_burst_that_the_service_cannot_finish_is_overloaded_and_leaves_the_breaker_closed() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let service = one_worker(protocol);
        let builder = service.client().timeout(SECOND).max_in_flight(8);
        let gate = fail_open(builder.circuit_breaker(1, SECOND * 600));
        assert_eq!(burst(&gate, 200).await, ["denied", "overloaded"]);
        assert_ne!(check(&gate).await, "ran");
    }
}

#[tokio::test]
async fn calls_over_the_cap_wait_their_turn() {
    let service = one_worker(Protocol::Http1);
    let gate = fail_open(service.client().timeout(SECOND * 60).max_in_flight(2));
    assert_eq!(burst(&gate, 6).await, ["denied"]);

    let server = RawServer::start([Step::Stall(String::new())]);
    let gate = fail_open(client(&server.url).timeout(SECOND * 60).max_in_flight(2));
    assert!(timeout(SECOND, burst(&gate, 6)).await.is_err());
    assert_eq!(server.requests.get(), 2);
}

#[tokio::test]
async fn a_service_that_works_through_calls_that_timed_out_is_not_down() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let service = one_worker(protocol);
        let gate = fail_open(service.client().timeout(SECOND));
        assert_eq!(burst(&gate, 80).await, ["denied", "overloaded"]);
        assert_eq!(check(&gate).await, "overloaded");
    }
}

#[tokio::test]
async fn a_service_that_works_through_cancelled_calls_is_not_down() {
    let service = one_worker(Protocol::Http1);
    let gate = fail_open(service.client().timeout(SECOND));
    let all_are_sent = async {
        while service.requests.get() < 60 {
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = burst(&gate, 60) => {}
        () = all_are_sent => {}
    }
    assert_eq!(check(&gate).await, "overloaded");
}

#[tokio::test]
async fn a_late_answer_closes_the_breaker() {
    let service = Healthy::start(Options {
        delay: SECOND * 2,
        ..Options::default()
    });
    let gate = fail_open(
        service
            .client()
            .timeout(SECOND)
            .circuit_breaker(1, SECOND * 600),
    );
    assert_eq!(check(&gate).await, "ran");
    let asks_again = async {
        while service.requests.get() < 2 {
            check(&gate).await;
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(SECOND * 60, asks_again).await.unwrap();
}

#[tokio::test]
async fn a_service_that_hangs_or_refuses_fails_open_for_a_whole_burst() {
    for steps in [vec![Step::Stall(String::new())], vec![Step::Reset], vec![]] {
        let server = RawServer::start(steps);
        let gate = fail_open(client(&server.url).max_in_flight(8));
        assert_eq!(burst(&gate, 200).await, ["ran"]);
    }
}

#[tokio::test]
async fn a_steady_stream_of_queued_calls_fails_open_while_the_service_hangs() {
    let server = RawServer::start([Step::Stall(String::new())]);
    let builder = client(&server.url).max_in_flight(2);
    let gate = fail_open(builder.circuit_breaker(u32::MAX, Duration::ZERO));
    let call_later = async |turn: u32| {
        sleep(SECOND / 10 * turn).await;
        check(&gate).await
    };
    assert_eq!(join_all((0..30).map(call_later)).await, ["ran"; 30]);
}
