//! One axum service with both layers over one gate: its route is checked, and so is the call that its handler makes.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use safenode_examples::{Result, serve};
use safenode_local::ToolPolicy;
use safenode_sdk::{Event, Gate};
use safenode_tower::{GateError, GatedClient, Host, HttpGateLayer, OutboundLayer, Permit};

async fn notify(
    _: Permit,
    Path(team): Path<String>,
    State((http, chat)): State<(GatedClient, String)>,
) -> StatusCode {
    match http
        .post(format!("{chat}/messages"))
        .body(format!("Hello, {team}."))
        .send()
        .await
    {
        Ok(response) => response.status(),
        Err(GateError::Blocked(_)) => StatusCode::FORBIDDEN,
        Err(GateError::Inner(_)) => StatusCode::BAD_GATEWAY,
    }
}

#[tokio::main]
async fn main() -> Result {
    let chat = serve(Router::new().fallback("sent")).await?;
    let gate = Gate::builder(ToolPolicy::builder().deny(["DELETE *"]).build()?)
        .observer(|event: &Event<'_>| {
            println!(
                "  {}: permitted {}",
                event.outcome.action(),
                event.outcome.is_permitted()
            )
        })
        .build();
    let outbound = OutboundLayer::new(gate.clone()).host("127.0.0.1", Host::new().vendor("chat"));
    let app = Router::new()
        .route(
            "/teams/{team}",
            post(notify).delete(async |_: Permit| "deleted"),
        )
        .route_layer(HttpGateLayer::new(gate))
        .with_state((
            outbound.reqwest(reqwest::Client::builder().no_proxy())?,
            chat,
        ));
    let url = format!("{}/teams/billing", serve(app).await?);

    for request in [
        reqwest::Client::new().post(&url),
        reqwest::Client::new().delete(&url),
    ] {
        println!("{}", request.send().await?.status());
    }
    Ok(())
}
