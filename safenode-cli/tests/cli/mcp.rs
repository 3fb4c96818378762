//! The proxy, mostly in front of `cat`, which shows exactly what reached the server.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use httpmock::MockServer;
use serde_json::json;

use crate::{Scratch, finish};

const POLICY: &str = r#"{"deny": ["drop_*"], "approval_tiers": ["payment"]}"#;

fn call(id: u32, tool: &str) -> String {
    let request = json!({
        "jsonrpc": "2.0",
        "id": id,
        "method": "tools/call",
        "params": { "name": tool, "arguments": {} },
    });
    format!("{request}\n")
}

#[test]
fn all_but_a_blocked_call_passes_byte_for_byte() {
    let input = concat!(
        "{ \"method\": \"tools/list\", \"id\": 123456789012345678901234567890, ",
        "\"params\": {\"_meta\": {\"z\": 1.10, \"a\": \"\\u00e9\"}} }\r\n",
        "[{\"method\":\"ping\",\"id\":1},{\"id\":2,\"result\":{}}]\n",
        "{\"id\":\"x\", \"method\":\"tools\\/call\", ",
        "\"params\":{\"name\":\"get_a\", \"_meta\":{\"progressToken\":7}}}\n",
    );
    assert_eq!(
        Scratch::new(POLICY)
            .run("mcp --policy policy -- cat", input)
            .out,
        input
    );
}

#[test]
fn a_block_is_a_tool_error_that_says_why() {
    let answers = Scratch::new(POLICY)
        .run(
            "mcp --policy policy --action-type mcp_tool_call -- cat",
            call(1, "drop_a") + &call(2, "pay_b"),
        )
        .json();
    assert_eq!(answers.len(), 2);
    for (answer, (id, expected)) in answers
        .iter()
        .zip([(1, "deny list"), (2, "needs a person's approval")])
    {
        assert_eq!(answer["id"], json!(id));
        assert_eq!(answer["result"]["isError"], json!(true));
        assert!(
            answer["result"]["content"][0]["text"]
                .as_str()
                .unwrap()
                .contains(expected)
        );
    }
}

#[test]
fn a_line_that_a_server_might_read_otherwise_is_refused() {
    let lines = [
        "{\"method\":".to_owned(),
        r#"{"id":1,"method":"tools/call","params":{"name":"drop_a","name":"get_a"}}"#.into(),
        r#"{"id":1,"method":"tools/call","params":{"name":"get_a","Name":"drop_a"}}"#.into(),
        r#"{"id":1,"method":"tools/call","params":{"name":"get_a","arguments":"{}"}}"#.into(),
        r#"{"id":1,"Method":"tools/call","params":{"name":"drop_a"}}"#.into(),
        r#"{"id":1,"method":["tools/call"],"params":{"name":"drop_a"}}"#.into(),
        r#"{"method":"tools/call","params":{"name":"get_a"}}"#.into(),
        format!("[{}]", call(1, "get_a").trim()),
        format!("{{\"a\":\r{}\r}}", call(1, "drop_a").trim()),
        format!("{{\"a\":\"{}\"}}", "x".repeat(16 << 20)),
    ];
    let answers = Scratch::new(POLICY)
        .run("mcp --policy policy -- cat", lines.join("\n"))
        .json();
    assert_eq!(
        answers
            .iter()
            .map(|answer| answer["error"]["code"].is_i64())
            .collect::<Vec<_>>(),
        [true; 10]
    );
}

#[test]
fn a_waiting_call_holds_up_nothing_and_a_cancelled_one_never_arrives() {
    let service = MockServer::start();
    service.mock(|when, then| {
        let expected = json!({
            "action_type": "mcp_tool_call",
            "context": { "tool_name": "get_a", "server_name": "cat" },
        });
        when.json_body_includes(expected.to_string());
        then.delay(Duration::from_millis(500))
            .body(r#"{"decision":"allow"}"#);
    });
    let others = concat!(
        "{\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}\n",
        "{\"id\":3,\"method\":\"ping\"}\n",
    );
    let arguments = format!(
        "mcp --action-type mcp_tool_call --base-url {} -- cat",
        service.base_url()
    );
    let ran = Scratch::new(POLICY).run(&arguments, call(1, "get_a") + &call(2, "get_a") + others);
    assert_eq!(ran.out, others.to_owned() + &call(2, "get_a"));
}

#[test]
fn a_busy_server_does_not_make_the_policy_service_look_down() {
    let service = MockServer::start();
    for (tool, decision, delay) in [("get_a", "allow", 0), ("drop_a", "deny", 300)] {
        service.mock(|when, then| {
            when.body_includes(tool);
            then.delay(Duration::from_millis(delay))
                .json_body(json!({ "decision": decision }));
        });
    }
    let large =
        call(0, "get_a").replace("{}", &json!({ "text": "x ".repeat(100_000) }).to_string());
    let more_than_a_pipe_holds = " ".repeat(200_000) + &large;
    let scratch = Scratch::new(POLICY);
    let mut proxy = scratch.command(&format!(
        "mcp --fail-open --timeout 1500ms --base-url {} -- sh -c",
        service.base_url()
    ));
    let mut proxy = proxy.arg("sleep 2.5; cat").spawn().unwrap();
    proxy
        .stdin
        .as_mut()
        .unwrap()
        .write_all((more_than_a_pipe_holds + &call(1, "drop_a")).as_bytes())
        .unwrap();
    let ran = finish(proxy, b"");
    let mut answers = ran.json();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 2);
    assert_eq!(answers[0]["method"], "tools/call", "{}", ran.err);
    assert_eq!(answers[1]["result"]["isError"], true, "{}", ran.err);
}

#[test]
fn the_server_gets_no_keys_and_its_errors_and_status_pass_through() {
    let scratch = Scratch::new(POLICY);
    let mut proxy = scratch
        .command("mcp --policy policy -- sh -c")
        .arg("echo \"[$SAFENODE_API_KEY$SECTOR8_API_KEY]\" >&2; exit 7")
        .spawn()
        .unwrap();
    // The proxy ends with its server, though its own input is still open.
    let _open = proxy.stdin.take();
    let output = proxy.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(7));
    assert_eq!(output.stderr.as_slice(), &b"[]\n"[..]);
}

#[test]
fn a_server_that_will_not_leave_is_stopped_with_its_children() {
    let scratch = Scratch::new(POLICY);
    let mut proxy = scratch
        .command("mcp --policy policy -- sh -c")
        .arg("trap '' TERM; sleep 600 & echo started; wait")
        .spawn()
        .unwrap();
    BufReader::new(proxy.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    drop(proxy.stdin.take());
    // Standard error ends only once every process that inherited it has.
    proxy
        .stderr
        .take()
        .unwrap()
        .read_to_end(&mut Vec::new())
        .unwrap();
    assert_eq!(proxy.wait().unwrap().code(), Some(137));
}

#[test]
fn a_refusal_has_the_callers_id_wherever_that_is_and_is_never_null() {
    let with = |arguments: &str, id: u32| {
        format!(
            r#"{{"method":"tools/call","params":{{"name":"x","arguments":{arguments}}},"id":{id}}}"#
        )
    };
    let lines = [
        with(&("[".repeat(500) + &"]".repeat(500)), 1),
        with(r#"{"a":NaN}"#, 2),
        with(&format!(r#"{{"a":"{}"}}"#, "x".repeat(17 << 20)), 3),
        with(r#"{"a":{"$serde_json::private::Number":"1"}}"#, 4),
        with("\r{}", 5),
        format!(r#"[{},{{"id":7,"method":"ping"}}]"#, with("{}", 6)),
        r#"{"method":"tools/call","params":{"name":"x"}}"#.into(),
    ];
    let answers = Scratch::new(POLICY)
        .run("mcp --policy policy -- cat", lines.join("\n"))
        .json();
    assert!(
        answers
            .iter()
            .all(|answer| answer["error"]["code"].is_i64())
    );
    let ids: Vec<String> = answers
        .iter()
        .map(|answer| answer.get("id").map_or("none".into(), ToString::to_string))
        .collect();
    assert_eq!(ids, ["1", "2", "3", "4", "5", "6", "7", "none"]);
}

#[test]
fn half_an_emoji_is_passed_on_as_it_came() {
    let line = call(1, "get_a").replace("{}", r#"{"text":"shipped \ud83d"}"#);
    assert_eq!(
        Scratch::new(POLICY)
            .run("mcp --policy policy -- cat", &line)
            .out,
        line
    );
}

#[test]
fn a_servers_line_that_is_too_long_becomes_its_requests_error() {
    let script = r#"read -r line; printf '{"result":"'; head -c 17000000 /dev/zero | tr '\0' x
        echo '","id":1}'; printf '{"id":2,\r"result":{}}\n'"#;
    let scratch = Scratch::new(POLICY);
    let mut proxy = scratch.command("mcp --policy policy -- sh -c");
    let ran = finish(
        proxy.arg(script).spawn().unwrap(),
        call(1, "get_a").as_bytes(),
    );
    let answers = ran.json();
    assert_eq!(answers[0]["id"], 1);
    assert!(answers[0]["error"].to_string().contains("16 MiB"));
    assert!(ran.out.ends_with("\n{\"id\":2, \"result\":{}}\n"));
}
