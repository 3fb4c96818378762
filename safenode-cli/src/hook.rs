//! `safenode hook`: Claude Code's PreToolUse hook.
//!
//! The host runs the tool after any exit status but 0 and 2, and after a timeout. So every way to fail ends in 2.

use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use safenode_guard::{Guard, Run, ToolCall};
use safenode_sdk::Cause;
use safenode_sdk::json;
use serde_json::{Value, json};

use crate::gate::{self, GateArgs};
use crate::input::{self, LARGEST_ITEM};
use crate::{FAILURE, terminal};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum OnReview {
    Ask,
    Deny,
}

#[derive(clap::Args)]
pub struct Args {
    /// What a review becomes. Choose deny where nobody is asked, as in the host's auto mode
    #[arg(long, default_value = "ask", visible_alias = "review")]
    on_review: OnReview,
    /// Block if the whole hook takes longer than this. Keep it under the host's own timeout
    #[arg(long, default_value = "15s", value_parser = gate::duration)]
    deadline: Duration,
    #[command(flatten)]
    gate: GateArgs,
}

fn give_up(why: &str) -> ! {
    terminal::note(format_args!("{why}, so the call is blocked"));
    std::process::exit(FAILURE.into())
}

pub fn run(args: &Args) -> Result<u8> {
    std::panic::set_hook(Box::new(|_| give_up("the hook failed")));
    let deadline = args.deadline;
    std::thread::Builder::new().spawn(move || {
        std::thread::sleep(deadline);
        give_up("the hook ran past its deadline")
    })?;

    let gated = args.gate.build()?;
    let run = Run::from(Guard::new(gated.gate.clone()));
    let runtime = crate::runtime()?;
    let result = runtime.block_on(run.admit(read_call()?));
    runtime.shutdown_background();
    gated.ensure_logged()?;
    // Never "allow": that would skip the user's own permission prompt.
    let Err(blocked) = result else { return Ok(0) };
    let (decision, reason) = match blocked.cause() {
        Cause::NoVerdict => {
            writeln!(io::stderr(), "{}", blocked.for_model())?;
            bail!(blocked);
        }
        Cause::NeedsApproval if args.on_review == OnReview::Ask => (
            "ask",
            blocked.reasons().fold(
                format!("`{}` needs approval.", blocked.action()),
                |all, reason| all + " " + reason,
            ),
        ),
        _ => ("deny", blocked.for_model()),
    };
    let answer = json!({ "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason });
    writeln!(io::stdout(), "{}", json!({ "hookSpecificOutput": answer }))?;
    Ok(0)
}

fn read_call() -> Result<ToolCall> {
    let mut bytes = Vec::new();
    if input::open(None)?
        .take(LARGEST_ITEM as u64 + 1)
        .read_to_end(&mut bytes)?
        > LARGEST_ITEM
    {
        bail!("the hook's input is over 64 MiB");
    }
    let mut event = json::parse_wrapped(&bytes, 1).context("the hook's input is not valid JSON")?;
    if event
        .get("hook_event_name")
        .is_some_and(|name| name != "PreToolUse")
    {
        bail!("this hook is for the PreToolUse event only");
    }
    let arguments = event
        .get_mut("tool_input")
        .map(Value::take)
        .context("the hook's input has no `tool_input`")?;
    let name = event
        .get("tool_name")
        .and_then(Value::as_str)
        .context("the hook's input has no `tool_name`")?;
    let mut call = match name
        .strip_prefix("mcp__")
        .and_then(|rest| rest.split_once("__"))
    {
        Some((server, tool)) => {
            let mut call = ToolCall::new(tool, arguments).also_named(name);
            call.set_context("server_name", server);
            call
        }
        None => ToolCall::new(name, arguments),
    };
    for key in ["session_id", "cwd"] {
        event
            .get(key)
            .and_then(Value::as_str)
            .into_iter()
            .for_each(|value| call.set_context(key, value));
    }
    Ok(call)
}
