//! `safenode mcp`

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use safenode_guard::{Masking, SealKey};
use safenode_mcp::http::{Listener, RemoteServer};
use safenode_mcp::{Gateway, PinFile, RunName, Server, ServerCommand};
use safenode_sdk::metrics::Metrics;
use safenode_sdk::{Action, Gate};

use crate::gate::{self, GateArgs, OnReview};
use crate::monitoring::MonitoringOptions;
use crate::policies::Loading;
use crate::{serve, signals, terminal};

/// The token that clients of `--listen` must send.
const TOKEN_VARIABLE: &str = "SAFENODE_MCP_TOKEN";
/// The token that is sent to `--url`.
const SERVER_TOKEN_VARIABLE: &str = "SAFENODE_MCP_SERVER_TOKEN";
/// The key that masked values are sealed with in the store.
const SEAL_KEY_VARIABLE: &str = "SAFENODE_SEAL_KEY";
/// The run of `--listen`'s one caller, if nothing names it.
const DEFAULT_RUN: &str = "mcp";

#[derive(clap::Args)]
pub struct Args {
    /// Send every call as this type of action. SafeNode's own gateway sends mcp_tool_call [default:
    /// the tool's name]
    #[arg(long, value_name = "TYPE")]
    action_type: Option<String>,
    /// The server's name, which patterns such as mcp__NAME__* match [default: the package, image,
    /// script or host that is reached]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
    /// The run that the calls belong to, whose labels and counts then outlive this process
    /// [default: a new one, or `mcp` with --listen]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Record each tool's description and schema here on first use, and block one that changes
    #[arg(long, value_name = "FILE")]
    pin: Option<PathBuf>,
    /// The MCP server's command
    #[arg(last = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<OsString>,
    #[command(flatten)]
    monitoring: MonitoringOptions,
    #[command(flatten)]
    remote: RemoteArgs,
    #[command(flatten)]
    listener: ListenerArgs,
    #[command(flatten)]
    gate: GateArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A remote server")]
struct RemoteArgs {
    /// A streamable HTTP server, in place of a command. Its bearer token comes from
    /// SAFENODE_MCP_SERVER_TOKEN
    #[arg(long)]
    url: Option<String>,
    /// Send the server a header whose value is in an environment variable, such as
    /// X-API-Key=NOTES_KEY
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "command")]
    header_from: Vec<String>,
    /// Accept an http:// URL beyond loopback
    #[arg(long, conflicts_with = "command")]
    allow_plain_http: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Clients on HTTP")]
struct ListenerArgs {
    /// Serve clients on HTTP, in place of stdio. They need the bearer token in SAFENODE_MCP_TOKEN,
    /// or a random one that is printed. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = serve::address)]
    #[arg(num_args = 0..=1, default_missing_value = "127.0.0.1:8789")]
    listen: Option<SocketAddr>,
    /// Admit a caller whose own token is in an environment variable. Its calls are the run NAME
    #[arg(
        long,
        value_name = "NAME=VARIABLE",
        requires = "listen",
        conflicts_with = "run"
    )]
    caller: Vec<String>,
    /// Accept this name in the Host header, beside localhost and IP addresses
    #[arg(long, value_name = "HOST", requires = "listen")]
    allow_host: Vec<String>,
    /// Accept this Origin header, beside the gateway's own
    #[arg(long, value_name = "ORIGIN", requires = "listen")]
    allow_origin: Vec<String>,
}

/// A secret in the environment, and what it is for.
struct Secret<'a> {
    name: &'a str,
    variable: &'a str,
    value: String,
}

pub fn run(args: &Args) -> Result<u8> {
    let callers = secrets("--caller", &args.listener.caller)?;
    let server = args.server(&callers)?;
    if let Some(file) = &args.pin {
        args.gate.protect(file);
    }
    let mut gate = args.gate.build_for_protocol(Loading::Live)?;
    let monitoring = args.monitoring.install()?;
    if monitoring.is_some() {
        gate = gate.to_builder().observer(Metrics::new()).build();
    }
    let gateway = args.gateway(&gate, &server)?;

    keep_freed_memory();
    let runtime = crate::runtime()?;
    let status = runtime.block_on(async {
        let stop_request = signals::stop_request_or_hangup()?;
        if let Some(monitoring) = monitoring {
            monitoring
                .start(args.gate.store.named_or_default()?)
                .await?;
        }
        let status = if let Some(address) = args.listener.listen {
            let run = args.run.clone().or_else(|| given_run(&gate));
            let listener = args.listener.bind(address, gateway, server, run, &callers);
            listener.await?.serve(stop_request).await;
            Ok(0)
        } else {
            let run = args.run.clone().map_or(RunName::MadeUp, RunName::Lasting);
            gateway.serve_stdio(server, run, stop_request).await
        };
        gate::flush(&gate).await;
        Ok(status?)
    });
    // The thread that reads standard input cannot be interrupted.
    runtime.shutdown_background();
    status
}

/// glibc hands freed memory back at once, so each large message would fault its pages in anew. Once
/// it has freed a block of this size, it keeps up to twice as much.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}

impl Args {
    fn server(&self, callers: &[Secret]) -> Result<Server> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Ok(self.remote.server()?.into());
        };
        let mut command = ServerCommand::new(program).args(arguments);
        for caller in callers {
            command = command.withhold(caller.variable);
        }
        Ok(command.into())
    }

    fn gateway(&self, gate: &Gate, server: &Server) -> Result<Gateway> {
        let mut gateway = Gateway::builder(gate.clone()).notes(|note| terminal::note(note));
        if let Some(name) = &self.server_name {
            gateway = gateway.server_name(name);
        } else {
            let name = given_server_name(gate).unwrap_or_else(|| server.name());
            gateway = gateway.server_name(name).server_identity(server.identity());
        }
        if let Some(action_type) = &self.action_type {
            gateway = gateway.action_type(action_type);
        }
        if self.gate.on_review == Some(OnReview::Deny) {
            gateway = gateway.deny_reviews();
        }
        if let Some(path) = &self.pin {
            gateway = gateway.pins(PinFile::new(path));
        }
        if let Some(key) = from_environment(SEAL_KEY_VARIABLE) {
            let key: SealKey = key.parse().context(SEAL_KEY_VARIABLE)?;
            gateway = gateway.masking(Masking::new(gate).sealed_with(key));
        }
        Ok(gateway.build())
    }
}

impl RemoteArgs {
    fn server(&self) -> Result<RemoteServer> {
        let url = self
            .url
            .as_ref()
            .context("give --url, or a command after --")?;
        let mut server = RemoteServer::builder(url);
        if let Some(token) = from_environment(SERVER_TOKEN_VARIABLE) {
            server = server.bearer_token(&token);
        }
        for header in secrets("--header-from", &self.header_from)? {
            server = server.header(header.name, &header.value);
        }
        if self.allow_plain_http {
            server = server.allow_plain_http();
        }
        Ok(server.build()?)
    }
}

impl ListenerArgs {
    async fn bind(
        &self,
        address: SocketAddr,
        gateway: Gateway,
        server: Server,
        run: Option<String>,
        callers: &[Secret<'_>],
    ) -> Result<Listener> {
        let mut listener = Listener::builder(gateway, server).address(address);
        for caller in callers {
            listener = listener.caller(caller.name, &caller.value);
        }
        if callers.is_empty() {
            listener = listener.caller(run.unwrap_or(DEFAULT_RUN.into()), &shared_token()?);
        }
        for host in &self.allow_host {
            listener = listener.allow_host(host);
        }
        for origin in &self.allow_origin {
            listener = listener.allow_origin(origin);
        }
        let listener = listener.bind().await;
        let listener = listener.with_context(|| format!("cannot serve on {address}"))?;
        if !address.ip().is_loopback() {
            terminal::note("this is plain HTTP off loopback; put a TLS proxy in front of it");
        }
        writeln!(io::stdout(), "{}", listener.url())?;
        Ok(listener)
    }
}

fn shared_token() -> Result<String> {
    if let Some(token) = from_environment(TOKEN_VARIABLE) {
        return Ok(token);
    }
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    let token = format!("{:032x}", u128::from_le_bytes(bytes));
    // Made for this run alone, and of no use unless its owner is told.
    writeln!(
        io::stderr(),
        "safenode: {TOKEN_VARIABLE} is not set, so clients need the bearer token {token}"
    )?;
    Ok(token)
}

/// Reads the variables that an option's `NAME=VARIABLE` values name.
fn secrets<'a>(option: &str, values: &'a [String]) -> Result<Vec<Secret<'a>>> {
    let mut secrets = Vec::new();
    for text in values {
        // No variable's name is repeated, since it may be the secret itself.
        let (name, variable) = text.split_once('=').unwrap_or_default();
        ensure!(!name.is_empty(), "{option} must look like NAME=VARIABLE");
        let value = from_environment(variable)
            .with_context(|| format!("{option} {name}: its environment variable is not set"))?;
        secrets.push(Secret {
            name,
            variable,
            value,
        });
    }
    Ok(secrets)
}

fn from_environment(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?;
    (!value.trim().is_empty()).then_some(value)
}

/// The run that `--context` names.
fn given_run(gate: &Gate) -> Option<String> {
    let action = gate.add_context(Action::new("mcp"));
    action.get_run().map(String::from)
}

/// The server that `--context` names.
fn given_server_name(gate: &Gate) -> Option<String> {
    let action = gate.add_context(Action::new("mcp"));
    let name = action.get_context().get("server_name")?;
    name.as_str().map(String::from)
}
