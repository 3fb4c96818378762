//! The guard and the layers alone, over a policy that always allows.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use axum::body::Body;
use safenode_guard::{Guard, ToolCall};
use safenode_sdk::{Action, Client};
use safenode_tower::{GateLayer, HttpGateLayer, OutboundLayer};
use serde_json::json;
use tower::{Layer, ServiceExt, service_fn};

use crate::clients::{CALLS, bare, drive};
use crate::measure::{median, memory, race, runtime};
use crate::upstream::{Upstream, allowing};

pub fn run() -> Result<()> {
    let (server, runtime) = (Upstream::fixed()?, runtime());
    let repeat = |call: &dyn Fn()| (0..CALLS).for_each(|_| call());
    let now = |future: std::pin::Pin<&mut dyn Future<Output = bool>>| {
        assert!(futures_util::FutureExt::now_or_never(future).expect("nothing to wait for"))
    };

    let guard = Guard::builder(allowing())
        .before(|call| (call.set_context("vendor_id", "acme"), Ok(())).1)
        .after(|_, result| (black_box(result), Ok(())).1)
        .context_from("pay_*", "cost_estimate", "/amount")
        .max_cost(1e12)
        .max_tool_calls(u64::MAX);
    let run = guard.build().start("run-42");
    let guarded = || {
        now(std::pin::pin!(async {
            run.call(
                ToolCall::from_json("pay_invoice", r#"{"invoice":"A-17","amount":42}"#),
                async |_| (),
            )
            .await
            .is_ok()
        }))
    };

    let nothing = service_fn(async |_: http::Request<Body>| {
        Ok::<_, Infallible>(http::Response::new(Body::empty()))
    });
    let uri: http::Uri = "https://api.example.org/v1/refunds/88".parse()?;
    let request = || {
        http::Request::post(uri.clone())
            .body(Body::empty())
            .expect("a request")
    };
    let any =
        GateLayer::new(allowing(), |_: &http::Request<Body>| Action::new("refund")).layer(nothing);
    let (outbound, inbound) = (
        OutboundLayer::new(allowing()).layer(nothing),
        HttpGateLayer::new(allowing()).layer(nothing),
    );

    let client = Client::builder()
        .api_key("bench-key")
        .base_url(&server.url)
        .build()?;
    let evaluate = async move |_| {
        drop(
            client
                .evaluate(
                    &Action::new("pay_invoice").payload(json!({ "invoice": "A-17", "amount": 42 })),
                )
                .await
                .expect("a verdict"),
        )
    };
    let http_call = bare(server.url.clone(), vec![json!({})]);
    let [
        one_evaluate,
        busy_evaluate,
        one_http,
        busy_http,
        guard_time,
        layers @ ..,
    ] = race(
        CALLS,
        [
            &mut || drive(&runtime, 1, evaluate.clone()),
            &mut || drive(&runtime, 64, evaluate.clone()),
            &mut || drive(&runtime, 1, http_call.clone()),
            &mut || drive(&runtime, 64, http_call.clone()),
            &mut || repeat(&guarded),
            &mut || {
                repeat(&|| {
                    now(std::pin::pin!(async {
                        any.clone().oneshot(request()).await.is_ok()
                    }))
                })
            },
            &mut || {
                repeat(&|| {
                    now(std::pin::pin!(async {
                        outbound.clone().oneshot(request()).await.is_ok()
                    }))
                })
            },
            &mut || {
                repeat(&|| {
                    now(std::pin::pin!(async {
                        inbound
                            .clone()
                            .oneshot(request())
                            .await
                            .is_ok_and(|response| response.status() == 200)
                    }))
                })
            },
        ],
    );
    let share = |name: &str, time: f64, of: &str, one: f64, busy: f64| {
        println!(
            "{name:15}{time:6.0} ns: {:.1}% of one loopback {of} call, {:.1}% of one among 64 in flight",
            100.0 * time / one,
            100.0 * time / busy
        );
    };
    share("guard", guard_time, "evaluate", one_evaluate, busy_evaluate);
    for (name, time) in ["GateLayer", "OutboundLayer", "HttpGateLayer"]
        .into_iter()
        .zip(layers)
    {
        share(name, time, "HTTP", one_http, busy_http);
    }

    let before = memory("self", "VmRSS");
    (0..1_000_000).for_each(|_| guarded());
    println!(
        "a million guarded calls grew memory by {} KiB",
        memory("self", "VmRSS") - before
    );

    let routes =
        ["/ungated", "/gated"].map(|path| bare(server.url.clone() + path, vec![json!({})]));
    let mut rates = [Vec::new(), Vec::new()];
    for round in 0..18 {
        let start = Instant::now();
        (0..8).for_each(|_| drive(&runtime, 64, routes[round % 2].clone()));
        rates[round % 2].push((8 * CALLS) as f64 / start.elapsed().as_secs_f64());
    }
    let [ungated, gated] = rates.map(median);
    println!(
        "an axum route: {ungated:.0} requests a second ungated, {gated:.0} gated ({:.0}%)",
        100.0 * gated / ungated
    );
    Ok(())
}
