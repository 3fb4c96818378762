//! `safenode mcp`: a stdio proxy that gates `tools/call`, and relays everything else byte for byte.

mod frame;
mod ids;
mod output;
mod process;
mod relay;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use safenode_sdk::{Action, Gate, Id};
use serde_json::Map;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use self::process::Stop;
use self::relay::{Relay, Session};
use crate::gate::{self, GateArgs};
use crate::policies::Loading;
use crate::terminal;

const LONGEST_LINE: usize = 16 << 20;
/// How long the server has to leave by itself once its input has ended.
const TO_FINISH: Duration = Duration::from_secs(3);
/// How long it has once it is asked to.
const TO_STOP: Duration = Duration::from_secs(1);
/// How long the client has to take the last of the server's output.
const TO_DRAIN: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Send every call as this type of action. SafeNode's own gateway sends mcp_tool_call [default:
    /// the tool's name]
    #[arg(long, value_name = "TYPE")]
    action_type: Option<String>,
    /// The server's name, which patterns such as mcp__NAME__* match [default: the command's name]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
    /// The run that the calls belong to, whose labels and counts then outlive this process
    /// [default: a new one]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The MCP server's command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: &Args) -> Result<u8> {
    let (program, arguments) = args
        .command
        .split_first()
        .context("give the server's command after --")?;
    let gate = args.gate.build_for_protocol(Loading::Live)?;
    let session = session(args, program, &gate);

    let runtime = crate::runtime()?;
    let status = runtime.block_on(async {
        let stop_request = process::stop_request()?;
        let mut server = process::spawn(program, arguments)
            .with_context(|| format!("cannot start {}", program.display()))?;
        let relay = Relay::new(gate.clone(), session, server.stdin.take());
        let status = relay_until_exit(relay, server, stop_request).await;
        gate::flush(&gate).await;
        status
    });
    // The thread that reads standard input cannot be interrupted.
    runtime.shutdown_background();
    status
}

fn session(args: &Args, program: &OsStr, gate: &Gate) -> Session {
    let command_name = Path::new(program)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let mut context = Map::new();
    context.insert("server_name".into(), command_name.into());
    context.insert("session_id".into(), format!("mcp-{}", Id::unique()).into());

    // What --context gives wins over those defaults, and --server-name and --run over that.
    let given = gate.add_context(Action::new("mcp"));
    for (key, value) in &mut context {
        if let Some(given) = given.get_context().get(key) {
            value.clone_from(given);
        }
    }
    if let Some(name) = &args.server_name {
        context.insert("server_name".into(), name.as_str().into());
    }
    if let Some(run) = &args.run {
        context.insert("session_id".into(), run.as_str().into());
    }
    Session {
        server_command: server_command(args),
        action_type: args.action_type.clone(),
        context,
        has_made_up_run: args.run.is_none() && given.get_run().is_none(),
    }
}

/// What tells this server from others, unless its name does.
fn server_command(args: &Args) -> Vec<u8> {
    let mut command = Vec::new();
    if args.server_name.is_some() {
        return command;
    }
    // A temporary file is made up for each process.
    let temporary = std::env::temp_dir();
    for word in &args.command {
        if !Path::new(word).starts_with(&temporary) {
            command.extend_from_slice(word.as_encoded_bytes());
        }
        command.push(0);
    }
    command
}

async fn relay_until_exit(
    relay: Arc<Relay>,
    mut server: Child,
    stop_request: impl Future<Output = ()>,
) -> Result<u8> {
    let process_id = server.id();
    let server_output = server.stdout.take().context("the server has no output")?;
    let runtime = Handle::current();

    let from_client = Arc::clone(&relay);
    let input_ended = spawn_blocking(move || from_client.copy_from_client(&runtime));
    let copying = spawn_blocking(move || output::copy_from_server(server_output, &relay.running));
    let output_ended = copying.map(|_| ()).shared();
    let mut exit = spawn_blocking(move || server.wait());

    let has_outstayed = async {
        tokio::select! {
            _ = input_ended => {}
            () = output_ended.clone() => {}
        }
        sleep(TO_FINISH).await;
        terminal::note(
            "the server is still running after its input or output ended, so it is being stopped",
        );
    };
    let stopping = async {
        tokio::select! {
            () = has_outstayed => {}
            () = stop_request => {}
        }
        process::stop(process_id, Stop::Ask);
        sleep(TO_STOP).await;
        process::stop(process_id, Stop::Force);
    };
    let status = tokio::select! {
        status = &mut exit => status??,
        () = stopping => exit.await??,
    };
    // Whatever the server left behind could hold its output open.
    process::stop(process_id, Stop::Force);
    let _ = timeout(TO_DRAIN, output_ended).await;
    Ok(process::exit_code(status))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
