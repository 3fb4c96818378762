//! Seeded calls through the guard and both layers, against a server that mixes every fault and
//! retires its connections, with bursts and stalls of our own. `SOAK_CALLS` sets how many.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

use std::ops::Range;
use std::path::Path as FilePath;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Path;
use futures_util::{StreamExt, stream};
use safenode_guard::{Guard, ToolCall};
use safenode_sdk::log::{DecisionLog, Reader};
use safenode_sdk::{Action, Error, Event, Gate};
use safenode_tests::raw::{Step, head, listen, read_request, reply, verdict};
use safenode_tests::{client, memory_kib, serve, server_runtime};
use safenode_tower::{HttpGateLayer, OutboundLayer};
use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio::net::TcpStream;

const MAX_IN_FLIGHT: usize = 64;
const STEADY: usize = 48;
const BURST: usize = 256;
const DEADLINE: Duration = Duration::from_millis(1500);
const STALL: Duration = Duration::from_millis(1800);
/// A connection that has served this many requests closes when the next one comes.
const REQUESTS_PER_CONNECTION: usize = 5;

/// What the server did with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Served {
    Permitted,
    Refused,
    Throttled,
    Down,
    /// A 5xx, which may be tried again.
    Failed,
    ResetNewConnection,
    ClosedUsedConnection,
}

/// What became of one call.
#[derive(Debug, Default)]
struct Call {
    requests: Vec<Served>,
    error: Option<&'static str>,
    runs: usize,
}

#[derive(Clone)]
struct Calls(Arc<[Mutex<Call>]>);

impl Calls {
    fn get(&self, id: usize) -> MutexGuard<'_, Call> {
        self.0[id].lock().unwrap()
    }
}

fn choose_step(id: usize, attempt: usize, served_on_connection: usize) -> (Served, Step) {
    if served_on_connection == REQUESTS_PER_CONNECTION {
        return (Served::ClosedUsedConnection, Step::Send(String::new()));
    }
    let refusal = [401, 413, 307, 404, 200][id % 5];
    match fastrand::Rng::with_seed((id * 8 + attempt) as u64).u32(..200) {
        0 => (Served::Down, Step::Stall(String::new())),
        1 => (Served::Down, Step::Stall(head(200, "", 50))),
        2 => (Served::Refused, Step::Stall(head(422, "", 50))),
        3..6 if served_on_connection == 0 => (Served::ResetNewConnection, Step::Reset),
        3..6 => (Served::ClosedUsedConnection, Step::Reset),
        6..9 => (Served::Down, Step::Send(head(200, "", 50) + "{")),
        9..12 => (Served::Down, reply(504, "", "")),
        12..24 => (Served::Failed, reply([500, 502, 503][id % 3], "", "")),
        24..28 => (Served::Throttled, reply(429, "retry-after: 0\r\n", "")),
        28..38 => (Served::Refused, reply(refusal, "location: /\r\n", "<html>")),
        38..70 => (
            Served::Refused,
            verdict(["deny", "review", "maybe"][id % 3]),
        ),
        _ => (Served::Permitted, verdict(["allow", "warn"][id % 2])),
    }
}

fn start_faulty_service(calls: Calls) -> String {
    let _entered = server_runtime().enter();
    let (listener, url) = listen();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve_connection(stream, calls.clone()));
        }
    });
    url
}

async fn serve_connection(stream: TcpStream, calls: Calls) {
    let mut stream = BufReader::new(stream);
    let mut served_on_connection = 0;
    while let Some(body) = read_request(&mut stream).await {
        let request: Value = serde_json::from_slice(&body).unwrap();
        let id = id_in(request["payload"]["path"].as_str().unwrap());
        let attempt = calls.get(id).requests.len();
        let (served, step) = choose_step(id, attempt, served_on_connection);
        calls.get(id).requests.push(served);
        if !step.play(stream.get_mut()).await {
            return;
        }
        served_on_connection += 1;
    }
}

fn id_in(path: &str) -> usize {
    path.rsplit('/').next().unwrap().parse().unwrap()
}

/// Only `read` fails open.
fn action_name(id: usize) -> &'static str {
    ["pay", "read"][id / 3 % 2]
}

fn open_files() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

fn build_gate(calls: &Calls, log: &FilePath) -> Gate {
    // The breaker stays closed, so that every call's fate is the server's own doing.
    let service = client(start_faulty_service(calls.clone()))
        .timeout(DEADLINE)
        .max_in_flight(MAX_IN_FLIGHT)
        .circuit_breaker(u32::MAX, Duration::ZERO);
    let calls = calls.clone();
    Gate::builder(service.build().unwrap())
        .fail_open_for(["read"])
        .observer(DecisionLog::open(log).unwrap())
        .observer(move |event: &Event<'_>| {
            let id = id_in(event.action.get_payload()["path"].as_str().unwrap());
            calls.get(id).error = event.outcome.error().map(Error::name);
            if id % 1000 == 500 {
                std::thread::sleep(STALL);
            }
        })
        .build()
}

/// A site whose routes count their runs. `/plain` has no gate of its own.
async fn start_site(gate: &Gate, calls: Calls) -> String {
    let act = axum::routing::get(async move |Path(id): Path<usize>| {
        calls.get(id).runs += 1;
    });
    let gated = |name: &str| {
        let layer = HttpGateLayer::new(gate.clone()).action(name);
        act.clone().route_layer(layer)
    };
    let routes = Router::new()
        .route("/read/{id}", gated("read"))
        .route("/pay/{id}", gated("pay"))
        .route("/plain/{id}", act.clone());
    serve(routes).await
}

/// Checks one call against what the server did. Returns whether it ran because of an outage.
fn verify(id: usize, call: &Call) -> bool {
    use Served::{ClosedUsedConnection, Down, Failed, Permitted, ResetNewConnection, Throttled};

    let last = call.requests.last().copied();
    let is_outage = matches!(call.error, Some("timeout" | "unavailable"));
    if is_outage {
        let was_down = matches!(last, Some(Down | Failed | ResetNewConnection));
        assert!(was_down, "call {id} saw an outage: {call:?}");
    }
    let is_degraded = is_outage && action_name(id) == "read";
    // A call that ran out of time reports the throttle that it was waiting for, if there was one.
    let gave_up = matches!(call.error, Some("overloaded" | "rate_limited"));
    let should_run = is_degraded || (last == Some(Permitted) && !gave_up);
    assert_eq!(call.runs, usize::from(should_run), "call {id}: {call:?}");

    // A connection that is new to the server may have waited unused in the client's pool.
    let hung_up = |served: &Served| matches!(served, ClosedUsedConnection | ResetNewConnection);
    for earlier in call.requests.iter().rev().skip(1) {
        let may_repeat = matches!(earlier, Failed | Throttled) || hung_up(earlier);
        assert!(may_repeat, "call {id} was sent again: {call:?}");
    }
    let hang_ups = call
        .requests
        .iter()
        .filter(|served| hung_up(served))
        .count();
    assert!(
        hang_ups <= 4 && call.requests.len() - hang_ups <= 3,
        "call {id}: {call:?}"
    );
    is_degraded
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Totals {
    calls: usize,
    ran: usize,
    degraded: usize,
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_runs_without_a_permit_and_nothing_grows() {
    let total: usize = std::env::var("SOAK_CALLS").map_or(3000, |calls| calls.parse().unwrap());
    let calls = Calls((0..total).map(|_| Mutex::default()).collect());
    let log = tempfile::NamedTempFile::new().unwrap();
    let gate = build_gate(&calls, log.path());
    let site = start_site(&gate, calls.clone()).await;
    let outbound = OutboundLayer::new(gate.clone())
        .action(|call| Action::new(action_name(id_in(call.path))))
        .reqwest(reqwest::Client::builder())
        .unwrap();
    let plain = reqwest::Client::new();
    let run = Guard::new(gate).start("soak");

    let make_call = async |id: usize| match id % 3 {
        0 => {
            let call = ToolCall::new(action_name(id), json!({ "path": format!("/{id}") }));
            let tool = async |_| {
                calls.get(id).runs += 1;
                if id % 1500 < 6 {
                    std::thread::sleep(STALL);
                }
            };
            let _ = run.call(call, tool).await;
        }
        1 => {
            let _ = outbound.get(format!("{site}/plain/{id}")).send().await;
        }
        _ => {
            let url = format!("{site}/{}/{id}", action_name(id));
            let response = plain.get(url).send().await.unwrap();
            response.bytes().await.unwrap();
        }
    };
    let make_calls = async |ids: Range<usize>, at_once: usize| {
        stream::iter(ids)
            .for_each_concurrent(at_once, &make_call)
            .await;
    };
    let started = Instant::now();
    let mut memory = Vec::new();
    for quarter in 0..4 {
        let first = total * quarter / 4;
        let end = total * (quarter + 1) / 4;
        let middle = usize::midpoint(first, end);
        make_calls(first..middle, STEADY).await;
        make_calls(middle..end, BURST).await;
        memory.push(memory_kib("VmRSS"));
    }

    let mut seen = Totals::default();
    let mut overloaded = 0;
    let mut resent = 0;
    for id in 0..total {
        let call = calls.get(id);
        seen.calls += 1;
        seen.ran += call.runs;
        seen.degraded += usize::from(verify(id, &call));
        overloaded += usize::from(call.error == Some("overloaded"));
        resent += usize::from(call.requests.contains(&Served::ClosedUsedConnection));
    }
    let mut logged = Totals::default();
    for record in Reader::new(std::io::BufReader::new(log.reopen().unwrap())) {
        let record = record.unwrap();
        logged.calls += 1;
        logged.ran += usize::from(record.permitted);
        logged.degraded += usize::from(record.degraded);
    }
    let files = open_files();
    println!(
        "{seen:?} in {:.1?}: {overloaded} overloaded, {resent} met a closing connection, \
         KiB by quarter {memory:?}, {files} open files",
        started.elapsed()
    );
    assert_eq!(logged, seen);
    assert!(seen.ran > seen.degraded && seen.degraded > 0);
    assert!(overloaded > 0 && resent > 0);
    assert!(memory[3] < memory[0] * 3 / 2);
    assert!(files < 6 * BURST);
}
