//! `init`, `lint`, `--log` and `log`.

use serde_json::{Value, json};

use crate::{Scratch, finish};

fn calls(names: &[&str]) -> String {
    names
        .iter()
        .map(|name| {
            format!(
                "{}\n",
                json!({ "name": name, "context": { "session_id": format!("run-{}", name.len()) } })
            )
        })
        .collect()
}

#[test]
fn observe_read_the_log_make_an_allowlist_and_enforce() {
    let scratch = Scratch::new("");
    scratch.write("policy", &scratch.run("init", "").out);
    let seen = calls(&[
        "get_a",
        "get_a",
        "pay_b",
        "drop_c",
        "any_*",
        "\u{1b}[2J\u{9b}",
    ]);
    assert_eq!(
        scratch
            .run("check --policy policy --observe --log log", seen)
            .status,
        0
    );

    let count = |filter: &str| {
        scratch
            .run(&format!("log log --json {filter}"), "")
            .json()
            .len()
    };
    let filters = [
        "--decision deny,review",
        "--blocked",
        "--tool GET_*",
        "--run run-6",
        "--since 1h",
        "--until 2020-01-01",
        "--trace-id x",
    ];
    assert_eq!(filters.map(count), [2, 2, 2, 2, 6, 0, 0]);
    let shown = scratch.run("log log", "").out + &scratch.run("log log --stats", "").out;
    assert!(
        shown.contains("2 would have been blocked")
            && shown.contains('█')
            && !shown.contains(['\u{1b}', '\u{9b}']),
        "{shown}"
    );

    let made = scratch.run("init --from log", "");
    let policy: Value = serde_json::from_str(&made.out).unwrap();
    assert_eq!(policy["risk_tiers"]["get_a"], json!("read"));
    assert_eq!(policy["risk_tiers"]["pay_b"], json!("payment"));
    assert!(
        made.err.contains("`drop_c`, which no policy ever allowed")
            && made.err.contains("`any_*`, which would read as a glob")
    );
    scratch.write("allowlist", &made.out);
    assert_eq!(scratch.run("lint allowlist", "").status, 0);
    let enforced = scratch
        .run(
            "check --json --policy policy --policy allowlist",
            calls(&["get_a", "pay_b", "get_new"]),
        )
        .json();
    assert_eq!(
        enforced
            .iter()
            .map(|line| line["decision"].clone())
            .collect::<Value>(),
        json!(["allow", "review", "deny"])
    );
}

#[test]
fn lint_tells_findings_from_a_file_that_does_not_load() {
    let statuses = ["{}", r#"{"deny":["a, b"]}"#, r#"{"denny":[]}"#]
        .map(|policy| Scratch::new(policy).run("lint policy", "").status);
    assert_eq!(statuses, [0, 1, 2]);
    assert!(
        Scratch::new("{}")
            .run("log policy", "")
            .err
            .contains("not a decision log")
    );
}

#[test]
fn records_stay_whole_when_several_processes_append() {
    let scratch = Scratch::new("{}");
    let input = calls(&["get_a"; 2000]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                finish(
                    scratch
                        .command("check --policy policy --log log")
                        .spawn()
                        .unwrap(),
                    input.as_bytes(),
                )
            });
        }
    });
    let ran = scratch.run("log log --stats --json", "");
    assert_eq!(ran.json()[0]["total"], json!(8000));
    assert_eq!(ran.err, "");
}

#[test]
fn no_command_prints_or_logs_a_planted_value() {
    let scratch = Scratch::new(r#"{"pii_egress":{}}"#);
    let token = format!("ghp_{}", "q7Zm2XkD9".repeat(4));
    let planted = format!("{token} planted@example.org");
    let arguments = json!({ "command": format!("sudo echo {planted}"), &planted: 1 });
    let call = json!({ "name": planted, "arguments": arguments });
    let mut shown = String::new();
    for (command, input) in [
        ("check --policy policy --log log", call.to_string()),
        ("check --json --fail-open --log log", call.to_string()),
        ("check --dry-run", call.to_string()),
        (
            "check --policy policy",
            format!("{{\"{planted}\":1,\"{planted}\":2}} {planted}"),
        ),
        (
            "hook --policy policy --log log",
            json!({ "tool_name": planted, "tool_input": arguments, "session_id": planted })
                .to_string(),
        ),
        (
            "mcp --policy policy --log log -- sort",
            json!({ "id": 1, "method": "tools/call", "params": call }).to_string(),
        ),
        ("log log --json", String::new()),
        ("init --from log", String::new()),
    ] {
        let ran = scratch.run(command, input);
        assert!(
            (ran.out.clone() + &ran.err).contains("[REDACTED:"),
            "{command}: {}",
            ran.err
        );
        shown += &(ran.out + &ran.err);
    }
    assert!(
        ![&token, "planted@", crate::KEY]
            .iter()
            .any(|value| shown.contains(value)),
        "{shown}"
    );
}

#[test]
fn an_allowlist_has_only_what_a_policy_allowed_and_only_on_its_own_server() {
    let scratch = Scratch::new(r#"{"deny": ["export_*"], "destructive": "review"}"#);
    let observe = "check --observe --log log";
    scratch.run(
        &format!("{observe} --policy policy"),
        calls(&["mcp__scratch__write_file", "export_db"]),
    );
    scratch.run(
        &format!("{observe} --policy policy --action wipe --payload {{\"cmd\":[\"sudo\",\"ls\"]}}"),
        "",
    );
    // The service is down for these two.
    scratch.run(&format!("{observe} --action export_db"), "");
    scratch.run("check --fail-open --log log --action drop_db", "");

    let made = scratch.run("init --from log", "");
    assert_eq!(
        serde_json::from_str::<Value>(&made.out).unwrap()["allow"],
        json!(["mcp__scratch__write_file"])
    );
    scratch.write("allowlist", &made.out);
    let names = [
        "mcp__scratch__write_file",
        "mcp__prod__write_file",
        "write_file",
    ];
    let lines = scratch
        .run("check --json --policy allowlist", calls(&names))
        .json();
    let permitted: Value = lines.iter().map(|line| line["permitted"].clone()).collect();
    assert_eq!(permitted, json!([true, false, false]));
}
