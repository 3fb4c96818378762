//! The `safenode` command, from start to exit.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::inputs::{BINARY, PYTHON, payload_file, payloads};
use crate::measure::{KIB, median, peak_kib};
use crate::rules;

/// Python's own JSON Lines round trip, which is the floor for commands that stream.
const PYTHON_ROUND_TRIP: &str =
    "import json, sys\nfor line in sys.stdin: print(json.dumps(json.loads(line)))";

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let policy = json!({ "deny": ["drop_*"], "approval_tiers": ["payment"] });
    let policy = write_file(&folder, "policy", &policy.to_string())?;

    time_hook(&folder, &policy)?;
    time_large_policies(&folder)?;
    time_streams(&folder, &policy)?;
    time_log(&folder, &policy)
}

fn time_hook(folder: &TempDir, policy: &str) -> Result<()> {
    const HOOK_RUNS: usize = 51;
    const IMPORT_RUNS: usize = 11;

    let event = json!({ "tool_name": "Bash", "tool_input": { "command": "cargo test" } });
    let event = write_file(folder, "event", &event.to_string())?;
    let hook = median_seconds(HOOK_RUNS, &[BINARY, "hook", "--policy", policy], &event)?;
    let import = median_seconds(IMPORT_RUNS, &[PYTHON, "-c", "import safenode_sdk"], &event)?;

    let millis = hook * 1e3;
    let speedup = import / hook;
    println!("hook: {millis:.2} ms, {speedup:.0}x faster than importing the Python SDK");
    Ok(())
}

fn time_large_policies(folder: &TempDir) -> Result<()> {
    const HOOK_RUNS: usize = 21;
    const LINT_RUNS: usize = 3;

    let event = json!({ "tool_name": "Read", "tool_input": { "file_path": "notes.txt" } });
    let event = write_file(folder, "event", &event.to_string())?;
    let toml_rules = |count| {
        let text = format!("version = 1\n{}", rules::rules_for_other_tools(count));
        write_file(folder, &format!("rules-{count}.toml"), &text)
    };
    let patterns = |count| {
        let name = format!("patterns-{count}.json");
        write_file(folder, &name, &safenode_patterns(count))
    };

    for (title, policy) in [
        ("no rules", toml_rules(0)?),
        ("300 TOML rules", toml_rules(300)?),
        ("300 SafeNode patterns", patterns(300)?),
    ] {
        let command = [BINARY, "hook", "--policy", &policy];
        let millis = median_seconds(HOOK_RUNS, &command, &event)? * 1e3;
        // A hook ends so soon that the samples of one run can miss its peak.
        let mut peak_mib = 0.0_f64;
        for _ in 0..HOOK_RUNS {
            peak_mib = peak_mib.max(sampled_peak_kib(&command, &event, Duration::ZERO)? / KIB);
        }
        println!("hook with {title}: {millis:.2} ms, in {peak_mib:.1} MiB");
    }

    let globs = |prefix| Vec::from_iter((0..5000).map(|number| format!("{prefix}{number}_*")));
    let tool_lists = json!({ "mode": "allowlist", "allow": globs("team"), "deny": globs("old") });
    let tool_lists = write_file(folder, "tools.json", &tool_lists.to_string())?;
    for (title, policy) in [
        ("TOML rules", toml_rules(10_000)?),
        ("SafeNode patterns", patterns(10_000)?),
        ("tool patterns", tool_lists),
    ] {
        let seconds = median_seconds(LINT_RUNS, &[BINARY, "lint", &policy], &event)?;
        println!("lint on 10,000 {title}: {seconds:.2} s");
    }
    Ok(())
}

/// A SafeNode policy that looks for `count` regular expressions in every payload.
fn safenode_patterns(count: usize) -> String {
    let mut rules = Vec::new();
    for number in 0..count {
        let pattern = format!(r"/\bproject[ -]?{number}\w{{4,12}}\b/i");
        rules.push(json!({
            "id": format!("secret-{number}"),
            "type": "sensitive_data",
            "params": { "patterns": [pattern] },
        }));
    }
    json!({ "version": 1, "hard_rules": rules }).to_string()
}

/// The command's peak memory, as last seen before it ended.
fn sampled_peak_kib(command: &[&str], input_file: &str, interval: Duration) -> Result<f64> {
    let mut child = spawn(command, input_file)?;
    let mut peak = 0.0;
    while child.try_wait()?.is_none() {
        if let Some(peak_so_far) = peak_kib(child.id()) {
            peak = peak_so_far;
        }
        std::thread::sleep(interval);
    }
    Ok(peak)
}

fn time_streams(folder: &TempDir, policy: &str) -> Result<()> {
    const RUNS: usize = 3;

    // Each set is repeated to about 20 MB.
    for (set, copies) in [("prose_small", 400), ("logs_large", 25), ("rows_large", 25)] {
        let plain_lines = fs::read_to_string(payload_file(set))?.repeat(copies);
        let plain = write_file(folder, "plain", &plain_lines)?;

        let mut call_lines = String::new();
        for payload in payloads(set)? {
            let call = json!({ "name": "update", "arguments": payload });
            call_lines.push_str(&format!("{call}\n"));
        }
        let calls = write_file(folder, "calls", &call_lines.repeat(copies))?;

        let megabytes = plain_lines.len() as f64 / 1e6;
        let rate = |command: &[&str], input: &str| -> Result<f64> {
            Ok(megabytes / median_seconds(RUNS, command, input)?)
        };
        let check = rate(&[BINARY, "check", "--json", "--policy", policy], &calls)?;
        let dry_run = rate(&[BINARY, "check", "--dry-run"], &calls)?;
        let redact = rate(&[BINARY, "redact"], &plain)?;
        let redact_text = rate(&[BINARY, "redact", "--text"], &plain)?;
        let python = rate(&[PYTHON, "-c", PYTHON_ROUND_TRIP], &plain)?;
        println!(
            "{set:12} MB/s: check {check:.0}, check --dry-run {dry_run:.0}, redact {redact:.0}, \
             redact --text {redact_text:.0}; Python's json {python:.0}"
        );
    }
    Ok(())
}

fn time_log(folder: &TempDir, policy: &str) -> Result<()> {
    const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_millis(10);

    let log = million_records(folder, policy)?;
    let option_sets: [&[&str]; 3] = [&["--stats"], &["--json"], &[]];
    for options in option_sets {
        let mut command = vec![BINARY, "log", "-"];
        command.extend(options);

        let start = Instant::now();
        let peak = sampled_peak_kib(&command, &log, MEMORY_SAMPLE_INTERVAL)?;
        let elapsed = start.elapsed();
        let peak_mib = peak / KIB;
        println!("log {options:?}: a million records in {elapsed:.2?}, in {peak_mib:.1} MiB");
    }
    Ok(())
}

/// Logs a thousand calls, half of them denied, and returns a file with a thousand copies of that.
fn million_records(folder: &TempDir, policy: &str) -> Result<String> {
    let two_calls = "{\"name\":\"get_x\"}\n{\"name\":\"drop_x\"}\n";
    let calls = write_file(folder, "calls", &two_calls.repeat(500))?;
    let log = write_file(folder, "log", "")?;
    run_to_end(
        &[BINARY, "check", "--policy", policy, "--log", &log],
        &calls,
    )?;
    write_file(folder, "million", &fs::read_to_string(log)?.repeat(1000))
}

/// Returns the file's path.
fn write_file(folder: &TempDir, name: &str, text: &str) -> Result<String> {
    let path = folder.path().join(name);
    fs::write(&path, text)?;
    Ok(path.display().to_string())
}

fn median_seconds(runs: usize, command: &[&str], input_file: &str) -> Result<f64> {
    let mut samples = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        run_to_end(command, input_file)?;
        samples.push(start.elapsed().as_secs_f64());
    }
    Ok(median(samples))
}

fn run_to_end(command: &[&str], input_file: &str) -> Result<()> {
    let status = spawn(command, input_file)?.wait()?;
    // `check` exits with 1 when it blocks a call, which is no failure here.
    ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed");
    Ok(())
}

fn spawn(command: &[&str], input_file: &str) -> Result<Child> {
    let child = Command::new(command[0])
        .args(&command[1..])
        .stdin(File::open(input_file)?)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok(child)
}
