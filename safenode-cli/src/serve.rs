//! `safenode serve`

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use safenode_local::server::Server;
use safenode_sdk::metrics::Metrics;

use crate::log_options::LogOptions;
use crate::monitoring::MonitoringOptions;
use crate::policies::{self, Loading};
use crate::store_options::StoreOptions;
use crate::{signals, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The policy file, in any format. An edit to it is taken up within two seconds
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
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    monitoring: MonitoringOptions,
}

pub fn address(text: &str) -> Result<SocketAddr> {
    let text = text.replacen("localhost:", "127.0.0.1:", 1);
    text.parse()
        .ok()
        .context("write an address and a port, such as 127.0.0.1:8787")
}

fn key_from_environment() -> Option<String> {
    let key = std::env::var("SAFENODE_API_KEY").ok()?;
    (!key.trim().is_empty()).then_some(key)
}

pub fn run(args: &Args) -> Result<u8> {
    let policy = policies::load(&args.policy, Loading::Live)?;
    policies::print_lints(&args.policy, &policy.current());
    let key = args.api_key.clone().or_else(key_from_environment);

    let mut server = Server::builder(policy).listen(args.listen);
    if let Some(key) = &key {
        server = server.api_key(key);
    }
    if let Some(limit) = args.rate_limit {
        server = server.rate_limit(limit, Duration::from_secs(60));
    }
    if let Some(cap) = args.monthly_cap {
        server = server.monthly_cap(cap);
    }
    if let Some(store) = args.store.named()? {
        server = server.store(store.clone()).count_requests_in(store);
    } else if let Some(store) = args.store.named_or_default()? {
        server = server.store(store);
    }
    if let Some(log) = args.log.open([args.policy.as_path()])? {
        server = server.recorder(log);
    }
    if let Some(log) = args.log.open_in_store(&args.store)? {
        server = server.recorder(log);
    }
    let monitoring = args.monitoring.install()?;
    if monitoring.is_some() {
        server = server.observer(Metrics::new());
    }

    tokio::runtime::Runtime::new()?.block_on(async {
        let stop_request = signals::stop_request()?;
        if let Some(monitoring) = monitoring {
            monitoring.start(args.store.named_or_default()?).await?;
        }
        let server = server
            .start()
            .await
            .with_context(|| format!("cannot serve on {}", args.listen))?;
        if key.is_none() {
            // Made for this run alone, and of no use unless its owner is told.
            let key = server.api_key();
            writeln!(
                io::stderr(),
                "safenode: no key was given, so clients need SAFENODE_API_KEY={key}"
            )?;
        }
        if !args.listen.ip().is_loopback() {
            terminal::note("this is plain HTTP off loopback; put a TLS proxy in front of it");
        }
        writeln!(io::stdout(), "{}", server.url())?;
        // Returning stops the server, and lets `main` flush the log.
        stop_request.await;
        Ok(0)
    })
}
