//! The tools that a gate knows it will always deny.

use std::sync::Arc;

use safenode_local::{LivePolicy, PolicyFile, TomlPolicy};
use safenode_sdk::{Action, ByTenant, Gate, Replaceable, Verdict};

fn load(text: &str) -> PolicyFile {
    if text.starts_with('{') {
        return PolicyFile::from_json(text).unwrap();
    }
    TomlPolicy::from_toml(format!("version = 1\n{text}"))
        .unwrap()
        .into()
}

#[tokio::test]
async fn only_the_name_and_the_fixed_context_decide() {
    let rule = |rest: &str| format!("[[rule]]\nid = 'r'\ntools = ['drop_*']\n{rest}");
    let hard = |kind: &str, params: &str| {
        format!(r#"{{"hard_rules": [{{"id": "r", "type": "{kind}", "params": {params}}}]}}"#)
    };
    let only_if_allowed = format!(
        "default = 'deny'\n{}",
        rule("when = 'args.x'\nthen = 'allow'")
    );
    for (policy, hidden) in [
        ("[tools]\ndeny = ['drop_*']".into(), "drop_table"),
        (rule("then = 'deny'"), "drop_table"),
        (rule("then = 'deny'\nwhen = 'args.x'"), ""),
        (rule("then = 'review'"), ""),
        (only_if_allowed, "get_row"),
        (
            r#"{"mode": "allowlist", "allow": ["drop_*"]}"#.into(),
            "get_row",
        ),
        (r#"{"authorized_tier": "read"}"#.into(), "drop_table"),
        (r#"{"approval_tiers": ["delete"]}"#.into(), ""),
        (
            r#"{"default_decision": "deny"}"#.into(),
            "drop_table get_row",
        ),
        (
            hard("action_type_match", r#"{"patterns": ["drop_*"]}"#),
            "drop_table",
        ),
        (
            hard(
                "context_match",
                r#"{"context_key": "env", "values": ["dev"]}"#,
            ),
            "drop_table get_row",
        ),
        (
            hard(
                "context_match",
                r#"{"context_key": "team", "values": ["a"]}"#,
            ),
            "",
        ),
    ] {
        let gate = Gate::builder(load(&policy)).context("env", "prod").build();
        for tool in ["drop_table", "get_row"] {
            let action = Action::new(tool);
            assert_eq!(
                gate.never_permits(&action),
                hidden.contains(tool),
                "{tool}: {policy}"
            );
            assert!(!hidden.contains(tool) || gate.check(&action).await.is_err());
        }
    }
}

#[test]
fn holders_pass_the_question_on_and_a_gate_in_doubt_says_no() {
    let holder = Replaceable::new(LivePolicy::from(load(r#"{"deny": ["drop_*"]}"#)));
    let tenants = ByTenant::new();
    tenants.insert("acme", Arc::new(holder.clone()));
    let gate = Gate::builder(|_: &Action| Verdict::allow())
        .then(tenants)
        .build();
    let drop = Action::new("drop_table").tenant("acme");
    assert!(gate.never_permits(&drop));
    assert!(gate.never_permits(&Action::new("get_row").tenant("globex")));
    assert!(!gate.to_builder().observe().build().never_permits(&drop));
    let by_argument = gate.to_builder().context_from("*", "org_id", "/org");
    assert!(!by_argument.build().never_permits(&drop));

    holder.replace(load("{}"));
    assert!(!gate.never_permits(&drop));
}
