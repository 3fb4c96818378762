//! Who gets in, and from where.

use safenode_sdk::approvals::State;
use serde_json::json;

use crate::{APPROVAL, Call, FORM, Site};

#[tokio::test]
async fn nothing_is_shown_or_done_without_a_login() {
    let site = Site::new().await;
    let id = site.ask(json!({})).await;
    let request = format!("/requests/{id}");
    for page in ["/", "/decisions", "/limits", "/run?run=1", &request] {
        let reply = Call::get(page).to(&site.router).await;
        assert!(reply.header("location").starts_with("/login?next="));
    }
    for path in ["/requests", "/decisions", "/limits", &request] {
        let call = Call::get(&format!("/api{path}")).bearer("wrong");
        assert_eq!(call.to(&site.router).await.status, 401);
    }
    for answer in ["approve", "reject"] {
        let page = Call::form(&format!("{request}/{answer}"), "");
        let reply = page.to(&site.router).await;
        assert!(reply.header("location").ends_with(&id));
        let api = Call::post(&format!("/api{request}/{answer}"), "application/json", "{}");
        assert_eq!(api.to(&site.router).await.status, 401);
    }
    assert_eq!(site.state(&id).await, State::Waiting);

    let refused = Call::form("/login", "token=wrong").to(&site.router).await;
    assert_eq!(refused.status, 403);
    assert!(!refused.headers.contains_key("set-cookie"));
}

#[tokio::test]
async fn a_login_leads_back_only_to_the_consoles_own_pages() {
    let site = Site::new().await;
    for (next, expected) in [
        ("/requests/abc", "/requests/abc"),
        ("/run%3Frun=a", "/run?run=a"),
        ("//example.com", "/"),
        ("/%5Cexample.com", "/"),
        ("/%09/example.com", "/"),
        ("https://example.com", "/"),
    ] {
        let login = Call::form("/login", &format!("token={}&next={next}", site.token));
        assert_eq!(login.to(&site.router).await.header("location"), expected);
    }
}

#[tokio::test]
async fn a_session_works_on_every_replica_until_its_logout_or_its_tokens_end() {
    let site = Site::new().await;
    let replica = site.console().router();
    let status = async |cookie: &str| {
        let call = Call::get("/").with("cookie", cookie);
        call.to(&replica).await.status
    };
    let first = site.sign_in().await;
    let second = site.sign_in().await;
    assert_eq!(status(&first).await, 200);

    let logout = Call::form("/logout", "").with("cookie", &first);
    logout.to(&site.router).await;
    assert_eq!(status(&first).await, 303);
    assert_eq!(status(&second).await, 200);

    site.approvals.remove_approver("ana").await.unwrap();
    assert_eq!(status(&second).await, 303);
    site.approvals.add_approver("ana").await.unwrap();
    assert_eq!(status(&second).await, 303);
}

#[tokio::test]
async fn an_answer_must_be_a_post_from_the_consoles_own_pages() {
    let site = Site::new().await;
    let id = site.ask(json!({})).await;
    let cookie = site.sign_in().await;
    let page = format!("/requests/{id}/approve");
    for path in [&page, &format!("/api{page}"), "/login", "/logout"] {
        for (name, value) in [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("origin", "http://localhost:3000"),
            ("origin", "null"),
            ("content-type", "text/plain"),
        ] {
            let call = Call::post(path, FORM, "").with("cookie", &cookie);
            let reply = call.with(name, value).to(&site.router).await;
            assert_eq!(reply.status, 403, "{path} with {name}: {value}");
        }
    }
    let get = Call::get(&page).with("cookie", &cookie);
    assert_eq!(get.to(&site.router).await.status, 405);
    assert_eq!(site.state(&id).await, State::Waiting);

    let own = Call::post(&page, FORM, APPROVAL).with("cookie", &cookie);
    let own = own.with("origin", "http://localhost:8788");
    own.to(&site.router).await;
    assert_eq!(site.state(&id).await, State::Approved);
}

#[tokio::test]
async fn only_loopback_and_the_public_host_are_served() {
    let site = Site::new().await;
    let console = site.console().public_url("https://ops.example.com");
    let router = console.unwrap().router();
    for (host, status) in [
        ("127.0.0.1:1", 200),
        ("[::1]:1", 200),
        ("OPS.example.com", 200),
        ("example.com", 403),
        ("localhost.example.com", 403),
        ("", 403),
    ] {
        let call = Call::get("/").bearer(&site.token).with("host", host);
        assert_eq!(call.to(&router).await.status, status, "{host}");
    }
    assert!(site.console().public_url("ops.example.com").is_err());
}

#[tokio::test]
async fn no_page_can_be_framed_or_run_an_inline_script() {
    let site = Site::new().await;
    for path in ["/", "/login", "/limits", "/decisions", "/requests/none"] {
        let reply = site.read(path).await;
        let policy = reply.header("content-security-policy");
        assert!(policy.contains("frame-ancestors 'none'"));
        assert!(policy.contains("script-src 'self';"));
        assert_eq!(reply.header("x-frame-options"), "DENY");
    }
}
