//! The option that makes a long-running command serve metrics and a health check.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use safenode_sdk::metrics::Sampler;
use safenode_store::AnyStore;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::{serve, terminal};

/// From a local rule's microseconds to a slow tool's minute.
const BUCKETS: &[f64] = &[0.0001, 0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(clap::Args)]
pub struct MonitoringOptions {
    /// Serve /metrics for Prometheus, and /health, at this address. Neither asks for a key
    #[arg(long, value_name = "ADDR", value_parser = serve::address)]
    metrics: Option<SocketAddr>,
}

/// An installed exporter that is not served yet.
pub struct Monitoring {
    address: SocketAddr,
    exporter: PrometheusHandle,
}

impl MonitoringOptions {
    /// `None` without `--metrics`.
    pub fn install(&self) -> Result<Option<Monitoring>> {
        let Some(address) = self.metrics else {
            return Ok(None);
        };
        let exporter = PrometheusBuilder::new()
            .set_buckets(BUCKETS)?
            .install_recorder()?;
        Ok(Some(Monitoring { address, exporter }))
    }
}

impl Monitoring {
    /// Serves in the background until the runtime ends.
    pub async fn start(self, store: Option<AnyStore>) -> Result<()> {
        let listener = TcpListener::bind(self.address).await;
        let listener =
            listener.with_context(|| format!("--metrics: cannot listen on {}", self.address))?;
        terminal::note(format_args!(
            "metrics are at http://{}/metrics",
            listener.local_addr()?
        ));

        let (report_health, is_healthy) = watch::channel(None);
        tokio::spawn(keep_sampling(store, self.exporter.clone(), report_health));
        let metrics = async move || {
            (
                [(header::CONTENT_TYPE, PROMETHEUS_TEXT)],
                self.exporter.render(),
            )
        };
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .route("/health", get(move || health(is_healthy)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(())
    }
}

/// Waits for the first sample, if there has been none.
async fn health(mut is_healthy: watch::Receiver<Option<bool>>) -> (StatusCode, &'static str) {
    match is_healthy.wait_for(Option::is_some).await.as_deref() {
        Ok(Some(true)) => (StatusCode::OK, "ok\n"),
        _ => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the store has not answered\n",
        ),
    }
}

/// A request only reads the last sample, so that it cannot put load on the store.
async fn keep_sampling(
    store: Option<AnyStore>,
    exporter: PrometheusHandle,
    report_health: watch::Sender<Option<bool>>,
) {
    let mut sampler = store.map(Sampler::new);
    loop {
        let is_healthy = match &mut sampler {
            Some(sampler) => sampler.sample().await.is_ok(),
            None => true,
        };
        report_health.send_replace(Some(is_healthy));
        // Without this, timings pile up in memory for as long as nobody asks for them.
        exporter.run_upkeep();
        tokio::time::sleep(Sampler::<AnyStore>::INTERVAL).await;
    }
}
