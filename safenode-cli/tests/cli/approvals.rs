//! Calls that wait in the store, across processes.

use serde_json::{Value, json};

use crate::policy_file::with_toml;
use crate::{Scratch, finish};

const POLICY: &str = r#"version = 1
[[rule]]
id = "person"
tools = ["pay"]
then = "review"

[[rule]]
id = "two-people"
tools = ["wire"]
then = "review"
approvers = 2
"#;

const QUEUE: &str = "--policy p.toml --store s.db --on-review queue";

fn check(scratch: &Scratch, arguments: Value) -> Value {
    let call = json!({ "name": "pay", "arguments": arguments });
    scratch
        .run(&format!("check {QUEUE} --json"), call.to_string())
        .json()
        .remove(0)
}

fn only_request(scratch: &Scratch) -> String {
    let listed = scratch.run("approvals list --json --store s.db", "").json();
    assert_eq!(listed.len(), 1);
    listed[0]["id"].as_str().unwrap().to_owned()
}

#[cfg(unix)]
#[test]
fn a_call_whose_process_was_killed_runs_exactly_once_in_a_new_one() {
    use std::io::{BufRead, BufReader, Write};

    let scratch = with_toml(POLICY);
    let proxy = format!("mcp {QUEUE} -- tee -a ran");
    let call = |id: u32| {
        let params = json!({ "name": "pay", "arguments": { "amount": 60 } });
        format!(
            "{}\n",
            json!({ "id": id, "method": "tools/call", "params": params })
        )
    };
    let mut asker = scratch.command(&proxy).spawn().unwrap();
    asker
        .stdin
        .as_mut()
        .unwrap()
        .write_all(call(1).as_bytes())
        .unwrap();
    let mut answer = String::new();
    BufReader::new(asker.stdout.as_mut().unwrap())
        .read_line(&mut answer)
        .unwrap();
    asker.kill().unwrap();
    asker.wait().unwrap();

    let id = only_request(&scratch);
    assert!(
        answer.contains("is waiting for a person") && answer.contains(&id),
        "{answer}"
    );
    assert_eq!(
        scratch
            .run(&format!("approvals approve {id} --as ana --store s.db"), "")
            .status,
        0
    );
    std::thread::scope(|scope| {
        for id in 2..6 {
            let child = scratch.command(&proxy).spawn().unwrap();
            scope.spawn(move || finish(child, call(id).as_bytes()));
        }
    });
    assert_eq!(scratch.read("ran").lines().count(), 1);
}

#[test]
fn a_hook_queues_a_review_and_never_leaves_two_people_to_one_click() {
    let scratch = with_toml(POLICY);
    let hook = |flags: &str, id: &str| {
        let event = json!({ "tool_name": "wire", "tool_input": {}, "tool_use_id": id });
        let ran = scratch.run(&format!("hook {flags}"), event.to_string());
        assert_eq!(ran.status, 0);
        ran.json()
            .pop()
            .map(|answer| answer["hookSpecificOutput"]["permissionDecision"].clone())
    };
    assert_eq!(hook("--policy p.toml", "a").unwrap(), "deny");
    assert_eq!(hook(QUEUE, "b").unwrap(), "deny");
    let id = only_request(&scratch);
    for name in ["ana", "bo"] {
        scratch.run(
            &format!("approvals approve {id} --as {name} --store s.db"),
            "",
        );
    }
    assert_eq!(
        scratch
            .run(&format!("approvals wait {id} --store s.db"), "")
            .status,
        0
    );
    assert_eq!(hook(QUEUE, "c"), None);
}

#[test]
fn a_request_is_shown_whole_with_what_is_invisible_spelt_out() {
    let scratch = with_toml(POLICY);
    let text = format!(
        "\u{1b}[2J\u{202e}pay\u{200b}pal {}end",
        "long ".repeat(2000)
    );
    let id = check(&scratch, json!({ "text": text }))["approval"].clone();
    let shown = scratch.run(
        &format!("approvals show {} --store s.db", id.as_str().unwrap()),
        "",
    );
    assert!(
        shown.out.contains(r"\u001b[2J\u{202e}pay\u{200b}pal"),
        "{:.400}",
        shown.out
    );
    assert!(shown.out.contains("long end") && shown.out.is_ascii());
}

#[test]
fn once_the_store_has_tokens_a_name_alone_is_refused() {
    let scratch = with_toml(POLICY);
    let token = scratch
        .run("approvals add-approver ana --store s.db", "")
        .out;
    check(&scratch, json!({}));
    let approve = format!("approvals approve {} --store s.db", only_request(&scratch));
    let with_token = |token: &str, command: &str| {
        let child = scratch
            .command(command)
            .env("SAFENODE_APPROVER_TOKEN", token)
            .spawn();
        finish(child.unwrap(), b"").status
    };
    assert_eq!(scratch.run(&format!("{approve} --as ana"), "").status, 2);
    assert_eq!(
        scratch
            .run("approvals add-approver eve --store s.db", "")
            .status,
        2
    );
    assert_eq!(with_token("a guess", &approve), 2);
    assert_eq!(with_token(&token, &format!("{approve} --as bo")), 2);
    assert_eq!(with_token(&token, &approve), 0);
    assert_eq!(with_token(&token, &approve), 1);
    assert_eq!(check(&scratch, json!({}))["approved_by"], json!(["ana"]));
}

#[cfg(unix)]
#[test]
fn an_approval_is_for_one_server_and_one_set_of_parameters() {
    let scratch = with_toml(POLICY);
    let is_forwarded = |server: &str, params: Value| {
        let call = json!({ "id": 1, "method": "tools/call", "params": params });
        let ran = scratch.run(&format!("mcp {QUEUE} -- tee {server}"), call.to_string());
        ran.json()[0].get("method").is_some()
    };
    assert!(!is_forwarded("sandbox", json!({ "name": "pay" })));
    let id = only_request(&scratch);
    scratch.run(&format!("approvals approve {id} --as ana --store s.db"), "");

    assert!(!is_forwarded("live", json!({ "name": "pay" })));
    assert!(!is_forwarded(
        "sandbox",
        json!({ "name": "pay", "inputResponses": {} })
    ));
    assert!(is_forwarded(
        "sandbox",
        json!({ "name": "pay", "_meta": { "progressToken": 2 } })
    ));
}

#[test]
fn an_approval_names_what_was_seen_takes_no_message_and_can_be_withdrawn() {
    let scratch = with_toml(POLICY);
    check(&scratch, json!({}));
    let id = only_request(&scratch);
    let shown = scratch.run(&format!("approvals show {id} --store s.db"), "");
    assert!(shown.out.contains("revision   1"), "{}", shown.out);

    let answer = |command: &str| {
        let command = format!("approvals {command} {id} --as ana --store s.db");
        scratch.run(&command, "").status
    };
    assert_eq!(answer("approve --message Fine."), 2);
    assert_eq!(answer("approve --revision 0"), 1);
    assert_eq!(answer("approve --revision 1"), 0);
    assert_eq!(answer("reject"), 1);
    assert_eq!(answer("withdraw --message Mistaken."), 0);
    let again = check(&scratch, json!({}));
    assert_eq!(again["cause"], "rejected");
    assert!(again.to_string().contains("Mistaken."));
}

#[test]
fn a_request_is_listed_in_a_line_and_shown_with_its_masks_and_gaps() {
    let scratch = with_toml(POLICY);
    let text = format!("a{}b", " ".repeat(2000));
    check(&scratch, json!({ "text": text, "token": "rm -r data" }));
    let id = only_request(&scratch);
    let listed = scratch.run("approvals list --store s.db", "").out;
    assert!(listed.starts_with(&format!("{id}  pay for no user. ")));
    let shown = scratch.run(&format!("approvals show {id} --store s.db"), "");
    for part in [r"a\{2000 spaces}b", "hiding spaces", "\nWarning: 1 of"] {
        assert!(shown.out.contains(part), "{}", shown.out);
    }
}
