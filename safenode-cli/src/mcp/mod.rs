//! `safenode mcp`: a stdio proxy that gates `tools/call`, and relays everything else byte for byte.

mod frame;
mod process;
mod relay;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use safenode_guard::{Guard, GuardBuilder};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use self::process::Stop;
use self::relay::Relay;
use crate::gate::GateArgs;

/// How long the server has to leave by itself once its input has ended.
const TO_FINISH: Duration = Duration::from_secs(3);
/// How long it has once it is asked to.
const TO_STOP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Send every call as this type of action. SafeNode's own gateway sends mcp_tool_call [default: the tool's name]
    #[arg(long, value_name = "TYPE")]
    action_type: Option<String>,
    /// The context's server_name [default: the command's name]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
    /// The MCP server's command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(args: Args) -> Result<u8> {
    let (program, arguments) = args
        .command
        .split_first()
        .context("give the server's command after --")?;
    let gated = args.gate.build()?;
    let stem = Path::new(program)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let session_id = format!(
        "mcp-{:x}-{:x}",
        jiff::Timestamp::now().as_millisecond(),
        std::process::id()
    );
    let mut guard = args.action_type.into_iter().fold(
        Guard::builder(gated.gate.clone()),
        GuardBuilder::action_type,
    );
    // What --context gives wins over these.
    let given = gated
        .gate
        .with_context(&safenode_sdk::Action::new("mcp"))
        .get_context()
        .clone();
    for (key, value) in [("server_name", stem.as_ref()), ("session_id", &session_id)] {
        if !given.contains_key(key) {
            guard = guard.context(key, value);
        }
    }
    guard = args
        .server_name
        .into_iter()
        .fold(guard, |guard, name| guard.context("server_name", name));

    let runtime = crate::runtime()?;
    let status = runtime.block_on(async {
        let stop_request = process::stop_request()?;
        let mut child =
            process::spawn(program, arguments).with_context(|| format!("cannot start {}", program.display()))?;
        let (id, output) = (child.id(), child.stdout.take().context("the server has no output")?);
        let (relay, handle) = (Relay::new(gated, guard.build().into(), child.stdin.take()), runtime.handle().clone());
        let client_done = spawn_blocking(move || relay.client_to_server(&handle));
        let output_done = spawn_blocking(move || relay::server_to_client(output)).map(drop).shared();
        let mut exit = spawn_blocking(move || child.wait());
        let should_stop = async {
            let ended = async {
                tokio::select! { _ = client_done => {}, () = output_done.clone() => {} }
                tokio::time::sleep(TO_FINISH).await;
                crate::terminal::note(
                    "the server is still running after its input or output ended, so it is being stopped",
                );
            };
            tokio::select! { () = ended => {}, () = stop_request => {} }
            process::stop(id, Stop::Ask);
            tokio::time::sleep(TO_STOP).await;
            process::stop(id, Stop::Force);
            std::future::pending().await
        };
        let status = tokio::select! { status = &mut exit => status??, never = should_stop => never };
        // Whatever the server left behind could hold its output open.
        process::stop(id, Stop::Force);
        let _ = timeout(Duration::from_secs(30), output_done).await;
        anyhow::Ok(process::exit_code(status))
    });
    // The thread that reads standard input cannot be interrupted.
    runtime.shutdown_background();
    status
}
