//! `mcp` with `--url` or `--listen`.

use std::io::{BufRead, BufReader};

use httpmock::prelude::*;
use serde_json::{Value, json};

use crate::{KEY, Ran, Scratch, finish};

const STREAM: &str = "text/event-stream";

fn lines(messages: &[Value]) -> String {
    let lines: Vec<String> = messages.iter().map(Value::to_string).collect();
    lines.join("\n")
}

fn call(id: u32, tool: &str) -> Value {
    json!({ "id": id, "method": "tools/call", "params": { "name": tool } })
}

fn run_with_url(policy: &str, url: &str, input: &[Value]) -> Ran {
    let scratch = Scratch::new(policy);
    let arguments = format!("mcp --policy policy --url {url} --header-from X-Key=NOTES_KEY");
    let mut command = scratch.command(&arguments);
    command.env("SAFENODE_MCP_SERVER_TOKEN", KEY);
    command.env("NOTES_KEY", KEY);
    finish(command.spawn().unwrap(), lines(input).as_bytes())
}

fn mock_handshake(server: &MockServer) -> Value {
    server.mock(|when, then| {
        when.body_includes("initialize")
            .header("authorization", format!("Bearer {KEY}"))
            .header("x-key", KEY);
        then.header("mcp-session-id", "theirs")
            .body("{\n  \"id\": 0,\r\n  \"result\": {\"protocolVersion\": \"2025-06-18\"}\n}");
    });
    json!({ "id": 0, "method": "initialize", "params": {} })
}

#[test]
fn a_legacy_session_is_kept_resumed_and_ended_for_the_client() {
    let server = MockServer::start();
    let initialize = mock_handshake(&server);
    let called = server.mock(|when, then| {
        when.body_includes("tools/call")
            .header("mcp-session-id", "theirs")
            .header("mcp-protocol-version", "2025-06-18");
        then.header("content-type", STREAM)
            .body("id: e1\nretry: 1\ndata:\n\n");
    });
    server.mock(|when, then| {
        when.method(GET).header("last-event-id", "e1");
        then.header("content-type", STREAM)
            .body("data: {\"id\": 2,\ndata: \"result\": {}}\n\n");
    });
    let ended = server.mock(|when, then| {
        when.method(DELETE).header("mcp-session-id", "theirs");
        then.status(200);
    });

    let policy = r#"{"deny": ["mcp__127.0.0.1__drop"]}"#;
    let input = [initialize, call(1, "drop"), call(2, "get")];
    let ran = run_with_url(policy, &server.url("/mcp"), &input);
    let answers = ran.json();
    assert_eq!(answers.len(), 3, "{}", ran.err);
    assert_eq!(answers[1]["result"]["isError"], true);
    assert_eq!(answers[2], json!({ "id": 2, "result": {} }));
    called.assert();
    ended.assert();
    assert_eq!(ran.status, 0);
}

#[test]
fn a_modern_request_gets_its_headers_and_the_servers_own_error() {
    let server = MockServer::start();
    let error = json!({ "id": 1, "error": { "code": -32022, "message": "No." } });
    server.mock(|when, then| {
        when.header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", "=?base64?Z8OpdA==?=");
        then.status(400).json_body(error.clone());
    });
    let mut call = call(1, "gét");
    call["params"]["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28" });
    assert_eq!(
        run_with_url("{}", &server.url("/"), &[call]).json(),
        [error]
    );
}

#[test]
fn a_session_that_the_server_forgot_ends_the_command() {
    let server = MockServer::start();
    let initialize = mock_handshake(&server);
    let scratch = Scratch::new("{}");
    let url = server.url("/");
    let mut command = scratch.command(&format!(
        "mcp --policy policy --url {url} --header-from X-Key=SAFENODE_API_KEY"
    ));
    let mut gateway = command
        .env("SAFENODE_MCP_SERVER_TOKEN", KEY)
        .spawn()
        .unwrap();
    // The input stays open, and the mock answers the call with 404.
    let mut input = gateway.stdin.take().unwrap();
    let text = lines(&[initialize, call(1, "get")]) + "\n";
    std::io::Write::write_all(&mut input, text.as_bytes()).unwrap();
    let output = gateway.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("answered 404"));
}

#[test]
fn an_unreachable_server_is_an_error_that_does_not_show_its_url() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/private-path", closed.local_addr().unwrap());
    drop(closed);
    let ran = run_with_url("{}", &url, &[call(1, "get")]);
    assert_eq!(ran.json()[0]["id"], 1);
    assert!(ran.out.contains("cannot be reached"), "{}", ran.out);
    assert!(!(ran.out + &ran.err).contains("private-path"));
}

#[test]
fn options_that_do_not_fit_are_refused() {
    for (arguments, expected) in [
        ("--url http://mcp.test/", "plain http"),
        ("--url https://mcp.test/ -- cat", "cannot be used with"),
        (
            "--url https://mcp.test/ --header-from A=UNSET_HERE",
            "not set",
        ),
        ("--caller ana=SAFENODE_API_KEY -- cat", "--listen"),
        ("--listen 127.0.0.1:0 --caller ana -- cat", "NAME=VARIABLE"),
    ] {
        let ran = Scratch::new("{}").run(&format!("mcp --policy policy {arguments}"), "");
        assert_eq!(ran.status, 2, "{arguments}");
        assert!(ran.err.contains(expected), "{}", ran.err);
    }
}

/// A second gateway, with `--url`, is the client.
#[test]
fn a_listener_names_its_callers_run_and_keeps_every_token_from_its_server() {
    let script = r#"read -r line; printf '{"id":0,"result":{"seen":"%s"}}\n' \
        "$ANA$SAFENODE_MCP_TOKEN$SAFENODE_MCP_SERVER_TOKEN$SAFENODE_SEAL_KEY$OTHER"; cat"#;
    let scratch = Scratch::new(r#"{"deny": ["drop"]}"#);
    let mut command = scratch
        .command("mcp --policy policy --log log --listen 127.0.0.1:0 --caller ana=ANA -- sh -c");
    for variable in ["ANA", "SAFENODE_MCP_TOKEN", "SAFENODE_MCP_SERVER_TOKEN"] {
        command.env(variable, KEY);
    }
    command.env("SAFENODE_SEAL_KEY", crate::seal_key());
    let mut listener = command.env("OTHER", "kept").arg(script).spawn().unwrap();
    let mut url = String::new();
    BufReader::new(listener.stdout.as_mut().unwrap())
        .read_line(&mut url)
        .unwrap();

    let initialize = json!({ "id": 0, "method": "initialize", "params": {} });
    let answers = run_with_url("{}", url.trim(), &[initialize, call(1, "drop")]).json();
    scratch.shell(&format!("kill {}", listener.id()), "");
    assert_eq!(listener.wait().unwrap().code(), Some(0));
    assert_eq!(answers[0]["result"]["seen"], "kept");
    assert_eq!(answers[1]["result"]["isError"], true);
    assert_eq!(scratch.run("log log --run ana --json", "").json().len(), 1);
}
