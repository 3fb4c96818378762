//! `safenode check`

mod item;
mod report;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use safenode_guard::{Guard, Run};
use safenode_sdk::json;
use safenode_sdk::{Action, Cause, Outcome};

use self::item::Item;
use self::report::Format;
use crate::gate::{GateArgs, Gated};
use crate::input::{self, Arrays, Values};
use crate::terminal::{self, Palette};

#[derive(clap::Args)]
pub struct Args {
    /// Actions, {"action_type", "payload", "context"}, or tool calls, {"name", "arguments"}: as JSON Lines,
    /// pretty-printed, or in an array [default: standard input]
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
    #[command(flatten)]
    gate: GateArgs,
}

struct Checker<W> {
    gated: Gated,
    run: Run,
    format: Format,
    out: W,
    status: u8,
}

pub fn run(args: Args) -> Result<u8> {
    let gated = if args.dry_run {
        args.gate.preview()
    } else {
        args.gate.build()
    }?;
    let format = match (args.dry_run, args.json) {
        (true, _) => Format::RequestBody,
        (_, true) => Format::Json,
        _ => Format::People(Palette::new()),
    };
    let run = Guard::new(gated.gate.clone()).into();
    let mut checker = Checker {
        gated,
        run,
        format,
        out: BufWriter::new(io::stdout().lock()),
        status: 0,
    };
    // Reading the input blocks this thread. Another must watch the idle connections, or one that the service has closed
    // would be used again and read as an outage.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let result = runtime.block_on(checker.all(args));
    // A name look-up that hangs must not hold the exit up.
    runtime.shutdown_background();
    checker.out.flush()?;
    result.map(|()| checker.status)
}

impl<W: Write> Checker<W> {
    async fn all(&mut self, args: Args) -> Result<()> {
        if let Some(name) = args.action {
            let payload = args
                .payload
                .map(|text| json::parse(text.as_bytes()))
                .transpose()
                .context("--payload is not valid JSON")?;
            return self
                .one(Item::Action(
                    Action::new(name).payload_json(payload.unwrap_or_default()),
                ))
                .await;
        }
        if args.file.is_none() && io::stdin().is_terminal() {
            terminal::note(
                "reading actions from standard input; end them with Ctrl-D, or use --action NAME",
            );
        }
        let (mut values, mut any) = (
            Values::new(input::open(args.file.as_deref())?, Arrays::Flatten),
            false,
        );
        while let Some(value) = values.next()? {
            let item = match json::parse_wrapped(value.json, 1) {
                Ok(parsed) if parsed.is_object() => item::read(parsed),
                Ok(_) => bail!(
                    "line {} is not a JSON object, so it is no action or tool call",
                    value.line
                ),
                // Too deep, or with a key twice: the stream is intact, and only this action is invalid.
                Err(error) if error.is_data() => item::invalid("", &value.explain(&error)),
                Err(error) => bail!(value.explain(&error)),
            };
            self.one(item).await?;
            any = true;
            if values.may_wait() {
                self.out.flush()?;
            }
        }
        // In `make-action | safenode check && act`, an empty input must not read as a permit.
        if any {
            Ok(())
        } else {
            bail!("the input holds no action")
        }
    }

    async fn one(&mut self, item: Item) -> Result<()> {
        let result = match item {
            Item::Action(action) => self.gated.gate.check(&action).await,
            Item::Call(call) => match self.run.admit(call).await {
                Ok(call) => Ok(call
                    .permit()
                    .cloned()
                    .context("an admitted call has no permit")?),
                Err(blocked) => Err(blocked),
            },
        };
        self.gated.ensure_logged()?;
        let outcome: &Outcome = result.as_deref().unwrap_or_else(|blocked| blocked);
        if !outcome.is_permitted() {
            self.status = self
                .status
                .max(if outcome.cause() == Some(Cause::NoVerdict) {
                    3
                } else {
                    1
                });
        }
        Ok(report::write(&mut self.out, self.format, outcome)?)
    }
}
