//! `--metrics`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::{KEY, Scratch};

/// The whole response to one request.
fn ask(address: &str, method_and_path: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let head = format!(
        "{method_and_path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {KEY}\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all((head + body).as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// The address in the first URL that is printed.
fn announced_address(output: impl Read) -> String {
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let line = lines.find(|line| line.contains("http://")).unwrap();
    let (_, url) = line.split_once("http://").unwrap();
    url.trim_end_matches("/metrics").into()
}

#[test]
fn serve_counts_its_decisions_and_says_that_it_is_healthy() {
    let scratch = Scratch::new(r#"{ "deny": ["purge"] }"#);
    let mut command =
        scratch.command("serve --policy policy --listen 127.0.0.1:0 --metrics 127.0.0.1:0");
    let mut server = command.spawn().unwrap();
    let api = announced_address(server.stdout.as_mut().unwrap());
    let monitoring = announced_address(server.stderr.as_mut().unwrap());

    let verdict = ask(&api, "POST /api/v1/evaluate", r#"{"action_type": "purge"}"#);
    let metrics = ask(&monitoring, "GET /metrics", "");
    let health = ask(&monitoring, "GET /health", "");
    server.kill().unwrap();
    server.wait().unwrap();

    assert!(verdict.contains(r#""deny""#), "{verdict}");
    let denied_once = r#"safenode_decisions_total{outcome="denied",mode="enforce"} 1"#;
    assert!(metrics.contains(denied_once), "{metrics}");
    assert!(health.starts_with("HTTP/1.1 200"), "{health}");
}
