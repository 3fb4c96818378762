//! Three replicas, their mocks, and the people who use them.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{Json, Router};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use safenode_local::server::Server;
use safenode_sdk::approvals::Approvals;
use safenode_sdk::log::{Entry, Record, StoreReader};
use safenode_store::AnyStore;
use serde_json::{Value, json};
use support_desk::desk::{Desk, Settings};
use support_desk::mocks::{self, Apis};
use tempfile::TempDir;

pub const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
static METRICS: LazyLock<PrometheusHandle> =
    LazyLock::new(|| PrometheusBuilder::new().install_recorder().unwrap());

pub struct Company {
    pub settings: Settings,
    pub apis: Apis,
    pub hosted: Option<Server>,
    pub store: AnyStore,
    desks: Vec<Desk>,
    turn: AtomicUsize,
    http: reqwest::Client,
    _policies: TempDir,
}

/// A support user's conversation with the customer `c1`.
pub struct Conversation<'a> {
    company: &'a Company,
    message: Value,
}

impl Company {
    pub async fn start(store: String) -> Self {
        let policies = tempfile::tempdir().unwrap();
        std::fs::create_dir(policies.path().join("tenants")).unwrap();
        for file in ["policy.toml", "tenants/acme.toml", "tenants/globex.toml"] {
            let original = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
            std::fs::copy(original, policies.path().join(file)).unwrap();
        }
        let hosted = mocks::hosted_service().await.unwrap();
        let apis = Apis::default();
        let apis_url = apis.serve().await.unwrap();
        let mut company = Self {
            store: safenode_store::open(&store).unwrap(),
            settings: Settings {
                policy_folder: policies.path().into(),
                store,
                seal_key: mocks::throwaway_key().unwrap(),
                hosted: hosted.client().build().unwrap(),
                opa_url: None,
                payments_url: format!("{apis_url}/refunds"),
                mail_url: format!("{apis_url}/mail"),
                metrics: METRICS.clone(),
            },
            apis,
            hosted: Some(hosted),
            desks: Vec::new(),
            turn: AtomicUsize::new(0),
            http: reqwest::Client::new(),
            _policies: policies,
        };
        company.deploy().await;
        company
    }

    /// Replaces every replica with a new one.
    pub async fn deploy(&mut self) {
        for desk in self.desks.drain(..) {
            desk.stop().await.unwrap();
        }
        for _ in 0..3 {
            self.desks.push(Desk::start(&self.settings).await.unwrap());
        }
    }

    /// Each request goes to the next replica.
    fn url(&self, path: &str) -> String {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        format!("{}{path}", self.desks[turn % self.desks.len()].url)
    }

    pub fn conversation(&self, tenant: &str, user: &str, id: &str) -> Conversation<'_> {
        Conversation {
            company: self,
            message: json!({ "tenant": tenant, "user": user, "conversation": id, "customer": "c1" }),
        }
    }

    pub async fn token_for(&self, name: &str) -> String {
        Approvals::new(self.store.clone())
            .add_approver(name)
            .await
            .unwrap()
    }

    /// Whether the console took the approval.
    pub async fn approve(&self, pending: &Value, token: &str) -> bool {
        let id = pending["approval"].as_str().unwrap();
        let url = self.url(&format!("/console/api/requests/{id}/approve"));
        let request = self
            .http
            .post(url)
            .bearer_auth(token)
            .json(&json!({ "revision": 1 }));
        request.send().await.unwrap().status().is_success()
    }

    pub async fn metrics(&self) -> String {
        let response = self.http.get(self.url("/metrics")).send().await;
        response.unwrap().text().await.unwrap()
    }

    pub fn refunded(&self) -> Vec<u64> {
        self.apis
            .received()
            .refunds
            .iter()
            .map(|refund| refund.amount)
            .collect()
    }

    /// The decisions of the replicas that have stopped, and perhaps more.
    pub async fn records(&self) -> Vec<Record> {
        let mut reader = StoreReader::new(self.store.clone());
        let mut records = Vec::new();
        loop {
            let entries = reader.read_more().await.unwrap();
            if entries.is_empty() {
                return records;
            }
            for entry in entries {
                if let Entry::Decision(record) = entry.unwrap() {
                    records.push(record);
                }
            }
        }
    }
}

impl Conversation<'_> {
    /// The result of each call that the model made.
    pub async fn steps(&self, text: &str) -> Vec<Value> {
        let mut message = self.message.clone();
        message["text"] = text.into();
        let request = self.company.http.post(self.company.url("/chat"));
        let response = request
            .header("traceparent", TRACE)
            .json(&message)
            .send()
            .await;
        response.unwrap().json().await.unwrap()
    }

    pub async fn last_step(&self, text: &str) -> Value {
        self.steps(text).await.pop().unwrap()
    }

    /// `ran`, why the model's last call was blocked, or the tool's error.
    pub async fn fate(&self, text: &str) -> String {
        let step = self.last_step(text).await;
        if step["is_error"] == false {
            return "ran".into();
        }
        step["blocked"]
            .as_str()
            .or(step["result"].as_str())
            .unwrap()
            .into()
    }
}

/// An OPA that refuses refunds of 13.
pub async fn superstitious_opa() -> String {
    let decide = async |Json(query): Json<Value>| {
        Json(json!({ "result": query["input"]["args"]["amount"] != 13 }))
    };
    let url = mocks::serve(Router::new().fallback(decide)).await.unwrap();
    format!("{url}/v1/data/agent/decision")
}
