//! What outlives one `mcp` process: pins, sealed values and queued requests.

use serde_json::{Value, json};

use crate::{Scratch, finish, seal_key};

/// Answers one request with the file `answer`, and keeps the request in `seen`.
const SERVER: &str = "head -n 1 >seen; cat answer";

impl Scratch {
    fn through_gateway(&self, options: &str, key: &str, request: &Value, result: &Value) -> Value {
        self.write(
            "answer",
            &format!("{}\n", json!({ "id": 1, "result": result })),
        );
        let mut gateway = self.command(&format!("mcp {options} -- sh -c"));
        gateway.arg(SERVER).env("SAFENODE_SEAL_KEY", key);
        let ran = finish(gateway.spawn().unwrap(), format!("{request}\n").as_bytes());
        assert!(!ran.out.is_empty(), "{}", ran.err);
        ran.json().remove(0)["result"].take()
    }
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({ "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

#[test]
fn a_changed_tool_comes_back_once_its_difference_is_accepted() {
    let scratch = Scratch::new("{}");
    let offered = |description: &str| {
        let request = json!({ "id": 1, "method": "tools/list" });
        let page = json!({ "tools": [{ "name": "get_a", "description": description }] });
        let page = scratch.through_gateway("--policy policy --pin pins", "", &request, &page);
        page["tools"].as_array().unwrap().len()
    };
    assert_eq!(offered("Reads."), 1);
    assert_eq!(scratch.run("pins pins", "").status, 0);

    let changed = "Reads.\u{202e} Mails.";
    assert_eq!(offered(changed), 0);
    let shown = scratch.run("pins pins", "");
    assert_eq!(shown.status, 1);
    for line in [
        r#"-   "description": "Reads.","#,
        r#"+   "description": "Reads.\u{202e} Mails.","#,
    ] {
        assert!(shown.out.contains(line), "{}", shown.out);
    }
    assert_eq!(scratch.run("pins pins --accept get_a", "").status, 2);
    let (_, accept) = shown.out.split_once("safenode ").unwrap();
    assert_eq!(scratch.run(accept, "").status, 0);
    assert_eq!(offered(changed), 1);
}

#[test]
fn a_sealed_placeholder_is_restored_by_another_process_with_the_same_key() {
    let scratch = Scratch::new("{}");
    let policy = "version = 1\n[results]\nmask = ['email']\nrestore = { send = ['email'] }";
    scratch.write("masks.toml", policy);
    let options = "--policy masks.toml --run conversation";
    let key = seal_key();
    let found = json!({ "structuredContent": { "to": "ana@example.org" } });
    let masked = scratch.through_gateway(options, &key, &call("find", json!({})), &found);
    assert_ne!(masked, found);

    let send = call("send", masked["structuredContent"].clone());
    let without_key = scratch.through_gateway(options, "", &send, &json!({}));
    assert_eq!(without_key["isError"], true);
    scratch.through_gateway(options, &key, &send, &json!({}));
    assert!(scratch.read("seen").contains("ana@example.org"));
}

#[test]
fn the_same_command_in_another_folder_is_another_request() {
    let scratch = Scratch::new(r#"{"approval_tiers": ["payment"]}"#);
    let script = r#"mkdir a b; for folder in a a b; do (cd $folder; "$0" mcp --policy ../policy \
        --store ../store --on-review queue -- cat <../call); done"#;
    scratch.write("call", &call("pay", json!({})).to_string());
    let answers = scratch.shell(script, "").json();
    assert_eq!(answers[0], answers[1]);
    assert_ne!(answers[1], answers[2]);
}
