//! A TOML policy's limits, labels and ordering.

use std::time::Duration;

use safenode_guard::{Guard, ToolCall};
use safenode_local::server::Server;
use safenode_local::{Limit, TomlPolicy};
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Cause, Gate, PayloadMode};
use serde_json::{Value, json};

use crate::limits::{DistantStore, Hung};
use crate::policy_file::policy;

const BUDGET: &str = r#"
    [[limit]]
    id = "daily"
    tools = ["refund"]
    sum = "args.amount"
    max = 100.3
    per = "context.user_id"
    window = "1d"
"#;

const FLOW: &str = r#"
    [[rule]]
    id = "web"
    tools = ["fetch"]
    label = "untrusted"

    [[rule]]
    id = "no-mail"
    tools = ["mail"]
    when = "'untrusted' in labels"
    then = "deny"

    [[rule]]
    id = "look-first"
    tools = ["pay"]
    when = "!succeeded('lookup_*')"
    then = "deny"
"#;

fn gate(tables: &str) -> Gate {
    Gate::builder(policy(tables))
        .store(MemoryStore::new())
        .build()
}

fn refund(user: &str, amount: impl Into<Value>) -> Action {
    let payload = json!({ "amount": amount.into() });
    Action::new("refund").user_id(user).payload(payload)
}

#[tokio::test(start_paused = true)]
async fn a_budget_fills_exactly_for_each_user_and_frees_with_time() {
    let gate = gate(BUDGET);
    for amount in [100.0, 0.1, 0.1, 0.1] {
        assert!(gate.check(&refund("ana", amount)).await.is_ok());
    }
    let blocked = gate.check(&refund("ana", 0.01)).await.unwrap_err();
    assert_eq!(blocked.rules().collect::<Vec<_>>(), ["daily"]);
    let message = blocked.for_model();
    assert!(
        message.contains("has 0 left. There will be room in"),
        "{message}"
    );
    assert!(gate.check(&refund("bo", 100)).await.is_ok());

    tokio::time::advance(Duration::from_secs(24 * 60 * 60 + 1)).await;
    assert!(gate.check(&refund("ana", 100)).await.is_ok());
}

#[tokio::test]
async fn an_amount_or_a_key_that_cannot_be_read_denies() {
    let gate = gate(BUDGET);
    for (action, why) in [
        (refund("ana", -1), "`args.amount` is negative"),
        (refund("ana", "1"), "`args.amount` is text, not a number"),
        (refund("ana", Value::Null), "`args.amount` is null"),
        (refund(" ", 1), "`context.user_id` is empty"),
        (
            refund("", 1).context("user_id", Value::Null),
            "`context.user_id` is null",
        ),
        (
            Action::new("refund").payload(json!({ "amount": 1 })),
            "is missing",
        ),
    ] {
        let blocked = gate.check(&action).await.unwrap_err();
        assert_eq!(blocked.cause(), Cause::Denied);
        assert!(blocked.to_string().contains(why), "{blocked}");
    }
}

#[test]
fn a_limit_that_cannot_work_is_refused() {
    for (from, to, why) in [
        ("max = 100.3", "", "`max` is missing"),
        ("100.3", "-1", "not negative"),
        ("\"1d\"", "\"daily\"", "such as 90s"),
        ("\"1d\"", "\"0s\"", "such as 90s"),
        ("\"1d\"", "\"1d\"\ntimezone = 'UTC'", "`timezone` needs"),
        ("\"1d\"", "\"day\"\ntimezone = 'Paris'", "not a time zone"),
        ("\"1d\"", "\"1d\"\nthen = 'warn'", "deny, review"),
    ] {
        let text = format!("version = 1\n{}", BUDGET.replace(from, to));
        let error = TomlPolicy::from_toml(text).unwrap_err().to_string();
        assert!(
            error.contains("in the limit `daily`") && error.contains(why),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_limit_from_the_builder_counts_only_matching_calls_of_each_run() {
    let limit = Limit::new("abroad", 1)
        .when("args.abroad")
        .per("run")
        .or_review();
    let policy = TomlPolicy::builder().limit(limit).build().unwrap();
    let gate = Gate::builder(policy).store(MemoryStore::new()).build();
    let mut causes = Vec::new();
    for (run, abroad) in [("a", true), ("a", false), ("a", true), ("b", true)] {
        let action = Action::new("ship")
            .session_id(run)
            .payload(json!({ "abroad": abroad }));
        causes.push(
            gate.check(&action)
                .await
                .err()
                .map(|blocked| blocked.cause()),
        );
    }
    assert_eq!(causes, [None, None, Some(Cause::NeedsApproval), None]);
}

#[tokio::test]
async fn labels_and_successes_follow_a_run_from_one_replica_to_another() {
    let store = DistantStore::default();
    let replica = || {
        let gate = Gate::builder(policy(FLOW)).store(store.clone()).build();
        Guard::builder(gate).build()
    };
    let call = async |run: &str, tool: &str, result: Result<&'static str, &'static str>| {
        let guard = replica();
        let call = ToolCall::new(tool, json!({}));
        guard.start(run).call(call, async |_| result).await.is_ok()
    };
    assert!(call("a", "mail", Ok("sent")).await);
    assert!(call("a", "fetch", Err("404")).await);
    assert!(!call("a", "mail", Ok("sent")).await);
    assert!(call("b", "mail", Ok("sent")).await);

    assert!(call("a", "lookup_vendor", Err("not found")).await);
    assert!(!call("a", "pay", Ok("paid")).await);
    assert!(call("a", "lookup_vendor", Ok("found")).await);
    assert!(call("a", "pay", Ok("paid")).await);
    assert!(!call("b", "pay", Ok("paid")).await);
}

#[tokio::test]
async fn history_needs_a_run_and_a_store_and_cannot_come_from_the_call() {
    let gate = gate(FLOW);
    for tool in ["fetch", "mail", "pay"] {
        let blocked = gate.check(&Action::new(tool)).await.unwrap_err();
        assert_eq!(blocked.rules().collect::<Vec<_>>(), ["no_run"]);
    }
    let claim = json!({ "labels": [], "succeeded": ["lookup_vendor"] });
    let pay = Action::new("pay")
        .session_id("a")
        .payload(&claim)
        .context("history", &claim);
    assert!(gate.check(&pay).await.is_err());

    let without_store = Gate::new(policy(FLOW));
    let blocked = without_store
        .check(&Action::new("mail").session_id("a"))
        .await;
    assert!(
        blocked
            .unwrap_err()
            .to_string()
            .contains("the gate has none")
    );
    assert!(without_store.check(&Action::new("other")).await.is_ok());
}

#[test]
fn a_files_test_plays_the_earlier_calls_of_its_run() {
    let tests = r#"
        [[rule]]
        id = "person"
        tools = ["refund"]
        when = "args.amount >= 50"
        then = "review"

        [[test]]
        before = [{ tool = "refund", args = { amount = 99 }, approved = true }]
        tool = "refund"
        args = { amount = 2 }
        context = { user_id = "ana" }
        expect = "deny"
        rule = "daily"

        [[test]]
        before = [{ tool = "refund", args = { amount = 99 } }]
        tool = "refund"
        args = { amount = 2 }
        context = { user_id = "ana" }
        expect = "allow"

        [[test]]
        before = [{ tool = "fetch" }, { tool = "lookup_vendor" }]
        tool = "pay"
        expect = "allow"
    "#;
    let report = policy(&format!("{BUDGET}{FLOW}{tests}")).test();
    assert!(report.has_passed(), "{report}");
    assert_eq!(report.unreached_rules, ["no-mail", "look-first"]);
}

#[tokio::test]
async fn a_served_review_takes_its_amount_and_a_served_limit_denies() {
    let person = "[[rule]]\nid = 'person'\nwhen = 'args.amount >= 50'\nthen = 'review'";
    let server = Server::builder(policy(&format!("{BUDGET}{person}")));
    let server = server.store(MemoryStore::new()).start().await.unwrap();
    let gate = Gate::new(server.client().build().unwrap());

    let blocked = gate.check(&refund("ana", 99)).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::NeedsApproval);
    let blocked = gate.check(&refund("ana", 2)).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Denied);
    assert_eq!(blocked.rules().collect::<Vec<_>>(), ["daily"]);

    // Redacted, all such users would share one count.
    let by_address = refund("bo@example.org", 1);
    let blocked = gate.check(&by_address).await.unwrap_err();
    assert!(
        blocked
            .to_string()
            .contains("hid what `context.user_id` reads"),
        "{blocked}"
    );
    let full = server
        .client()
        .payload_mode(PayloadMode::Full)
        .build()
        .unwrap();
    assert!(Gate::new(full).check(&by_address).await.is_ok());
}

#[tokio::test]
async fn a_servers_hanging_store_is_no_outage_to_its_client() {
    let server = Server::builder(policy(BUDGET))
        .store(Hung)
        .start()
        .await
        .unwrap();
    let gate = Gate::builder(server.client().build().unwrap())
        .fail_open()
        .build();
    assert!(gate.check(&refund("ana", 1)).await.is_err());
    assert!(gate.check(&Action::new("read")).await.is_ok());
}

#[tokio::test]
async fn a_call_that_two_policies_count_counts_once_and_is_held_to_the_lower_most() {
    let stricter = policy(&BUDGET.replace("100.3", "90"));
    let gate = gate(BUDGET).to_builder().then(stricter).build();
    let mut permitted = Vec::new();
    for amount in [40, 40, 11, 10] {
        permitted.push(gate.check(&refund("ana", amount)).await.is_ok());
    }
    assert_eq!(permitted, [true, true, false, true]);
}

#[tokio::test]
async fn a_rule_cannot_rely_on_no_success_where_no_ending_is_seen() {
    let rule = "[[rule]]\nid = 'r'\ntools = ['mail']\nwhen = \"succeeded('peek')\"\nthen = 'deny'";
    let mail = Action::new("mail").session_id("a");
    assert!(gate(rule).check(&mail).await.is_ok());
    let blind = gate(rule).to_builder().sees_no_endings().build();
    let blocked = blind.check(&mail).await.unwrap_err();
    assert!(blocked.to_string().contains("not known here"), "{blocked}");
}
