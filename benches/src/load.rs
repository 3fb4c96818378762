//! Makes many calls at once.

use std::hint::black_box;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

/// How many calls [`drive`] makes.
pub const CALLS: usize = 1024;
/// How many calls a busy client has in flight.
pub const BUSY: usize = 64;

pub fn single_thread_runtime() -> Runtime {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.expect("a runtime")
}

/// Makes [`CALLS`] calls, `in_flight` at a time. Each call is given its number.
pub fn drive(
    runtime: &Runtime,
    in_flight: usize,
    call: impl AsyncFn(usize) + Clone + Send + 'static,
) {
    let tasks = LocalSet::new();
    let mut workers = Vec::with_capacity(in_flight);
    for first in 0..in_flight {
        let call = call.clone();
        workers.push(tasks.spawn_local(async move {
            for number in (first..CALLS).step_by(in_flight) {
                call(number).await;
            }
        }));
    }
    for outcome in runtime.block_on(tasks.run_until(join_all(workers))) {
        outcome.expect("a call failed");
    }
}

/// A call that posts the bodies in turn with nothing but reqwest and serde_json.
pub fn bare_post(url: String, bodies: Vec<Value>) -> impl AsyncFn(usize) + Clone + Send + 'static {
    let http = reqwest::Client::new();
    let url: reqwest::Url = url.parse().expect("a URL");
    // Leaked, so that cloning the call copies no body.
    let bodies: &[Value] = bodies.leak();
    async move |number| {
        let body = &bodies[number % bodies.len()];
        let request = http.post(url.clone()).bearer_auth("bench").json(body);
        let response = request.send().await.expect("a reply");
        let response = response.error_for_status().expect("200");
        let reply: Value = response.json().await.expect("JSON");
        black_box(reply);
    }
}
