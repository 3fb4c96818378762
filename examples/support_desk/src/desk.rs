//! One replica of the service: its gate, its guard and its routes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::routing::{get, post};
use metrics_exporter_prometheus::PrometheusHandle;
use safenode_console::Console;
use safenode_guard::{Guard, SealKey};
use safenode_local::{LivePolicy, watch_tenants};
use safenode_sdk::approvals::Queue;
use safenode_sdk::log::StoreLog;
use safenode_sdk::metrics::Metrics;
use safenode_sdk::{Action, Client, FailMode, Gate, PayloadMode, opa};
use safenode_tower::OutboundLayer;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::chat::{self, Agent};
use crate::tools::Tools;

/// The tools that may go on while the hosted service is down. The local rules still apply to them.
const READS: [&str; 4] = ["lookup_customer", "read_mail", "fetch_url", "run_sql"];

/// What every replica is started with.
#[derive(Debug)]
pub struct Settings {
    /// Holds `policy.toml` and `tenants`.
    pub policy_folder: PathBuf,
    /// A SQLite file or a Postgres URL.
    pub store: String,
    /// Lets any replica restore an address that another one has masked.
    pub seal_key: SealKey,
    /// The hosted policy service.
    pub hosted: Client,
    /// The URL of a decision in the company's OPA, if it has one.
    pub opa_url: Option<String>,
    /// The payment API.
    pub payments_url: String,
    /// The mail API.
    pub mail_url: String,
    /// The exporter behind `/metrics`.
    pub metrics: PrometheusHandle,
}

/// A running replica.
#[derive(Debug)]
pub struct Desk {
    /// Where it listens.
    pub url: String,
    log: StoreLog,
    server: JoinHandle<std::io::Result<()>>,
}

impl Desk {
    /// Starts a replica on a free loopback port.
    pub async fn start(settings: &Settings) -> Result<Self> {
        let store = safenode_store::open(&settings.store)?;
        let log = StoreLog::new(store.clone())?;

        let mut gate = Gate::builder(LivePolicy::watch(
            settings.policy_folder.join("policy.toml"),
        )?)
        .then(watch_tenants(settings.policy_folder.join("tenants"))?)
        .then_with(settings.hosted.clone(), FailMode::open_for(READS))
        .context_from("issue_refund", "cost_estimate", "/amount")
        .store(store.clone())
        .queue(Queue::new())
        .recorder(log.clone())
        .observer(Metrics::new());
        if let Some(url) = &settings.opa_url {
            gate = gate.then(
                opa::Client::builder(PayloadMode::Redacted)
                    .base_url(url)
                    .build()?,
            );
        }
        let gate = gate.build();

        let guard = Guard::builder(gate.clone())
            .seal_key(settings.seal_key.clone())
            .build();
        let payments = OutboundLayer::new(gate)
            .action(|_| Action::new("payment_api"))
            .context_from("cost_estimate", "/body/amount")
            .reqwest(reqwest::Client::builder())?;
        let tools = Tools {
            payments,
            payments_url: settings.payments_url.clone(),
            mail: reqwest::Client::new(),
            mail_url: settings.mail_url.clone(),
        };

        let metrics = settings.metrics.clone();
        let routes = Router::new()
            .route("/chat", post(chat::answer))
            .route("/metrics", get(async move || metrics.render()))
            .nest("/console", Console::new(store).router())
            .with_state(Arc::new(Agent { guard, tools }));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, log, server })
    }

    /// Stops listening, and writes the last records to the store.
    pub async fn stop(self) -> Result<()> {
        self.server.abort();
        Ok(self.log.flush().await?)
    }
}
