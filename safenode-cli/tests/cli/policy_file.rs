//! The commands that work on a TOML policy.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::Scratch;

const CAP: &str = r#"version = 1
[[rule]]
id = "cap"
tools = ["pay"]
when = "args.amount > 500"
then = "deny"
"#;

pub fn with_toml(policy: &str) -> Scratch {
    let scratch = Scratch::new("{}");
    scratch.write("p.toml", policy);
    scratch
}

#[test]
fn the_support_preset_passes_its_tests_reaches_every_rule_and_lints_clean() {
    let scratch = Scratch::new("{}");
    scratch.write("p.toml", &scratch.run("init --preset support", "").out);
    let tested = scratch.run("test p.toml", "");
    assert_eq!(tested.status, 0, "{}", tested.out);
    assert!(
        tested.out.ends_with("12 passed, 0 failed\n"),
        "{}",
        tested.out
    );
    assert!(!tested.out.contains("No test reaches"), "{}", tested.out);
    assert_eq!(scratch.run("lint p.toml", "").status, 0);
}

#[test]
fn a_failing_test_gives_1_and_a_file_that_does_not_load_shows_its_line() {
    let scratch = with_toml(&format!("{CAP}[[test]]\ntool = 'pay'\nexpect = 'allow'"));
    let tested = scratch.run("test p.toml", "");
    assert_eq!(tested.status, 1);
    assert!(
        tested.out.contains("`args.amount` is missing"),
        "{}",
        tested.out
    );

    scratch.write("p.toml", &CAP.replace("args.", "arg."));
    let refused = scratch.run("test p.toml", "");
    assert_eq!(refused.status, 2);
    assert!(
        refused
            .err
            .starts_with("safenode: p.toml:5: in the rule `cap`")
    );
    let excerpt = "\n5 | when = \"arg.amount > 500\"\n  |         ^^^\n";
    assert!(refused.err.ends_with(excerpt), "{}", refused.err);
}

#[test]
fn lint_reads_a_list_of_tools_alone_or_inside_a_request_or_an_answer() {
    let scratch = with_toml(CAP);
    let tools = json!([{ "name": "pay", "inputSchema": { "properties": { "total": {} } } }]);
    let in_request = json!({ "model": "m", "tools": tools });
    let in_answer = json!({ "id": 1, "result": { "tools": tools } });
    for list in [tools, in_request, in_answer] {
        scratch.write("tools.json", &list.to_string());
        let ran = scratch.run("lint p.toml --tools tools.json", "");
        assert_eq!(ran.status, 1, "{}", ran.err);
        assert_eq!(
            ran.out,
            "rule `cap`: no tool of this rule has `args.amount`\n"
        );
    }
}

#[test]
fn check_explains_each_rule() {
    let scratch = with_toml(CAP);
    let call = r#"{"name": "pay", "arguments": {"amount": 5}}"#;
    let ran = scratch.run("check --policy p.toml --explain", call);
    let lines: Vec<&str> = ran.out.lines().skip(1).map(str::trim).collect();
    let expected = [
        "- [tools]: allow",
        "- cap: its condition is false",
        "- default: allow",
    ];
    assert_eq!(lines, expected);
}

#[cfg(unix)]
#[test]
fn the_proxy_takes_up_an_edit_and_keeps_the_last_good_policy() {
    let scratch = with_toml(CAP);
    let mut proxy = scratch
        .command("mcp --policy p.toml -- cat")
        .spawn()
        .unwrap();
    let mut input = proxy.stdin.take().unwrap();
    let mut output = BufReader::new(proxy.stdout.take().unwrap()).lines();
    let mut notes = BufReader::new(proxy.stderr.take().unwrap()).lines();
    let mut is_forwarded = || {
        let params = json!({ "name": "pay", "arguments": { "amount": 100 } });
        writeln!(
            input,
            "{}",
            json!({ "id": 1, "method": "tools/call", "params": params })
        )
        .unwrap();
        let answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        answer.get("method").is_some()
    };
    let mut await_note = |text: &str| assert!(notes.any(|note| note.unwrap().contains(text)));

    assert!(is_forwarded());
    scratch.write("p.toml", &CAP.replace("500", "50"));
    await_note("is in force");
    assert!(!is_forwarded());
    scratch.write("p.toml", &CAP.replace("500", ""));
    await_note("THE EDIT IS IGNORED");
    assert!(!is_forwarded());
    drop(input);
    proxy.wait().unwrap();
}
