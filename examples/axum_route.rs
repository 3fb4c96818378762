//! An axum route whose JSON body is checked before the handler runs.

use axum::Router;
use axum::routing::post;
use safenode_examples::{Result, serve};
use safenode_local::RulePolicy;
use safenode_sdk::Gate;
use safenode_tower::{BodyLimits, HttpGateLayer, Permit};
use serde_json::json;

async fn refund(_: Permit) -> &'static str {
    "refunded"
}

#[tokio::main]
async fn main() -> Result {
    let policy = RulePolicy::from_json(include_str!("policy.json"))?;
    let layer = HttpGateLayer::new(Gate::new(policy))
        .action("issue_refund")
        .inspect_body(BodyLimits::default())
        .context_from("cost_estimate", "/body/amount")
        .show_reasons();
    let url = serve(Router::new().route("/refunds", post(refund).route_layer(layer))).await?;

    for amount in [40, 900] {
        let response = reqwest::Client::new()
            .post(format!("{url}/refunds"))
            .json(&json!({ "amount": amount }))
            .send()
            .await?;
        println!("{amount}: {} {}", response.status(), response.text().await?);
    }
    Ok(())
}
