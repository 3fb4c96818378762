//! Spans, metrics and trace context. It has a process to itself, for the global subscriber and
//! recorder.

use std::sync::{Arc, Mutex};

use axum::Router;
use http::HeaderMap;
use metrics_exporter_prometheus::PrometheusBuilder;
use safenode_guard::{Guard, ToolCall};
use safenode_sdk::metrics::{Metrics, Sampler};
use safenode_sdk::store::{Charge, MemoryStore};
use safenode_sdk::{Action, Gate, Verdict};
use safenode_tests::{client, random, serve};
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

#[tokio::test]
async fn a_call_is_traced_and_counted_without_its_secrets() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_span_events(FmtSpan::CLOSE);
    subscriber.with_writer(trace.reopen().unwrap()).init();
    let exporter = PrometheusBuilder::new().install_recorder().unwrap();

    let token = format!("ghp_{}", random(36));
    let email = "planted@example.org";
    let sent_parents = Arc::new(Mutex::new(Vec::new()));
    let parents = Arc::clone(&sent_parents);
    let reply = json!({ "decision": "allow", "trace_id": token, "reasons": [email] });
    let service = serve(Router::new().fallback(async move |headers: HeaderMap| {
        parents.lock().unwrap().push(headers["traceparent"].clone());
        axum::Json(reply)
    }));
    let store = MemoryStore::new();
    let three_calls =
        |_: &Action| Verdict::allow().with_charge(Charge::new("calls", 1).per_run().at_most(3));
    let gate = Gate::builder(three_calls)
        .then(client(service.await).build().unwrap())
        .store(store.clone())
        .observer(Metrics::new());
    let guard = Guard::builder(gate.build()).build();

    let run = guard.start("run-1").traceparent(PARENT);
    let search = ToolCall::new("search", json!({})).with_id("call-1");
    run.call(search, async |_| tracing::info!("inside the tool"))
        .await
        .unwrap();
    let run = guard.start(email).user(email).traceparent(PARENT);
    for _ in 0..4 {
        let call = ToolCall::new(&token, json!({ "to": email })).with_id(&token);
        run.call_all([call], async |_| Err::<(), _>(token.clone()))
            .await;
    }
    Sampler::new(store).sample().await.unwrap();

    let spans = std::fs::read_to_string(trace.path()).unwrap();
    let inside = spans
        .lines()
        .find(|line| line.ends_with("inside the tool"))
        .unwrap();
    for expected in [
        "execute_tool{",
        r#"gen_ai.tool.name="search""#,
        r#"gen_ai.tool.call.id="call-1""#,
        r#"gen_ai.conversation.id="run-1""#,
        PARENT,
    ] {
        assert!(inside.contains(expected), "{expected} is not in {inside}");
    }
    assert!(spans.contains(r#"error.type="failed""#), "{spans}");
    assert_eq!(*sent_parents.lock().unwrap(), [PARENT; 4]);

    let metrics = exporter.render();
    for expected in [
        r#"safenode_decisions_total{outcome="allowed",mode="enforce"} 4"#,
        r#"safenode_decisions_total{outcome="denied",mode="enforce"} 1"#,
        r#"safenode_action_duration_seconds_count{ending="failed"} 3"#,
        "safenode_store_up 1",
    ] {
        assert!(metrics.contains(expected), "{expected} is not in {metrics}");
    }
    for output in [spans, metrics] {
        assert!(
            !output.contains(&token) && !output.contains(email),
            "{output}"
        );
    }
}
