use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use httpmock::MockServer;
use serde_json::json;

use crate::{KEY, Scratch, finish};

const POLICY: &str = r#"{"deny": ["drop_*"]}"#;

#[test]
fn every_layout_and_encoding_of_the_input_gives_the_same_lines() {
    let items = [
        json!({ "action_type": "get_é", "payload": { "a": "]\"}" } }),
        json!({ "function": { "name": "drop_x", "arguments": "{}" } }),
    ];
    let lines = format!("{}\r\n\r\n{}", items[0], items[1]);
    let utf16 = format!("\u{feff}{lines}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        format!("\u{feff}{lines}"),
        format!("{:#}{:#}\n", items[0], items[1]),
        format!("{:#}", json!(items)),
    ];
    for input in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let ran = Scratch::new(POLICY).run("check --json --policy policy", input);
        let allowed = json!({
            "action": "get_é",
            "permitted": true,
            "decision": "allow",
            "cause": null,
            "degraded": false,
            "error": null,
            "trace_id": null,
            "rules": [],
            "reasons": [],
            "tier": "read",
        });
        assert_eq!(ran.status, 1);
        assert_eq!(ran.json()[0], allowed);
        assert_eq!(ran.json()[1]["decision"], json!("deny"));
    }
}

#[test]
fn the_exit_status_and_the_message_name_the_cause() {
    let scratch = Scratch::new(POLICY);
    for (arguments, input, status, expected) in [
        ("--policy policy --action get_x", "", 0, "allow  get_x"),
        (
            "--policy policy --observe --action drop_x",
            "",
            0,
            "would have been blocked",
        ),
        (
            "--policy policy",
            "{\"name\":\"a\"}\n\n{\"name\":\n}",
            2,
            "line 4 is not valid JSON",
        ),
        ("--policy policy", "", 2, "no action"),
        ("--policy missing --action x", "", 2, "missing"),
        (
            "--policy policy --log policy --action x",
            "",
            2,
            "a file of its own",
        ),
        ("--service sector8 --action x", "", 2, "blinds its PII"),
        ("--context-from amount --action x", "", 2, "must look like"),
        (
            "--policy policy",
            r#"{"action_type":"a","paylod":{}}"#,
            3,
            "`paylod` is unknown",
        ),
        (
            "--policy policy",
            r#"{"name":"a","arguments":{},"contxt":{}}"#,
            3,
            "`contxt` is unknown",
        ),
        (
            "--policy policy",
            r#"{"name":"a","name":"b"}"#,
            3,
            "given twice",
        ),
        ("--action x", "", 3, "unavailable"),
        (
            "--fail-open-for get_*,read_* --action read_x",
            "",
            0,
            "degraded",
        ),
        (
            "--policy policy --service safenode --fail-open --action drop_x",
            "",
            1,
            "deny list",
        ),
    ] {
        let ran = scratch.run(&format!("check {arguments}"), input);
        assert_eq!(ran.status, status, "{arguments}: {}{}", ran.out, ran.err);
        assert!(
            (ran.out.clone() + &ran.err).contains(expected),
            "{arguments}: {}{}",
            ran.out,
            ran.err
        );
    }
    let keyless = finish(
        scratch
            .command("check --action x")
            .env_remove("SAFENODE_API_KEY")
            .spawn()
            .unwrap(),
        b"",
    );
    assert!(keyless.status == 2 && keyless.err.contains("--policy"));
}

#[test]
fn a_dry_run_needs_no_key_and_prints_exactly_what_is_sent() {
    let scratch = Scratch::new(POLICY);
    let server = MockServer::start();
    let options = r#"--context {"region":"eu"} --context-from pay_*:cost_estimate=/amount"#;
    let input = r#"{"name":"pay_x","arguments":{"amount":1.10,"to":"ana@example.org"}}"#;
    let body = concat!(
        r#"{"action_type":"pay_x","payload":{"amount":1.10,"to":"[REDACTED:email]"},"#,
        r#""context":{"tool_name":"pay_x","region":"eu","#,
        r#""cost_estimate":1.10,"safenode_payload_mode":"redacted","#,
        r#""safenode_redactions":{"email":1}}}"#
    );
    let dry = finish(
        scratch
            .command(&format!("check --dry-run {options}"))
            .env_remove("SAFENODE_API_KEY")
            .spawn()
            .unwrap(),
        input.as_bytes(),
    );
    assert_eq!(dry.out.trim_end(), body);
    let mock = server.mock(|when, then| {
        when.path("/api/v1/evaluate")
            .header("authorization", format!("Bearer {KEY}"))
            .body(body);
        then.body(r#"{"decision":"warn"}"#);
    });
    assert_eq!(
        scratch
            .run(
                &format!(
                    "check --block-warnings --base-url {} {options}",
                    server.base_url()
                ),
                input
            )
            .status,
        1
    );
    mock.assert();
}

#[test]
fn serve_prints_its_url_and_its_lint_findings_and_answers_check() {
    let scratch = Scratch::new(
        r#"{"hard_rules": [
            {"id": "r", "type": "action_type_match", "params": {"action_types": ["drop", "x_*"]}}
        ]}"#,
    );
    let mut server = scratch
        .command("serve --policy policy --listen 127.0.0.1:0 --monthly-cap 2")
        .spawn()
        .unwrap();
    let mut url = String::new();
    BufReader::new(server.stdout.take().unwrap())
        .read_line(&mut url)
        .unwrap();
    let ran = scratch.run(
        &format!("check --json --base-url {}", url.trim()),
        r#"[{"name":"get"},{"name":"drop"},{"name":"get"}]"#,
    );
    server.kill().unwrap();
    let outcomes: Vec<_> = ran
        .json()
        .iter()
        .map(|line| json!([line["decision"], line["error"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([["allow", null], ["deny", null], [null, "quota_exceeded"]])
    );
    assert!(
        String::from_utf8(server.wait_with_output().unwrap().stderr)
            .unwrap()
            .contains("can never fire")
    );
}

#[test]
fn a_connection_that_the_service_closed_between_two_lines_is_no_outage() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = Scratch::new(POLICY);
    let mut check = scratch
        .command(&format!(
            "check --json --fail-open --base-url http://{}",
            listener.local_addr().unwrap()
        ))
        .spawn()
        .unwrap();
    let mut input = check.stdin.take().unwrap();
    let mut output = BufReader::new(check.stdout.take().unwrap()).lines();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 19\r\n\r\n{\"decision\":\"deny\"}")
                .unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    for _ in 0..3 {
        writeln!(input, r#"{{"name":"pay"}}"#).unwrap();
        assert!(
            output
                .next()
                .unwrap()
                .unwrap()
                .contains(r#""decision":"deny""#)
        );
        std::thread::sleep(Duration::from_millis(400));
    }
    drop(input);
    assert_eq!(check.wait().unwrap().code(), Some(1));
}

#[test]
fn a_mapping_is_required_unless_it_is_optional_and_the_rule_that_fired_is_named() {
    let policy = r#"{"hard_rules": [
        {"id": "cap", "type": "spend_threshold", "params": {"max_amount": 100}}
    ]}"#;
    let scratch = Scratch::new(policy);
    let calls = concat!(
        r#"{"name":"pay"} "#,
        r#"{"name":"pay","arguments":{"amount":900}} "#,
        r#"{"name":"pay","arguments":{"Amount":1}}"#,
    );
    for (option, causes) in [
        (
            "--context-from",
            json!(["no_verdict", "denied", "no_verdict"]),
        ),
        (
            "--optional-context-from",
            json!([null, "denied", "no_verdict"]),
        ),
    ] {
        let command = format!("check --json --policy policy {option} pay:cost_estimate=/amount");
        let lines = scratch.run(&command, calls).json();
        assert_eq!(
            json!([lines[0]["cause"], lines[1]["cause"], lines[2]["cause"]]),
            causes
        );
        assert_eq!(lines[1]["rules"], json!(["cap"]));
    }
}
