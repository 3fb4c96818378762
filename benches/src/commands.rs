//! The `safenode` command, from start to exit.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::measure::{median, memory};
use crate::{BINARY, PYTHON, payload_file, payloads};

fn start(command: &[&str], input: &str) -> Result<std::process::Child> {
    Ok(Command::new(command[0])
        .args(&command[1..])
        .stdin(File::open(input)?)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?)
}

/// The median seconds from start to exit.
fn seconds(runs: usize, command: &[&str], input: &str) -> Result<f64> {
    let once = |_| {
        let begun = Instant::now();
        ensure!(
            start(command, input)?
                .wait()?
                .code()
                .is_some_and(|code| code < 2),
            "{command:?} failed"
        );
        Ok(begun.elapsed().as_secs_f64())
    };
    Ok(median((0..runs).map(once).collect::<Result<_>>()?))
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |name: &str, text: String| {
        let path = folder.path().join(name).display().to_string();
        fs::write(&path, text).map(|()| path)
    };
    let policy = file(
        "policy",
        json!({ "deny": ["drop_*"], "approval_tiers": ["payment"] }).to_string(),
    )?;
    let event = file(
        "event",
        json!({ "tool_name": "Bash", "tool_input": { "command": "cargo test" } }).to_string(),
    )?;
    let hook = seconds(51, &[BINARY, "hook", "--policy", &policy], &event)?;
    let import = seconds(11, &[PYTHON, "-c", "import safenode_sdk"], &event)?;
    println!(
        "hook: {:.2} ms, {:.0}x faster than importing the Python SDK",
        hook * 1e3,
        import / hook
    );

    // The floor for each is Python's own JSON Lines round trip.
    let reformat = [
        PYTHON,
        "-c",
        "import json, sys\nfor line in sys.stdin: print(json.dumps(json.loads(line)))",
    ];
    for (cell, copies) in [("prose_small", 400), ("logs_large", 25), ("rows_large", 25)] {
        let plain = file(
            "plain",
            fs::read_to_string(payload_file(cell))?.repeat(copies),
        )?;
        let calls = payloads(cell)?
            .iter()
            .map(|payload| format!("{}\n", json!({ "name": "update", "arguments": payload })))
            .collect::<String>();
        let (calls, megabytes) = (
            file("calls", calls.repeat(copies))?,
            fs::metadata(&plain)?.len() as f64 / 1e6,
        );
        let rate = |command: &[&str], input: &str| {
            seconds(3, command, input).map(|seconds| megabytes / seconds)
        };
        println!(
            "{cell:12} MB/s: check {:.0}, check --dry-run {:.0}, redact {:.0}, redact --text {:.0}; Python's json {:.0}",
            rate(&[BINARY, "check", "--json", "--policy", &policy], &calls)?,
            rate(&[BINARY, "check", "--dry-run"], &calls)?,
            rate(&[BINARY, "redact"], &plain)?,
            rate(&[BINARY, "redact", "--text"], &plain)?,
            rate(&reformat, &plain)?,
        );
    }

    let log = file("log", String::new())?;
    seconds(
        1,
        &[BINARY, "check", "--policy", &policy, "--log", &log],
        &file(
            "calls",
            "{\"name\":\"get_x\"}\n{\"name\":\"drop_x\"}\n".repeat(500),
        )?,
    )?;
    let log = file("million", fs::read_to_string(log)?.repeat(1000))?;
    for options in [&["--stats"][..], &["--json"], &[]] {
        let (begun, mut child, mut peak) = (
            Instant::now(),
            start(&[&[BINARY, "log", "-"], options].concat(), &log)?,
            0.0_f64,
        );
        while child.try_wait()?.is_none() {
            peak = peak.max(memory(&child.id().to_string(), "VmHWM"));
            std::thread::sleep(Duration::from_millis(10));
        }
        println!(
            "log {options:?}: a million records in {:.2?}, in {:.1} MiB",
            begun.elapsed(),
            peak / 1024.0
        );
    }
    proxy(folder.path(), &policy)
}

fn proxy(folder: &Path, policy: &str) -> Result<()> {
    let root = folder.display().to_string();
    let server = [
        "node",
        "target/interop/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js",
        &root,
    ];
    let mut peers = Vec::new();
    for command in [
        server.to_vec(),
        [&[BINARY, "mcp", "--policy", policy, "--"], &server[..]].concat(),
    ] {
        let mut child = Command::new(command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().context("no output")?);
        peers.push((child, output));
    }
    let mut ask = |peer: usize, method: &str, params: &serde_json::Value| {
        let (child, output) = &mut peers[peer];
        let (request, mut reply) = (
            format!(
                "{}\n",
                json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
            ),
            String::new(),
        );
        let begun = Instant::now();
        child
            .stdin
            .as_mut()
            .context("no input")?
            .write_all(request.as_bytes())?;
        output.read_line(&mut reply)?;
        let elapsed = begun.elapsed().as_secs_f64();
        ensure!(
            reply.contains("\"result\"") && !reply.contains("\"isError\":true"),
            "{reply}"
        );
        Ok(elapsed)
    };
    for peer in 0..2 {
        ask(
            peer,
            "initialize",
            &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "b", "version": "1" } }),
        )?;
    }
    let write = |content: String| json!({ "name": "write_file", "arguments": { "path": folder.join("out"), "content": content } });
    for (name, call, calls) in [
        (
            "a small read",
            json!({ "name": "read_text_file", "arguments": { "path": policy } }),
            3000,
        ),
        (
            "a 200 KB write",
            write("An ordinary line of text, in a large file.\n".repeat(4700)),
            300,
        ),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for n in 0..2 * calls {
            times[n % 2].push(ask(n % 2, "tools/call", &call)?);
        }
        let [direct, proxied] = times.map(median);
        println!(
            "mcp, {name}: {:.0} us direct, and the proxy adds {:.0}%",
            direct * 1e6,
            100.0 * (proxied / direct - 1.0)
        );
    }
    peers
        .into_iter()
        .try_for_each(|(mut child, _)| Ok(child.wait().map(drop)?))
}
