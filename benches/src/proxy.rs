//! A tool call through `safenode mcp`, beside the same call straight to the server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::inputs::{BINARY, FILESYSTEM_SERVER};
use crate::measure::{median, peak_kib};

const SMALL_CALLS: usize = 3000;
const LARGE_CALLS: usize = 300;
const MEMORY_CALLS: usize = 200_000;
const LARGE_FILE: usize = 200_000;

const PLAIN_POLICY: &str = r#"{"deny": ["drop_*"], "approval_tiers": ["payment"]}"#;
const MASKING_POLICY: &str = "version = 1\n[results]\nmask = ['email', 'credentials']\n";

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |name: &str, text: &str| -> Result<String> {
        let path = folder.path().join(name);
        std::fs::write(&path, text)?;
        Ok(path.display().to_string())
    };
    let root = folder.path().display().to_string();
    let server = ["node", FILESYSTEM_SERVER, &root];
    let start_gateway = |policy: &str| {
        let gateway = [BINARY, "mcp", "--policy", policy, "--"];
        Session::start(&[&gateway[..], &server].concat())
    };
    let plain_policy = file("plain", PLAIN_POLICY)?;
    let masking_policy = file("masking.toml", MASKING_POLICY)?;

    let read = |path: &str| json!({ "name": "read_text_file", "arguments": { "path": path } });
    let small_read = read(&plain_policy);
    let large_read = read(&file("contacts", &large_text(true))?);
    let large_write = json!({
        "name": "write_file",
        "arguments": { "path": folder.path().join("out"), "content": large_text(false) },
    });

    let mut direct = Session::start(&server)?;
    let mut plain = start_gateway(&plain_policy)?;
    compare(
        "a small read",
        &small_read,
        SMALL_CALLS,
        &mut direct,
        &mut plain,
    )?;
    compare(
        "a 200 KB write",
        &large_write,
        LARGE_CALLS,
        &mut direct,
        &mut plain,
    )?;
    plain.close()?;

    let mut masking = start_gateway(&masking_policy)?;
    let name = "a 200 KB result, masked";
    compare(name, &large_read, LARGE_CALLS, &mut direct, &mut masking)?;
    ensure!(direct.reply.contains("@example.org") && !masking.reply.contains("@example.org"));
    masking.close()?;
    direct.close()?;

    // With masking, the gateway keeps something for each call until its answer.
    let contact = read(&file("contact", "Write to nora@example.org.")?);
    measure_memory(&contact, start_gateway(&masking_policy)?)
}

/// Prose, in which every hundredth line may have an address of its own.
fn large_text(has_addresses: bool) -> String {
    let mut text = String::new();
    let mut line = 0;
    while text.len() < LARGE_FILE {
        if has_addresses && line % 100 == 0 {
            text.push_str(&format!("Write to person{line}@example.org about it.\n"));
        } else {
            text.push_str("An ordinary line of text, in a large file.\n");
        }
        line += 1;
    }
    text
}

fn compare(
    name: &str,
    call: &Value,
    repeats: usize,
    direct: &mut Session,
    gated: &mut Session,
) -> Result<()> {
    let mut direct_times = Vec::new();
    let mut gated_times = Vec::new();
    for _ in 0..repeats {
        direct_times.push(direct.time_request("tools/call", call)?);
        gated_times.push(gated.time_request("tools/call", call)?);
    }
    let direct_time = median(direct_times);
    let micros = direct_time * 1e6;
    let added_percent = 100.0 * (median(gated_times) / direct_time - 1.0);
    println!("mcp, {name}: {micros:.0} us direct, and the gateway adds {added_percent:.0}%");
    Ok(())
}

fn measure_memory(call: &Value, mut gated: Session) -> Result<()> {
    for calls in 1..=MEMORY_CALLS {
        gated.time_request("tools/call", call)?;
        if calls == MEMORY_CALLS / 20 || calls == MEMORY_CALLS {
            let peak = peak_kib(gated.child.id()).context("the gateway has ended")?;
            println!("mcp, peak memory after {calls} calls: {peak:.0} KiB");
        }
    }
    gated.close()
}

/// An MCP session over a child's standard input and output.
struct Session {
    child: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    /// The last reply.
    reply: String,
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
        let mut session = Self {
            child,
            replies,
            last_id: 0,
            reply: String::new(),
        };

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
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        let line = format!("{request}\n");
        let input = self.child.stdin.as_mut().context("no input")?;
        let mut reply = String::new();

        let start = Instant::now();
        input.write_all(line.as_bytes())?;
        self.replies.read_line(&mut reply)?;
        let seconds = start.elapsed().as_secs_f64();

        let succeeded = reply.contains(r#""result""#) && !reply.contains(r#""isError":true"#);
        ensure!(succeeded, "{reply}");
        self.reply = reply;
        Ok(seconds)
    }

    fn close(mut self) -> Result<()> {
        // Waiting closes the child's input first, which tells it to exit.
        self.child.wait()?;
        Ok(())
    }
}
