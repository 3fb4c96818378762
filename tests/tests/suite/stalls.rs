//! Time that we lose ourselves says nothing about the service.

use std::thread;
use std::time::Duration;

use futures_util::future::join;
use safenode_sdk::{Action, Event, Gate};
use safenode_tests::healthy::{Healthy, Options, Protocol};
use safenode_tests::raw::{RawServer, Step};
use safenode_tests::{check, client, fail_open, fate};
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

const DEADLINE: Duration = Duration::from_secs(1);
const STALL: Duration = Duration::from_millis(1500);

fn answering_after(delay: Duration) -> Healthy {
    Healthy::start(Options {
        delay,
        ..Options::default()
    })
}

async fn until_asked(service: &Healthy, requests: usize) {
    while service.requests.get() < requests {
        sleep(Duration::from_millis(5)).await;
    }
}

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
fn after_a_blocking_tool_the_answer_is_taken_if_it_came() {
    for (delay, expected) in [(DEADLINE / 3, "denied"), (DEADLINE * 60, "overloaded")] {
        for runtime in [one_thread(), Runtime::new().unwrap()] {
            let service = answering_after(delay);
            let gate = fail_open(service.client().timeout(DEADLINE));
            let tool = async {
                until_asked(&service, 1).await;
                thread::sleep(STALL);
            };
            let (fate, ()) = runtime.block_on(join(check(&gate), tool));
            assert_eq!(fate, expected);
        }
    }
}

#[tokio::test]
async fn a_stall_that_ends_just_before_the_deadline_is_not_an_outage() {
    let service = answering_after(DEADLINE * 3 / 4);
    let gate = fail_open(service.client().timeout(DEADLINE));
    let tool = async { thread::sleep(DEADLINE * 9 / 10) };
    let (fate, ()) = join(check(&gate), tool).await;
    assert_eq!(fate, "overloaded");
}

#[tokio::test]
async fn a_short_stall_does_not_hide_a_real_outage() {
    let service = answering_after(DEADLINE * 60);
    let gate = fail_open(service.client().timeout(DEADLINE * 3));
    let tool = async { thread::sleep(DEADLINE / 5) };
    let (fate, ()) = join(check(&gate), tool).await;
    assert_eq!(fate, "ran");
}

#[tokio::test]
async fn after_a_long_stall_a_refusal_is_still_an_outage_and_a_hang_up_is_not() {
    for (steps, expected) in [(vec![], "ran"), (vec![Step::Reset], "overloaded")] {
        let server = RawServer::start(steps);
        let gate = fail_open(client(&server.url).timeout(DEADLINE * 2));
        let tool = async { thread::sleep(STALL) };
        let (fate, ()) = join(check(&gate), tool).await;
        assert_eq!(fate, expected);
    }
}

#[tokio::test]
async fn a_slow_observer_does_not_open_the_gate_for_another_call() {
    let service = answering_after(DEADLINE / 3);
    let client = service.client().timeout(DEADLINE).build().unwrap();
    let gate = Gate::builder(client)
        .fail_open()
        .observer(|_: &Event<'_>| thread::sleep(STALL))
        .build();
    let second = async {
        sleep(DEADLINE / 6).await;
        check(&gate).await
    };
    let (first, second) = join(check(&gate), second).await;
    for fate in [first, second] {
        assert!(matches!(fate, "denied" | "overloaded"), "{fate}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn a_task_that_blocks_does_not_hold_up_the_connection_that_others_share() {
    let service = Healthy::start(Options {
        protocol: Protocol::Http2,
        ..Options::default()
    });
    let gate = fail_open(service.client().timeout(DEADLINE));
    assert_eq!(check(&gate).await, "denied");
    let shared = gate.clone();
    let blocker = tokio::spawn(async move {
        let tool = async { thread::sleep(STALL * 2) };
        join(check(&shared), tool).await
    });
    while !blocker.is_finished() {
        assert_ne!(check(&gate).await, "ran");
    }
    assert_ne!(blocker.await.unwrap().0, "ran");
}

#[tokio::test]
async fn a_blocking_check_after_an_async_one_reaches_the_service() {
    let service = answering_after(Duration::ZERO);
    let gate = fail_open(service.client());
    assert_eq!(check(&gate).await, "denied");
    assert_eq!(fate(gate.check_blocking(&Action::new("x"))), "denied");
    assert_eq!(check(&gate).await, "denied");
    assert_eq!(service.requests.get(), 3);
}

#[test]
fn a_runtime_that_is_idle_or_gone_does_not_hold_up_another() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let service = Healthy::start(Options {
            protocol,
            ..Options::default()
        });
        let gate = fail_open(service.client());
        let idle = one_thread();
        assert_eq!(idle.block_on(check(&gate)), "denied");
        for _ in 0..3 {
            assert_eq!(one_thread().block_on(check(&gate)), "denied");
        }
        assert_eq!(idle.block_on(check(&gate)), "denied");
        assert_eq!(service.requests.get(), 5);
    }
}

#[test]
fn a_full_pool_of_blocking_threads_does_not_hold_up_a_name_lookup() {
    let service = answering_after(Duration::ZERO);
    let gate = fail_open(
        service
            .client()
            .base_url(service.url.replace("127.0.0.1", "localhost")),
    );
    let runtime = Builder::new_current_thread()
        .max_blocking_threads(1)
        .enable_all()
        .build()
        .unwrap();
    let (_keeps_the_tool_busy, never) = std::sync::mpsc::channel::<()>();
    runtime.spawn_blocking(move || never.recv());
    assert_eq!(runtime.block_on(check(&gate)), "denied");
}

#[cfg(unix)]
#[tokio::test]
async fn a_suspended_process_does_not_blame_the_service() {
    if !safenode_tests::is_own_process("true") {
        return;
    }
    // The service is suspended with us, and then needs longer than is left.
    let service = answering_after(DEADLINE * 60);
    let gate = fail_open(service.client().timeout(DEADLINE));
    let suspend = async {
        until_asked(&service, 1).await;
        let script = "kill -STOP $PPID; sleep 2; kill -CONT $PPID";
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", script]).status().await.unwrap()
    };
    let (fate, status) = join(check(&gate), suspend).await;
    assert!(status.success());
    assert_eq!(fate, "overloaded");
}
