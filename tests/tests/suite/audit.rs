//! Recording without waiting.

use std::time::Duration;

use safenode_local::RulePolicy;
use safenode_local::server::{Fault, Server};
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Action, AuditLimits, Auditor, Gate, Verdict};

#[tokio::test]
async fn two_hundred_actions_against_a_limit_of_sixty_are_all_recorded_with_room_for_real_checks() {
    let window = Duration::from_secs(1);
    let server = Server::builder(RulePolicy::from_json(r#"{"version":1}"#).unwrap())
        .rate_limit(60, window)
        .start()
        .await
        .unwrap();
    server.script([Fault::Throttle {
        retry_after_secs: 1,
    }]);
    let gate = Gate::new(
        server
            .client()
            .rate_window(window)
            .retries(0)
            .build()
            .unwrap(),
    );
    let auditor = Auditor::new(&gate).unwrap();
    for _ in 0..200 {
        auditor.record(Action::new("read"));
    }

    while server.evaluations() < 48 {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    for _ in 0..10 {
        tokio::time::sleep(Duration::from_millis(20)).await;
        gate.check(&Action::new("pay")).await.unwrap();
    }
    let stats = auditor.flush().await;
    assert_eq!(stats.recorded, 200);
    assert_eq!(stats.failed, 0);
    assert_eq!(stats.dropped, 0);
    assert_eq!(stats.pending, 0);
    assert_eq!(server.evaluations(), 210);
}

#[tokio::test]
async fn all_that_is_dropped_or_fails_is_counted() {
    let gate = Gate::new(ScriptedPolicy::always(Verdict::deny("no")).once(Answer::outage()));
    let auditor = Auditor::with_limits(
        &gate,
        AuditLimits {
            items: 3,
            bytes: 10_000,
        },
    )
    .unwrap();
    auditor.record(Action::new("big").payload("x".repeat(10_000)));
    for _ in 0..5 {
        auditor.record(Action::new("small"));
    }
    let stats = auditor.flush().await;
    assert_eq!(stats.recorded, 2);
    assert_eq!(stats.failed, 1);
    assert_eq!(stats.dropped, 3);
}

#[test]
fn what_a_runtimes_shutdown_loses_is_counted() {
    let gate = Gate::new(ScriptedPolicy::always(Verdict::allow()));
    assert!(Auditor::new(&gate).is_err());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let auditor = runtime.block_on(async { Auditor::new(&gate).unwrap() });
    auditor.record(Action::new("before"));
    drop(runtime);
    auditor.record(Action::new("after"));
    assert_eq!(auditor.stats().dropped, 2);
    assert_eq!(auditor.stats().pending, 0);
}

#[tokio::test]
async fn a_panic_in_an_observer_or_a_policy_does_not_end_the_auditor() {
    let policy = |action: &Action| {
        assert_ne!(action.name(), "fatal", "a broken policy");
        Verdict::allow()
    };
    let gate = Gate::builder(policy)
        .observer(|_: &safenode_sdk::Event<'_>| panic!("a broken observer"))
        .build();
    let auditor = Auditor::new(&gate).unwrap();
    for name in ["first", "fatal", "last"] {
        auditor.record(Action::new(name));
    }
    let stats = auditor.flush().await;
    assert_eq!(stats.recorded, 2);
    assert_eq!(stats.failed, 1);
    assert_eq!(stats.dropped, 0);
}
