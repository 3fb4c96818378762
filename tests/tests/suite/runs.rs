//! A run's ceilings and ordering, and cancellation.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_guard::{Guard, Run, ToolCall};
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Approval, Gate, Verdict};
use safenode_tests::Counter;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::guard::allowing;

async fn runs(run: &Run, name: &str, cost: Value) -> bool {
    run.call(ToolCall::new(name, json!({ "cost": cost })), async |_| ())
        .await
        .is_ok()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_thousand_concurrent_calls_fill_a_ceiling_exactly_even_when_some_are_denied() {
    let policy = ScriptedPolicy::always(Verdict::allow())
        .on("denied", Verdict::deny("no"))
        .delay(Duration::from_millis(1));
    let guard =
        || Guard::builder(Gate::new(policy.clone())).context_from("*", "cost_estimate", "/cost");
    for guard in [guard().max_tool_calls(100), guard().max_cost(10.0)] {
        let (run, ran) = (guard.build().start("r"), Counter::default());
        let calls = (0..1000).map(|n| {
            let (run, ran, call) = (
                run.clone(),
                ran.clone(),
                ToolCall::new(
                    if n % 2 == 0 { "denied" } else { "fine" },
                    json!({ "cost": 0.1 }),
                ),
            );
            tokio::spawn(async move { run.call(call, async |_| _ = ran.add()).await.is_ok() })
        });
        let permitted = join_all(calls)
            .await
            .into_iter()
            .filter(|permitted| *permitted.as_ref().unwrap())
            .count();
        assert_eq!(
            (
                permitted,
                ran.get(),
                run.usage().tool_calls,
                run.usage().cost
            ),
            (100, 100, 100, 10.0)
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
        results.push(runs(&run, "t", cost).await);
    }
    assert_eq!(
        (results, policy.seen().len()),
        (vec![false, false, false, true, true, false], 2)
    );
    assert!(runs(&guard.start("b"), "t", json!(10)).await);
}

#[tokio::test]
async fn an_ordering_rule_waits_for_success_in_the_same_run() {
    let guard = allowing().1.only_after("pay_*", "lookup_vendor").build();
    let run = guard.start("a");
    let failed = run
        .call(ToolCall::new("lookup_vendor", json!({})), async |_| {
            Err::<(), _>("no such vendor".to_owned())
        })
        .await;
    assert!(failed.unwrap().is_err() && !runs(&run, "pay_invoice", json!(0)).await);
    assert!(
        runs(&run, "lookup_vendor", json!(0)).await && runs(&run, "pay_invoice", json!(0)).await
    );
    let turn = ["lookup_vendor", "pay_invoice"].map(|name| ToolCall::new(name, json!({})));
    let results = guard.start("b").call_all(turn, async |_| ()).await;
    assert_eq!([results[0].is_error, results[1].is_error], [false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_at_any_await_never_runs_and_gives_its_room_back() {
    let second = Duration::from_secs(1);
    // One second each for the hook, the policy and the approver, then for the hook and the policy again.
    for seconds in 0..5 {
        let guard = Guard::builder(Gate::new(
            ScriptedPolicy::always(Verdict::review("r")).delay(second),
        ))
        .before_async(move |call| async move { (sleep(second).await, Ok(call)).1 })
        .approver(move |_| async move {
            (
                sleep(second).await,
                Approval::Edit(json!({ "edited": true })),
            )
                .1
        });
        let (run, ran) = (
            guard.max_tool_calls(1).build().start("r"),
            Counter::default(),
        );
        let call = || run.call(ToolCall::new("t", json!({})), async |_| _ = ran.add());
        let cancelled = || timeout(second * seconds + second / 2, call());
        // The second of these waits for the first one's room.
        let (first, waiting) = tokio::join!(cancelled(), cancelled());
        sleep(second * 60).await;
        assert_eq!(
            (first.is_err(), waiting.is_err(), ran.get()),
            (true, true, 0)
        );
        assert_eq!((call().await.is_ok(), ran.get()), (true, 1));
    }
}
