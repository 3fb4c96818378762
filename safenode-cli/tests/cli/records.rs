//! What `--log` writes, and what happens when it cannot.

use serde_json::{Value, json};

use crate::Scratch;

fn column(lines: &[Value], field: &str) -> Value {
    lines.iter().map(|line| line[field].clone()).collect()
}

#[test]
fn the_log_cannot_be_a_file_that_the_command_reads() {
    let scratch = Scratch::new("{}");
    scratch.run("check --policy policy --log log --action get_a", "");
    let log = scratch.read("log");
    for command in [
        "check --policy policy --log ./policy --action get_a",
        "check --policy policy log --log ./log",
        "hook --policy policy --log ./policy",
        "serve --policy policy --log ./policy --listen 127.0.0.1:0",
    ] {
        let ran = scratch.run(command, "");
        assert_eq!(ran.status, 2, "{command}");
        assert!(ran.err.contains("a file of its own"), "{}", ran.err);
    }
    #[cfg(unix)]
    assert_eq!(
        scratch
            .shell(r#""$0" check --policy policy --log log <log"#, "")
            .status,
        2
    );
    assert_eq!(scratch.read("policy"), "{}");
    assert_eq!(scratch.read("log"), log);
}

#[test]
fn an_excerpt_tells_two_commands_apart_and_a_run_is_found_by_its_own_id() {
    let scratch = Scratch::new("{}");
    for (command, run) in [
        ("rm -rf dist", "ana@example.org"),
        ("rm -rf ~", "bo@example.org"),
    ] {
        let event = json!({
            "tool_name": "Bash",
            "tool_input": { "command": command },
            "session_id": run,
            "tool_use_id": "t1",
        });
        scratch.run(
            "hook --policy policy --log log --log-excerpts",
            event.to_string(),
        );
    }
    let found = scratch
        .run(
            "log log --json --run bo@example.org --rule recursive_delete",
            "",
        )
        .json();
    assert_eq!(
        column(&found, "excerpt"),
        json!([r#"{"command":"rm -rf ~"}"#])
    );
    assert_eq!(found[0]["call_id"], "t1");
}

#[cfg(target_os = "linux")]
#[test]
fn an_action_that_cannot_be_logged_is_not_permitted() {
    let ran = Scratch::new("{}").run(
        "check --json --policy policy --log /dev/full --action get_a",
        "",
    );
    assert_eq!(ran.status, 3);
    assert_eq!(ran.json()[0]["error"], "recorder");
}

#[cfg(unix)]
mod running {
    use std::io::{BufRead, BufReader, Write};

    use super::*;

    fn call(id: u32, tool: &str) -> String {
        format!(
            "{}\n",
            json!({ "id": id, "method": "tools/call", "params": { "name": tool } })
        )
    }

    fn read_line(from: &mut impl BufRead) -> String {
        let mut line = String::new();
        from.read_line(&mut line).unwrap();
        line
    }

    #[test]
    fn the_proxy_records_how_each_call_ended() {
        let scratch = Scratch::new("{}");
        scratch.write(
            "server",
            r#"read a; read b; read c
               echo '{"id":1,"method":"ping"}'
               echo '{"id":3,"error":{"code":1,"message":"no"}}'
               echo '{"id":2,"result":{"isError":true}}'
               echo '{"id":1,"result":{"content":[]}}'"#,
        );
        let calls = call(1, "get_a") + &call(2, "get_b") + &call(3, "get_c");
        scratch.run("mcp --policy policy --log log -- sh server", calls);
        let lines = scratch.run("log log --json", "").json();
        assert_eq!(
            column(&lines[3..], "action"),
            json!(["get_c", "get_b", "get_a"])
        );
        assert_eq!(
            column(&lines[3..], "ended"),
            json!(["failed", "failed", "succeeded"])
        );
        assert_eq!(
            scratch.run("log log --json --tool get_a", "").json().len(),
            2
        );
        assert_eq!(
            scratch.run("log log --stats --json", "").json()[0]["total"],
            3
        );
    }

    #[test]
    fn one_failed_write_blocks_one_call() {
        let scratch = Scratch::new("{}");
        let folder = scratch.0.path().join("logs");
        std::fs::create_dir(&folder).unwrap();
        let mut proxy = scratch
            .command("mcp --policy policy --log logs/log -- cat")
            .spawn()
            .unwrap();
        let mut input = proxy.stdin.take().unwrap();
        let mut output = BufReader::new(proxy.stdout.take().unwrap());
        let mut is_relayed = |id: u32| {
            input.write_all(call(id, "get_a").as_bytes()).unwrap();
            read_line(&mut output) == call(id, "get_a")
        };
        assert!(is_relayed(1));
        std::fs::remove_dir_all(&folder).unwrap();
        assert!(!is_relayed(2));
        std::fs::create_dir(&folder).unwrap();
        assert!(is_relayed(3));
        drop(input);
        proxy.wait().unwrap();
        assert_eq!(
            column(&scratch.run("log logs/log --json", "").json(), "call_id"),
            json!(["3"])
        );
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_server_with_a_full_disk_allows_nothing_even_to_a_client_that_fails_open() {
        let scratch = Scratch::new("{}");
        let mut serve = scratch
            .command("serve --policy policy --log /dev/full --listen 127.0.0.1:0")
            .spawn()
            .unwrap();
        let url = read_line(&mut BufReader::new(serve.stdout.as_mut().unwrap()));
        let check = format!(
            "check --json --fail-open --timeout 30s --action get_a --base-url {}",
            url.trim()
        );
        let line = scratch.run(&check, "").json().remove(0);
        serve.kill().unwrap();
        serve.wait().unwrap();
        assert_eq!(line["permitted"], false);
        assert!(line.to_string().contains("could not be recorded"), "{line}");
    }
}

#[cfg(unix)]
#[test]
fn the_log_cannot_be_the_output_that_a_host_reads() {
    let scratch = Scratch::new("{}");
    for command in ["hook", "mcp"] {
        let server = if command == "mcp" { " -- cat" } else { "" };
        let ran = scratch.run(
            &format!("{command} --policy policy --log /dev/stdout{server}"),
            "",
        );
        assert_eq!(ran.status, 2);
        assert!(ran.err.contains("standard output"), "{}", ran.err);
    }
}

#[cfg(unix)]
#[test]
fn a_call_that_cannot_be_read_leaves_a_record() {
    let scratch = Scratch::new("{}");
    let event = r#"{"tool_name": "pay", "tool_input": {"a": 1, "a": 2}}"#;
    scratch.run("hook --policy policy --log log", event);
    let call = r#"{"id": 1, "method": "tools/call", "params": {"name": "pay", "arguments": []}}"#;
    scratch.run("mcp --policy policy --log log -- cat", call);

    let records = scratch.run("log log --json", "").json();
    assert_eq!(
        column(&records, "action"),
        json!(["(unreadable)", "(unreadable)"])
    );
    assert_eq!(column(&records, "permitted"), json!([false, false]));
}
