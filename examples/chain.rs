//! A local policy in front of two services. The strictest answer wins, and a local denial costs no
//! request.
//!
//! Both services are stand-ins on loopback. For the real ones, use `from_env`.

use axum::{Json, Router};
use safenode_examples::{Result, serve};
use safenode_local::server::Server;
use safenode_local::{RulePolicy, ToolPolicy};
use safenode_sdk::{Action, Gate, Outcome, PayloadMode, sector8};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result {
    let safenode = Server::builder(RulePolicy::from_json(include_str!("policy.json"))?)
        .start()
        .await?;
    let by_role = async |Json(call): Json<Value>| match call.get("role").and_then(Value::as_str) {
        Some("support") => Json(json!({ "decision": "ALLOW" })),
        _ => Json(json!({ "decision": "DENY", "reason_code": "ROLE_NOT_PERMITTED" })),
    };
    let sector8 = sector8::Client::builder(PayloadMode::Full)
        .base_url(serve(Router::new().fallback(by_role)).await?);

    let gate = Gate::builder(ToolPolicy::builder().build()?)
        .then(safenode.client().build()?)
        .then(sector8.api_key("example").client_id("example").build()?)
        .build();

    for action in [
        Action::new("issue_refund")
            .role("support")
            .cost_estimate(40.0),
        Action::new("issue_refund")
            .role("intern")
            .cost_estimate(40.0),
        Action::new("run_shell").payload(json!({ "command": "rm -rf /srv" })),
    ] {
        let result = gate.check(&action).await;
        let outcome: &Outcome = result.as_deref().unwrap_or_else(|blocked| blocked);
        let answers: Vec<_> = outcome
            .verdicts()
            .iter()
            .map(|said| format!("{} {}", said.source(), said.decision()))
            .collect();
        println!("{}: {}", action.name(), answers.join(", "));
    }
    Ok(())
}
