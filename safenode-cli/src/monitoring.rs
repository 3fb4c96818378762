//! The option that makes a long-running command serve metrics and a health check.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use safenode_sdk::metrics::Sampler;
use safenode_store::AnyStore;
use tokio::net::TcpListener;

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

        let is_healthy = Arc::new(AtomicBool::new(store.is_none()));
        tokio::spawn(keep_sampling(
            store,
            self.exporter.clone(),
            Arc::clone(&is_healthy),
        ));
        let metrics = async move || {
            (
                [(header::CONTENT_TYPE, PROMETHEUS_TEXT)],
                self.exporter.render(),
            )
        };
        let health = async move || match is_healthy.load(Ordering::Relaxed) {
            true => (StatusCode::OK, "ok\n"),
            false => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the store has not answered\n",
            ),
        };
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .route("/health", get(health));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(())
    }
}

/// A request only reads the last sample, so that it cannot put load on the store.
async fn keep_sampling(
    store: Option<AnyStore>,
    exporter: PrometheusHandle,
    is_healthy: Arc<AtomicBool>,
) {
    let mut sampler = store.map(Sampler::new);
    loop {
        if let Some(sampler) = &mut sampler {
            is_healthy.store(sampler.sample().await.is_ok(), Ordering::Relaxed);
        }
        // Without this, timings pile up in memory for as long as nobody asks for them.
        exporter.run_upkeep();
        tokio::time::sleep(Sampler::<AnyStore>::INTERVAL).await;
    }
}
