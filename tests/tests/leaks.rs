//! Plants a key and personal data, and looks for them in everything that is printed, traced, logged
//! or sent. It has a process to itself, for the global subscriber.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::response::IntoResponse;
use http::StatusCode;
use safenode_guard::{Guard, ToolCall, approver};
use safenode_local::server::Server;
use safenode_local::{PolicyFile, ToolPolicy};
use safenode_sdk::log::DecisionLog;
use safenode_sdk::{
    Action, Auditor, Client, Event, Gate, PayloadMode, checkpoint, decisionnode, sector8,
};
use safenode_tests::{Counter, client, key, random, serve};
use safenode_tower::{BodyLimits, HttpGateLayer, OutboundLayer};
use serde_json::json;

#[tokio::test]
async fn planted_values_appear_nowhere() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_span_events(tracing_subscriber::fmt::format::FmtSpan::FULL);
    subscriber.with_writer(trace.reopen().unwrap()).init();
    let token = format!("ghp_{}", random(36));
    let email = "planted@example.org";
    let card = "4111111111111111";
    let password = random(11);
    let quoted = format!("{token} {email} {card}");
    let payload = json!({ "note": quoted, "password": password, email: 1 });
    let printed = Arc::new(Mutex::new(String::new()));
    let print = {
        let printed = Arc::clone(&printed);
        move |text: String| printed.lock().unwrap().push_str(&text)
    };

    // A service that repeats the planted values, and the caller's own key, in each kind of answer.
    let turn = Counter::default();
    let echo = format!("{quoted} {}", key());
    let record = print.clone();
    let url = serve(Router::new().fallback(async move |request: String| {
        record(request);
        let decisions = ["deny", "review", "warn"];
        let statuses = [200, 200, 200, 401, 422, 500, 418];
        let decision = decisions[turn.get() % decisions.len()];
        let status = statuses[turn.add() % statuses.len()];
        let body = json!({
            "decision": decision,
            "reasons": [echo],
            "message": echo,
            "errors": { &echo: [echo] },
            "reason_code": echo,
            "trace_id": echo,
            "violations": { &echo: echo },
            "alternatives": [{ "description": echo, "payload_snippet": echo }],
            "detail": { "message": echo },
        });
        (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
    }))
    .await;
    let safenode = client(&url)
        .retries(0)
        .context("owner", &quoted)
        .build()
        .unwrap();
    let sector8 = sector8::Client::builder(PayloadMode::Redacted)
        .client_id("c")
        .api_key(key())
        .base_url(&url)
        .retries(0)
        .build()
        .unwrap();
    let checkpoint = checkpoint::Client::builder(PayloadMode::MetadataOnly)
        .api_key(key())
        .base_url(&url)
        .retries(0)
        .build()
        .unwrap();
    let decisionnode = decisionnode::Client::builder()
        .api_key(key())
        .base_url(&url)
        .retries(0)
        .build()
        .unwrap();
    let server = Server::builder(PolicyFile::from_json("{}").unwrap())
        .api_key(key())
        .start()
        .await
        .unwrap();
    let local = ToolPolicy::from_json(r#"{"pii_egress":{},"authorized_tier":"read"}"#).unwrap();
    print(format!(
        "{safenode:?} {sector8:?} {server:?} {:?} {:?}",
        client(&url),
        Client::builder().api_key(key()).base_url(key()).build()
    ));

    let action = Action::new(&quoted)
        .payload(&payload)
        .session_id(&token)
        .user_id(email);
    for gate in [
        Gate::builder(safenode.clone()),
        Gate::builder(sector8.clone()),
        Gate::builder(checkpoint.clone()),
        Gate::builder(decisionnode),
        Gate::builder(local),
        Gate::builder(server.client().build().unwrap()),
    ] {
        let watch = print.clone();
        let (approver, mut reviews) = approver::channel(1);
        let gate = gate
            .fail_open()
            .approver(approver)
            .observer(DecisionLog::open(log.path()).unwrap())
            .observer(move |event: &Event<'_>| watch(format!("{event:?}")))
            .build();
        let show = print.clone();
        let why = quoted.clone();
        tokio::spawn(async move {
            while let Some(pending) = reviews.recv().await {
                show(format!("{pending:?}"));
                pending.reject(&why);
            }
        });
        let run = Guard::new(gate.clone()).start(&token).user(email);
        let inbound = HttpGateLayer::new(gate.clone())
            .include_query()
            .include_headers(["cookie"])
            .inspect_json(BodyLimits::default())
            .show_reasons();
        let site = serve(
            Router::new()
                .route("/{who}", axum::routing::post("ok"))
                .route_layer(inbound),
        )
        .await;
        let http = OutboundLayer::new(gate.clone())
            .observe()
            .include_query()
            .inspect_json(BodyLimits::default())
            .reqwest(reqwest::Client::builder())
            .unwrap();
        let auditor = Auditor::new(&gate).unwrap();
        for _ in 0..7 {
            let checked = gate.check(&action).await;
            print(format!(
                "{action:?} {gate:?} {run:?} {http:?} {checked:?} {:?}",
                checked
                    .as_ref()
                    .map_err(|blocked| (blocked.to_string(), blocked.for_model()))
            ));
            let calls = [
                ToolCall::new(&quoted, payload.clone()),
                ToolCall::from_json("t", format!(r#"{{"{email}":1,"{email}":2}}"#)),
            ];
            print(format!("{calls:?}"));
            for result in run.call_all(calls, async |_| ()).await {
                print(format!("{result:?} {}", result.openai()));
            }
            let request = http
                .post(format!("{site}/{email}?token={password}"))
                .header("cookie", &format!("sid={password}"))
                .json(&payload);
            print(request.send().await.unwrap().text().await.unwrap());
            print(format!(
                "{:?} {:?} {:?}",
                safenode.evaluate(&action).await,
                sector8.evaluate(&action).await,
                checkpoint.evaluate(&action).await
            ));
            auditor.record(action.clone());
        }
        print(format!("{:?} {auditor:?}", auditor.flush().await));
    }

    for (place, text) in [
        ("output", printed.lock().unwrap().clone()),
        ("trace", std::fs::read_to_string(trace).unwrap()),
        ("log", std::fs::read_to_string(log).unwrap()),
    ] {
        assert!(text.contains("[REDACTED:email]"), "the {place} is empty");
        for planted in [&token, email, card, &password, &key()] {
            let context = text
                .find(planted)
                .and_then(|at| text.get(at.saturating_sub(200)..at + planted.len()));
            assert!(!text.contains(planted), "in the {place}: {context:?}");
        }
    }
}
