//! The console inside another service, and behind a proxy.

use axum::{Extension, Router};
use safenode_console::Approver;
use serde_json::json;

use crate::{APPROVAL, Call, Site};

#[tokio::test]
async fn a_nested_console_keeps_its_links_and_its_cookie_under_its_prefix() {
    let site = Site::new().await;
    let id = site.ask(json!({})).await;
    let app = Router::new().nest("/{team}/agents", site.console().router());

    let turned_away = Call::get("/ops/agents").to(&app).await;
    assert_eq!(turned_away.header("location"), "/ops/agents/login?next=%2F");
    let login = Call::form("/ops/agents/login", &format!("token={}", site.token));
    let login = login.to(&app).await;
    assert_eq!(login.header("location"), "/ops/agents");
    assert!(login.header("set-cookie").contains("Path=/ops/agents;"));

    let queue = Call::get("/ops/agents").with("cookie", &login.cookie());
    let queue = queue.to(&app).await.body;
    assert!(queue.contains(&id));
    for link in queue.split("href=\"/").skip(1) {
        let path = format!("/{}", link.split('"').next().unwrap());
        let call = Call::get(&path).with("cookie", &login.cookie());
        assert_eq!(call.to(&app).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn a_proxy_may_strip_the_public_prefix() {
    let site = Site::new().await;
    let console = site.console().public_url("https://example.com/agents/");
    let login = Call::form("/login", &format!("token={}&next=/limits", site.token));
    let login = login.to(&console.unwrap().router()).await;
    assert_eq!(login.header("location"), "/agents/limits");
    assert!(login.header("set-cookie").ends_with("; Secure"));
}

#[tokio::test]
async fn behind_a_login_only_the_service_names_the_approver() {
    let site = Site::new().await;
    let id = site.ask(json!({})).await;
    let path = format!("/agents/requests/{id}/approve");
    let app = Router::new().nest("/agents", site.console().behind_login().router());
    let unnamed = Call::form(&path, "").bearer(&site.token);
    assert_eq!(unnamed.to(&app).await.status, 403);
    let blank = app.clone().layer(Extension(Approver::new(" ")));
    assert_eq!(Call::get("/agents").to(&blank).await.status, 403);

    let app = app.layer(Extension(Approver::new("bo")));
    let foreign = Call::form(&path, "").with("sec-fetch-site", "cross-site");
    assert_eq!(foreign.to(&app).await.status, 403);
    assert_eq!(Call::form(&path, APPROVAL).to(&app).await.status, 303);
    let request = site.approvals.get(&id).await.unwrap().unwrap();
    assert_eq!(request.approvals[0].name, "bo");
}
