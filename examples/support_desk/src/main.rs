//! Starts the desk and its mocks: `cargo run --package support-desk`.

use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use safenode_guard::SealKey;
use safenode_sdk::approvals::Approvals;
use safenode_sdk::metrics::Sampler;
use support_desk::desk::{Desk, Settings};
use support_desk::mocks::{self, Apis};
use tracing_subscriber::fmt::format::FmtSpan;

#[derive(Parser)]
struct Args {
    /// A SQLite file or a Postgres URL [default: a temporary file]
    #[arg(long)]
    store: Option<String>,
    /// How many replicas to start, each with its own port and its own connections to the store
    #[arg(long, default_value_t = 1)]
    replicas: usize,
    /// The URL of a decision in your OPA
    #[arg(long, env = "OPA_BASE_URL")]
    opa: Option<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt()
        .with_span_events(FmtSpan::CLOSE)
        .init();
    let metrics = PrometheusBuilder::new().install_recorder()?;
    tokio::spawn(keep_up(metrics.clone()));

    let hosted = mocks::hosted_service().await?;
    let apis_url = Apis::default().serve().await?;
    let scratch = tempfile::tempdir()?;
    let scratch_store = scratch.path().join("desk.db").display().to_string();
    let settings = Settings {
        policy_folder: env!("CARGO_MANIFEST_DIR").into(),
        store: args.store.unwrap_or(scratch_store),
        seal_key: match std::env::var("SAFENODE_SEAL_KEY") {
            Ok(key) => SealKey::new(&key)?,
            Err(_) => mocks::throwaway_key()?,
        },
        hosted: hosted.client().build()?,
        opa_url: args.opa,
        payments_url: format!("{apis_url}/refunds"),
        mail_url: format!("{apis_url}/mail"),
        metrics,
    };

    let mut desks = Vec::new();
    for _ in 0..args.replicas {
        let desk = Desk::start(&settings).await?;
        println!("A replica takes messages at {}/chat", desk.url);
        desks.push(desk);
    }

    let store = safenode_store::open(&settings.store)?;
    tokio::spawn(Sampler::new(store.clone()).run());
    let approvals = Approvals::new(store);
    for (name, desk) in ["ana", "ben"].into_iter().zip(desks.iter().cycle()) {
        let token = approvals.add_approver(name).await?;
        println!(
            "{name} approves at {}/console/login#token={token}",
            desk.url
        );
    }

    tokio::signal::ctrl_c().await?;
    for desk in desks {
        desk.stop().await?;
    }
    Ok(())
}

/// The exporter holds each timing in memory until this is done or somebody reads `/metrics`.
async fn keep_up(metrics: PrometheusHandle) {
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        metrics.run_upkeep();
    }
}
