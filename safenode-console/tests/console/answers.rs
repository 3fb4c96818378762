//! Showing requests, and answering them.

use safenode_sdk::approvals::State;
use serde_json::json;

use crate::{Call, Site};

#[tokio::test]
async fn the_api_lists_approves_and_rejects() {
    let site = Site::new().await;
    let first = site.ask(json!({ "amount": 1 })).await;
    let second = site.ask(json!({ "amount": 2 })).await;
    let post = async |path: String, body: &str| {
        let call = Call::post(&format!("/api/requests/{path}"), "application/json", body);
        call.bearer(&site.token).to(&site.router).await
    };
    let listed = site.read("/api/requests").await.json();
    assert_eq!(listed.as_array().unwrap().len(), 2);

    let approved = post(format!("{first}/approve"), "").await.json();
    assert_eq!(approved["approvals"][0]["name"], "ana");
    assert_eq!(post(format!("{second}/reject"), "{").await.status, 400);
    post(format!("{second}/reject"), r#"{"message": "No."}"#).await;
    let rejected = site.read(&format!("/api/requests/{second}")).await.json();
    assert_eq!(rejected["rejection"]["message"], "No.");

    let late = post(format!("{second}/approve"), "").await;
    assert_eq!(late.status, 409);
    assert_eq!(late.json()["request"]["state"], "rejected");
    assert_eq!(post("none/approve".into(), "").await.status, 404);
    assert_eq!(site.read("/api/requests").await.json(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_answers_at_once_one_is_taken_and_the_other_is_told() {
    let site = Site::new().await;
    let other_token = site.approvals.add_approver("bo").await.unwrap();
    for round in 0..20 {
        let id = site.ask(json!({ "round": round })).await;
        let answer = |answer: &str, token: &str| {
            let call = Call::form(&format!("/requests/{id}/{answer}"), "").bearer(token);
            let router = site.router.clone();
            tokio::spawn(async move { call.to(&router).await })
        };
        let yes = answer("approve", &site.token);
        let no = answer("reject", &other_token);
        let yes = yes.await.unwrap();
        let no = no.await.unwrap();

        let (taken, late, outcome) = match site.state(&id).await {
            State::Approved => (yes, no, "Approved by <b><bdi>ana"),
            _ => (no, yes, "Rejected by <b><bdi>bo"),
        };
        assert_eq!([taken.status, late.status], [303, 409]);
        assert!(late.body.contains("Your answer was not taken"));
        assert!(late.body.contains(outcome));
    }
}

#[tokio::test]
async fn arguments_are_shown_whole_and_as_text() {
    let site = Site::new().await;
    let long = "word ".repeat(5000);
    let arguments = json!({ "<i>": ["<b>x"], "to": "a\u{202e}b", "long": long });
    site.ask(arguments).await;
    let page = site.read("/").await.body;
    assert!(!page.contains("<i>") && !page.contains("<b>x"));
    assert!(page.contains("a<mark>U+202E</mark>b"));
    assert!(page.contains(&long));
}
