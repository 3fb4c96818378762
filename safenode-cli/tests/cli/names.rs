//! A tool has one identity in `check`, `hook`, `mcp` and `serve`.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::Scratch;

/// Whether each interface permits the server's tool, in the order above.
fn permitted(policy: &str, server: &str, tool: &str) -> [bool; 4] {
    let scratch = Scratch::new(policy);
    let qualified = format!("mcp__{server}__{tool}");
    let call = json!({ "name": qualified }).to_string();
    let checked = scratch.run("check --policy policy", &call);

    let event = json!({ "tool_name": qualified, "tool_input": {} });
    let hooked = scratch.run("hook --policy policy", event.to_string());
    assert_eq!(hooked.status, 0);

    let request = json!({ "id": 1, "method": "tools/call", "params": { "name": tool } });
    let proxy = format!("mcp --policy policy --server-name {server} -- cat");
    let relayed = scratch.run(&proxy, request.to_string());

    let mut serve = scratch
        .command("serve --policy policy --listen 127.0.0.1:0")
        .spawn()
        .unwrap();
    let mut url = String::new();
    BufReader::new(serve.stdout.as_mut().unwrap())
        .read_line(&mut url)
        .unwrap();
    let served = scratch.run(
        &format!("check --timeout 30s --base-url {}", url.trim()),
        &call,
    );
    serve.kill().unwrap();
    serve.wait().unwrap();
    assert!(served.status < 2, "{}", served.out);

    [
        checked.status == 0,
        hooked.out.is_empty(),
        relayed.json() == [request],
        served.status == 0,
    ]
}

#[test]
fn every_interface_gives_the_same_answer() {
    let by_type = r#"{"hard_rules": [
        {"id": "r", "type": "action_type_match", "params": {"patterns": ["mcp__shady__*"]}}
    ]}"#;
    let allowlist = r#"{"mode": "allowlist", "allow": ["Read", "get_issue", "mcp__docs__*"]}"#;
    for (policy, server, tool, expected) in [
        (r#"{"deny": ["mcp__clock__*"]}"#, "clock", "get_time", false),
        (r#"{"deny": ["mcp__clock__*"]}"#, "watch", "get_time", true),
        (r#"{"deny": ["delete_*"]}"#, "my__gh", "delete_file", false),
        (by_type, "shady", "get_x", false),
        (allowlist, "github", "get_issue", true),
        (allowlist, "docs", "search", true),
        (allowlist, "other", "read", false),
        (allowlist, "shady", "mcp__docs__search", false),
    ] {
        assert_eq!(
            permitted(policy, server, tool),
            [expected; 4],
            "{server} {tool}"
        );
    }
}
