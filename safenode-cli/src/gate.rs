//! The options that every gating command shares, and the gate that they describe.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use safenode_local::PolicyFile;
use safenode_sdk::json;
use safenode_sdk::log::DecisionLog;
use safenode_sdk::{
    Action, Client, ClientBuilder, Error, Gate, GateBuilder, PayloadMode, Policy, Service, Verdict,
};
use safenode_sdk::{checkpoint, decisionnode, sector8};
use serde_json::Value;

use crate::terminal;

/// The variables that hold the services' credentials.
pub const KEY_VARIABLES: [&str; 5] = [
    "SAFENODE_API_KEY",
    "SECTOR8_API_KEY",
    "SECTOR8_CLIENT_ID",
    "CHECKPOINT_API_KEY",
    "DECISIONNODE_API_KEY",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ServiceName {
    Safenode,
    Sector8,
    Checkpoint,
    Decisionnode,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Redacted,
    Full,
    #[value(alias = "metadata_only")]
    MetadataOnly,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// A policy file. On its own, nothing is sent anywhere; with --service, it goes first
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,
    /// The policy service to ask [default: safenode, unless --policy is given]. Its key comes from the environment
    #[arg(long, ignore_case = true)]
    service: Option<ServiceName>,
    /// Where the service is
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The deadline for each call to the service, such as 2s or 500ms
    #[arg(long, value_parser = duration)]
    timeout: Option<Duration>,
    /// How much of each payload the service is sent [default: redacted; required for sector8 and checkpoint]
    #[arg(long, ignore_case = true)]
    payload_mode: Option<Mode>,
    /// Permit every action while the service is down
    #[arg(long)]
    fail_open: bool,
    /// Permit the actions whose name matches while the service is down
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    fail_open_for: Vec<String>,
    /// Block on a warning
    #[arg(long)]
    block_warnings: bool,
    /// A JSON object to add to each action's context
    #[arg(long, value_name = "JSON")]
    context: Vec<String>,
    /// Copy an argument into the context, such as 'pay_*:cost_estimate=/amount'
    #[arg(long, value_name = "GLOB:KEY=POINTER")]
    context_from: Vec<String>,
    /// Permit everything, and record what would have been blocked
    #[arg(long)]
    observe: bool,
    /// Append each decision to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

pub fn duration(text: &str) -> Result<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let span = || {
        text.trim()
            .parse::<jiff::Span>()
            .ok()?
            .to_duration(jiff::SpanRelativeTo::days_are_24_hours())
            .ok()?
            .try_into()
            .ok()
    };
    seconds
        .or_else(span)
        .context("write a length of time such as 500ms, 2s, 1h or 7d")
}

/// A gate, and the log that it writes.
pub struct Gated {
    pub gate: Gate,
    pub log: Option<DecisionLog>,
}

impl Gated {
    /// Whoever asked for a log must not get actions that are missing from it.
    pub fn ensure_logged(&self) -> Result<()> {
        if self.log.as_ref().is_some_and(|log| log.failures() > 0) {
            bail!("the decision log cannot be written")
        } else {
            Ok(())
        }
    }
}

/// Answers every action with an allow whose evidence is the request's body.
struct Preview<F>(F);

impl<F: Fn(&Action) -> Result<String, Error> + Send + Sync + 'static> Policy for Preview<F> {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        Ok(Verdict::allow().with_evidence(self.0(action)?.into()))
    }
}

#[derive(Clone, Copy)]
enum Purpose {
    Ask,
    Preview,
}

impl GateArgs {
    pub fn build(&self) -> Result<Gated> {
        let policies: Vec<_> = self
            .policy
            .iter()
            .map(PolicyFile::load)
            .collect::<Result<_, _>>()?;
        let mut policies = policies.into_iter().rev();
        let last = match self.service.is_none().then(|| policies.next()).flatten() {
            Some(policy) => {
                if self.base_url.is_some() {
                    terminal::note(
                        "--policy alone is offline, so --base-url is unused; add --service to ask the service too",
                    );
                }
                Gate::builder(policy)
            }
            None => self.service(Purpose::Ask)?,
        };
        let mut gate = self
            .with_context(policies.fold(last, GateBuilder::first))?
            .fail_open_for(&self.fail_open_for);
        let switches = [
            (self.fail_open, GateBuilder::fail_open as fn(_) -> _),
            (self.block_warnings, GateBuilder::block_warnings),
            (self.observe, GateBuilder::observe),
        ];
        gate = switches
            .into_iter()
            .filter(|(on, _)| *on)
            .fold(gate, |gate, (_, switch)| switch(gate));
        if self
            .log
            .as_ref()
            .is_some_and(|log| self.policy.contains(log))
        {
            bail!("--log names a policy file; give the log a file of its own");
        }
        let log = self.log.as_ref().map(DecisionLog::open).transpose()?;
        Ok(Gated {
            gate: log
                .iter()
                .cloned()
                .fold(gate, GateBuilder::observer)
                .build(),
            log,
        })
    }

    /// A gate that sends nothing, and gives each request's body as its verdict's evidence.
    pub fn preview(&self) -> Result<Gated> {
        Ok(Gated {
            gate: self.with_context(self.service(Purpose::Preview)?)?.build(),
            log: None,
        })
    }

    fn service(&self, purpose: Purpose) -> Result<GateBuilder> {
        let mode = self.payload_mode.map(|mode| match mode {
            Mode::Redacted => PayloadMode::Redacted,
            Mode::Full => PayloadMode::Full,
            Mode::MetadataOnly => PayloadMode::MetadataOnly,
        });
        let chosen = || {
            mode.context(
                "this service judges argument values, so choose --payload-mode: `full` hands it the data, secrets \
                 included, and `redacted` keeps the data here but blinds its PII and secret checks",
            )
        };
        let or_redacted = mode.unwrap_or(PayloadMode::Redacted);
        match self.service.unwrap_or(ServiceName::Safenode) {
            ServiceName::Safenode => {
                self.client(Client::builder().payload_mode(or_redacted), purpose)
            }
            ServiceName::Sector8 => self.client(sector8::Client::builder(chosen()?), purpose),
            ServiceName::Checkpoint => self.client(checkpoint::Client::builder(chosen()?), purpose),
            ServiceName::Decisionnode => self.client(
                decisionnode::Client::builder().payload_mode(or_redacted),
                purpose,
            ),
        }
    }

    fn client<S: Service>(
        &self,
        mut client: ClientBuilder<S>,
        purpose: Purpose,
    ) -> Result<GateBuilder> {
        client = self
            .base_url
            .iter()
            .fold(client.env(), ClientBuilder::base_url);
        client = self
            .timeout
            .into_iter()
            .fold(client, ClientBuilder::timeout);
        Ok(match purpose {
            Purpose::Preview => Gate::builder(Preview(client.previewer()?)),
            Purpose::Ask if self.service.is_some() => Gate::builder(client.build()?),
            Purpose::Ask => Gate::builder(
                client
                    .build()
                    .map_err(|error| anyhow!("{error}; or check offline with --policy FILE"))?,
            ),
        })
    }

    fn with_context(&self, mut gate: GateBuilder) -> Result<GateBuilder> {
        for text in &self.context {
            let Value::Object(context) =
                json::parse(text.as_bytes()).context("--context is not valid JSON")?
            else {
                bail!(r#"--context must be a JSON object, such as '{{"region": "eu-west-1"}}'"#);
            };
            gate = context
                .into_iter()
                .fold(gate, |gate, (key, value)| gate.context(key, value));
        }
        for mapping in &self.context_from {
            let parts = mapping
                .split_once("=/")
                .and_then(|(target, pointer)| Some((target.rsplit_once(':')?, pointer)));
            let ((tools, key), pointer) = parts
                .filter(|((tools, key), _)| !tools.is_empty() && !key.is_empty())
                .with_context(|| {
                    format!(
                        "--context-from '{mapping}' must look like 'pay_*:cost_estimate=/amount'"
                    )
                })?;
            gate = gate.context_from(tools.trim(), key.trim(), format!("/{pointer}"));
        }
        Ok(gate)
    }
}
