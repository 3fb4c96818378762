//! One evaluate call on loopback, beside bare reqwest and the official Python SDK.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use safenode_sdk::{
    Action, Client, ClientBuilder, PayloadMode, Policy, Service, checkpoint, decisionnode, sector8,
};
use serde_json::{Value, json};

use crate::inputs::{BINARY, PYTHON, payload_file, payloads};
use crate::load::{BUSY, CALLS, bare_post, drive, single_thread_runtime};
use crate::measure::{NANOS_PER_MICRO, median, race};
use crate::upstream::Upstream;

const EVALUATE_PATH: &str = "/api/v1/evaluate";
const SMALL_SET: &str = "prose_small";

pub fn run() -> Result<()> {
    let safenode = |set, in_flight| {
        compare_with_reqwest("safenode", Client::builder(), EVALUATE_PATH, set, in_flight)
    };
    let busy_time = safenode(SMALL_SET, BUSY)?;
    compare_with_python(BUSY, busy_time)?;
    safenode(SMALL_SET, 1)?;
    safenode("rows_medium", BUSY)?;
    safenode("logs_large", BUSY)?;

    let builder = sector8::Client::builder(PayloadMode::Redacted).client_id("c");
    compare_with_reqwest("sector8", builder, EVALUATE_PATH, SMALL_SET, BUSY)?;
    let builder = checkpoint::Client::builder(PayloadMode::Redacted);
    compare_with_reqwest("checkpoint", builder, "/v1/checkpoint", SMALL_SET, BUSY)?;
    let builder = decisionnode::Client::builder();
    compare_with_reqwest("decisionnode", builder, "/v1/decide", SMALL_SET, BUSY)?;

    let server = Upstream::with_fixed_replies()?;
    let blocking_time = blocking_client(&server)?;
    compare_with_python(1, blocking_time)?;
    compare_thread_counts(&server)?;
    compare_local_server(&server)
}

/// The actions are leaked, so that any task can borrow them.
fn actions(set: &str) -> Result<&'static [Action]> {
    let mut actions = Vec::new();
    for payload in payloads(set)? {
        actions.push(Action::new("send_email").payload_json(payload));
    }
    Ok(actions.leak())
}

/// Returns our CPU nanoseconds for one call.
fn compare_with_reqwest<S: Service>(
    name: &str,
    builder: ClientBuilder<S>,
    path: &str,
    set: &str,
    in_flight: usize,
) -> Result<f64> {
    let server = Upstream::with_fixed_replies()?;
    let runtime = single_thread_runtime();
    let actions = actions(set)?;
    let client = server.client(builder)?;

    let mut bodies = Vec::new();
    for action in actions {
        bodies.push(serde_json::from_str(&client.preview(action)?)?);
    }
    let bare_call = bare_post(server.url_of(path), bodies);
    let our_call = async move |number: usize| {
        let action = &actions[number % actions.len()];
        let _verdict = client.judge(action).await.expect("a verdict");
    };

    let [floor, time] = race(
        CALLS,
        [
            &mut || drive(&runtime, in_flight, bare_call.clone()),
            &mut || drive(&runtime, in_flight, our_call.clone()),
        ],
    );
    println!(
        "{name:13}{set:13}{in_flight:3} in flight {:8.1} us, {:.2}x bare reqwest; \
         the server has {} files open",
        time / NANOS_PER_MICRO,
        time / floor,
        server.open_files()?
    );
    Ok(time)
}

fn compare_with_python(in_flight: usize, our_time: f64) -> Result<()> {
    let server = Upstream::with_fixed_replies()?;
    let output = Command::new(PYTHON)
        .arg("benches/python_sdk.py")
        .arg(&server.url)
        .arg(payload_file(SMALL_SET))
        .arg(in_flight.to_string())
        .output()?;
    let time: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
    println!(
        "Python SDK   {SMALL_SET:13}{in_flight:3} in flight {:8.1} us, {:.0}x ours",
        time / NANOS_PER_MICRO,
        time / our_time
    );
    Ok(())
}

/// Returns the CPU nanoseconds for one call.
fn blocking_client(server: &Upstream) -> Result<f64> {
    let actions = actions(SMALL_SET)?;
    let client = server.client(Client::builder())?;
    let mut evaluate_all = || {
        for action in actions {
            let _evaluation = client.evaluate_blocking(action).expect("a verdict");
        }
    };
    let [time] = race(actions.len(), [&mut evaluate_all]);
    let micros = time / NANOS_PER_MICRO;
    println!("blocking     {SMALL_SET:13}  1 in flight {micros:8.1} us");
    Ok(time)
}

fn compare_thread_counts(server: &Upstream) -> Result<()> {
    // With large payloads the client is the limit, and not the server that shares these cores.
    let actions = actions("rows_large")?;
    let on_one = calls_per_second(server, actions, 1)?;
    let on_two = calls_per_second(server, actions, 2)?;
    let speedup = on_two / on_one;
    println!("rows_large: {on_one:.0} calls a second on one thread, {speedup:.2}x on two");
    Ok(())
}

fn calls_per_second(server: &Upstream, actions: &'static [Action], threads: usize) -> Result<f64> {
    const ROUNDS: usize = 3;
    const TASKS: usize = 32;
    const CALLS_PER_TASK: usize = 32;

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()?;
    let client = server.client(Client::builder())?;

    let mut rates = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let mut tasks = Vec::new();
        for action in actions.iter().cycle().take(TASKS) {
            let client = client.clone();
            tasks.push(runtime.spawn(async move {
                for _ in 0..CALLS_PER_TASK {
                    let _evaluation = client.evaluate(action).await.expect("a verdict");
                }
            }));
        }
        for task in tasks {
            runtime.block_on(task)?;
        }
        rates.push((TASKS * CALLS_PER_TASK) as f64 / start.elapsed().as_secs_f64());
    }
    Ok(median(rates))
}

fn compare_local_server(fixed_replies: &Upstream) -> Result<()> {
    let mut serve = Command::new(BINARY);
    serve.args(["serve", "--policy", "examples/policy.json"]);
    serve.args(["--listen", "127.0.0.1:0", "--api-key", "bench"]);
    let local_server = Upstream::start(&mut serve)?;

    for set in [SMALL_SET, "rows_medium"] {
        let mut bodies = Vec::new();
        for payload in payloads(set)? {
            bodies.push(json!({ "action_type": "x", "payload": payload }));
        }
        let time = nanos_per_request(&local_server, EVALUATE_PATH, bodies.clone())?;
        let floor = nanos_per_request(fixed_replies, "/", bodies)?;
        println!(
            "local server {set:13} {:.1} us a request, {:.1}x an axum route that parses nothing",
            time / NANOS_PER_MICRO,
            time / floor
        );
    }
    Ok(())
}

/// The server's own CPU time for one request.
fn nanos_per_request(server: &Upstream, path: &str, bodies: Vec<Value>) -> Result<f64> {
    const ROUNDS: usize = 5;
    const BATCHES_PER_ROUND: usize = 4;

    let runtime = single_thread_runtime();
    let call = bare_post(server.url_of(path), bodies);
    let mut samples = Vec::new();
    for _ in 0..ROUNDS {
        let start = server.cpu_nanos()?;
        for _ in 0..BATCHES_PER_ROUND {
            drive(&runtime, BUSY, call.clone());
        }
        let spent = server.cpu_nanos()? - start;
        samples.push(spent / (BATCHES_PER_ROUND * CALLS) as f64);
    }
    Ok(median(samples))
}
