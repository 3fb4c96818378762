//! `safenode approvals`

mod notify;
mod show;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use safenode_sdk::approvals::{Approvals, DecideError, Request, State};
use safenode_sdk::redact::printable;

use crate::store_options::StoreOptions;
use crate::{terminal, time};

/// Holds an approver's token, which would be seen by other users on a command line.
pub const TOKEN_VARIABLE: &str = "SAFENODE_APPROVER_TOKEN";

/// The answer was not taken, or the request that was waited for is not approved.
const NOT_DONE: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print each request as one JSON line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the requests that wait for a person
    List,
    /// Show one request, with all that would run
    Show { id: String },
    /// Approve a request
    Approve {
        #[command(flatten)]
        answer: Answer,
        /// Approve only if the request still has the revision that `show` printed
        #[arg(long, value_name = "NUMBER")]
        revision: Option<u32>,
    },
    /// Reject a request that is waiting
    Reject(Refusal),
    /// Reject a request even if it is approved, unless its call has been let through
    Withdraw(Refusal),
    /// Wait until a request is decided. The status is 0 if it is approved
    Wait {
        id: String,
        /// How long to wait at most
        #[arg(long, default_value = "1h", value_parser = time::duration)]
        timeout: Duration,
    },
    /// Keep running, and announce each new or decided request to a webhook
    Notify(notify::Args),
    /// List the people who have a token
    Approvers,
    /// Print a new token for a person, in place of any that they had
    AddApprover { name: String },
    /// End a person's token, and their approvals of calls that have not run
    RemoveApprover { name: String },
}

#[derive(clap::Args)]
struct Answer {
    id: String,
    /// Your name, for the record. Once the store has tokens, set SAFENODE_APPROVER_TOKEN instead
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

#[derive(clap::Args)]
struct Refusal {
    #[command(flatten)]
    answer: Answer,
    /// What the agent is told
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    message: String,
}

pub fn run(args: &Args) -> Result<u8> {
    let store = match args.command {
        Command::List | Command::Notify(_) | Command::AddApprover { .. } => {
            args.store.required()?
        }
        _ => args.store.existing()?,
    };
    crate::runtime()?.block_on(act(args, &Approvals::new(store)))
}

async fn act(args: &Args, approvals: &Approvals) -> Result<u8> {
    let mut out = io::stdout();
    match &args.command {
        Command::List => show::list(approvals, args.json).await?,
        Command::Show { id } => {
            let request = approvals.get(id).await?.ok_or(DecideError::Unknown)?;
            show::whole(&request, args.json)?;
        }
        Command::Approve { answer, revision } => {
            let name = who_answers(approvals, answer).await?;
            let result = match *revision {
                Some(seen) => approvals.approve_revision(&answer.id, &name, seen).await,
                None => approvals.approve(&answer.id, &name).await,
            };
            return report(result, args.json);
        }
        Command::Reject(Refusal { answer, message }) => {
            let name = who_answers(approvals, answer).await?;
            let result = approvals.reject(&answer.id, &name, message).await;
            return report(result, args.json);
        }
        Command::Withdraw(Refusal { answer, message }) => {
            let name = who_answers(approvals, answer).await?;
            let result = approvals.withdraw(&answer.id, &name, message).await;
            return report(result, args.json);
        }
        Command::Wait { id, timeout } => {
            let request = approvals.wait(id, *timeout).await?;
            let request = request.ok_or(DecideError::Unknown)?;
            show::standing(&request, args.json)?;
            if request.state != State::Approved {
                return Ok(NOT_DONE);
            }
        }
        Command::Notify(args) => notify::run(args, approvals).await?,
        Command::Approvers => {
            for name in approvals.approvers().await? {
                writeln!(out, "{}", printable(&name))?;
            }
        }
        Command::AddApprover { name } => {
            token_holder(approvals).await?;
            writeln!(out, "{}", approvals.add_approver(name).await?)?;
        }
        Command::RemoveApprover { name } => {
            token_holder(approvals).await?;
            // With none left, any name would be believed again.
            if approvals.approvers().await?.len() == 1 {
                bail!("the last token cannot be removed; add another first");
            }
            if !approvals.remove_approver(name).await? {
                bail!("nobody of that name has a token");
            }
        }
    }
    Ok(0)
}

/// The owner of the token in the environment, or `None` if the store has no tokens.
async fn token_holder(approvals: &Approvals) -> Result<Option<String>> {
    if approvals.approvers().await?.is_empty() {
        return Ok(None);
    }
    let token = std::env::var(TOKEN_VARIABLE).ok();
    let token = token
        .with_context(|| format!("this store has approvers' tokens, so set {TOKEN_VARIABLE}"))?;
    let name = approvals.approver_with(&token).await?;
    name.with_context(|| format!("{TOKEN_VARIABLE} is no approver's token"))
        .map(Some)
}

async fn who_answers(approvals: &Approvals, answer: &Answer) -> Result<String> {
    match (token_holder(approvals).await?, &answer.name) {
        (Some(holder), Some(name)) if holder.to_lowercase() != name.trim().to_lowercase() => {
            bail!("the token is another person's than the one that --as names")
        }
        (Some(holder), _) => Ok(holder),
        (None, Some(name)) => Ok(name.clone()),
        (None, None) => bail!("say who answers, with --as NAME"),
    }
}

fn report(answer: Result<Request, DecideError>, as_json: bool) -> Result<u8> {
    match answer {
        Ok(request) => {
            show::standing(&request, as_json)?;
            Ok(0)
        }
        Err(error @ (DecideError::Closed(_) | DecideError::Changed(_) | DecideError::OwnCall)) => {
            terminal::note(error);
            Ok(NOT_DONE)
        }
        Err(error) => Err(error.into()),
    }
}
