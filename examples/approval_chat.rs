//! Posts the queue's news to a chat: a webhook's receiver verifies each notice, and passes it on.
//!
//! `cargo run --example approval_chat` posts to a mock. Set `CHAT_URL` to a Slack incoming webhook
//! to post there.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use safenode_examples::{Result, serve};
use safenode_sdk::approvals::webhook::{Notice, Secret, Webhook};
use safenode_sdk::approvals::{EventKind, Queue};
use safenode_sdk::redact::printable;
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Gate, Id, Verdict};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct Bot {
    secret: Secret,
    http: reqwest::Client,
    chat_url: String,
    /// Lets this example end once its messages are posted.
    posted: mpsc::UnboundedSender<()>,
}

async fn receive(State(bot): State<Bot>, headers: HeaderMap, body: Bytes) -> StatusCode {
    let Ok(notice) = bot.secret.verify(&headers, &body) else {
        return StatusCode::UNAUTHORIZED;
    };
    let sent = bot.http.post(&bot.chat_url).json(&message(&notice)).send();
    match sent.await {
        Ok(response) if response.status().is_success() => {
            let _ = bot.posted.send(());
            StatusCode::NO_CONTENT
        }
        // The sender will try again.
        _ => StatusCode::BAD_GATEWAY,
    }
}

/// A tool's name is the agent's text, so it must not become a mention or markup.
fn message(notice: &Notice) -> Value {
    let event = &notice.event;
    let news = match event.kind {
        EventKind::Requested => "needs approval".to_owned(),
        kind => format!("was {kind} by {}", event.by.join(", ")),
    };
    let link = notice.link.as_deref().unwrap_or(&event.request);
    let text = printable(&format!("{} {news}: {link}", event.tool))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({ "text": text, "mrkdwn": false, "unfurl_links": false })
}

async fn mock_chat() -> Result<String> {
    let show = async |Json(message): Json<Value>| println!("chat: {message}");
    serve(Router::new().route("/", post(show))).await
}

#[tokio::main]
async fn main() -> Result {
    // Made up for this run. Make a real one with `echo whsec_$(openssl rand -base64 32)`.
    let secret = Secret::new(&format!("whsec_{}", Id::unique()))?;
    let mut http = reqwest::Client::builder().timeout(Duration::from_secs(10));
    let chat_url = match std::env::var("CHAT_URL") {
        Ok(url) => url,
        Err(_) => {
            http = http.no_proxy();
            mock_chat().await?
        }
    };
    let (posted, mut posts) = mpsc::unbounded_channel();
    let bot = Bot {
        secret: secret.clone(),
        http: http.build()?,
        chat_url,
        posted,
    };
    let bot_url = serve(Router::new().route("/", post(receive)).with_state(bot)).await?;

    let gate = Gate::builder(|_: &Action| Verdict::review("Refunds need a person."))
        .store(MemoryStore::new())
        .queue(Queue::new())
        .build();
    let webhook = Webhook::builder(bot_url, secret)
        .console_url("https://console.example.org")
        .on_failure(|why| eprintln!("{why}"))
        .build()?;
    tokio::spawn(webhook.run(gate.approvals()));

    let refund = Action::new("issue_refund").payload(json!({ "amount": 300 }));
    let pending = gate.check(&refund).await.err().ok_or("it ran at once")?;
    let id = pending.approval_id().ok_or("it was not queued")?;
    timeout(PATIENCE, posts.recv()).await?;

    gate.approvals().approve(id, "ana").await?;
    timeout(PATIENCE, posts.recv()).await?;
    let permit = gate.check(&refund).await?;
    println!("refunded, as approved by {:?}", permit.approved_by());
    Ok(())
}
