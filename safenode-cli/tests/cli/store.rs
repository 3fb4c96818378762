//! Limits and history across processes.

use serde_json::json;

use crate::policy_file::with_toml;

const POLICY: &str = r#"version = 1
[[limit]]
id = "daily"
tools = ["pay"]
sum = "args.amount"
max = 100
per = "context.user_id"
window = "24h"

[[rule]]
id = "person"
tools = ["pay"]
when = "args.amount >= 50"
then = "review"

[[rule]]
id = "look-first"
tools = ["ship"]
when = "!succeeded('lookup')"
then = "deny"
"#;

const GATE: &str = r#"--policy p.toml --context {"user_id":"ana","session_id":"r"}"#;

fn pay(amount: u32) -> String {
    json!({ "tool_name": "pay", "tool_input": { "amount": amount } }).to_string()
}

#[test]
fn a_budget_is_shared_by_processes_and_shown_by_limits() {
    let scratch = with_toml(POLICY);
    let check = |flags: &str| scratch.run(&format!("check {GATE} --store s.db {flags}"), pay(40));
    let statuses = ["", "--observe", "", ""].map(|flags| check(flags).status);
    assert_eq!(statuses, [0, 0, 0, 1]);

    let shown = scratch.run("limits --store s.db", "").out;
    assert_eq!(
        shown,
        "daily  ana: 80 of 100 per 24h\ndaily  ana: 40 of 100 per 24h (observed)\n"
    );
    let rows = scratch.run("limits --store s.db --json", "").json();
    let expected = json!({
        "limit": "daily", "observed": false, "key": "ana", "run": null,
        "used": "80", "max": "100", "window": "24h",
    });
    assert_eq!(rows[0], expected);
}

#[test]
fn a_hooks_question_takes_the_amount_and_its_denial_does_not() {
    let scratch = with_toml(POLICY);
    let hook = |flags: &str| {
        let ran = scratch.run(&format!("hook {GATE} --store s.db {flags}"), pay(60));
        ran.json()[0]["hookSpecificOutput"]["permissionDecision"].clone()
    };
    assert_eq!(
        [hook("--on-review deny"), hook(""), hook("")],
        ["deny", "ask", "deny"]
    );
}

#[test]
fn to_check_a_permitted_call_has_succeeded_and_its_log_has_no_ending() {
    let scratch = with_toml(POLICY);
    let check = |tool| {
        scratch.run(
            &format!("check {GATE} --store s.db --log log --action {tool}"),
            "",
        )
    };
    assert_eq!(
        ["ship", "lookup", "ship"].map(|tool| check(tool).status),
        [1, 0, 0]
    );
    assert_eq!(scratch.read("log").lines().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_store_is_made_only_when_a_call_needs_it() {
    let scratch = with_toml(POLICY);
    let file = scratch.0.path().join("state/safenode/store.db");
    assert_eq!(
        scratch
            .run(&format!("check {GATE} --action read"), "")
            .status,
        0
    );
    assert!(!file.exists());
    assert_eq!(scratch.run(&format!("check {GATE}"), pay(1)).status, 0);
    assert!(file.exists());
}

#[test]
fn a_store_that_is_down_blocks_only_the_calls_that_need_it_and_shows_no_password() {
    let scratch = with_toml(POLICY);
    let password = ["hunter", "22"].concat();
    let store = format!("postgres://app:{password}@127.0.0.1:1/none");
    let calls = pay(1) + r#"{"name": "read"}"#;
    let ran = scratch.run(
        &format!("check {GATE} --fail-open --json --store {store}"),
        calls,
    );
    assert_eq!(ran.status, 3);
    assert_eq!(ran.json()[0]["error"], "store");
    assert_eq!(ran.json()[1]["permitted"], true);
    assert!(ran.out.contains("127.0.0.1") && !(ran.out + &ran.err).contains(&password));
}

#[cfg(unix)]
#[test]
fn the_proxy_keeps_the_store_from_its_server_and_a_named_run_across_restarts() {
    let scratch = with_toml(POLICY);
    let server = r#"read call; echo "{\"id\":1,\"result\":{\"saw\":\"$SAFENODE_STORE\"}}""#;
    scratch.write("server", server);
    let call = |run: &str, tool: &str| {
        let command = format!("mcp --policy p.toml --run {run} -- sh server");
        let proxy = scratch
            .command(&command)
            .env("SAFENODE_STORE", "s.db")
            .spawn();
        let call = json!({ "id": 1, "method": "tools/call", "params": { "name": tool } });
        crate::finish(proxy.unwrap(), format!("{call}\n").as_bytes()).json()[0]["result"].clone()
    };
    assert_eq!(call("a", "lookup"), json!({ "saw": "" }));
    assert_eq!(call("a", "ship"), json!({ "saw": "" }));
    assert_eq!(call("b", "ship")["isError"], true);
}
