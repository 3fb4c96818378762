//! One evaluate call on loopback, beside bare reqwest and the official Python SDK.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use futures_util::future::join_all;
use safenode_sdk::{
    Action, Client, ClientBuilder, PayloadMode, Policy, Service, checkpoint, decisionnode, sector8,
};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::measure::{median, race, runtime};
use crate::upstream::Upstream;
use crate::{BINARY, PYTHON, payload_file, payloads};

pub const CALLS: usize = 1024;

/// Makes [`CALLS`] calls, `in_flight` at a time.
pub fn drive(
    runtime: &Runtime,
    in_flight: usize,
    call: impl AsyncFn(usize) + Clone + Send + 'static,
) {
    let local = tokio::task::LocalSet::new();
    let workers = (0..in_flight).map(|first| {
        let call = call.clone();
        local.spawn_local(async move {
            for n in (first..CALLS).step_by(in_flight) {
                call(n).await;
            }
        })
    });
    for done in runtime.block_on(local.run_until(join_all(workers))) {
        done.expect("a call failed");
    }
}

/// Posts the bodies in turn with nothing but reqwest and serde_json.
pub fn bare(url: String, bodies: Vec<Value>) -> impl AsyncFn(usize) + Clone + Send + 'static {
    let (http, url, bodies): (_, reqwest::Url, &[Value]) = (
        reqwest::Client::new(),
        url.parse().expect("a URL"),
        bodies.leak(),
    );
    async move |n| {
        let response = http
            .post(url.clone())
            .bearer_auth("bench")
            .json(&bodies[n % bodies.len()])
            .send()
            .await
            .expect("a reply");
        std::hint::black_box(
            response
                .error_for_status()
                .expect("200")
                .json::<Value>()
                .await
                .expect("JSON"),
        );
    }
}

fn actions(cell: &str) -> Result<&'static [Action]> {
    Ok(payloads(cell)?
        .into_iter()
        .map(|payload| Action::new("send_email").payload_json(payload))
        .collect::<Vec<_>>()
        .leak())
}

/// Returns our CPU time for one call.
fn compare<S: Service>(
    name: &str,
    builder: ClientBuilder<S>,
    path: &str,
    cell: &str,
    in_flight: usize,
) -> Result<f64> {
    let (server, runtime, actions) = (Upstream::fixed()?, runtime(), actions(cell)?);
    let client = builder.api_key("bench-key").base_url(&server.url).build()?;
    let bodies = actions
        .iter()
        .map(|action| Ok(serde_json::from_str(&client.preview(action)?)?))
        .collect::<Result<_>>()?;
    let (bare, ours) = (
        bare(server.url.clone() + path, bodies),
        async move |n: usize| {
            drop(
                client
                    .judge(&actions[n % actions.len()])
                    .await
                    .expect("a verdict"),
            )
        },
    );
    let [floor, time] = race(
        CALLS,
        [
            &mut || drive(&runtime, in_flight, bare.clone()),
            &mut || drive(&runtime, in_flight, ours.clone()),
        ],
    );
    println!(
        "{name:13}{cell:13}{in_flight:3} in flight {:8.1} us, {:.2}x bare reqwest; the server has {} files open",
        time / 1e3,
        time / floor,
        server.open_files()?
    );
    Ok(time)
}

fn python(in_flight: usize, ours: f64) -> Result<()> {
    let server = Upstream::fixed()?;
    let output = Command::new(PYTHON)
        .args([
            "benches/python_sdk.py",
            &server.url,
            &payload_file("prose_small"),
            &in_flight.to_string(),
        ])
        .output()?;
    let time: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
    println!(
        "Python SDK   prose_small  {in_flight:3} in flight {:8.1} us, {:.0}x ours",
        time / 1e3,
        time / ours
    );
    Ok(())
}

pub fn run() -> Result<()> {
    const PATH: &str = "/api/v1/evaluate";
    python(
        64,
        compare("safenode", Client::builder(), PATH, "prose_small", 64)?,
    )?;
    compare("safenode", Client::builder(), PATH, "prose_small", 1)?;
    compare("safenode", Client::builder(), PATH, "rows_medium", 64)?;
    compare("safenode", Client::builder(), PATH, "logs_large", 64)?;
    compare(
        "sector8",
        sector8::Client::builder(PayloadMode::Redacted).client_id("c"),
        PATH,
        "prose_small",
        64,
    )?;
    compare(
        "checkpoint",
        checkpoint::Client::builder(PayloadMode::Redacted),
        "/v1/checkpoint",
        "prose_small",
        64,
    )?;
    compare(
        "decisionnode",
        decisionnode::Client::builder(),
        "/v1/decide",
        "prose_small",
        64,
    )?;

    let (server, small) = (Upstream::fixed()?, actions("prose_small")?);
    let client = Client::builder()
        .api_key("bench-key")
        .base_url(&server.url)
        .build()?;
    let [blocking] = race(
        small.len(),
        [&mut || {
            small
                .iter()
                .for_each(|action| drop(client.evaluate_blocking(action).expect("a verdict")))
        }],
    );
    println!(
        "blocking     prose_small    1 in flight {:8.1} us",
        blocking / 1e3
    );
    python(1, blocking)?;
    threads(&server)?;
    local_server(&server)
}

/// On payloads where the client, and not the server that shares these cores, is the limit.
fn threads(server: &Upstream) -> Result<()> {
    let (large, mut rates) = (actions("rows_large")?, Vec::new());
    for threads in [1, 2] {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build()?;
        let client = Client::builder()
            .api_key("bench-key")
            .base_url(&server.url)
            .build()?;
        let rate = |_| {
            let start = Instant::now();
            let call = |n: usize| {
                let client = client.clone();
                runtime.spawn(async move {
                    for _ in 0..32 {
                        drop(
                            client
                                .evaluate(&large[n % large.len()])
                                .await
                                .expect("a verdict"),
                        )
                    }
                })
            };
            runtime.block_on(join_all((0..32).map(call)));
            1024.0 / start.elapsed().as_secs_f64()
        };
        rates.push(median((0..3).map(rate).collect()));
    }
    println!(
        "rows_large: {:.0} calls a second on one thread, {:.2}x on two",
        rates[0],
        rates[1] / rates[0]
    );
    Ok(())
}

/// A server's CPU time for one request.
pub fn server_cost(server: &Upstream, path: &str, bodies: Vec<Value>) -> Result<f64> {
    let (runtime, call) = (runtime(), bare(server.url.clone() + path, bodies));
    let round = |_| {
        let start = server.cpu()?;
        (0..4).for_each(|_| drive(&runtime, 64, call.clone()));
        Ok((server.cpu()? - start) / (4 * CALLS) as f64)
    };
    Ok(median((0..5).map(round).collect::<Result<_>>()?))
}

fn local_server(fixed: &Upstream) -> Result<()> {
    let ours = Upstream::start(Command::new(BINARY).args(
        "serve --policy examples/policy.json --listen 127.0.0.1:0 --api-key bench".split(' '),
    ))?;
    for cell in ["prose_small", "rows_medium"] {
        let bodies: Vec<_> = payloads(cell)?
            .into_iter()
            .map(|payload| serde_json::json!({ "action_type": "x", "payload": payload }))
            .collect();
        let (time, floor) = (
            server_cost(&ours, "/api/v1/evaluate", bodies.clone())?,
            server_cost(fixed, "/", bodies)?,
        );
        println!(
            "local server {cell:13} {:.1} us a request, {:.1}x an axum route that parses nothing",
            time / 1e3,
            time / floor
        );
    }
    Ok(())
}
