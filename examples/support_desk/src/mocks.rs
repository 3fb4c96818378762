//! Stand-ins on loopback for the services that the desk talks to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Form, Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use safenode_guard::SealKey;
use safenode_local::RulePolicy;
use safenode_local::server::Server;
use serde::Deserialize;
use tokio::net::TcpListener;

/// A payment API that takes forms, and a mail API. Both remember what they were sent.
#[derive(Clone, Debug, Default)]
pub struct Apis(Arc<Mutex<Received>>);

/// What has really happened.
#[derive(Debug, Default)]
pub struct Received {
    /// The refunds that were paid.
    pub refunds: Vec<Refund>,
    /// The recipient of each mail.
    pub recipients: Vec<String>,
}

/// A refund, as the payment API got it.
#[derive(Debug, Deserialize)]
pub struct Refund {
    /// Who was paid.
    pub customer: String,
    /// How much.
    pub amount: u64,
    /// The request's trace.
    #[serde(skip)]
    pub traceparent: Option<String>,
}

#[derive(Deserialize)]
struct Mail {
    to: String,
}

impl Apis {
    /// Serves `/refunds` and `/mail`, and returns the URL that they are under.
    pub async fn serve(&self) -> Result<String> {
        let routes = Router::new()
            .route("/refunds", post(refund))
            .route("/mail", post(mail));
        serve(routes.with_state(self.clone())).await
    }

    /// What they have been sent so far.
    pub fn received(&self) -> MutexGuard<'_, Received> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn refund(State(apis): State<Apis>, headers: HeaderMap, Form(mut refund): Form<Refund>) {
    if let Some(parent) = headers.get("traceparent") {
        refund.traceparent = parent.to_str().ok().map(String::from);
    }
    apis.received().refunds.push(refund);
}

async fn mail(State(apis): State<Apis>, Json(mail): Json<Mail>) {
    apis.received().recipients.push(mail.to);
}

/// A hosted policy service with no rules. Dropping it is an outage.
pub async fn hosted_service() -> Result<Server> {
    let no_rules = RulePolicy::from_json(r#"{ "version": 1 }"#)?;
    Ok(Server::builder(no_rules).start().await?)
}

/// A sealing key that lasts only as long as this process.
pub fn throwaway_key() -> Result<SealKey> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random bytes: {error}"))?;
    Ok(SealKey::new(&BASE64_STANDARD.encode(bytes))?)
}

/// Serves `routes` on a free loopback port, and returns its URL.
pub async fn serve(routes: Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}
