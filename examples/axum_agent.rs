//! One axum service with both layers over one gate: its route is checked, and so is the call that
//! its handler makes.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use safenode_examples::{Result, serve};
use safenode_local::ToolPolicy;
use safenode_sdk::{Blocked, Event, Gate};
use safenode_tower::{GateError, GatedClient, Host, HttpGateLayer, OutboundLayer, Permit};

#[derive(Clone)]
struct Chat {
    http: GatedClient,
    url: String,
}

async fn notify(
    _: Permit,
    Path(team): Path<String>,
    State(chat): State<Chat>,
) -> std::result::Result<StatusCode, Blocked> {
    let request = chat.http.post(format!("{}/messages", chat.url));
    match request.body(format!("Hello, {team}.")).send().await {
        Ok(response) => Ok(response.status()),
        Err(GateError::Blocked(blocked)) => Err(blocked),
        Err(GateError::Inner(_)) => Ok(StatusCode::BAD_GATEWAY),
    }
}

fn print_decision(event: &Event<'_>) {
    let outcome = event.outcome;
    println!(
        "  {}: permitted {}",
        outcome.action(),
        outcome.is_permitted()
    );
}

#[tokio::main]
async fn main() -> Result {
    let policy = ToolPolicy::builder().deny(["DELETE *"]).build()?;
    let gate = Gate::builder(policy).observer(print_decision).build();
    let outbound = OutboundLayer::new(gate.clone()).host("127.0.0.1", Host::new().vendor("chat"));
    let chat = Chat {
        http: outbound.reqwest(reqwest::Client::builder().no_proxy())?,
        url: serve(Router::new().fallback("sent")).await?,
    };
    let team_routes = post(notify).delete(async |_: Permit| "deleted");
    let app = Router::new()
        .route("/teams/{team}", team_routes)
        .route_layer(HttpGateLayer::new(gate))
        .with_state(chat);
    let url = format!("{}/teams/billing", serve(app).await?);

    let client = reqwest::Client::new();
    for request in [client.post(&url), client.delete(&url)] {
        println!("{}", request.send().await?.status());
    }
    Ok(())
}
