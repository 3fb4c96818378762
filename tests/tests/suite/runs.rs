//! A run's identity, ceilings and ordering, and cancellation.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_guard::{Guard, Run, ToolCall};
use safenode_sdk::store::MemoryStore;
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Action, Approval, Blocked, Gate, Verdict};
use safenode_tests::Counter;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::guard::{allowing, allowing_builder};
use crate::limits::DistantStore;

async fn attempt(run: &Run, name: &str, cost: Value) -> Result<(), Blocked> {
    run.call(ToolCall::new(name, json!({ "cost": cost })), async |_| ())
        .await
}

async fn runs(run: &Run, name: &str) -> bool {
    attempt(run, name, json!(0)).await.is_ok()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_thousand_concurrent_calls_fill_a_ceiling_exactly_even_when_some_are_denied() {
    let policy = ScriptedPolicy::always(Verdict::allow())
        .on("denied", Verdict::deny("no"))
        .delay(Duration::from_millis(1));
    let guard =
        || Guard::builder(Gate::new(policy.clone())).context_from("*", "cost_estimate", "/cost");
    for guard in [
        guard().max_tool_calls(100).build(),
        guard().max_cost(10.0).build(),
    ] {
        let mut calls = Vec::new();
        for name in ["denied", "fine"].repeat(500) {
            let run = guard.start("r");
            calls.push(tokio::spawn(async move {
                attempt(&run, name, json!(0.1)).await
            }));
        }
        let results = join_all(calls).await;
        let permitted = results
            .iter()
            .filter(|result| matches!(result, Ok(Ok(()))))
            .count();
        assert_eq!(permitted, 100);
        let usage = json!(guard.start("r").usage());
        assert_eq!(
            usage,
            json!({ "steps": 1000, "tool_calls": 100, "cost": 10.0 })
        );
    }
}

#[tokio::test]
async fn ceilings_are_for_each_run_and_an_agent_cannot_refund_itself() {
    let (policy, guard) = allowing();
    let guard = guard
        .context_from("*", "cost_estimate", "/cost")
        .max_cost(10.0)
        .max_steps(5)
        .build();
    let run = guard.start("a");
    run.spend(4.0);
    let mut results = Vec::new();
    for cost in [
        json!(-5),
        json!("lots"),
        json!(7),
        json!("6"),
        json!(0),
        json!(0),
    ] {
        results.push(attempt(&run, "t", cost).await.is_ok());
    }
    assert_eq!(results, [false, false, false, true, true, false]);
    assert_eq!(policy.seen().len(), 2);
    assert!(attempt(&guard.start("b"), "t", json!(10)).await.is_ok());
}

#[tokio::test]
async fn an_unknown_cost_uses_up_the_budget() {
    let run = allowing_builder().max_cost(10.0).build().start("a");
    run.spend(f64::NAN);
    assert!(!runs(&run, "t").await);
}

#[tokio::test]
async fn one_id_is_one_run_for_every_guard_over_a_gate_until_it_ends() {
    let gate = Gate::new(|_: &Action| Verdict::allow());
    let start = |id: &str| {
        Guard::builder(gate.clone())
            .max_tool_calls(2)
            .build()
            .start(id)
    };
    assert!(runs(&start("conv-1"), "t").await);
    assert!(runs(&start("conv-1"), "t").await);

    let blocked = attempt(&start("conv-1"), "t", json!(0)).await.unwrap_err();
    assert_eq!(blocked.rules().collect::<Vec<_>>(), ["call_ceiling"]);
    assert!(
        blocked
            .for_model()
            .contains("this run's ceiling of 2, which has 0 left")
    );
    assert!(runs(&start("conv-2"), "t").await);

    start("conv-1").end().await.unwrap();
    assert!(runs(&start("conv-1"), "t").await);
}

#[tokio::test]
async fn a_hook_cannot_move_a_call_to_a_fresh_run() {
    let calls = Counter::default();
    let guard = allowing_builder().max_tool_calls(1).before(move |call| {
        call.set_context("session_id", calls.add());
        Ok(())
    });
    let run = guard.build().start("a");
    assert!(runs(&run, "t").await);
    assert!(!runs(&run, "t").await);
}

#[tokio::test(start_paused = true)]
async fn a_run_ends_after_its_idle_time_and_a_blocked_call_keeps_it_alive() {
    let hour = Duration::from_secs(3600);
    let guard = allowing_builder()
        .store(MemoryStore::new().idle_time(hour))
        .max_tool_calls(1)
        .build();
    let run = guard.start("a");
    assert!(runs(&run, "t").await);
    for _ in 0..3 {
        sleep(hour / 2).await;
        assert!(!runs(&run, "t").await);
    }
    sleep(hour).await;
    assert!(runs(&run, "t").await);
}

#[tokio::test(start_paused = true)]
async fn a_full_store_refuses_new_runs_and_forgets_no_live_one() {
    let day = Duration::from_secs(86_400);
    let store = MemoryStore::new().max_bytes(20_000).idle_time(day);
    let guard = allowing_builder().store(store).max_tool_calls(2).build();
    let mut admitted = 0;
    let refusal = loop {
        match attempt(&guard.start(admitted.to_string()), "t", json!(0)).await {
            Ok(()) => admitted += 1,
            Err(blocked) => break blocked,
        }
        assert!(admitted < 100, "the store has no bound");
    };
    assert!(
        refusal.to_string().contains("the memory store is full"),
        "{refusal}"
    );

    assert!(runs(&guard.start("0"), "t").await);
    assert!(!runs(&guard.start("0"), "t").await);

    guard.start("1").end().await.unwrap();
    assert!(runs(&guard.start("after an end"), "t").await);
    assert!(!runs(&guard.start("one more"), "t").await);
    sleep(day).await;
    assert!(runs(&guard.start("one more"), "t").await);
}

#[tokio::test]
async fn guards_that_count_nothing_or_are_dropped_leave_nothing_in_the_store() {
    let gate = Gate::builder(|_: &Action| Verdict::allow())
        .store(MemoryStore::new().max_bytes(2000))
        .build();
    for id in 0..100 {
        assert!(runs(&Guard::new(gate.clone()).start(id.to_string()), "t").await);
        let unnamed = Guard::builder(gate.clone()).max_tool_calls(1).build();
        assert!(runs(&unnamed.into(), "t").await);
    }
}

#[tokio::test]
async fn an_ordering_rule_waits_for_success_in_an_earlier_turn_of_the_same_run() {
    let guard = allowing_builder()
        .only_after("pay_*", "lookup_vendor")
        .build();
    let lookup = ToolCall::new("lookup_vendor", json!({}));
    let failed = guard
        .start("a")
        .call(lookup, async |_| Err::<(), _>("no such vendor"))
        .await;
    assert!(failed.unwrap().is_err());
    assert!(!runs(&guard.start("a"), "pay_invoice").await);
    assert!(!runs(&guard.start("a"), "mcp__bank__pay_invoice").await);
    assert!(runs(&guard.start("a"), "lookup_vendor").await);
    assert!(runs(&guard.start("a"), "pay_invoice").await);

    let turn = || ["lookup_vendor", "pay_invoice"].map(|name| ToolCall::new(name, json!({})));
    let run = guard.start("b");
    let first = run.call_all(turn(), async |_| ()).await;
    assert_eq!([first[0].is_error, first[1].is_error], [false, true]);
    let second = run.call_all(turn(), async |_| ()).await;
    assert_eq!([second[0].is_error, second[1].is_error], [false, false]);
}

#[tokio::test]
async fn calls_that_are_admitted_together_are_one_step() {
    let run = allowing_builder().max_steps(1).build().start("a");
    let turn = || ["a", "b"].map(|name| ToolCall::new(name, json!({})));
    assert!(run.admit_all(turn()).await.iter().all(Result::is_ok));
    assert!(run.admit_all(turn()).await.iter().all(Result::is_err));
}

#[tokio::test]
async fn a_spend_and_a_success_reach_a_distant_store_before_the_next_check() {
    let store = DistantStore::default();
    let guard = allowing_builder()
        .store(store.clone())
        .context_from("*", "cost_estimate", "/cost");
    let run = guard
        .max_cost(10.0)
        .only_after("pay", "lookup")
        .build()
        .start("a");
    assert!(runs(&run, "lookup").await);

    store.set_down(true);
    run.spend(8.0);
    assert_eq!(
        attempt(&run, "pay", json!(1))
            .await
            .unwrap_err()
            .error()
            .unwrap()
            .name(),
        "store"
    );

    store.set_down(false);
    assert!(attempt(&run, "pay", json!(3)).await.is_err());
    assert!(attempt(&run, "pay", json!(2)).await.is_ok());
    assert_eq!(run.load_usage().await.unwrap().cost, 10.0);
}

#[tokio::test]
async fn a_runs_context_reaches_its_hooks_its_policy_and_its_tools() {
    let (policy, guard) = allowing();
    let guard = guard.before(|call| {
        let tenant = call.context("org_id").cloned();
        call.set_context("seen_by_hook", tenant);
        Ok(())
    });
    let run = guard
        .build()
        .start("conv-1")
        .user("u-7")
        .tenant("acme")
        .context("plan", "pro");
    let call = ToolCall::new("t", json!({})).with_id("c-1");
    let request =
        async |call: ToolCall| json!(Action::new("GET shop").caller(&call.caller()).get_context());
    let request_context = run.call(call, request).await.unwrap();
    assert_eq!(
        request_context,
        json!({ "session_id": "conv-1", "user_id": "u-7", "org_id": "acme", "plan": "pro" })
    );

    let seen = policy.seen().remove(0);
    assert_eq!(seen.get_context()["seen_by_hook"], "acme");
    assert_eq!(seen.get_tenant().as_deref(), Some("acme"));
    assert_eq!(seen.get_call_id(), Some("c-1"));
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_at_any_await_never_runs_and_takes_nothing() {
    let second = Duration::from_secs(1);
    // One second each for the hook, the policy and the approver, then the hook and the policy
    // again.
    for seconds in 0..5 {
        let policy = ScriptedPolicy::always(Verdict::review("r")).delay(second);
        let guard = Guard::builder(Gate::new(policy))
            .before_async(move |call| async move {
                sleep(second).await;
                Ok(call)
            })
            .approver(move |_| async move {
                sleep(second).await;
                Approval::Edit(json!({ "edited": true }))
            });
        let run = guard.max_tool_calls(1).build().start("r");
        let ran = Counter::default();
        let call = || run.call(ToolCall::new("t", json!({})), async |_| _ = ran.add());

        assert!(
            timeout(second * seconds + second / 2, call())
                .await
                .is_err()
        );
        sleep(second * 60).await;
        assert_eq!(ran.get(), 0);
        assert!(call().await.is_ok());
        assert_eq!(ran.get(), 1);
    }
}
