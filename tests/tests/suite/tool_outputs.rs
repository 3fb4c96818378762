//! What a tool may take and return, and what a hook's failure tells the model.

use safenode_guard::{Guard, Json, Refusal, Serialized, ToolCall, ToolResult};
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, Cause, Gate, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::guard::{allowing_builder, attempt};

#[derive(Debug, PartialEq, Serialize)]
struct Receipt {
    to: &'static str,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum PayError {
    #[error("{0} has no account")]
    NoAccount(&'static str),
}

fn call() -> ToolCall {
    ToolCall::new("t", json!({}))
}

fn redacting() -> Guard {
    allowing_builder().redact_results(Redactor::new()).build()
}

#[tokio::test]
async fn a_tool_gets_back_its_own_types() {
    let guard = redacting();
    let paid = guard
        .call(call(), async |_| Ok::<_, PayError>(Receipt { to: "u-7" }))
        .await;
    assert_eq!(paid.unwrap(), Ok(Receipt { to: "u-7" }));
    let failed = guard
        .call(call(), async |_| {
            Err::<Receipt, _>(PayError::NoAccount("u-7"))
        })
        .await;
    assert_eq!(failed.unwrap(), Err(PayError::NoAccount("u-7")));
    let infallible = guard
        .call(call(), async |_| Serialized(Receipt { to: "u-7" }))
        .await;
    assert_eq!(infallible.unwrap().0, Receipt { to: "u-7" });
    assert_eq!(guard.call(call(), async |_| "done").await.unwrap(), "done");
    assert_eq!(
        guard
            .call(call(), async |_| Err::<(), ()>(()))
            .await
            .unwrap(),
        Err(())
    );
}

#[tokio::test]
async fn a_changed_result_is_rebuilt_where_it_can_be_and_withheld_where_not() {
    const ADDRESS: &str = "ana@example.org";
    let guard = redacting();
    let text = guard
        .call(call(), async |_| Ok::<_, PayError>(ADDRESS.to_owned()))
        .await;
    assert_eq!(text.unwrap().unwrap(), "[REDACTED:email]");
    let typed = guard
        .call(call(), async |_| {
            Ok::<_, PayError>(Json(vec![ADDRESS.to_owned()]))
        })
        .await;
    assert_eq!(typed.unwrap().unwrap().0, ["[REDACTED:email]"]);
    let boxed = guard
        .call(call(), async |_| {
            Err::<(), Box<dyn std::error::Error>>(ADDRESS.into())
        })
        .await;
    assert_eq!(boxed.unwrap().unwrap_err().to_string(), "[REDACTED:email]");

    let receipt = guard
        .call(call(), async |_| Ok::<_, PayError>(Receipt { to: ADDRESS }))
        .await;
    assert!(
        receipt
            .unwrap_err()
            .to_string()
            .contains("cannot be rebuilt")
    );
    let error = guard
        .call(call(), async |_| Err::<(), _>(PayError::NoAccount(ADDRESS)))
        .await;
    assert_eq!(error.unwrap_err().cause(), Cause::Withheld);
    assert_eq!(
        guard
            .call(call(), async |_| ADDRESS)
            .await
            .unwrap_err()
            .cause(),
        Cause::Withheld
    );
}

#[tokio::test]
async fn a_whole_turn_redacts_any_type() {
    let tool = async |call: ToolCall| match call.name() {
        "pay" => Ok(Receipt {
            to: "ana@example.org",
        }),
        _ => Err(PayError::NoAccount("bo@example.org")),
    };
    let calls = ["pay", "fail"].map(|name| ToolCall::new(name, json!({})));
    let results = redacting().start("r").call_all(calls, tool).await;
    assert_eq!(results[0].content, r#"{"to":"[REDACTED:email]"}"#);
    assert_eq!(results[1].content, "[REDACTED:email] has no account");
    assert_eq!([results[0].is_error, results[1].is_error], [false, true]);
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tool {
    Refund { amount: u32 },
    ListOrders {},
}

#[tokio::test]
async fn typed_calls_are_dispatched_and_a_misfit_reaches_no_person() {
    let policy = |action: &Action| match action.get_payload()["amount"].as_u64() {
        Some(5) => Verdict::allow(),
        _ if action.name() == "list_orders" => Verdict::allow(),
        _ => Verdict::review("Odd."),
    };
    let guard = Guard::builder(Gate::new(policy))
        .approver(async |_| panic!("a person was asked"))
        .build();
    let calls = [
        ToolCall::new("refund", json!({ "amount": 5 })).with_id("c1"),
        ToolCall::from_json("list_orders", ""),
        ToolCall::new("refund", json!({ "amount": "hunter" })),
        ToolCall::new("wire", json!({})),
    ];
    let dispatch = async |tool: Tool, call: ToolCall| match tool {
        Tool::Refund { amount } => format!("{amount} for {}", call.id()),
        Tool::ListOrders {} => "none".to_owned(),
    };
    // Spawned, as an axum handler is.
    let turn = tokio::spawn(async move { guard.start("r").call_all_typed(calls, dispatch).await });
    let results: Vec<ToolResult> = turn.await.unwrap();
    assert_eq!(results[0].content, "5 for c1");
    assert_eq!(results[1].content, "none");
    assert!(
        results[2].content.contains("a value is not u32") && !results[2].content.contains("hunter")
    );
    assert!(
        results[3]
            .content
            .contains("no tool of this name; use `refund` or `list_orders`")
    );
}

#[tokio::test]
async fn a_failed_hook_is_our_fault_and_its_error_stays_with_the_operator() {
    const FAILURE: &str = "db-7.internal refused";
    let before = allowing_builder().before(|_| Err(FAILURE.into()));
    let before_async = allowing_builder().before_async(async |_| Err(FAILURE.into()));
    for guard in [before, before_async] {
        let blocked = attempt(&guard.build(), call()).await.unwrap_err();
        assert_eq!(
            blocked.for_model(),
            "`t` did not run, because of a fault in the system that checks it, not in the call.\n\
             Trying again later may help."
        );
        assert!(blocked.to_string().contains(FAILURE));
    }

    let after = allowing_builder().after(|_, _| Err(FAILURE.into())).build();
    let withheld = attempt(&after, call()).await.unwrap_err();
    assert_eq!(withheld.cause(), Cause::Withheld);
    assert!(!withheld.for_model().contains("db-7"));
    assert!(withheld.to_string().contains(FAILURE));
}

#[tokio::test]
async fn a_hooks_refusal_is_told_to_the_model() {
    let before = allowing_builder().before(|_| Err(Refusal::new("it needs an `order`").into()));
    let told = attempt(&before.build(), call())
        .await
        .unwrap_err()
        .for_model();
    assert!(
        told.contains("it needs an `order`") && told.contains("Correct the call"),
        "{told}"
    );

    let after =
        allowing_builder().after(|_, _| Err(Refusal::new("It holds an instruction.").into()));
    let told = attempt(&after.build(), call())
        .await
        .unwrap_err()
        .for_model();
    assert!(told.contains("Reason: It holds an instruction."), "{told}");
}
