//! A tool call through `safenode mcp`, beside the same call straight to the server.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::inputs::{BINARY, FILESYSTEM_SERVER};
use crate::measure::median;

const READ_CALLS: usize = 3000;
const WRITE_CALLS: usize = 300;
/// Enough lines for 200 KB.
const WRITTEN_LINES: usize = 4700;

/// `folder` is what the server may read and write, and `policy` is a file in it.
pub fn run(folder: &Path, policy: &str) -> Result<()> {
    let root = folder.display().to_string();
    let server_command = ["node", FILESYSTEM_SERVER, &root];
    let mut proxy_command = vec![BINARY, "mcp", "--policy", policy, "--"];
    proxy_command.extend(server_command);
    let mut direct = Session::start(&server_command)?;
    let mut proxied = Session::start(&proxy_command)?;

    let read = json!({ "name": "read_text_file", "arguments": { "path": policy } });
    let content = "An ordinary line of text, in a large file.\n".repeat(WRITTEN_LINES);
    let write = json!({
        "name": "write_file",
        "arguments": { "path": folder.join("out"), "content": content },
    });

    for (name, call, repeats) in [
        ("a small read", read, READ_CALLS),
        ("a 200 KB write", write, WRITE_CALLS),
    ] {
        let mut direct_times = Vec::new();
        let mut proxied_times = Vec::new();
        for _ in 0..repeats {
            direct_times.push(direct.time_request("tools/call", &call)?);
            proxied_times.push(proxied.time_request("tools/call", &call)?);
        }
        let direct_time = median(direct_times);
        let micros = direct_time * 1e6;
        let added_percent = 100.0 * (median(proxied_times) / direct_time - 1.0);
        println!("mcp, {name}: {micros:.0} us direct, and the proxy adds {added_percent:.0}%");
    }

    direct.close()?;
    proxied.close()
}

/// An MCP session over a child's standard input and output.
struct Session {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Session {
    fn start(command: &[&str]) -> Result<Self> {
        let mut child = Command::new(command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().context("no output")?);
        let mut session = Self { child, replies };

        let greeting = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": { "name": "b", "version": "1" },
        });
        session.time_request("initialize", &greeting)?;
        Ok(session)
    }

    /// The seconds from sending a request to reading its successful reply.
    fn time_request(&mut self, method: &str, params: &Value) -> Result<f64> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let line = format!("{request}\n");
        let input = self.child.stdin.as_mut().context("no input")?;
        let mut reply = String::new();

        let start = Instant::now();
        input.write_all(line.as_bytes())?;
        self.replies.read_line(&mut reply)?;
        let seconds = start.elapsed().as_secs_f64();

        let succeeded = reply.contains(r#""result""#) && !reply.contains(r#""isError":true"#);
        ensure!(succeeded, "{reply}");
        Ok(seconds)
    }

    fn close(mut self) -> Result<()> {
        // Waiting closes the child's input first, which tells it to exit.
        self.child.wait()?;
        Ok(())
    }
}
