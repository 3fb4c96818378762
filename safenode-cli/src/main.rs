//! The `safenode` command. It parses arguments and prints; every decision is the gate's.

mod approvals;
mod check;
mod console;
mod gate;
mod hook;
mod init;
mod input;
mod install;
mod limits;
mod lint;
mod log;
mod log_options;
mod mcp;
mod monitoring;
mod pins;
mod policies;
mod redact;
mod serve;
mod signals;
mod store_options;
mod terminal;
mod test;
mod time;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Reading structured JSON is mostly small allocations, which this does faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Bad usage, configuration or input. To a coding agent it also means "block", which is what a
/// failed hook must say.
const FAILURE: u8 = 2;

/// Gate what AI agents do: ask a policy before an action runs.
#[derive(Parser)]
#[command(name = "safenode", version)]
enum Command {
    /// Check actions or tool calls against a policy
    #[command(
        after_help = "Exit status: 0 all permitted, 1 something blocked by policy, 2 bad usage, \
                      configuration or input, 3 something blocked for want of a verdict."
    )]
    Check(check::Args),
    /// Take credentials and personal data out of JSON or text
    Redact(redact::Args),
    /// Serve a policy file as a local SafeNode service
    Serve(serve::Args),
    /// Find mistakes in a policy file
    #[command(after_help = "Exit status: 0 clean, 1 findings, 2 the file does not load.")]
    Lint(lint::Args),
    /// Run the tests in policy files
    #[command(after_help = "Exit status: 0 all passed, 1 a test failed, 2 a file does not load.")]
    Test(test::Args),
    /// Print a starter policy, or one made from a decision log
    Init(init::Args),
    /// List and decide the calls that wait for a person
    #[command(
        after_help = "Exit status: 0 done, 1 the request is closed or is not approved, 2 bad usage."
    )]
    Approvals(approvals::Args),
    /// Serve the web console, to decide approvals and see what agents did
    Console(console::Args),
    /// Show what each limit has used
    Limits(limits::Args),
    /// Show a decision log
    Log(log::Args),
    /// Act as the tool hook of Claude Code, Codex, Gemini CLI, Cursor or Copilot CLI
    Hook(hook::Args),
    /// Add the hook to a coding agent's settings
    Install(install::Args),
    /// Stand in front of an MCP server, and gate its calls
    Mcp(Box<mcp::Args>),
    /// Show how pinned MCP tools have changed, and accept a change
    #[command(after_help = "Exit status: 0 done, 1 a change waits, 2 bad usage or a damaged file.")]
    Pins(pins::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let result = run(&Command::parse());
    let error = match log_options::flush_store_log().and(result) {
        Ok(status) => return status.into(),
        Err(error) => error,
    };
    // `safenode log … | head` needs no complaint.
    let io_error = error.downcast_ref::<io::Error>();
    if let Some(error) = error.chain().next().and_then(|outer| outer.downcast_ref()) {
        terminal::config_error(error);
    } else if io_error.is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        terminal::note(format_args!("{error:#}"));
    }
    FAILURE.into()
}

fn run(command: &Command) -> anyhow::Result<u8> {
    signals::survive_file_size_limit()?;
    match command {
        Command::Check(args) => check::run(args),
        Command::Redact(args) => redact::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Lint(args) => lint::run(args),
        Command::Test(args) => test::run(args),
        Command::Init(args) => init::run(args),
        Command::Approvals(args) => approvals::run(args),
        Command::Console(args) => console::run(args),
        Command::Limits(args) => limits::run(args),
        Command::Log(args) => log::run(args),
        Command::Hook(args) => hook::run(args),
        Command::Install(args) => install::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Pins(args) => pins::run(args),
        Command::Completions { shell } => {
            // Written to memory first, since the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Command::command(), "safenode", &mut script);
            io::stdout().write_all(&script)?;
            Ok(0)
        }
    }
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}
