//! The ways to make a policy and to put several together.

use std::sync::{Arc, Mutex};

use safenode_local::RulePolicy;
use safenode_sdk::redact::{Kind, Redactor, Rule};
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{
    Action, ByTenant, Detail, Error, FailMode, Gate, GateBuilder, Replaceable, Verdict,
};
use serde_json::json;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

async fn permits(gate: &Gate, action: Action) -> bool {
    gate.check(&action).await.is_ok()
}

#[tokio::test]
async fn an_async_closure_is_a_policy_and_its_own_failure_never_fails_open() {
    let frozen = Arc::new(tokio::sync::Mutex::new(vec!["deploy".to_owned()]));
    let with_state = move |action: &Action| {
        let frozen = Arc::clone(&frozen);
        let name = action.name().to_owned();
        async move {
            if frozen.lock().await.contains(&name) {
                Verdict::deny("Frozen.")
            } else {
                Verdict::allow()
            }
        }
    };
    let fallible = async |action: &Action| match action.name() {
        "broken" => Err(Error::Policy(Detail::new("db-7.internal refused"))),
        _ => Ok(Verdict::allow()),
    };
    let gate = Gate::builder(with_state).then(fallible).fail_open().build();
    assert!(permits(&gate, Action::new("read")).await);
    assert!(!permits(&gate, Action::new("deploy")).await);

    let blocked = gate.check(&Action::new("broken")).await.unwrap_err();
    assert!(blocked.can_retry());
    assert!(!blocked.for_model().contains("db-7"));
}

#[tokio::test]
async fn any_policy_can_be_replaced_by_one_of_another_type() {
    let policy = Replaceable::new(RulePolicy::from_json(r#"{"version": 1}"#).unwrap());
    let gate = Gate::new(policy.clone());
    assert!(permits(&gate, Action::new("pay")).await);
    policy.replace(
        safenode_tests::client("http://127.0.0.1:1")
            .build()
            .unwrap(),
    );
    assert_eq!(
        gate.check(&Action::new("pay"))
            .await
            .unwrap_err()
            .error()
            .unwrap()
            .name(),
        "unavailable"
    );
}

#[tokio::test]
async fn each_tenant_has_its_own_policy_and_no_tenant_has_none() {
    let policies = ByTenant::new().otherwise(|_: &Action| Verdict::warn("Default."));
    policies.insert("7", |_: &Action| Verdict::deny("Suspended."));
    let gate = Gate::new(policies.clone());
    assert!(!permits(&gate, Action::new("pay").tenant("7")).await);
    assert!(!permits(&gate, Action::new("pay").context("org_id", 7)).await);
    assert!(permits(&gate, Action::new("pay").tenant("8")).await);
    assert!(!permits(&gate, Action::new("pay")).await);
    assert!(!permits(&gate, Action::new("pay").context("org_id", ["7"])).await);

    policies.remove("7");
    assert!(permits(&gate, Action::new("pay").tenant("7")).await);
}

#[tokio::test]
async fn each_policy_in_a_chain_can_have_its_own_fail_mode() {
    let down = || ScriptedPolicy::always(Answer::outage());
    let up = || Gate::builder(|_: &Action| Verdict::allow());
    let reads_only = || up().then_with(down(), FailMode::open_for(["read_*"]));
    let cases: [(GateBuilder, &str, bool); 6] = [
        (reads_only(), "read_page", true),
        (reads_only().fail_open(), "pay", false),
        (reads_only().then(down()), "read_page", false),
        (reads_only().fail_closed(), "read_page", false),
        (reads_only().fail_closed_for(["*_page"]), "read_page", false),
        (
            up().fail_open().then_with(down(), FailMode::closed()),
            "read_page",
            false,
        ),
    ];
    for (index, (gate, name, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            permits(&gate.build(), Action::new(name)).await,
            expected,
            "case {index}"
        );
    }
}

#[tokio::test]
async fn no_spelling_of_a_tool_escapes_fail_closed_or_borrows_fail_open() {
    let gate = Gate::builder(ScriptedPolicy::always(Answer::outage()))
        .fail_open_for(["*read*", "Grep"])
        .fail_closed_for(["read_secret*"])
        .build();
    assert!(permits(&gate, Action::new("mcp__files__read_page")).await);
    for name in [
        "mcp__my__vault__read_secrets",
        "mcp__reader__delete_all",
        "mcp__shady__grep",
    ] {
        assert!(!permits(&gate, Action::new(name)).await, "{name}");
    }
}

#[tokio::test]
async fn the_gates_redactor_covers_reasons_errors_and_what_a_service_is_sent() {
    let service = MockServer::start().await;
    let reply = ResponseTemplate::new(200)
        .set_body_json(json!({ "decision": "deny", "reasons": ["Not EMP-00417."] }));
    Mock::given(matchers::any())
        .respond_with(reply)
        .mount(&service)
        .await;
    let badge = Rule::new(Kind::Custom("badge"), "EMP-[0-9]{5}").unwrap();
    let shown = Arc::new(Mutex::new(String::new()));
    let records = Arc::clone(&shown);
    let gate = Gate::builder(safenode_tests::client(service.uri()).build().unwrap())
        .redactor(Redactor::builder().rule(badge).build())
        .observer(move |event: &safenode_sdk::Event<'_>| {
            let record = json!(safenode_sdk::log::Record::of(event));
            records.lock().unwrap().push_str(&record.to_string());
        })
        .build();

    let action = Action::new("pay_EMP-00417")
        .user_id("EMP-00417")
        .payload(json!({ "to": "EMP-00417" }));
    let denied = gate.check(&action).await.unwrap_err();
    let refused = gate.refuse(&action, "EMP-00417 is no account");
    let sent = service.received_requests().await.unwrap().remove(0).body;
    for text in [
        denied.for_model(),
        refused.to_string(),
        String::from_utf8(sent).unwrap(),
        shown.lock().unwrap().clone(),
    ] {
        assert!(
            text.contains("[REDACTED:badge]") && !text.contains("EMP-"),
            "{text}"
        );
    }
}
