//! `safenode serve`

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use safenode_local::PolicyFile;
use safenode_local::server::{Server, ServerBuilder};
use safenode_sdk::log::DecisionLog;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The policy file, in either format
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787", value_parser = address)]
    listen: SocketAddr,
    /// The key that requests must carry [default: SAFENODE_API_KEY, or a random one]
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// Throttle after this many requests in a minute
    #[arg(long, value_name = "N")]
    rate_limit: Option<u64>,
    /// Refuse after this many evaluations in a month
    #[arg(long, value_name = "N")]
    monthly_cap: Option<u64>,
    /// Append each decision to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

fn address(text: &str) -> Result<SocketAddr> {
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .ok()
        .context("write an address and a port, such as 127.0.0.1:8787")
}

pub fn run(args: Args) -> Result<u8> {
    let policy = PolicyFile::load(&args.policy)?;
    policy
        .lint()
        .iter()
        .for_each(|lint| terminal::note(format_args!("{}: {lint}", args.policy.display())));
    let key = args.api_key.or_else(|| {
        std::env::var("SAFENODE_API_KEY")
            .ok()
            .filter(|key| !key.trim().is_empty())
    });
    let mut server = key.iter().fold(
        Server::builder(policy).listen(args.listen),
        ServerBuilder::api_key,
    );
    server = args.rate_limit.into_iter().fold(server, |server, limit| {
        server.rate_limit(limit, Duration::from_secs(60))
    });
    server = args
        .monthly_cap
        .into_iter()
        .fold(server, ServerBuilder::monthly_cap);
    server = args
        .log
        .map(DecisionLog::open)
        .transpose()?
        .into_iter()
        .fold(server, ServerBuilder::observer);
    tokio::runtime::Runtime::new()?.block_on(async {
        let server = server
            .start()
            .await
            .with_context(|| format!("cannot serve on {}", args.listen))?;
        if key.is_none() {
            // Made for this run alone, and of no use unless its owner is told.
            writeln!(
                io::stderr(),
                "safenode: no key was given, so clients need SAFENODE_API_KEY={}",
                server.api_key()
            )?;
        }
        if !args.listen.ip().is_loopback() {
            terminal::note("this is plain HTTP off loopback; put a TLS proxy in front of it");
        }
        writeln!(io::stdout(), "{}", server.url())?;
        std::future::pending().await
    })
}
