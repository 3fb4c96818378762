//! `safenode console`

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result};
use safenode_console::Console;
use safenode_sdk::approvals::Approvals;
use tokio::net::TcpListener;

use crate::monitoring::MonitoringOptions;
use crate::store_options::StoreOptions;
use crate::{serve, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8788")]
    #[arg(value_parser = serve::address)]
    listen: SocketAddr,
    /// The address that people open, if the console is behind a proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Show the decisions in this log file [default: those that --log-to-store keeps]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Your name, for the token that is made if the store has none
    #[arg(long = "as", value_name = "NAME", default_value = "admin")]
    name: String,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    monitoring: MonitoringOptions,
}

pub fn run(args: &Args) -> Result<u8> {
    tokio::runtime::Runtime::new()?.block_on(listen(args))
}

async fn listen(args: &Args) -> Result<u8> {
    let store = args.store.required()?;
    if let Some(monitoring) = args.monitoring.install()? {
        monitoring.start(Some(store.clone())).await?;
    }
    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
    let url = match &args.public_url {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None => local_url(listener.local_addr()?),
    };
    let console = Console::new(store.clone()).public_url(&url);
    let mut console = console.context("--public-url")?;
    if let Some(path) = &args.log {
        console = console.log_file(path);
    }
    if !args.listen.ip().is_loopback() {
        terminal::note("this is plain HTTP off loopback; put a TLS proxy in front of it");
    }

    let link = match first_token(&Approvals::new(store), &args.name).await {
        Ok(Some(token)) => {
            terminal::note(format_args!(
                "this link signs you in as {}. Keep its token, which is shown only once",
                args.name
            ));
            format!("{url}/login#token={token}")
        }
        Ok(None) => url,
        Err(error) => {
            terminal::note(format_args!("nobody can sign in yet: {error:#}"));
            url
        }
    };
    writeln!(io::stdout(), "{link}")?;
    axum::serve(listener, console.router()).await?;
    Ok(0)
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip() == Ipv4Addr::UNSPECIFIED {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    } else if address.ip() == Ipv6Addr::UNSPECIFIED {
        address.set_ip(Ipv6Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

/// A new token, if the store has none.
async fn first_token(approvals: &Approvals, name: &str) -> Result<Option<String>> {
    if !approvals.approvers().await?.is_empty() {
        return Ok(None);
    }
    Ok(Some(approvals.add_approver(name).await?))
}
