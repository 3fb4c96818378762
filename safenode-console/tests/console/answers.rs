//! Showing requests, and answering them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use safenode_console::Console;
use safenode_sdk::Action;
use safenode_sdk::approvals::State;
use safenode_sdk::store::{
    Commit, Committed, Documents, MemoryStore, Query, Selection, Snapshot, Store, StoreError,
};
use serde_json::json;

use crate::{APPROVAL, Call, Site};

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

    let seen = &json!({ "revision": listed[0]["revision"] }).to_string();
    assert_eq!(post(format!("{first}/approve"), "{}").await.status, 422);
    let approved = post(format!("{first}/approve"), seen).await.json();
    assert_eq!(approved["approvals"][0]["name"], "ana");
    assert_eq!(post(format!("{second}/reject"), "{").await.status, 400);
    post(format!("{second}/reject"), r#"{"message": "No."}"#).await;
    let rejected = site.read(&format!("/api/requests/{second}")).await.json();
    assert_eq!(rejected["rejection"]["message"], "No.");

    let late = post(format!("{second}/approve"), seen).await;
    assert_eq!(late.status, 409);
    assert_eq!(late.json()["request"]["state"], "rejected");
    assert_eq!(post("none/approve".into(), seen).await.status, 404);
    assert_eq!(site.read("/api/requests").await.json(), json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_answers_at_once_one_is_taken_and_the_other_is_told() {
    let site = Site::new().await;
    let other_token = site.approvals.add_approver("bo").await.unwrap();
    for round in 0..20 {
        let id = site.ask(json!({ "round": round })).await;
        let answer = |answer: &str, body: &str, token: &str| {
            let call = Call::form(&format!("/requests/{id}/{answer}"), body).bearer(token);
            let router = site.router.clone();
            tokio::spawn(async move { call.to(&router).await })
        };
        let yes = answer("approve", APPROVAL, &site.token);
        let no = answer("reject", "", &other_token);
        let yes = yes.await.unwrap();
        let no = no.await.unwrap();

        let (taken, late, outcome) = match site.state(&id).await {
            State::Approved => (yes, no, r#"Approved by <b><bdi dir="ltr">ana"#),
            _ => (no, yes, r#"Rejected by <b><bdi dir="ltr">bo"#),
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

#[tokio::test]
async fn an_approval_from_a_page_that_lacks_a_reason_is_refused() {
    let site = Site::new().await;
    let id = site.review(Action::new("pay"), "It is large.").await;
    let page = site.read("/").await.body;
    assert!(page.contains(r#"name="revision" value="1""#));
    site.review(Action::new("pay"), "The payee is new.").await;

    let path = format!("/requests/{id}/approve");
    let send = async |call: Call| call.bearer(&site.token).to(&site.router).await;
    assert_eq!(send(Call::form(&path, "")).await.status, 422);
    let stale = send(Call::form(&path, APPROVAL)).await;
    assert_eq!(stale.status, 409);
    assert!(stale.body.contains("has changed") && stale.body.contains("The payee is new."));
    assert!(stale.body.contains(r#"name="revision" value="2""#));

    let api = format!("/api{path}");
    let stale = send(Call::post(&api, "application/json", r#"{"revision": 1}"#)).await;
    assert_eq!(stale.status, 409);
    assert_eq!(stale.json()["request"]["revision"], 2);
    assert_eq!(site.state(&id).await, State::Waiting);

    send(Call::form(&path, "revision=2")).await;
    assert_eq!(site.state(&id).await, State::Approved);
}

#[tokio::test]
async fn an_approval_can_be_withdrawn_from_a_page_or_the_api() {
    let site = Site::new().await;
    for prefix in ["", "/api"] {
        let id = site.ask(json!({ "by": prefix })).await;
        site.approvals.approve(&id, "bo").await.unwrap();
        let path = format!("/requests/{id}/withdraw");
        let page = site.read(&format!("/requests/{id}")).await;
        assert!(page.body.contains(&path));

        let call = Call::post(&format!("{prefix}{path}"), "application/json", "{}");
        call.bearer(&site.token).to(&site.router).await;
        assert_eq!(site.state(&id).await, State::Rejected);
    }
}

#[tokio::test]
async fn an_action_type_that_is_not_the_tools_name_is_shown() {
    let site = Site::new().await;
    let action = Action::new("wire<money>").tool("lookup");
    site.review(action, "It needs a person.").await;
    let page = site.read("/").await.body;
    assert!(page.contains(r#"as the action <b><bdi dir="ltr">wire&#60;money&#62;"#));
}

/// Counts the bytes of the documents that are read from it.
struct Metered {
    store: MemoryStore,
    bytes: Arc<AtomicUsize>,
}

impl Store for Metered {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        self.store.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        self.store.commit(commit).await
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        self.store.end_run(run).await
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        let documents = self.store.documents(selection).await?;
        for document in &documents.found {
            self.bytes.fetch_add(document.body.len(), Ordering::SeqCst);
        }
        Ok(documents)
    }
}

#[tokio::test]
async fn a_page_reads_only_its_own_requests_and_its_updates_read_no_arguments() {
    const SIZE: usize = 40_000;

    let mut site = Site::new().await;
    let mut ids = Vec::new();
    for number in 0..60 {
        let arguments = json!({ "number": number, "text": ". ".repeat(SIZE / 2) });
        ids.push(site.ask(arguments).await);
    }
    let bytes = Arc::new(AtomicUsize::new(0));
    site.router = Console::new(Metered {
        store: site.store.clone(),
        bytes: Arc::clone(&bytes),
    })
    .router();

    let page = site.read("/?skip=25").await.body;
    assert!(bytes.swap(0, Ordering::SeqCst) < 27 * SIZE);
    assert_eq!(page.matches("<article").count(), 25);
    assert!(page.contains(&ids[30]) && page.contains("?skip=50"));

    let poll = format!("/standings?skip=25&shown={}+{}", ids[0], ids[30]);
    let standings = site.read(&poll).await.body;
    assert!(bytes.load(Ordering::SeqCst) < SIZE);
    assert_eq!(standings.matches("<article").count(), 26);
    assert!(standings.contains(&ids[0]) && standings.contains("60 waiting"));

    let rest = site.read("/api/requests?skip=58").await.json();
    assert_eq!(rest.as_array().unwrap().len(), 2);
    assert_eq!(Call::get(&poll).to(&site.router).await.status, 303);
}

#[tokio::test]
async fn a_card_marks_blanks_and_masks_and_keeps_numbers_in_order() {
    let site = Site::new().await;
    let action = Action::new("Bash").session_id("r1").payload(json!({
        "command": "echo http://u:x;./HID;@a.example",
        "blank": format!("a\u{2800}{}b{}c", "\n".repeat(80), " ".repeat(2000)),
        "sum": "אב 100 - 5 גד",
    }));
    site.review(action, "`<Bash>` needs a person.").await;
    let page = site.read("/").await.body;
    for part in [
        "hiding command separators",
        "1 value is masked. Warning: 1 of the masks",
        "a<mark>U+2800</mark><mark>80 line breaks</mark>\nb<mark>2000 spaces</mark>c",
        r#"<bdi dir="ltr"><bdi>אב</bdi> 100 - 5 <bdi>גד</bdi></bdi>"#,
        r#"<code><bdi dir="ltr">&#60;Bash&#62;</bdi></code>"#,
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
    assert!(!page.contains("Earlier in this run"));
}
