//! `safenode hook`: the tool hook of a coding agent.
//!
//! Every host blocks on exit status 2, and most run the tool after any other failure. So every way
//! to fail before a tool ends in 2.

mod answer;
mod call;
mod ending;
mod folders;
mod host;
mod records;
mod reporting;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use safenode_sdk::{Action, Blocked, Cause, Ending, Gate, Outcome, json};
use safenode_store::AnyStore;
use serde_json::Value;

use self::answer::Answer;
pub use self::host::Host;
use self::host::{Event, Stage};
use crate::gate::{self, GateArgs, OnReview, UNREADABLE};
use crate::policies::Loading;
use crate::{FAILURE, input, signals, terminal, time};

/// A failure after the tool has run. With 2, some hosts would keep its result from the model.
const FAILURE_AFTER_TOOL: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// The coding agent that runs the hook [default: told from its input]
    #[arg(long, ignore_case = true)]
    host: Option<Host>,
    /// Block if the whole hook takes longer than this. Keep it under the host's own timeout
    #[arg(long, default_value = "15s", value_parser = time::duration)]
    pub deadline: Duration,
    #[command(flatten)]
    gate: GateArgs,
}

impl Args {
    /// Whether a review is left to the host, which asks its user.
    fn asks(&self, event: &Event) -> bool {
        matches!(self.gate.on_review, None | Some(OnReview::Ask)) && event.can_ask()
    }

    fn build_gate(&self) -> Result<Gate> {
        self.gate.build_for_protocol(Loading::Once)
    }
}

pub fn run(args: &Args) -> Result<u8> {
    block_on_any_failure(args.deadline)?;
    let mut event = match read_event(args.host) {
        Ok(event) => event,
        Err(error) => {
            let gate = args.build_gate()?;
            let _ = gate.refuse(&Action::new(UNREADABLE), &format!("{error:#}"));
            return Err(error);
        }
    };
    let runtime = crate::runtime()?;
    let status = match event.stage {
        Stage::Before => runtime.block_on(before_tool(args, &mut event)),
        Stage::After | Stage::AfterFailure => {
            let reported = runtime.block_on(after_tool(args, &mut event));
            reported.or_else(|error| {
                terminal::note(format_args!("how the tool ended is not kept: {error:#}"));
                Ok(FAILURE_AFTER_TOOL)
            })
        }
    };
    runtime.shutdown_background();
    status
}

async fn before_tool(args: &Args, event: &mut Event) -> Result<u8> {
    let gate = args.build_gate()?;
    if let Some(AnyStore::Memory(_)) = args.gate.store.named()? {
        terminal::note("each hook is a new process, so the memory store remembers no earlier call");
    }
    let action = call::take(event, &gate);
    let asks = args.asks(event);
    let mut builder = gate.to_builder();
    if asks {
        builder = builder.reviews_elsewhere();
    }
    if reporting::may_miss_endings(&gate, &action).await {
        builder = builder.sees_no_endings();
    }
    let gate = builder.build();
    let result = gate.check(&action).await;
    gate::flush(&gate).await;

    let answer = match &result {
        Ok(permit) => {
            if let Err(error) = expect_ending(args, &gate, &action, permit).await {
                permit.finish(Ending::NotRun);
                gate::flush(&gate).await;
                return Err(error);
            }
            permit.warning().map_or(Answer::Pass, Answer::Warn)
        }
        Err(blocked) => match blocked.cause() {
            Cause::NoVerdict => {
                explain_failure(blocked)?;
                return Ok(FAILURE);
            }
            Cause::NeedsApproval if asks => {
                expect_ending(args, &gate, &action, blocked).await?;
                Answer::Ask(question(blocked))
            }
            Cause::Pending if event.can_defer() => Answer::Defer(blocked.for_model()),
            _ => Answer::Deny(blocked.for_model()),
        },
    };
    answer.print(event)?;
    Ok(0)
}

/// Keeps what the hook after the tool will need. For a plain policy that is nothing.
async fn expect_ending(args: &Args, gate: &Gate, action: &Action, check: &Outcome) -> Result<()> {
    if let Err(error) = reporting::expect(gate, action).await {
        // Observe mode blocks nothing, even when the store is down.
        if !args.gate.observe {
            return Err(error.into());
        }
    }
    records::keep(&args.gate.log, gate, action, check).await
}

async fn after_tool(args: &Args, event: &mut Event) -> Result<u8> {
    if let Some(ending) = ending::of(event) {
        let gate = args.build_gate()?;
        let action = call::take(event, &gate);
        let check = records::find(&args.gate.log, &gate, &action).await;
        let found = check.as_ref().ok().copied().flatten();
        gate.report_ending(&action, ending, found).await?;
        reporting::confirm(&gate, &action).await?;
        check?;
    }
    Answer::Pass.print(event)?;
    Ok(0)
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

fn read_event(host: Option<Host>) -> Result<Event> {
    let bytes = input::read_whole(None)?;
    let fields: Value =
        json::parse_wrapped(&bytes, 1).context("the hook's input cannot be checked")?;
    let event = Event::new(fields, host)?;
    call::check_fields(&event)?;
    Ok(event)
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
