//! A reqwest client that checks every request. A redirect from an allowed host to a denied one is
//! stopped.

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use safenode_examples::{Result, serve};
use safenode_local::ToolPolicy;
use safenode_sdk::Gate;
use safenode_tower::{GateError, OutboundLayer};

#[tokio::main]
async fn main() -> Result {
    // `localhost` stands for a host that the policy does not list.
    let internal = serve(Router::new().fallback("internal data")).await?;
    let unlisted = internal.replace("127.0.0.1", "localhost");
    let pages = Router::new()
        .route("/", get("a page"))
        .route("/moved", get(Redirect::temporary(&unlisted)));
    let site = serve(pages).await?;

    let policy = ToolPolicy::builder()
        .allow_only(["GET 127.0.0.1"])
        .build()?;
    // Each hop is checked, even one to an origin that the client may follow redirects to.
    let http = OutboundLayer::new(Gate::new(policy))
        .follow_redirects_to(["http://localhost:*"])
        .reqwest(reqwest::Client::builder().no_proxy())?;
    for path in ["/", "/moved"] {
        match http.get(format!("{site}{path}")).send().await {
            Ok(response) => println!("{path}: {}", response.text().await?),
            Err(GateError::Blocked(blocked)) => println!("{path}: {blocked}"),
            Err(GateError::Inner(error)) => return Err(error.into()),
        }
    }
    Ok(())
}
