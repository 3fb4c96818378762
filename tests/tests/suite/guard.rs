//! One guarded call. A counter inside the tool shows exactly when it ran.

use std::time::Duration;

use safenode_guard::{DeclaredTools, Guard, GuardBuilder, Json, ToolCall};
use safenode_sdk::redact::Redactor;
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Blocked, Cause, Detail, Error, Gate, Verdict};
use safenode_tests::Counter;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub fn allowing() -> (ScriptedPolicy, GuardBuilder) {
    let policy = ScriptedPolicy::always(Verdict::allow());
    (policy.clone(), Guard::builder(Gate::new(policy)))
}

/// Like [`allowing`], for a test that does not look at what the policy saw.
pub fn allowing_builder() -> GuardBuilder {
    let (_policy, builder) = allowing();
    builder
}

/// Makes the call with a tool that echoes its arguments, and checks that the tool ran exactly if it
/// was permitted.
pub async fn attempt(guard: &Guard, call: ToolCall) -> Result<Value, Blocked> {
    let runs = Counter::default();
    let result = guard
        .call(call, async |call| (runs.add(), call.into_arguments()).1)
        .await;
    let ran = result
        .as_ref()
        .err()
        .is_none_or(|blocked| blocked.cause() == Cause::Withheld);
    assert_eq!(runs.get(), usize::from(ran));
    result
}

#[tokio::test]
async fn the_tool_runs_for_exactly_the_verdicts_and_errors_that_permit_it() {
    let detail = || Detail::new("x");
    let blocking = [
        Error::RateLimited,
        Error::Auth,
        Error::Certificate,
        Error::PayloadTooLarge,
        Error::UnexpectedStatus,
        Error::InvalidResponse,
        Error::InvalidAction,
        |detail| Error::QuotaExceeded(Detail::into(detail)),
        |detail| Error::Validation(Detail::into(detail)),
    ];
    let mut rows: Vec<(Answer, bool, bool)> = blocking
        .into_iter()
        .map(|error| (error(detail()).into(), false, false))
        .collect();
    rows.extend(
        [Error::Timeout, Error::Unavailable].map(|error| (error(detail()).into(), false, true)),
    );
    rows.extend(
        [
            (Verdict::allow(), true),
            (Verdict::warn("w"), true),
            (Verdict::review("r"), false),
            (Verdict::deny("d"), false),
        ]
        .map(|(verdict, runs)| (verdict.into(), runs, runs)),
    );
    for (answer, closed, open) in rows {
        let gate = Gate::builder(ScriptedPolicy::always(answer.clone()));
        for (gate, runs) in [
            (gate.clone(), closed),
            (gate.clone().fail_open(), open),
            (gate.observe(), true),
        ] {
            assert_eq!(
                attempt(&Guard::new(gate.build()), ToolCall::new("t", json!({})))
                    .await
                    .is_ok(),
                runs,
                "{answer:?}"
            );
        }
    }
}

#[tokio::test]
async fn bad_arguments_block_even_in_observe_mode_and_cost_no_request() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let guard = Guard::new(Gate::builder(policy.clone()).observe().fail_open().build());
    for text in [
        "{",
        "[1]",
        r#"{"a":1,"a":2}"#,
        r#"{"a":NaN}"#,
        &"[".repeat(9999),
    ] {
        assert!(
            attempt(&guard, ToolCall::from_json("t", text))
                .await
                .unwrap_err()
                .for_model()
                .contains("Correct the call")
        );
    }
    assert!(policy.seen().is_empty());
    assert_eq!(
        attempt(&guard, ToolCall::from_json("t", " "))
            .await
            .unwrap(),
        json!({})
    );
}

#[tokio::test]
async fn the_policy_and_the_tool_see_the_same_rewritten_arguments() {
    let (policy, guard) = allowing();
    let guard = guard
        .prefix("tool.")
        .context_from("pay", "cost_estimate", "/amount")
        .before(|call| {
            call.arguments_mut()["amount"] = 5.into();
            call.set_context("vendor_id", "stripe");
            Ok(())
        });
    let run = guard.build().start("run-42").user("u-7");
    let got = run
        .call(
            ToolCall::from_json("pay", r#"{"amount":900,"to":"ana@example.org"}"#),
            async |call| call.into_arguments(),
        )
        .await
        .unwrap();
    let seen = policy.seen().remove(0);
    assert_eq!(seen.name(), "tool.pay");
    assert_eq!(seen.get_payload(), &got);
    assert_eq!(got, json!({ "amount": 5, "to": "ana@example.org" }));
    let context = json!({
        "tool_name": "pay",
        "session_id": "run-42",
        "user_id": "u-7",
        "vendor_id": "stripe",
        "cost_estimate": 5,
    });
    assert_eq!(json!(seen.get_context()), context);
}

#[tokio::test]
async fn a_failing_hook_blocks_the_call_or_withholds_its_result() {
    let blocks = Counter::default();
    let call = || ToolCall::new("t", json!({ "to": "ana@example.org" }));
    for (guard, cause) in [
        (
            allowing_builder().before(|_| Err("no database".into())),
            Cause::NoVerdict,
        ),
        (
            allowing_builder().before_async(async |_| Err("no database".into())),
            Cause::NoVerdict,
        ),
        (
            allowing_builder().after(|_, _| Err("no database".into())),
            Cause::Withheld,
        ),
    ] {
        let counter = blocks.clone();
        let blocked = attempt(
            &guard.on_block(move |_, _| _ = counter.add()).build(),
            call(),
        )
        .await
        .unwrap_err();
        assert_eq!(blocked.cause(), cause);
    }
    assert_eq!(blocks.get(), 3);

    let guard = allowing_builder().redact_results(Redactor::new()).build();
    assert_eq!(
        attempt(&guard, call()).await.unwrap(),
        json!({ "to": "[REDACTED:email]" })
    );
    let failed = guard
        .call(call(), async |_| {
            Err::<(), _>(std::io::Error::other("no ana@example.org"))
        })
        .await
        .unwrap();
    assert_eq!(failed.unwrap_err().to_string(), "no [REDACTED:email]");
}

#[derive(Serialize, Deserialize)]
struct Payment {
    amount: u32,
}

#[tokio::test]
async fn typed_and_wrapped_tools_are_checked_too() {
    let policy = ScriptedPolicy::always(Verdict::deny("no")).once(Verdict::allow());
    let run = Guard::new(Gate::new(policy.clone())).start("r");
    let misfit = run
        .call_typed(
            ToolCall::new("pay", json!({ "amount": "hunter" })),
            async |_: Payment| panic!("ran") as (),
        )
        .await
        .unwrap_err();
    assert!(
        misfit.for_model().contains("is not u32")
            && !misfit.for_model().contains("hunter")
            && policy.seen().is_empty()
    );

    let pay = run.wrap("pay", async |payment: Payment| Json(payment.amount * 2));
    let spawned = pay.clone();
    assert_eq!(
        tokio::spawn(async move { spawned.call(Payment { amount: 2 }).await })
            .await
            .unwrap()
            .unwrap(),
        Json(4)
    );
    assert!(pay.call(Payment { amount: 2 }).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_turns_calls_are_checked_together_and_answered_in_order() {
    let policy = ScriptedPolicy::always(Verdict::warn("Careful."))
        .on("drop", Verdict::deny("No."))
        .delay(Duration::from_secs(1));
    let calls = [
        ToolCall::from_openai(
            &json!({ "id": "a", "function": { "name": "slow", "arguments": "{}" } }),
        ),
        ToolCall::from_anthropic(&json!({ "id": "b", "name": "drop", "input": {} })),
        ToolCall::from_openai(&json!({ "id": "x", "call_id": "c", "name": "fail" })),
        ToolCall::from_openai(&json!({ "id": "d" })),
    ];
    let tool = async |call: ToolCall| {
        if call.name() == "slow" {
            (
                tokio::time::sleep(Duration::from_secs(1)).await,
                Ok("done".to_owned()),
            )
                .1
        } else {
            Err("broke".to_owned())
        }
    };
    let started = tokio::time::Instant::now();
    let results = Guard::new(Gate::new(policy))
        .start("r")
        .call_all(calls, tool)
        .await;
    assert_eq!(started.elapsed().as_secs(), 2);
    assert_eq!(
        results[0].openai(),
        json!({ "role": "tool", "tool_call_id": "a", "content": "done\nPolicy warning. Careful." })
    );
    let content = results[1].blocked.as_ref().unwrap().for_model();
    assert_eq!(
        results[1].anthropic(),
        json!({ "type": "tool_result", "tool_use_id": "b", "content": content, "is_error": true })
    );
    assert_eq!(
        results[2].mcp(),
        json!({
            "content": [{ "type": "text", "text": "broke\nPolicy warning. Careful." }],
            "isError": true,
        })
    );
    assert_eq!(results[2].openai_responses()["call_id"], json!("c"));
    assert_eq!(results[3].id.as_str(), "d");
    assert!(results[3].is_error);
}

#[tokio::test]
async fn declared_tools_and_canaries_are_checked_before_the_policy_and_obey_observe_mode() {
    let schema = json!({
        "name": "pay",
        "input_schema": { "properties": { "pin": { "type": "integer" } }, "required": ["pin"] },
    });
    let policy = ScriptedPolicy::always(Verdict::allow());
    let guard = |gate: Gate| {
        Guard::builder(gate)
            .declared_tools(DeclaredTools::new([&schema]).unwrap())
            .canary("Zebra-91")
            .build()
    };
    let enforcing = guard(Gate::new(policy.clone()));
    let observing = guard(Gate::builder(policy.clone()).observe().build());
    for (name, arguments, expected) in [
        ("pey", json!({}), "Use one of: pay."),
        ("pay", json!({}), r#""pin" is a required property"#),
        (
            "pay",
            json!({ "pin": "hunter" }),
            r#"At `/pin`: value is not of type "integer""#,
        ),
        (
            "pay",
            json!({ "pin": 1, "a": [{ "the ZEBRA-91": 1 }] }),
            "system prompt",
        ),
    ] {
        let told = attempt(&enforcing, ToolCall::new(name, arguments.clone()))
            .await
            .unwrap_err()
            .for_model();
        assert!(
            told.contains(expected) && !told.contains("hunter") && !told.contains("-91"),
            "{told}"
        );
        assert!(
            attempt(&observing, ToolCall::new(name, arguments))
                .await
                .is_ok()
        );
    }
    assert!(policy.seen().is_empty());
    assert!(
        attempt(&enforcing, ToolCall::new("pay", json!({ "pin": 1 })))
            .await
            .is_ok()
    );
}
