//! `safenode hook`: Claude Code's PreToolUse hook.
//!
//! The host runs the tool after any exit status but 0 and 2, and after a timeout. So every way to
//! fail ends in 2.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use safenode_sdk::{Action, Blocked, Cause, Gate, json};
use safenode_store::AnyStore;
use serde_json::json;

use crate::gate::{self, GateArgs, OnReview, UNREADABLE};
use crate::policies::Loading;
use crate::{FAILURE, input, signals, terminal, time};

#[derive(clap::Args)]
pub struct Args {
    /// Block if the whole hook takes longer than this. Keep it under the host's own timeout
    #[arg(long, default_value = "15s", value_parser = time::duration)]
    deadline: Duration,
    #[command(flatten)]
    gate: GateArgs,
}

impl Args {
    /// Whether a review is left to the host, which asks its user.
    fn asks(&self) -> bool {
        matches!(self.gate.on_review, None | Some(OnReview::Ask))
    }
}

pub fn run(args: &Args) -> Result<u8> {
    block_on_any_failure(args.deadline)?;
    let gate = build_gate(args)?;
    let action = match read_event() {
        Ok(action) => gate.add_context(action),
        Err(error) => {
            let _ = gate.refuse(&Action::new(UNREADABLE), &format!("{error:#}"));
            return Err(error);
        }
    };
    let runtime = crate::runtime()?;
    let result = runtime.block_on(gate.check(&action));
    runtime.block_on(gate::flush(&gate));
    runtime.shutdown_background();

    // A permit prints nothing, since "allow" would skip the user's own permission prompt.
    let Err(blocked) = result else {
        return Ok(0);
    };
    match blocked.cause() {
        Cause::NoVerdict => {
            explain_failure(&blocked)?;
            return Ok(FAILURE);
        }
        Cause::NeedsApproval if args.asks() => answer("ask", &question(&blocked))?,
        _ => answer("deny", &blocked.for_model())?,
    }
    Ok(0)
}

fn build_gate(args: &Args) -> Result<Gate> {
    let gate = args.gate.build_for_protocol(Loading::Once)?;
    let mut gate = gate.to_builder().sees_no_endings();
    if args.asks() {
        gate = gate.reviews_elsewhere();
    }
    if let Some(AnyStore::Memory(_)) = args.gate.store.named()? {
        terminal::note("each hook is a new process, so the memory store remembers no earlier call");
    }
    Ok(gate.build())
}

fn block_on_any_failure(deadline: Duration) -> Result<()> {
    signals::exit_when_killed(FAILURE)?;
    std::panic::set_hook(Box::new(|_| give_up("the hook failed")));
    std::thread::Builder::new().spawn(move || {
        std::thread::sleep(deadline);
        give_up("the hook ran past its deadline")
    })?;
    Ok(())
}

fn give_up(why: &str) -> ! {
    terminal::note(format_args!("{why}, so the call is blocked"));
    std::process::exit(FAILURE.into())
}

fn read_event() -> Result<Action> {
    let bytes = input::read_whole(None)?;
    let event = json::parse_wrapped(&bytes, 1).context("the hook's input cannot be checked")?;
    if event
        .get("hook_event_name")
        .is_some_and(|name| name != "PreToolUse")
    {
        bail!("this hook is for the PreToolUse event only");
    }
    for field in ["tool_name", "tool_input"] {
        if event.get(field).is_none() {
            bail!("the hook's input has no `{field}`");
        }
    }
    Ok(Action::from_json(event))
}

fn explain_failure(blocked: &Blocked) -> io::Result<()> {
    let message = blocked.for_model();
    writeln!(io::stderr(), "{message}")?;
    // The hook has no other place to tell its operator what the model's message leaves out.
    if let Some(error) = blocked.error()
        && !message.contains(&error.to_string())
    {
        terminal::note(error);
    }
    Ok(())
}

fn question(blocked: &Blocked) -> String {
    let mut question = format!("`{}` needs approval.", blocked.action());
    for reason in blocked.reasons() {
        question.push(' ');
        question.push_str(reason);
    }
    let rules: Vec<&str> = blocked.rules().collect();
    if !rules.is_empty() {
        question.push_str(&format!(" (rule {})", rules.join(", ")));
    }
    question
}

fn answer(decision: &str, reason: &str) -> io::Result<()> {
    let answer = json!({
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }
    });
    writeln!(io::stdout(), "{answer}")
}
