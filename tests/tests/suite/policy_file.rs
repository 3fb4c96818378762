//! The TOML policy: loading, rules, its own tests, and each way to use it.

use std::sync::mpsc;
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use safenode_local::server::Server;
use safenode_local::{LivePolicy, PolicyFile, Rule, TomlPolicy, ToolPolicy};
use safenode_sdk::{Action, Decision, Gate, PayloadMode, Tier, Verdict};
use safenode_tests::serve;
use safenode_tower::{BodyLimits, GateError, HttpGateLayer, OutboundLayer};
use serde_json::{Value, json};

const REFUNDS: &str = r#"
version = 1

[[rule]]
id = "person"
tools = ["issue_refund"]
when = """
    args.amount >= 50
"""
then = "review"
message = "Ask Zoë."

[[rule]]
id = "cap"
tools = ["issue_refund"]
when = "args.amount > 500"
then = "deny"
"#;

pub fn policy(tables: &str) -> TomlPolicy {
    TomlPolicy::from_toml(format!("version = 1\n{tables}")).unwrap()
}

fn judge(policy: &TomlPolicy, tool: &str, arguments: Value) -> Verdict {
    policy
        .evaluate(&Action::new(tool).payload(arguments))
        .unwrap()
}

fn refusal(text: &str) -> String {
    TomlPolicy::from_toml(text).unwrap_err().to_string()
}

#[test]
fn the_strictest_rule_wins_and_only_its_reason_is_given() {
    let policy = TomlPolicy::from_toml(REFUNDS).unwrap();
    let refund = |amount: f64| judge(&policy, "issue_refund", json!({ "amount": amount }));
    assert_eq!(refund(49.99).decision(), Decision::Allow);
    assert_eq!(refund(500.0).decision(), Decision::Review);
    assert_eq!(refund(500.0).reasons(), ["Ask Zoë."]);
    assert_eq!(refund(500.01).decision(), Decision::Deny);
    assert_eq!(refund(500.01).rules(), ["cap", "person"]);
    assert_eq!(
        refund(500.01).reasons(),
        ["The call matches the rule `cap`."]
    );
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies_whatever_its_then_and_shows_no_value() {
    for effect in [
        "then = 'allow'",
        "then = 'warn'",
        "then = 'review'",
        "label = 'big'",
    ] {
        let policy = policy(&format!(
            "[[rule]]\nid = 'r'\nwhen = 'args.amount > 1'\n{effect}"
        ));
        let verdict = judge(&policy, "pay", json!({ "amount": "nine thousand" }));
        assert_eq!(verdict.decision(), Decision::Deny, "{effect}");
        assert_eq!(verdict.rules(), ["r"]);
        let expected = "The rule `r` cannot be evaluated. `args.amount > 1` has text on one side \
                        and a number on the other.";
        assert_eq!(verdict.reasons(), [expected]);
    }
}

#[test]
fn an_allow_lifts_only_the_default_and_only_for_the_tool_that_it_names() {
    let policy = TomlPolicy::builder()
        .default_decision(Decision::Deny)
        .tools(ToolPolicy::builder().deny(["get_secret"]))
        .rule(
            Rule::new("reads")
                .tools(["get_*", "Read"])
                .then(Decision::Allow),
        )
        .rule(
            Rule::new("ask")
                .tools(["put_*", "*_all"])
                .then(Decision::Review),
        )
        .rule(
            Rule::new("prod")
                .tools(["mcp__prod__*"])
                .then(Decision::Deny),
        )
        .build()
        .unwrap();
    for (tool, expected) in [
        ("GET_order", Decision::Allow),
        ("mcp__dev__get_order", Decision::Allow),
        ("get_all", Decision::Review),
        ("put_order", Decision::Deny),
        ("get_secret", Decision::Deny),
        ("mcp__prod__get_order", Decision::Deny),
        ("mcp__dev__purge__get_order", Decision::Deny),
        ("mcp__dev__Read", Decision::Deny),
    ] {
        assert_eq!(
            judge(&policy, tool, json!({})).decision(),
            expected,
            "{tool}"
        );
    }
    let sudo = judge(&policy, "get_output", json!({ "command": "sudo ls" }));
    assert_eq!(sudo.decision(), Decision::Deny);
}

#[test]
fn the_index_finds_exactly_the_rules_whose_patterns_match() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut word = |pieces: &[&str]| -> String {
        (0..random.usize(1..6))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect()
    };
    let pattern_pieces = ["a", "B", "_", "__", "mcp__", "*", "?", "[ab]", "."];
    let patterns: Vec<String> = (0..200).map(|_| word(&pattern_pieces)).collect();
    let mut builder = TomlPolicy::builder();
    for (index, pattern) in patterns.iter().enumerate() {
        builder = builder.rule(
            Rule::new(format!("r{index}"))
                .tools([pattern])
                .then(Decision::Deny),
        );
    }
    let policy = builder.build().unwrap();
    for round in 0..300 {
        let mut action = Action::new(word(&["a", "b", "_", "__", "mcp__"]));
        if round % 2 == 0 {
            action = action.server(word(&["a", "b", "."]));
        }
        let matches = |index: &usize| {
            action
                .get_tool()
                .matches(&safenode_sdk::Glob::new(&patterns[*index]))
        };
        let expected: Vec<_> = (0..200)
            .filter(matches)
            .map(|index| format!("r{index}"))
            .collect();
        assert_eq!(policy.evaluate(&action).unwrap().rules(), expected);
    }
}

#[test]
fn tiers_come_from_verbs() {
    let policy = policy("");
    for (tool, tier) in [
        ("list_invoices", Tier::Read),
        ("get_payment_status", Tier::Read),
        ("list_deleted_files", Tier::Read),
        ("get_system_info", Tier::Read),
        ("fetch_url", Tier::Network),
        ("send_payload", Tier::Network),
        ("git_checkout", Tier::Write),
        ("update_settings", Tier::Write),
        ("execute_sql", Tier::Exec),
        ("drop_table", Tier::Delete),
        ("deletefile", Tier::Delete),
        ("find_and_remove", Tier::Delete),
        ("issue_refund", Tier::Payment),
        ("createPayment", Tier::Payment),
        ("send_money", Tier::Payment),
        ("checkout_cart", Tier::Payment),
    ] {
        assert_eq!(judge(&policy, tool, json!({})).tier(), Some(tier), "{tool}");
    }
}

#[test]
fn a_mistake_shows_its_line_with_the_place_marked() {
    let expected = "\
policy:16: in the rule `cap`, the variable `argz` is unknown; did you mean `args`?
   |
16 | when = \"1 < argz.amount\"
   |             ^^^^";
    assert_eq!(
        refusal(&REFUNDS.replace("args.amount > 500", "1 < argz.amount")),
        expected
    );
    for (from, to, line, why) in [
        (
            "args.amount >= 50",
            "args.amount >= fifty",
            8,
            "`fifty` is unknown",
        ),
        ("message", "mesage", 11, "did you mean `message`?"),
        ("\"cap\"", "\"person\"", 14, "used twice"),
        ("\"deny\"", "\"denied\"", 17, "did you mean `deny`?"),
        ("\"deny\"", "“deny”", 17, "curly quote"),
        ("then = \"deny\"", "", 13, "`then` is missing"),
        ("[\"issue_refund\"]", "[]", 6, "`tools` is empty"),
        ("version = 1", "version = 2", 2, "only `version = 1`"),
        ("version = 1", "", 1, "`version` is missing"),
        (
            "version = 1",
            "version = 1\n[tools]\ndenny = []",
            4,
            "did you mean `deny`?",
        ),
    ] {
        let error = refusal(&REFUNDS.replacen(from, to, 1));
        assert!(error.starts_with(&format!("policy:{line}: ")), "{error}");
        assert!(error.contains(why), "{error}");
    }
    assert!(refusal("version = 1\n[rule]\nid = 'a'").contains("write [[rule]]"));
}

#[test]
fn an_error_shows_no_secret_and_moves_no_cursor() {
    let start = safenode_tests::random(10);
    let key = format!("ghp_{start}{}", safenode_tests::random(26));
    let error = refusal(&format!("version = 1\ntokn = '{key}' # \u{202e}"));
    assert!(error.contains("[REDACTED:api_key]"), "{error}");
    assert!(
        !error.contains(&start) && !error.contains('\u{202e}'),
        "{error}"
    );
}

#[test]
fn a_file_loads_the_same_however_it_was_saved() {
    let windows = REFUNDS.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    for bytes in [windows.as_bytes(), marked.as_bytes(), &utf16] {
        let path = folder.path().join("Policy.TOML");
        std::fs::write(&path, bytes).unwrap();
        let refund = Action::new("issue_refund").payload(json!({ "amount": 60 }));
        let verdict = PolicyFile::load(&path).unwrap().evaluate(&refund).unwrap();
        assert_eq!(verdict.reasons(), ["Ask Zoë."]);
    }
    let path = folder.path().join("policy.toml.txt");
    std::fs::write(&path, REFUNDS).unwrap();
    assert!(
        PolicyFile::load(&path)
            .unwrap_err()
            .to_string()
            .contains("must end in .toml")
    );
}

#[test]
fn a_files_own_tests_report_failures_and_unreached_rules() {
    let tests = r#"
        [[rule]]
        id = "nights"
        tools = ["deploy"]
        when = "now.getHours() >= 22"
        then = "deny"

        [[test]]
        tool = "issue_refund"
        args = { amount = 60 }
        expect = "allow"

        [[test]]
        name = "late"
        tool = "deploy"
        now = 2027-01-04T23:00:00Z
        expect = "deny"
        rule = "nights"

        [[test]]
        tool = "issue_refund"
        args = '{"amount": 5}'
        expect = "allow"
        rule = "cap"
    "#;
    let report = TomlPolicy::from_toml(format!("{REFUNDS}{tests}"))
        .unwrap()
        .test();
    assert!(!report.has_passed());
    let expected = "\
FAILED test[0]: issue_refund
       expected allow, and got review. Ask Zoë. (rule person)
ok     test[1]: late
FAILED test[2]: issue_refund
       the rule `cap` did not fire.
No test reaches: cap
1 passed, 2 failed";
    assert_eq!(report.to_string(), expected);
}

#[test]
fn an_edit_is_taken_up_and_a_broken_or_missing_file_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("policy.toml");
    std::fs::write(&path, REFUNDS).unwrap();
    let (sender, edits) = mpsc::channel();
    let live = LivePolicy::watch_with(&path, move |edit| sender.send(edit.is_ok()).unwrap());
    let live = live.unwrap();
    let refund = Action::new("issue_refund").payload(json!({ "amount": 100 }));
    let after_edit = || {
        let has_loaded = edits.recv_timeout(Duration::from_secs(60)).unwrap();
        (
            has_loaded,
            live.current().evaluate(&refund).unwrap().decision(),
        )
    };

    std::fs::write(&path, REFUNDS.replace("> 500", "> 80")).unwrap();
    assert_eq!(after_edit(), (true, Decision::Deny));
    std::fs::write(&path, "").unwrap();
    assert_eq!(after_edit(), (false, Decision::Deny));
    std::fs::remove_file(&path).unwrap();
    assert_eq!(after_edit(), (false, Decision::Deny));
    std::fs::write(&path, REFUNDS).unwrap();
    assert_eq!(after_edit(), (true, Decision::Review));
}

#[tokio::test]
async fn a_served_rule_denies_if_the_client_hid_what_it_reads() {
    let policy = policy(
        r#"
        [[rule]]
        id = "rivals"
        tools = ["send_email"]
        when = "args.to.endsWith('@rival.example')"
        then = "deny"

        [[rule]]
        id = "cap"
        tools = ["pay"]
        when = "args.amount > 500"
        then = "deny"
        "#,
    );
    let server = Server::builder(policy).start().await.unwrap();
    let mail = |to| Action::new("send_email").payload(json!({ "to": to }));
    let pay = Action::new("pay").payload(json!({ "amount": 5, "to": "ana@example.org" }));
    for (mode, action, expected) in [
        (PayloadMode::Full, mail("ana@example.org"), None),
        (
            PayloadMode::Full,
            mail("eve@rival.example"),
            Some("matches the rule `rivals`"),
        ),
        (
            PayloadMode::Redacted,
            mail("eve@rival.example"),
            Some("hid what `args.to` reads"),
        ),
        (PayloadMode::Redacted, pay.clone(), None),
        (
            PayloadMode::MetadataOnly,
            pay,
            Some("hid what `args` reads"),
        ),
    ] {
        let gate = Gate::new(server.client().payload_mode(mode).build().unwrap());
        let blocked = gate
            .check(&action)
            .await
            .err()
            .map(|blocked| blocked.to_string());
        match (&blocked, expected) {
            (Some(blocked), Some(why)) => assert!(blocked.contains(why), "{blocked}"),
            _ => assert_eq!(blocked.as_deref(), expected),
        }
    }
}

#[tokio::test]
async fn both_layers_give_a_rule_the_requests_body() {
    let cap = |most: u32| {
        let rule = Rule::new("cap").when(format!("number(args.body.amount) > {most}"));
        Gate::new(
            TomlPolicy::builder()
                .rule(rule.then(Decision::Deny))
                .build()
                .unwrap(),
        )
    };
    let inbound = HttpGateLayer::new(cap(100)).inspect_body(BodyLimits::default());
    let route = post(async || "refunded").route_layer(inbound);
    let url = serve(Router::new().route("/refunds", route)).await + "/refunds";
    let outbound = OutboundLayer::new(cap(500)).inspect_body(BodyLimits::default());
    let http = outbound.reqwest(reqwest::Client::builder()).unwrap();

    let refund = |field: &str, amount: &str| http.post(&url).form(&[(field, amount)]).send();
    assert_eq!(refund("amount", "100").await.unwrap().status(), 200);
    assert_eq!(refund("amount", "101").await.unwrap().status(), 403);
    for (field, amount) in [("amount", "501"), ("charge", "1"), ("amount", "1e9")] {
        assert!(matches!(
            refund(field, amount).await,
            Err(GateError::Blocked(_))
        ));
    }
}
