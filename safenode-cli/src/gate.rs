//! The options that every gating command shares, and the gate that they describe.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use safenode_local::LivePolicy;
use safenode_sdk::approvals::Queue;
use safenode_sdk::{
    Action, Client, ClientBuilder, Error, Gate, GateBuilder, PayloadMode, Policy, Service, Verdict,
};
use safenode_sdk::{authzen, checkpoint, decisionnode, json, opa, sector8};
use serde_json::Value;

use crate::log_options::LogOptions;
use crate::policies::{self, Loading};
use crate::store_options::StoreOptions;
use crate::{terminal, time};

/// The name under which input that could not be read as a call is recorded.
pub const UNREADABLE: &str = "(unreadable)";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ServiceName {
    Safenode,
    Sector8,
    Checkpoint,
    Decisionnode,
    Opa,
    Authzen,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    Redacted,
    Full,
    #[value(alias = "metadata_only")]
    MetadataOnly,
}

impl From<Mode> for PayloadMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Redacted => Self::Redacted,
            Mode::Full => Self::Full,
            Mode::MetadataOnly => Self::MetadataOnly,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OnReview {
    /// The host or the MCP client asks its user. Only `hook` and `mcp` have one to ask
    Ask,
    /// The call is blocked
    #[value(alias = "block")]
    Deny,
    /// The call waits in the store for `safenode approvals` or the console
    Queue,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// A policy file. On its own, nothing is sent anywhere; with --service, it goes first
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,
    /// The folder in which a policy's [workspace] lets the agent write and delete [default: the
    /// host's project folder, or the call's working folder]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Another file that a policy's [workspace] counts as the gate's own, such as the settings that
    /// run the hook
    #[arg(long, value_name = "FILE")]
    protect: Vec<PathBuf>,
    /// The command's other file, which an agent needs a person to change.
    #[arg(skip)]
    own_file: OnceLock<PathBuf>,
    /// The policy service to ask [default: safenode, unless --policy is given]. Its key comes from
    /// the environment
    #[arg(long, ignore_case = true)]
    service: Option<ServiceName>,
    /// Where the service is
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The deadline for each call to the service, such as 2s or 500ms
    #[arg(long, value_parser = time::duration)]
    timeout: Option<Duration>,
    /// How much of each payload the service is sent [default: redacted; required for sector8,
    /// checkpoint, opa and authzen]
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
    /// Copy an argument into the context, such as 'pay_*:cost_estimate=/amount'. A call without it
    /// is blocked
    #[arg(long, value_name = "GLOB:KEY=POINTER", value_parser = Mapping::parse)]
    context_from: Vec<Mapping>,
    /// Like --context-from, for an argument that a call may leave out
    #[arg(long, value_name = "GLOB:KEY=POINTER", value_parser = Mapping::parse)]
    optional_context_from: Vec<Mapping>,
    /// What a review becomes [default: ask for `hook` and `mcp`, and deny otherwise]
    #[arg(long, visible_alias = "review")]
    pub on_review: Option<OnReview>,
    /// Permit everything, and record what would have been blocked
    #[arg(long)]
    pub observe: bool,
    #[command(flatten)]
    pub store: StoreOptions,
    #[command(flatten)]
    pub log: LogOptions,
}

#[derive(Clone)]
struct Mapping {
    tools: String,
    key: String,
    pointer: String,
}

impl Mapping {
    fn parse(text: &str) -> Result<Self> {
        if let Some((target, pointer)) = text.split_once("=/")
            && let Some((tools, key)) = target.rsplit_once(':')
            && !tools.trim().is_empty()
            && !key.trim().is_empty()
        {
            return Ok(Self {
                tools: tools.trim().to_owned(),
                key: key.trim().to_owned(),
                pointer: format!("/{}", pointer.trim_end()),
            });
        }
        bail!("it must look like 'pay_*:cost_estimate=/amount'")
    }
}

/// Answers every action with an allow whose evidence is the request's body.
struct Preview<F>(F);

impl<F: Fn(&Action) -> Result<String, Error> + Send + Sync + 'static> Policy for Preview<F> {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let body = (self.0)(action)?;
        Ok(Verdict::allow().with_evidence(body.into()))
    }
}

#[derive(Clone, Copy)]
enum Purpose {
    Ask,
    Preview,
}

impl GateArgs {
    /// The gate. `input` is the file that the command reads, if it is not standard input.
    pub fn build(&self, input: Option<&Path>, loading: Loading) -> Result<Gate> {
        let mut gate = self.with_context(self.chain(loading)?)?;
        gate = gate.fail_open_for(&self.fail_open_for);
        if self.fail_open {
            gate = gate.fail_open();
        }
        if self.block_warnings {
            gate = gate.block_warnings();
        }
        if self.on_review == Some(OnReview::Queue) {
            gate = gate.queue(Queue::new());
        }
        if self.observe {
            gate = gate.observe();
        }
        if let Some(store) = self.store.named_or_default()? {
            gate = gate.store(store);
        }
        let read_files = self.policy.iter().map(PathBuf::as_path).chain(input);
        if let Some(log) = self.log.open(read_files)? {
            gate = gate.recorder(log);
        }
        if let Some(log) = self.log.open_in_store(&self.store)? {
            gate = gate.recorder(log);
        }
        Ok(gate.build())
    }

    /// Counts the command's own file among the gate's, for a gate that is built after this.
    pub fn protect(&self, file: &Path) {
        self.own_file.get_or_init(|| file.to_owned());
    }

    /// The gate for a command whose standard output is read by a program.
    pub fn build_for_protocol(&self, loading: Loading) -> Result<Gate> {
        self.log.refuse_standard_output()?;
        self.build(None, loading)
    }

    /// A gate that sends nothing, and gives each request's body as its verdict's evidence.
    pub fn preview(&self) -> Result<Gate> {
        let gate = self.service(Purpose::Preview)?;
        Ok(self.with_context(gate)?.build())
    }

    /// The policy files in the order given, then the service if there is one.
    fn chain(&self, loading: Loading) -> Result<GateBuilder> {
        let mut files = Vec::new();
        for path in &self.policy {
            files.push(self.with_surroundings(policies::load(path, loading)?));
        }
        let mut gate = if self.service.is_none()
            && let Some(last) = files.pop()
        {
            if self.base_url.is_some() {
                terminal::note(
                    "--policy alone is offline, so --base-url is unused; add --service to ask the \
                     service too",
                );
            }
            Gate::builder(last)
        } else {
            self.service(Purpose::Ask)?
        };
        for file in files.into_iter().rev() {
            gate = gate.first(file);
        }
        Ok(gate)
    }

    /// Tells a policy where the workspace is, and which files are the gate's own.
    fn with_surroundings(&self, mut policy: LivePolicy) -> LivePolicy {
        if let Some(folder) = &self.workspace {
            policy = policy.in_workspace(folder);
        }
        let mut files = self.policy.clone();
        files.extend(self.protect.iter().cloned());
        files.extend(self.own_file.get().cloned());
        files.extend(self.store.files());
        files.extend(self.log.file().map(Path::to_owned));
        files.extend(std::env::current_exe());
        for file in files {
            policy = policy.protecting(file);
        }
        policy
    }

    fn service(&self, purpose: Purpose) -> Result<GateBuilder> {
        let mode = self.payload_mode.map(PayloadMode::from);
        let or_redacted = mode.unwrap_or(PayloadMode::Redacted);
        let chosen = || {
            mode.context(
                "this service judges argument values, so choose --payload-mode: `full` hands it \
                 the data, secrets included, and `redacted` keeps the data here but blinds its \
                 PII and secret checks",
            )
        };
        match self.service.unwrap_or(ServiceName::Safenode) {
            ServiceName::Safenode => {
                self.client(Client::builder().payload_mode(or_redacted), purpose)
            }
            ServiceName::Sector8 => self.client(sector8::Client::builder(chosen()?), purpose),
            ServiceName::Checkpoint => self.client(checkpoint::Client::builder(chosen()?), purpose),
            ServiceName::Opa => self.client(opa::Client::builder(chosen()?), purpose),
            ServiceName::Authzen => self.client(authzen::Client::builder(chosen()?), purpose),
            ServiceName::Decisionnode => self.client(
                decisionnode::Client::builder().payload_mode(or_redacted),
                purpose,
            ),
        }
    }

    fn client<S: Service>(
        &self,
        client: ClientBuilder<S>,
        purpose: Purpose,
    ) -> Result<GateBuilder> {
        let mut client = client.env();
        if let Some(url) = &self.base_url {
            client = client.base_url(url);
        }
        if let Some(timeout) = self.timeout {
            client = client.timeout(timeout);
        }
        if let Purpose::Preview = purpose {
            return Ok(Gate::builder(Preview(client.previewer()?)));
        }
        match client.build() {
            Ok(client) => Ok(Gate::builder(client)),
            Err(error) if self.service.is_some() => Err(error.into()),
            Err(error) => Err(anyhow!("{error}; or check offline with --policy FILE")),
        }
    }

    fn with_context(&self, mut gate: GateBuilder) -> Result<GateBuilder> {
        if let Some(folder) = &self.workspace {
            let folder = std::path::absolute(folder).context("--workspace")?;
            let folder = folder.to_str().context("--workspace is not UTF-8 text")?;
            gate = gate.context("workspace", folder);
        }
        for text in &self.context {
            let context = json::parse(text.as_bytes()).context("--context is not valid JSON")?;
            let Value::Object(context) = context else {
                bail!(r#"--context must be a JSON object, such as '{{"region": "eu-west-1"}}'"#);
            };
            for (key, value) in context {
                gate = gate.context(key, value);
            }
        }
        for mapping in &self.optional_context_from {
            gate = gate.optional_context_from(&mapping.tools, &mapping.key, &mapping.pointer);
        }
        for mapping in &self.context_from {
            gate = gate.context_from(&mapping.tools, &mapping.key, &mapping.pointer);
        }
        Ok(gate)
    }
}

/// Waits for the store to take what is still on its way, such as a tool's success.
pub async fn flush(gate: &Gate) {
    if let Err(error) = gate.flush().await {
        terminal::note(format_args!(
            "a change to a run's history is not stored: {error}"
        ));
    }
}
