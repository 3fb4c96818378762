//! Each host's events and answers. No command here is ever run.

use serde_json::{Value, json};

use crate::{Ran, Scratch, finish};

const POLICY: &str = r#"
version = 1

[tools]
deny = ["delete_*", "mcp__shady__*", "mcp__my-gh__push"]
destructive = "review"

[[rule]]
id = "careful"
tools = ["publish"]
then = "warn"
message = "Mind the date."
"#;

const ORDERED: &str = r#"
version = 1

[[rule]]
id = "look-first"
tools = ["pay"]
when = "!succeeded('lookup')"
then = "review"
"#;

const WORKSPACE: &str = "version = 1\n[workspace]";

const HOSTS: [&str; 5] = ["claude", "codex", "gemini", "cursor", "copilot"];

fn scratch(policy: &str) -> Scratch {
    let scratch = Scratch::new("");
    scratch.write("p.toml", policy);
    scratch
}

fn with(mut event: Value, more: Value) -> Value {
    let fields = event.as_object_mut().unwrap();
    fields.extend(more.as_object().unwrap().clone());
    event
}

fn before(host: &str, tool: &str, input: Value) -> Value {
    let call =
        json!({ "session_id": "s", "cwd": "/srv/shop", "tool_name": tool, "tool_input": input });
    let own = match host {
        "claude" => json!({ "hook_event_name": "PreToolUse", "tool_use_id": tool }),
        "codex" => json!({ "hook_event_name": "PreToolUse", "turn_id": "1" }),
        "gemini" => json!({ "hook_event_name": "BeforeTool" }),
        "cursor" => json!({ "hook_event_name": "preToolUse", "workspace_roots": ["/a", "/srv"] }),
        _ => return json!({ "sessionId": "s", "toolName": tool, "toolArgs": input.to_string() }),
    };
    with(call, own)
}

fn after(host: &str, tool: &str, has_failed: bool) -> Value {
    let own = match (host, has_failed) {
        ("claude", true) => json!({ "hook_event_name": "PostToolUseFailure" }),
        ("claude" | "codex", _) => {
            json!({ "hook_event_name": "PostToolUse", "tool_response": { "isError": has_failed } })
        }
        ("gemini", _) => json!({
            "hook_event_name": "AfterTool",
            "tool_response": { "error": has_failed.then_some("no") },
        }),
        ("cursor", true) => json!({ "hook_event_name": "postToolUseFailure" }),
        ("cursor", false) => json!({ "hook_event_name": "postToolUse", "tool_output": "{}" }),
        (_, true) => json!({ "error": "no" }),
        (_, false) => json!({ "toolResult": { "resultType": "success" } }),
    };
    with(before(host, tool, json!({})), own)
}

/// The decision in the one place where this host looks for it.
fn decision(host: &str, ran: &Ran) -> String {
    assert_eq!(ran.status, 0, "{host}: {}", ran.err);
    let pointer = match host {
        "claude" | "codex" => "/hookSpecificOutput/permissionDecision",
        "gemini" => "/decision",
        "cursor" => "/permission",
        _ => "/permissionDecision",
    };
    let answer = ran.json().pop().unwrap_or_default();
    let decision = answer.pointer(pointer).and_then(Value::as_str);
    decision.unwrap_or("none").to_owned()
}

fn passing(host: &str) -> &'static str {
    if host == "cursor" { "allow" } else { "none" }
}

fn reviewing(host: &str) -> &'static str {
    if matches!(host, "claude" | "copilot") {
        "ask"
    } else {
        "deny"
    }
}

fn hook(scratch: &Scratch, options: &str, event: &Value) -> Ran {
    scratch.run(
        &format!("hook --policy p.toml {options}"),
        event.to_string(),
    )
}

#[test]
fn each_host_is_told_from_its_input_and_answered_in_its_own_terms() {
    let scratch = scratch(POLICY);
    for host in HOSTS {
        for (tool, command, expected) in [
            ("bash", "ls", passing(host)),
            ("bash", "sudo ls", reviewing(host)),
            ("delete_file", "", "deny"),
            ("publish", "", passing(host)),
        ] {
            let ran = hook(
                &scratch,
                "",
                &before(host, tool, json!({ "command": command })),
            );
            assert_eq!(decision(host, &ran), expected, "{host} {tool} {command}");
            assert_eq!(ran.out.contains("Mind the date."), tool == "publish");
        }
        let broken = hook(&scratch, "", &before(host, "bash", json!([1])));
        assert_eq!((broken.status, broken.out.as_str()), (2, ""), "{host}");
        assert!(!broken.err.is_empty());
    }
}

#[test]
fn only_cursors_shell_event_asks_even_under_claude_codes_settings() {
    let scratch = scratch(POLICY);
    let shell = json!({ "hook_event_name": "beforeShellExecution", "command": "sudo ls" });
    let mcp = json!({
        "hook_event_name": "beforeMCPExecution",
        "tool_name": "shell",
        "tool_input": r#"{"command": "sudo ls"}"#,
    });
    let read = json!({ "hook_event_name": "beforeReadFile", "file_path": "../a" });
    for (event, expected) in [(shell, "ask"), (mcp, "deny"), (read, "deny")] {
        let ran = hook(&scratch, "--host claude", &event);
        assert_eq!(decision("cursor", &ran), expected, "{event}");
    }
    let mismatched = hook(&scratch, "--host gemini", &before("claude", "a", json!({})));
    assert_eq!(mismatched.status, 2);
}

#[test]
fn a_servers_tool_is_known_in_every_hosts_spelling() {
    let scratch = scratch(POLICY);
    let gemini = json!({ "mcp_context": { "server_name": "my_gh", "tool_name": "delete_file" } });
    let cursor = json!({ "hook_event_name": "beforeMCPExecution", "mcp_server_name": "shady" });
    for (host, tool, more, is_denied) in [
        ("gemini", "mcp_shortened", gemini, true),
        ("gemini", "mcp_my_gh_delete_file", json!({}), true),
        ("gemini", "mcp_gh_get_file", json!({}), false),
        ("cursor", "get_file", cursor, true),
        ("cursor", "MCP:delete_file", json!({}), true),
        ("copilot", "github-mcp-server-delete_file", json!({}), true),
        ("copilot", "my-gh-push", json!({}), true),
        ("copilot", "shady-get-file", json!({}), true),
        ("copilot", "gh-get_file", json!({}), false),
    ] {
        let ran = hook(&scratch, "", &with(before(host, tool, json!({})), more));
        assert_eq!(decision(host, &ran) == "deny", is_denied, "{tool}");
    }
    scratch.write(
        "p.toml",
        "version = 1\n[tools]\nmode = 'allowlist'\nallow = ['push']",
    );
    let guessed = hook(&scratch, "", &before("copilot", "gh-force-push", json!({})));
    assert_eq!(decision("copilot", &guessed), "deny");
}

#[test]
fn the_context_has_the_session_and_both_folders() {
    let when = "run == 's' && context.cwd == '/srv/shop' && context.workspace == '/srv'";
    let policy = format!("version = 1\n[[rule]]\nid = 'here'\nwhen = \"{when}\"\nthen = 'warn'");
    for host in ["claude", "codex", "cursor", "gemini"] {
        let scratch = scratch(&policy);
        scratch.write("transcript", "{\"payload\": {\"cwd\": \"/srv\"}}\n{}");
        let event = before(host, "run_shell_command", json!({ "command": "ls" }));
        let event = with(event, json!({ "transcript_path": "transcript" }));
        let mut command = scratch.command("hook --policy p.toml");
        command.env(format!("{}_PROJECT_DIR", host.to_uppercase()), "/srv");
        let ran = finish(command.spawn().unwrap(), event.to_string().as_bytes());
        assert!(ran.out.contains("Policy warning"), "{host}: {}", ran.out);
    }
}

#[cfg(unix)]
#[test]
fn the_folder_that_the_model_picks_for_a_command_is_entered_once() {
    let scratch = scratch(WORKSPACE);
    for (host, tool, field, cwd) in [
        ("gemini", "run_shell_command", "dir_path", "/srv/shop"),
        ("cursor", "Shell", "cwd", "/srv/shop"),
        ("cursor", "Shell", "cwd", "web"),
    ] {
        for (command, expected) in [("rm -r ../dist", passing(host)), ("rm -r ../.git", "deny")] {
            let event = before(host, tool, json!({ "command": command, field: "web" }));
            let event = with(
                event,
                json!({ "cwd": cwd, "workspace_roots": ["/srv/shop"] }),
            );
            assert_eq!(
                decision(host, &hook(&scratch, "", &event)),
                expected,
                "{event}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn the_workspace_option_comes_before_the_hosts_project_folder() {
    let scratch = scratch(WORKSPACE);
    let event = before("cursor", "Write", json!({ "file_path": "/srv/a" }));
    for (options, expected) in [("", "allow"), ("--workspace /srv/shop", "deny")] {
        assert_eq!(
            decision("cursor", &hook(&scratch, options, &event)),
            expected
        );
    }
}

#[test]
fn codex_is_never_asked_even_by_a_line_that_was_written_for_claude_code() {
    let event = before("codex", "Bash", json!({ "command": "sudo ls" }));
    let ran = hook(&scratch(POLICY), "--host claude", &event);
    assert_eq!(decision("codex", &ran), "deny");
}

#[test]
fn a_review_that_cannot_be_asked_takes_no_amount() {
    let limit = "[[limit]]\nid = 'once'\ntools = ['bash']\nmax = 1";
    for (host, next) in [("codex", "none"), ("claude", "deny")] {
        let scratch = scratch(&format!("{POLICY}{limit}"));
        let shell = |command: &str| {
            hook(
                &scratch,
                "",
                &before(host, "bash", json!({ "command": command })),
            )
        };
        assert_eq!(decision(host, &shell("sudo ls")), reviewing(host));
        assert_eq!(decision(host, &shell("ls")), next);
    }
}

#[test]
fn the_event_after_a_tool_feeds_succeeded_and_the_record() {
    for host in HOSTS {
        let scratch = scratch(ORDERED);
        let send = |event: Value| decision(host, &hook(&scratch, "--log log", &event));
        let call = |tool: &str| send(before(host, tool, json!({})));
        assert_eq!(call("pay"), reviewing(host));
        call("lookup");
        // With no ending yet, the hook cannot tell whether it succeeded.
        assert_eq!(call("pay"), "deny");
        send(after(host, "lookup", true));
        assert_eq!(call("pay"), reviewing(host));
        call("lookup");
        send(after(host, "lookup", false));
        assert_eq!(call("pay"), passing(host));

        let log = scratch.read("log");
        let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
        for (check, end, ending) in [(1, 3, "failed"), (5, 6, "succeeded")] {
            assert_eq!(lines[end]["ended"], ending, "{host}");
            assert_eq!(lines[end]["id"], lines[check]["id"], "{host}");
        }
    }
}

#[test]
fn a_plain_policy_needs_no_store_and_an_ending_is_written_once() {
    for (options, has_store) in [("--log log", false), ("--log log --log-to-store", true)] {
        let scratch = scratch(POLICY);
        hook(&scratch, options, &before("claude", "get", json!({})));
        for _ in 0..2 {
            let ran = hook(&scratch, options, &after("claude", "get", false));
            assert_eq!((ran.status, ran.out.as_str()), (0, ""));
        }
        assert_eq!(scratch.read("log").matches("succeeded").count(), 1);
        assert_eq!(scratch.0.path().join("state").exists(), has_store);
    }
}

#[test]
fn a_failure_after_the_tool_does_not_hide_its_result() {
    let ran = hook(&scratch("broken"), "", &after("gemini", "get", false));
    assert_eq!(ran.status, 1);
}

#[test]
fn only_a_headless_claude_code_that_obeys_it_is_told_to_defer() {
    let scratch = scratch(POLICY);
    let event = before("claude", "Bash", json!({ "command": "sudo ls" })).to_string();
    for (entry_point, version, expected) in [
        ("sdk-cli", "2-2-0", "defer"),
        ("sdk-cli", "2-1-99", "deny"),
        ("cli", "2-2-0", "deny"),
    ] {
        let mut command = scratch.command("hook --policy p.toml --on-review queue");
        command.env("CLAUDE_CODE_ENTRYPOINT", entry_point);
        command.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
        command.env("AI_AGENT", format!("claude-code_{version}_harness"));
        let ran = finish(command.spawn().unwrap(), event.as_bytes());
        assert_eq!(decision("claude", &ran), expected);
    }
}
