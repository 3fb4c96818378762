//! Webhooks, against a receiver on loopback.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use bytes::Bytes;
use http::{HeaderMap, StatusCode, Uri};
use safenode_sdk::approvals::webhook::{Notice, Secret, VerifyError, Webhook, WebhookBuilder};
use safenode_sdk::approvals::{EventKind, Queue};
use safenode_sdk::store::{Commit, MemoryStore, Selection, Store, Write};
use safenode_sdk::{Action, Gate, Verdict};
use safenode_tests::{Counter, random, serve};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;

const PATH: &str = "/hooks/hush";

fn secret() -> Secret {
    Secret::new(&format!("whsec_{}", random(32))).unwrap()
}

fn gate() -> Gate {
    gate_on(MemoryStore::new())
}

fn gate_on(store: MemoryStore) -> Gate {
    Gate::builder(|_: &Action| Verdict::review("It needs a person."))
        .store(store)
        .queue(Queue::new())
        .build()
}

/// Queues a call, and gives its request's id.
async fn ask(gate: &Gate, tool: &str) -> String {
    let action = Action::new(tool).payload(json!({ "customer": "Margarethe" }));
    let pending = gate.check(&action).await.unwrap_err();
    pending.approval_id().unwrap().to_owned()
}

fn start(webhook: WebhookBuilder, gate: &Gate) -> JoinHandle<Infallible> {
    tokio::spawn(webhook.build().unwrap().run(gate.approvals()))
}

/// Fails a test that would otherwise hang.
async fn next<T>(channel: &mut UnboundedReceiver<T>) -> T {
    let received = tokio::time::timeout(Duration::from_secs(60), channel.recv());
    received.await.unwrap().unwrap()
}

struct Post {
    path: String,
    headers: HeaderMap,
    body: Bytes,
    notice: Notice,
}

struct Endpoint {
    url: String,
    posts: UnboundedReceiver<Post>,
}

impl Endpoint {
    /// A post for which `respond` gives `None` is never answered.
    async fn new(respond: impl Fn(&Notice) -> Option<Response> + Send + Sync + 'static) -> Self {
        let (sender, posts) = unbounded_channel();
        let respond = Arc::new(respond);
        let handler = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let notice = secret().verify(&headers, &body).unwrap();
            let response = respond(&notice);
            let _ = sender.send(Post {
                path: uri.path().to_owned(),
                headers,
                body,
                notice,
            });
            match response {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let url = serve(Router::new().fallback(handler)).await + PATH;
        Self { url, posts }
    }

    async fn healthy() -> Self {
        Self::new(|_| Some(().into_response())).await
    }

    fn webhook(&self) -> WebhookBuilder {
        Webhook::builder(&self.url, secret())
    }

    async fn next(&mut self) -> Post {
        next(&mut self.posts).await
    }
}

fn with_failures(webhook: WebhookBuilder) -> (WebhookBuilder, UnboundedReceiver<String>) {
    let (sender, failures) = unbounded_channel();
    let webhook = webhook.on_failure(move |why| drop(sender.send(why.to_owned())));
    (webhook, failures)
}

#[tokio::test]
async fn a_new_and_a_decided_request_are_announced_with_a_link_and_no_arguments() {
    let gate = gate();
    let mut endpoint = Endpoint::healthy().await;
    let id = ask(&gate, "refund").await;
    let webhook = endpoint.webhook().console_url("https://example.org/desk/");
    start(webhook, &gate);

    let post = endpoint.next().await;
    assert_eq!(post.notice.event.kind, EventKind::Requested);
    let link = format!("https://example.org/desk/requests/{id}");
    assert_eq!(post.notice.link, Some(link));
    assert!(!String::from_utf8_lossy(&post.body).contains("Margarethe"));

    gate.approvals().reject(&id, "ana", "No.").await.unwrap();
    let event = endpoint.next().await.notice.event;
    assert_eq!(event.kind, EventKind::Rejected);
    assert_eq!(event.by, ["ana"]);
}

#[tokio::test]
async fn a_receiver_refuses_what_was_changed_or_signed_with_another_secret() {
    let gate = gate();
    let mut endpoint = Endpoint::healthy().await;
    ask(&gate, "refund").await;
    start(endpoint.webhook(), &gate);
    let Post { headers, body, .. } = endpoint.next().await;
    let refused = Err(VerifyError::Signature);

    let other = Secret::new(&format!("whsec_{}", random(36))).unwrap();
    assert_eq!(other.verify(&headers, &body), refused);
    let changed = String::from_utf8_lossy(&body).replace("refund", "search");
    assert_eq!(secret().verify(&headers, changed.as_bytes()), refused);
    for name in ["webhook-id", "webhook-timestamp", "webhook-signature"] {
        let mut headers = headers.clone();
        headers.insert(name, 1.into());
        assert_eq!(secret().verify(&headers, &body), refused);
        headers.remove(name);
        assert_eq!(secret().verify(&headers, &body), refused);
    }
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_a_new_deliverer_repeats_it_under_the_same_id() {
    let gate = gate();
    let attempts = Counter::default();
    let mut endpoint = Endpoint::new(move |_| match attempts.add() {
        0 => Some(Redirect::temporary("/elsewhere").into_response()),
        _ => Some(().into_response()),
    })
    .await;
    ask(&gate, "refund").await;
    let (webhook, mut failures) = with_failures(endpoint.webhook());
    let deliverer = start(webhook, &gate);
    let first = endpoint.next().await;
    assert!(next(&mut failures).await.contains("answered 307"));
    deliverer.abort();
    assert!(deliverer.await.unwrap_err().is_cancelled());

    start(endpoint.webhook(), &gate);
    let second = endpoint.next().await;
    assert_eq!(second.path, PATH);
    assert_eq!(second.headers["webhook-id"], first.headers["webhook-id"]);
    assert_eq!(second.body, first.body);
}

#[tokio::test]
async fn what_a_dead_deliverer_was_sending_is_sent_when_its_lease_ends() {
    let gate = gate();
    let mut endpoint = Endpoint::new(|_| None).await;
    let id = ask(&gate, "refund").await;
    let deliverer = start(endpoint.webhook(), &gate);
    endpoint.next().await;
    deliverer.abort();
    assert!(deliverer.await.unwrap_err().is_cancelled());

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(40)).await;
    tokio::time::resume();
    start(endpoint.webhook(), &gate);
    assert_eq!(endpoint.next().await.notice.event.request, id);
}

#[tokio::test]
async fn events_that_fail_hold_up_no_other() {
    let gate = gate();
    let mut endpoint = Endpoint::new(|notice| match notice.event.tool.as_str() {
        "hangs" => None,
        _ => Some(StatusCode::INTERNAL_SERVER_ERROR.into_response()),
    })
    .await;
    ask(&gate, "hangs").await;
    for number in 0..40 {
        ask(&gate, &format!("fails_{number}")).await;
    }
    start(endpoint.webhook().timeout(Duration::MAX), &gate);
    let mut tried = HashSet::new();
    while tried.len() < 41 {
        tried.insert(endpoint.next().await.notice.event.tool);
    }
}

#[tokio::test]
async fn what_a_newer_version_wrote_holds_up_nothing_and_is_left_for_it() {
    let store = MemoryStore::new();
    let gate = gate_on(store.clone());
    // A delivery that is never answered shows where this endpoint's keys start.
    let mut endpoint = Endpoint::new(|notice| {
        let is_answered = notice.event.tool != "hangs";
        is_answered.then(|| ().into_response())
    })
    .await;
    ask(&gate, "hangs").await;
    start(endpoint.webhook().timeout(Duration::MAX), &gate);
    endpoint.next().await;
    let outbox = Selection::after("webhook_outbox", "", 100);
    let leased = store.documents(&outbox).await.unwrap().found.remove(0);
    let (prefix, _) = leased.key.split_once('/').unwrap();

    let unknown = r#"{"kind": "escalated"}"#;
    let mut commit = Commit::new(None);
    let now = store.documents(&outbox).await.unwrap().now.as_microsecond();
    commit.writes = vec![Write::put("event", format!("{now:018}-new"), unknown)];
    for number in 0..40 {
        let key = format!("{prefix}/{number:018}/new/0");
        commit.writes.push(Write::put(outbox.shelf, key, unknown));
    }
    store.commit(&commit).await.unwrap();

    let id = ask(&gate, "refund").await;
    assert_eq!(endpoint.next().await.notice.event.request, id);
    let kept = store.documents(&outbox).await.unwrap().found;
    assert_eq!(kept.iter().filter(|kept| kept.body == unknown).count(), 40);
}

#[tokio::test(flavor = "multi_thread")]
async fn replicas_send_each_event_once_to_each_endpoint() {
    let gate = gate();
    let mut endpoints = [Endpoint::healthy().await, Endpoint::healthy().await];
    for number in 0..150 {
        ask(&gate, &format!("tool_{number}")).await;
    }
    for endpoint in &mut endpoints {
        for _ in 0..3 {
            start(endpoint.webhook(), &gate);
        }
        let mut sent = HashSet::new();
        for _ in 0..150 {
            assert!(sent.insert(endpoint.next().await.notice.event.id));
        }
    }
    // A replica that starts later repeats none of them.
    start(endpoints[0].webhook(), &gate);
    let id = ask(&gate, "last").await;
    for endpoint in &mut endpoints {
        assert_eq!(endpoint.next().await.notice.event.request, id);
    }
}

#[tokio::test]
async fn a_silent_or_broken_endpoint_is_reported_without_its_path() {
    let gate = gate();
    ask(&gate, "refund").await;
    let silent = Endpoint::new(|_| None).await;
    let webhook = silent.webhook().timeout(Duration::from_millis(50));
    let (webhook, mut failures) = with_failures(webhook);
    start(webhook, &gate);
    assert!(next(&mut failures).await.contains("did not answer in time"));

    // It speaks no TLS.
    let webhook = Webhook::builder(silent.url.replace("http:", "https:"), secret());
    let (webhook, mut failures) = with_failures(webhook);
    start(webhook, &gate);
    let why = next(&mut failures).await;
    assert!(why.contains("sent again") && !why.contains("hush"), "{why}");
}

#[test]
fn bad_settings_are_refused_without_being_repeated() {
    let key = random(32);
    for text in [key.clone(), format!("whsec_{key}!"), "whsec_q7Zq".into()] {
        assert!(!Secret::new(&text).unwrap_err().to_string().contains("q7Z"));
    }
    let to = |url: &str| Webhook::builder(url, secret());
    for webhook in [
        to("http://example.org/hush"),
        to("ftp://example.org/hush"),
        to("hush"),
        to("https://example.org").console_url("https://example.org/?token=hush"),
    ] {
        let error = webhook.build().unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hush"));
    }
    let builder = to("http://example.org/hush").allow_plain_http();
    let mut shown = format!("{builder:?} {:?}", secret());
    shown += &format!("{:?}", builder.build().unwrap());
    assert!(!shown.contains("hush") && !shown.contains(&key), "{shown}");
}
