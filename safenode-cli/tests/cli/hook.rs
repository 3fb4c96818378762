use serde_json::json;

use crate::Scratch;

const POLICY: &str = r#"{"deny": ["delete_*", "mcp__shady__*"], "approval_tiers": ["payment"]}"#;

fn event(tool: &str, command: &str) -> String {
    json!({ "session_id": "s", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": { "command": command } }).to_string()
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
        assert_eq!(
            (
                ran.status,
                answers
                    .first()
                    .map(|answer| answer["hookSpecificOutput"]["permissionDecision"]
                        .as_str()
                        .unwrap())
            ),
            (0, expected)
        );
    }
}

#[test]
fn every_failure_exits_2() {
    let (scratch, fine) = (Scratch::new(POLICY), event("Read", ""));
    for (arguments, input) in [
        ("hook --policy policy", "{"),
        ("hook --policy policy", "{}"),
        ("hook --policy missing", &fine),
        ("hook --nonsense", &fine),
        ("hook", &fine),
    ] {
        let ran = scratch.run(arguments, input);
        assert_eq!(
            (ran.status, ran.out.as_str(), ran.err.is_empty()),
            (2, "", false),
            "{arguments}"
        );
    }
    // Its input never ends.
    let mut stuck = scratch
        .command("hook --policy policy --deadline 100ms")
        .spawn()
        .unwrap();
    let _open = stuck.stdin.take();
    assert_eq!(stuck.wait().unwrap().code(), Some(2));
}
