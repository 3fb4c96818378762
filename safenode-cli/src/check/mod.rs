//! `safenode check`

mod report;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use safenode_sdk::{Action, Cause, Gate, Outcome, json};
use serde_json::Value;

use self::report::Format;
use crate::gate::{self, GateArgs};
use crate::input::{self, Arrays, Values};
use crate::log_options;
use crate::policies::Loading;
use crate::terminal::{self, Palette};

const BLOCKED_BY_POLICY: u8 = 1;
const BLOCKED_WITHOUT_VERDICT: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Actions, {"action_type", "payload", "context"}, or tool calls, {"name", "arguments"}: as
    /// JSON Lines, pretty-printed, or in an array [default: standard input]
    file: Option<PathBuf>,
    /// Check one action of this type, instead of reading any
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    action: Option<String>,
    /// That action's payload
    #[arg(long, value_name = "JSON", requires = "action")]
    payload: Option<String>,
    /// Print the exact request bodies, and send nothing. Needs no key
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON line for each action
    #[arg(long)]
    json: bool,
    /// Also say what each of a TOML policy's rules came to
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    gate: GateArgs,
}

struct Checker<W> {
    gate: Gate,
    format: Format,
    out: W,
    status: u8,
}

pub fn run(args: &Args) -> Result<u8> {
    let loading = if args.explain {
        Loading::Explaining
    } else {
        Loading::Once
    };
    let gate = if args.dry_run {
        args.gate.preview()?
    } else {
        args.gate.build(args.file.as_deref(), loading)?
    };
    log_options::flush_when_stopped()?;
    let format = if args.dry_run {
        Format::RequestBody
    } else if args.json {
        Format::Json
    } else {
        Format::People(Palette::new())
    };
    let mut checker = Checker {
        gate,
        format,
        out: BufWriter::new(io::stdout().lock()),
        status: 0,
    };
    // Reading the input blocks this thread, so another one watches the idle connections.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let result = match &args.action {
        Some(name) => runtime.block_on(checker.check_named(name, args.payload.as_deref())),
        None => runtime.block_on(checker.check_each(args.file.as_deref())),
    };
    // A name look-up that hangs must not hold the exit up.
    runtime.shutdown_background();
    checker.out.flush()?;
    result?;
    Ok(checker.status)
}

impl<W: Write> Checker<W> {
    async fn check_named(&mut self, name: &str, payload: Option<&str>) -> Result<()> {
        let payload = match payload {
            Some(text) => json::parse(text.as_bytes()).context("--payload is not valid JSON")?,
            None => Value::Null,
        };
        self.check(Action::new(name).payload_json(payload)).await
    }

    async fn check_each(&mut self, file: Option<&Path>) -> Result<()> {
        if file.is_none() && io::stdin().is_terminal() {
            terminal::note(
                "reading actions from standard input; end them with Ctrl-D, or use --action NAME",
            );
        }
        let mut values = Values::new(input::open(file)?, Arrays::Flatten);
        let mut has_checked_any = false;
        while let Some(value) = values.next()? {
            let action = match json::parse_wrapped(value.json, 1) {
                Ok(parsed) if parsed.is_object() => Action::from_json(parsed),
                Ok(_) => bail!(
                    "line {} is not a JSON object, so it is no action or tool call",
                    value.line
                ),
                // Too deep, or with a key twice: the stream is intact, and only this one is
                // invalid.
                Err(error) if error.is_data() => Action::new("").invalid(value.explain(&error)),
                Err(error) => bail!(value.explain(&error)),
            };
            self.check(action).await?;
            has_checked_any = true;
            if values.may_wait() {
                self.out.flush()?;
            }
        }
        // In `make-action | safenode check && act`, an empty input must not read as a permit.
        if !has_checked_any {
            bail!("the input holds no action");
        }
        Ok(())
    }

    async fn check(&mut self, action: Action) -> Result<()> {
        let action = self.gate.add_context(action);
        let result = self.gate.check(&action).await;
        if let Ok(permit) = &result {
            permit.assume_success();
        }
        gate::flush(&self.gate).await;
        log_options::hold_if_stopping().await;
        let outcome: &Outcome = match &result {
            Ok(permit) => permit,
            Err(blocked) => blocked,
        };
        let status = match &result {
            Ok(_) => 0,
            Err(blocked) if blocked.cause() == Cause::NoVerdict => BLOCKED_WITHOUT_VERDICT,
            Err(_) => BLOCKED_BY_POLICY,
        };
        self.status = self.status.max(status);
        Ok(report::write(&mut self.out, self.format, outcome)?)
    }
}
