//! The gate's rules.

use std::sync::{Arc, Mutex};

use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{
    Action, Approval, Cause, Decision, Detail, Error, Event, Gate, GateBuilder, Verdict,
};
use serde_json::json;

fn answer(name: &str) -> Answer {
    match name {
        "outage" => Answer::outage(),
        "throttle" => Error::RateLimited(Detail::new("slow down")).into(),
        "auth" => Error::Auth(Detail::new("bad key")).into(),
        decision => Verdict::new(Decision::from_name(decision).unwrap())
            .with_trace_id("t")
            .with_reason(decision)
            .into(),
    }
}

fn chain(names: &[&str]) -> GateBuilder {
    let mut policies = names
        .iter()
        .map(|name| ScriptedPolicy::always(answer(name)));
    let mut builder = Gate::builder(policies.next().unwrap());
    for policy in policies {
        builder = builder.then(policy);
    }
    builder
}

async fn cause(gate: GateBuilder, action: Action) -> Option<Cause> {
    gate.build()
        .check(&action)
        .await
        .err()
        .map(|blocked| blocked.cause())
}

#[tokio::test]
async fn in_a_chain_the_strictest_outcome_wins_in_either_order() {
    use Cause::{Denied, NeedsApproval, NoVerdict};
    for (names, closed, open) in [
        (["allow", "warn"], None, None),
        (["allow", "outage"], Some(NoVerdict), None),
        (["review", "outage"], Some(NoVerdict), Some(NeedsApproval)),
        (["review", "auth"], Some(NoVerdict), Some(NoVerdict)),
        (["outage", "throttle"], Some(NoVerdict), Some(NoVerdict)),
        (["auth", "deny"], Some(Denied), Some(Denied)),
        (["review", "deny"], Some(Denied), Some(Denied)),
    ] {
        for names in [names, [names[1], names[0]]] {
            assert_eq!(
                cause(chain(&names), Action::new("x")).await,
                closed,
                "{names:?}"
            );
            assert_eq!(
                cause(chain(&names).fail_open(), Action::new("x")).await,
                open,
                "{names:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_deny_or_an_invalid_action_costs_no_request() {
    let service = ScriptedPolicy::always(Verdict::allow());
    assert!(
        cause(chain(&["deny"]).then(service.clone()), Action::new("x"))
            .await
            .is_some()
    );
    assert!(
        cause(
            Gate::builder(service.clone()).fail_open(),
            Action::new("x").cost_estimate(f64::NAN)
        )
        .await
        .is_some()
    );
    assert!(service.seen().is_empty());
}

#[tokio::test]
async fn a_degraded_permit_has_an_error_and_no_decision() {
    let permit = chain(&["allow", "outage"])
        .fail_open()
        .build()
        .check(&Action::new("x"))
        .await
        .unwrap();
    assert!(permit.is_degraded());
    assert_eq!(permit.decision(), None);
    assert_eq!(permit.trace_id(), None);
    assert_eq!(permit.error().map(Error::name), Some("unavailable"));
}

#[tokio::test]
async fn fail_modes_follow_the_tools_own_name() {
    let gate = || {
        chain(&["outage"])
            .fail_open_for(["read_*"])
            .fail_closed_for(["*_secrets"])
    };
    for (action, runs) in [
        (Action::new("READ_page"), true),
        (Action::new("pay"), false),
        (Action::new("read_secrets"), false),
        (Action::new("mcp_tool_call").tool("read_page"), true),
        (Action::new("read_tool").tool("pay"), false),
    ] {
        assert_eq!(cause(gate(), action).await.is_none(), runs);
    }
}

#[tokio::test]
async fn running_while_limited_is_a_choice_of_its_own() {
    let gate = || chain(&["throttle"]).fail_open_for(["read_*"]);
    assert!(cause(gate(), Action::new("read_page")).await.is_some());
    assert!(
        cause(gate().also_open_when_limited(), Action::new("read_page"))
            .await
            .is_none()
    );
    assert!(
        cause(gate().also_open_when_limited(), Action::new("pay"))
            .await
            .is_some()
    );
}

#[tokio::test]
async fn a_warning_runs_with_its_reasons_unless_warnings_block() {
    assert_eq!(
        chain(&["warn"])
            .build()
            .check(&Action::new("x"))
            .await
            .unwrap()
            .warning()
            .unwrap(),
        "Policy warning. warn"
    );
    assert_eq!(
        cause(chain(&["warn"]).block_warnings(), Action::new("x")).await,
        Some(Cause::Warned)
    );
}

#[tokio::test]
async fn observe_mode_runs_everything_says_so_and_asks_nobody() {
    for (name, would) in [
        ("allow", None),
        ("deny", Some(Cause::Denied)),
        ("review", Some(Cause::NeedsApproval)),
        ("auth", Some(Cause::NoVerdict)),
    ] {
        let gate = chain(&[name])
            .observe()
            .approver(async |_| panic!("asked"))
            .build();
        let permit = gate.check(&Action::new("x")).await.unwrap();
        assert!(permit.is_observed());
        assert_eq!(permit.would_block(), would);
    }
}

#[tokio::test]
async fn an_edit_approves_its_own_payload_and_nothing_else() {
    let gate = chain(&["review"])
        .approver(async |_| Approval::Edit(json!({ "amount": 1 })))
        .build();
    let pay = |name: &str, amount: u32| Action::new(name).payload(json!({ "amount": amount }));
    for (action, runs) in [
        (pay("pay", 1), true),
        (pay("pay", 2), false),
        (pay("wire", 1), false),
    ] {
        let edit = gate
            .check(&pay("pay", 9))
            .await
            .unwrap_err()
            .take_edit()
            .unwrap();
        assert_eq!(gate.check_edited(&action, edit).await.is_ok(), runs);
    }
}

#[tokio::test]
async fn the_gate_adds_fixed_and_mapped_context_and_shows_observers_each_check() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&seen);
    let gate = chain(&["allow"])
        .context("region", "eu")
        .context_from("pay_*", "cost_estimate", "/amount")
        .context_from("pay_*", "count", "/to")
        .observer(move |event: &Event<'_>| {
            record
                .lock()
                .unwrap()
                .push(json!(event.action.get_context()))
        })
        .build();
    let payload = json!({ "amount": 90, "to": ["a", "b"] });
    gate.check(&Action::new("pay_all").payload(&payload).cost_estimate(1.0))
        .await
        .unwrap();
    gate.check(&Action::new("read").payload(&payload).region("us"))
        .await
        .unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        [
            json!({ "region": "eu", "cost_estimate": 90, "count": 2 }),
            json!({ "region": "us" })
        ]
    );
    assert_eq!(
        cause(
            chain(&["allow"]).context_from("*", "spend", "amount"),
            Action::new("x")
        )
        .await,
        Some(Cause::NoVerdict)
    );
}

#[tokio::test]
async fn the_model_is_told_why_and_whether_to_try_again() {
    let told = async |answer: Answer| {
        Gate::new(ScriptedPolicy::always(answer))
            .check(&Action::new("pay"))
            .await
            .unwrap_err()
    };
    let denied = told(
        Verdict::deny("Not to ana@example.org.")
            .with_suggestion("Ask first.")
            .with_trace_id("t-1")
            .into(),
    )
    .await;
    assert_eq!(
        denied.for_model(),
        "`pay` was denied by policy and did not run.\n\
         Reason: Not to [REDACTED:email].\n\
         Suggestion: Ask first.\n\
         Repeating the same call now will not help.\nTrace id: t-1"
    );
    let outage = told(Answer::outage()).await;
    assert!(outage.can_retry() && !denied.can_retry());
    assert!(
        outage.for_model().contains("could not be reached")
            && !outage.for_model().contains("denied")
    );
}

#[test]
fn a_default_cost_masks_nothing_and_a_mapped_value_is_redacted_as_it_was_in_the_payload() {
    let gate = chain(&["allow"])
        .context("cost_estimate", 0.01)
        .context_from("*", "vendor_id", "/to")
        .context_from("*", "account", "/password")
        .build();
    let action = Action::new("x")
        .payload(json!({ "to": "ana@example.org", "password": "hunter" }))
        .context("cost_usd", 5000);
    let sent = safenode_tests::client("http://127.0.0.1:1")
        .build()
        .unwrap()
        .preview(&gate.with_context(&action))
        .unwrap();
    assert!(
        sent.contains(r#""cost_estimate":5000"#)
            && !sent.contains("ana@")
            && !sent.contains("hunter"),
        "{sent}"
    );
}

#[tokio::test]
async fn a_mapped_value_that_is_absent_or_negative_blocks_under_fail_open_too() {
    let required = || {
        chain(&["allow"])
            .fail_open()
            .context_from("pay_*", "cost_estimate", "/amount")
    };
    let optional = || chain(&["allow"]).optional_context_from("pay_*", "cost_estimate", "/amount");
    for (payload, runs_if_required, runs_if_optional) in [
        (json!({ "amount": 40 }), true, true),
        (json!({}), false, true),
        (json!({ "amount": null }), false, true),
        (json!({ "Amount": 900 }), false, false),
        (json!({ "amount": -900 }), false, false),
    ] {
        let action = || Action::new("mcp__bank__pay_bill").payload(&payload);
        assert_eq!(
            cause(required(), action()).await.is_none(),
            runs_if_required,
            "{payload}"
        );
        assert_eq!(
            cause(optional(), action()).await.is_none(),
            runs_if_optional,
            "{payload}"
        );
    }
    assert_eq!(cause(required(), Action::new("get_bill")).await, None);
    assert_eq!(
        cause(required(), Action::new("get_bill").cost_estimate(-1.0)).await,
        Some(Cause::NoVerdict)
    );
}

#[test]
fn a_value_that_is_secret_by_its_place_is_not_sent_when_it_is_mapped() {
    let client = safenode_tests::client("http://127.0.0.1:1")
        .build()
        .unwrap();
    for (pointer, payload) in [
        (
            "/credentials/login",
            json!({ "credentials": { "login": "Kq4vTz" } }),
        ),
        (
            "/env/0/value",
            json!({ "env": [{ "name": "DB_PASSWORD", "value": "Kq4vTz" }] }),
        ),
        ("/args/1", json!({ "args": ["--password", "Kq4vTz"] })),
    ] {
        for key in ["who", "vendor_id", "phone"] {
            let gate = chain(&["allow"]).context_from("*", key, pointer).build();
            let sent = client
                .preview(&gate.add_context(Action::new("x").payload(&payload)))
                .unwrap();
            assert!(!sent.contains("Kq4vTz"), "{sent}");
        }
    }
}

#[tokio::test]
async fn a_block_names_its_rules_and_gives_no_reason_twice() {
    let warning = |rule: &'static str| move |_: &Action| Verdict::warn("Large.").with_rule(rule);
    let gate = Gate::builder(warning("cap"))
        .then(warning("daily"))
        .block_warnings()
        .build();
    let blocked = gate.check(&Action::new("pay")).await.unwrap_err();
    assert_eq!(
        blocked.to_string(),
        "`pay` drew a policy warning and did not run. Large. (rule cap, daily)"
    );
    assert_eq!(blocked.for_model().matches("Large.").count(), 1);
    assert!(blocked.for_model().contains("\nRule: cap, daily\n"));
}

#[tokio::test]
async fn an_observers_panic_changes_no_decision_and_hides_none_from_the_next_observer() {
    let seen = safenode_tests::Counter::default();
    let counter = seen.clone();
    let gate = chain(&["allow"])
        .observer(|_: &Event<'_>| panic!("a broken observer"))
        .observer(move |_: &Event<'_>| _ = counter.add());
    assert_eq!(cause(gate, Action::new("x")).await, None);
    assert_eq!(seen.get(), 1);
}
