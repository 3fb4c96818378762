//! The hook with the coding preset, beside the plain hook and `cc-safety-net`'s. The hooks only
//! judge the commands here, and none is run.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::inputs::{BINARY, SAFETY_NET};
use crate::measure::median;

const RUNS: usize = 51;
/// Each with whether the preset and the peer must stop it.
const COMMANDS: [(&str, bool); 3] = [
    ("cargo test", false),
    ("cd web && npm ci && npm test 2>&1 | tail -n 20", false),
    ("git reset --hard HEAD~3", true),
];

pub fn run() -> Result<()> {
    let home = tempfile::tempdir()?;
    let home = home.path();
    let project = home.join("project");
    fs::create_dir_all(project.join("web"))?;

    let plain_policy = home.join("plain.json");
    fs::write(
        &plain_policy,
        r#"{"deny": ["drop_*"], "approval_tiers": ["payment"]}"#,
    )?;
    let preset = Command::new(BINARY)
        .args(["init", "--preset", "coding"])
        .output()?;
    ensure!(preset.status.success(), "`init --preset coding` failed");
    let coding_policy = home.join("coding.toml");
    fs::write(&coding_policy, preset.stdout)?;

    let mut plain = our_hook(&plain_policy);
    let mut coding = our_hook(&coding_policy);
    let mut peer = Command::new("node");
    peer.args([SAFETY_NET, "hook", "--coding-cli"]);

    for (command, is_stopped) in COMMANDS {
        let event = json!({
            "session_id": "bench",
            "cwd": project,
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": { "command": command },
        });
        fs::write(home.join("event"), event.to_string())?;

        // In turns, so that a busy moment slows all three.
        let mut samples = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..RUNS {
            samples[0].push(time_once(&mut plain, home, false)?);
            samples[1].push(time_once(&mut coding, home, is_stopped)?);
            samples[2].push(time_once(&mut peer, home, is_stopped)?);
        }
        let [plain_ms, coding_ms, peer_ms] = samples.map(median);
        let slowdown = coding_ms / plain_ms;
        let speedup = peer_ms / coding_ms;
        println!(
            "{command}\n  coding preset {coding_ms:.2} ms: {slowdown:.2}x the plain hook's \
             {plain_ms:.2} ms, and {speedup:.0}x faster than cc-safety-net's {peer_ms:.0} ms"
        );
    }
    Ok(())
}

fn our_hook(policy: &Path) -> Command {
    let mut hook = Command::new(BINARY);
    hook.args(["hook", "--policy"]).arg(policy);
    hook
}

/// Milliseconds from start to exit. It fails unless the hook answered as expected.
fn time_once(hook: &mut Command, home: &Path, is_stopped: bool) -> Result<f64> {
    hook.env("HOME", home)
        .stdin(File::open(home.join("event"))?);
    let start = Instant::now();
    let output = hook.output()?;
    let millis = start.elapsed().as_secs_f64() * 1e3;
    let has_decision = String::from_utf8_lossy(&output.stdout).contains("permissionDecision");
    ensure!(
        output.status.success() && has_decision == is_stopped,
        "{hook:?} gave {output:?}"
    );
    Ok(millis)
}
