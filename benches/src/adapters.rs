//! The guard and the layers alone, over a policy that always allows.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use axum::body::Body;
use futures_util::FutureExt;
use http::{Request, Response, StatusCode, Uri};
use safenode_guard::{Guard, Run, ToolCall};
use safenode_sdk::{Action, Client};
use safenode_tower::{GateLayer, HttpGateLayer, OutboundLayer};
use serde_json::json;
use tokio::runtime::Runtime;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::load::{BUSY, CALLS, bare_post, drive, single_thread_runtime};
use crate::measure::{median, race, resident_kib};
use crate::upstream::{Upstream, allowing_gate};

pub fn run() -> Result<()> {
    let server = Upstream::with_fixed_replies()?;
    let runtime = single_thread_runtime();
    let guarded_run = start_run();

    compare_with_network_calls(&server, &runtime, &guarded_run)?;
    measure_memory_growth(&guarded_run);
    compare_routes(&server, &runtime);
    Ok(())
}

/// A run with a hook on each side, a copied value, and ceilings that it never reaches.
fn start_run() -> Run {
    let guard = Guard::builder(allowing_gate())
        .before(|call| {
            call.set_context("vendor_id", "acme");
            Ok(())
        })
        .after(|_, result| {
            black_box(result);
            Ok(())
        })
        .context_from("pay_*", "cost_estimate", "/amount")
        .max_cost(1e12)
        .max_tool_calls(u64::MAX)
        .build();
    guard.start("run-42")
}

fn call_guarded_tool(run: &Run, times: usize) {
    for _ in 0..times {
        let call = ToolCall::from_json("pay_invoice", r#"{"invoice":"A-17","amount":42}"#);
        let outcome = run.call(call, async |_| ()).now_or_never();
        assert!(outcome.expect("nothing to wait for").is_ok());
    }
}

/// Sends [`CALLS`] requests through a layered service that never waits.
fn call_service<S, B>(service: &S, uri: &Uri)
where
    S: Service<Request<Body>, Response = Response<B>> + Clone,
{
    for _ in 0..CALLS {
        let request = Request::post(uri.clone()).body(Body::empty());
        let request = request.expect("a request");
        let outcome = service.clone().oneshot(request).now_or_never();
        let outcome = outcome.expect("nothing to wait for");
        assert!(outcome.is_ok_and(|response| response.status() == StatusCode::OK));
    }
}

/// The CPU nanoseconds of a call on loopback, of which an adapter's own time is a share.
struct NetworkCall {
    name: &'static str,
    alone: f64,
    when_busy: f64,
}

fn compare_with_network_calls(server: &Upstream, runtime: &Runtime, run: &Run) -> Result<()> {
    let inner =
        service_fn(async |_: Request<Body>| Ok::<_, Infallible>(Response::new(Body::empty())));
    let describe = |_: &Request<Body>| Action::new("refund");
    let generic = GateLayer::new(allowing_gate(), describe).layer(inner);
    let outbound = OutboundLayer::new(allowing_gate()).layer(inner);
    let inbound = HttpGateLayer::new(allowing_gate()).layer(inner);
    let uri: Uri = "https://api.example.org/v1/refunds/88".parse()?;

    let client = server.client(Client::builder())?;
    let evaluate = async move |_| {
        let action = Action::new("pay_invoice").payload(json!({ "invoice": "A-17", "amount": 42 }));
        let _evaluation = client.evaluate(&action).await.expect("a verdict");
    };
    let post = bare_post(server.url.clone(), vec![json!({})]);

    let [
        evaluate_alone,
        evaluate_when_busy,
        post_alone,
        post_when_busy,
        guard_time,
        generic_time,
        outbound_time,
        inbound_time,
    ] = race(
        CALLS,
        [
            &mut || drive(runtime, 1, evaluate.clone()),
            &mut || drive(runtime, BUSY, evaluate.clone()),
            &mut || drive(runtime, 1, post.clone()),
            &mut || drive(runtime, BUSY, post.clone()),
            &mut || call_guarded_tool(run, CALLS),
            &mut || call_service(&generic, &uri),
            &mut || call_service(&outbound, &uri),
            &mut || call_service(&inbound, &uri),
        ],
    );

    let evaluate_call = NetworkCall {
        name: "evaluate",
        alone: evaluate_alone,
        when_busy: evaluate_when_busy,
    };
    let http_call = NetworkCall {
        name: "HTTP",
        alone: post_alone,
        when_busy: post_when_busy,
    };
    print_share("guard", guard_time, &evaluate_call);
    print_share("GateLayer", generic_time, &http_call);
    print_share("OutboundLayer", outbound_time, &http_call);
    print_share("HttpGateLayer", inbound_time, &http_call);
    Ok(())
}

fn print_share(adapter: &str, time: f64, call: &NetworkCall) {
    println!(
        "{adapter:15}{time:6.0} ns: {:.1}% of one loopback {} call, \
         {:.1}% of one among {BUSY} in flight",
        100.0 * time / call.alone,
        call.name,
        100.0 * time / call.when_busy
    );
}

fn measure_memory_growth(run: &Run) {
    let before = resident_kib();
    call_guarded_tool(run, 1_000_000);
    let growth = resident_kib() - before;
    println!("a million guarded calls grew memory by {growth} KiB");
}

fn compare_routes(server: &Upstream, runtime: &Runtime) {
    const ROUNDS: usize = 9;

    let ungated_call = bare_post(server.url_of("/ungated"), vec![json!({})]);
    let gated_call = bare_post(server.url_of("/gated"), vec![json!({})]);
    let mut ungated_rates = Vec::new();
    let mut gated_rates = Vec::new();
    for _ in 0..ROUNDS {
        ungated_rates.push(requests_per_second(runtime, ungated_call.clone()));
        gated_rates.push(requests_per_second(runtime, gated_call.clone()));
    }

    let ungated = median(ungated_rates);
    let gated = median(gated_rates);
    let percent = 100.0 * gated / ungated;
    println!(
        "an axum route: {ungated:.0} requests a second ungated, {gated:.0} gated ({percent:.0}%)"
    );
}

fn requests_per_second(
    runtime: &Runtime,
    call: impl AsyncFn(usize) + Clone + Send + 'static,
) -> f64 {
    const BATCHES: usize = 8;

    let start = Instant::now();
    for _ in 0..BATCHES {
        drive(runtime, BUSY, call.clone());
    }
    (BATCHES * CALLS) as f64 / start.elapsed().as_secs_f64()
}
