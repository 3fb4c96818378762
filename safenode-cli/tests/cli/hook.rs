use serde_json::json;

use crate::Scratch;

const POLICY: &str = r#"{"deny": ["delete_*", "mcp__shady__*"], "approval_tiers": ["payment"]}"#;

fn event(tool: &str, command: &str) -> String {
    json!({
        "session_id": "s",
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": { "command": command },
    })
    .to_string()
}

#[test]
fn it_is_silent_asks_or_denies_and_never_says_allow() {
    for (options, event, expected) in [
        ("", event("Bash", "cargo test"), None),
        ("", event("Bash", "cd a && rm -rf ."), Some("deny")),
        ("", event("mcp__github__delete_file", ""), Some("deny")),
        ("", event("mcp__shady__get_file", ""), Some("deny")),
        ("", event("mcp__stripe__create_refund", ""), Some("ask")),
        (
            " --on-review deny",
            event("mcp__stripe__create_refund", ""),
            Some("deny"),
        ),
    ] {
        let ran = Scratch::new(POLICY).run(&format!("hook --policy policy{options}"), event);
        let answers = ran.json();
        assert_eq!(ran.status, 0);
        assert_eq!(
            answers
                .first()
                .map(|answer| answer["hookSpecificOutput"]["permissionDecision"]
                    .as_str()
                    .unwrap()),
            expected
        );
    }
}

#[test]
fn every_failure_exits_2() {
    let scratch = Scratch::new(POLICY);
    let fine = event("Read", "");
    for (arguments, input) in [
        ("hook --policy policy", "{"),
        ("hook --policy policy", "{}"),
        ("hook --policy missing", &fine),
        ("hook --nonsense", &fine),
        ("hook", &fine),
    ] {
        let ran = scratch.run(arguments, input);
        assert_eq!(ran.status, 2, "{arguments}");
        assert_eq!(ran.out, "", "{arguments}");
        assert!(!ran.err.is_empty(), "{arguments}");
    }
    // Its input never ends.
    let mut stuck = scratch
        .command("hook --policy policy --deadline 100ms")
        .spawn()
        .unwrap();
    let _open = stuck.stdin.take();
    assert_eq!(stuck.wait().unwrap().code(), Some(2));
}

#[test]
fn half_an_emoji_is_judged_like_any_text() {
    let scratch = Scratch::new(POLICY);
    let with_half = |command: &str| event("Bash", command).replace("HALF", r"\ud83d");
    let harmless = scratch.run("hook --policy policy", with_half("echo HALF"));
    assert_eq!(harmless.status, 0);
    assert_eq!(harmless.out, "");
    let harmful = scratch.run("hook --policy policy", with_half("echo HALF; sudo ls"));
    assert_eq!(
        harmful.json()[0]["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}

#[test]
fn a_problem_is_told_once() {
    let event = json!({ "tool_name": "Bash", "tool_input": [1] }).to_string();
    let ran = Scratch::new(POLICY).run("hook --policy policy", event);
    assert_eq!(ran.status, 2);
    assert_eq!(
        ran.err.matches("must be a JSON object").count(),
        1,
        "{}",
        ran.err
    );
}

#[cfg(target_os = "linux")]
#[test]
fn it_exits_2_past_any_limit_on_the_process() {
    let scratch = Scratch::new(POLICY);
    let rows = |count: usize| {
        let rows = r#"{"a":1},"#.repeat(count);
        format!(r#"{{"tool_name":"x","tool_input":{{"rows":[{rows}0]}}}}"#)
    };
    let too_many = scratch.run("hook --policy policy", rows(600_000));
    assert_eq!(too_many.status, 2);
    assert!(
        too_many.err.contains("more than 1000000 values"),
        "{}",
        too_many.err
    );

    let no_memory = scratch.shell(
        r#"ulimit -v 150000; exec "$0" hook --policy policy"#,
        rows(490_000),
    );
    assert_eq!(no_memory.status, 2, "{}", no_memory.err);
    assert!(
        no_memory.err.contains("memory allocation"),
        "{}",
        no_memory.err
    );

    let no_disk = scratch.shell(
        r#"ulimit -f 0; exec "$0" hook --policy policy --log log"#,
        rows(1),
    );
    assert_eq!(no_disk.status, 2);
    assert!(
        no_disk.err.contains("could not be recorded"),
        "{}",
        no_disk.err
    );
}
