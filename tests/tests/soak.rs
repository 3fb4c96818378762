//! Seeded calls through the guard and both layers, against a server that mixes every fault. `SOAK_CALLS` sets how many.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Path;
use futures_util::{StreamExt, stream};
use safenode_guard::{Guard, ToolCall};
use safenode_sdk::log::{DecisionLog, Reader};
use safenode_sdk::{Action, Event, Gate};
use safenode_tests::raw::{Step, head, read_request, reply};
use safenode_tests::{client, memory_kib, serve};
use safenode_tower::{HttpGateLayer, OutboundLayer};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufReader};

const IN_FLIGHT: usize = 256;
const DEADLINE: Duration = Duration::from_millis(1500);

/// What the server last did with a call, and what became of it.
#[derive(Default)]
struct Call {
    last: AtomicU8,
    requests: AtomicU8,
    asked_again_wrongly: AtomicU8,
    ran: AtomicU8,
    /// The client's own error, where the server's last word may not have reached it.
    saw_outage: AtomicU8,
}

const PERMITTED: u8 = 1;
const REFUSED: u8 = 2;
const DOWN: u8 = 3;
const RETRYABLE_DOWN: u8 = 4;
const THROTTLED: u8 = 5;

/// `Ok` is a verdict on a connection that stays open.
fn fault(id: usize, attempt: u8) -> (u8, Result<&'static str, Step>) {
    match fastrand::Rng::with_seed(id as u64 * 8 + u64::from(attempt)).u32(..200) {
        0 => (DOWN, Err(Step::Stall(String::new()))),
        1 => (DOWN, Err(Step::Stall(head(200, "", 50)))),
        2 => (REFUSED, Err(Step::Stall(head(422, "", 50)))),
        3..6 => (DOWN, Err(Step::Reset)),
        6..9 => (DOWN, Err(Step::Send(head(200, "", 50) + "{"))),
        9..12 => (DOWN, Err(reply(504, "", ""))),
        12..24 => (RETRYABLE_DOWN, Err(reply([500, 502, 503][id % 3], "", ""))),
        24..28 => (THROTTLED, Err(reply(429, "retry-after: 0\r\n", ""))),
        28..38 => (
            REFUSED,
            Err(reply(
                [401, 413, 307, 404, 200][id % 5],
                "location: /\r\n",
                "<html>",
            )),
        ),
        38..70 => (REFUSED, Ok(["deny", "review", "maybe"][id % 3])),
        _ => (PERMITTED, Ok(["allow", "warn"][id % 2])),
    }
}

async fn faulty_service(calls: Arc<[Call]>) -> String {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (url, listener) = (
        format!("http://{}", socket.local_addr().unwrap()),
        socket.listen(4096).unwrap(),
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (calls, mut stream) = (Arc::clone(&calls), BufReader::new(stream));
            tokio::spawn(async move {
                while let Some(body) = read_request(&mut stream).await {
                    let id = id_in(&serde_json::from_slice::<Value>(&body).unwrap()["payload"]);
                    let (class, answer) = fault(id, calls[id].requests.fetch_add(1, SeqCst));
                    let before = calls[id].last.swap(class, SeqCst);
                    calls[id].asked_again_wrongly.fetch_add(
                        u8::from(matches!(before, PERMITTED | REFUSED | DOWN)),
                        SeqCst,
                    );
                    let body = match answer {
                        Ok(decision) => json!({ "decision": decision }).to_string(),
                        Err(step) => return step.play(stream.into_inner()).await,
                    };
                    let _ = stream
                        .write_all(
                            format!(
                                "HTTP/1.1 200 X\r\ncontent-length: {}\r\n\r\n{body}",
                                body.len()
                            )
                            .as_bytes(),
                        )
                        .await;
                }
            });
        }
    });
    url
}

fn id_in(payload: &Value) -> usize {
    payload["path"]
        .as_str()
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn fails_open(id: usize) -> bool {
    id / 3 % 2 == 1
}

fn sockets() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_runs_without_a_permit_and_nothing_grows() {
    let total = std::env::var("SOAK_CALLS").map_or(3000, |calls| calls.parse().unwrap());
    let calls: Arc<[Call]> = (0..total).map(|_| Call::default()).collect();
    let (log, seen, slowest) = (
        tempfile::NamedTempFile::new().unwrap(),
        Arc::clone(&calls),
        Arc::new(std::sync::Mutex::new(Duration::ZERO)),
    );
    let timer = Arc::clone(&slowest);
    // The breaker stays closed, so that every call's fate is the server's own doing.
    let service = client(faulty_service(Arc::clone(&calls)).await)
        .timeout(DEADLINE)
        .connect_timeout(DEADLINE)
        .circuit_breaker(u32::MAX, Duration::ZERO);
    let gate = Gate::builder(service.build().unwrap())
        .fail_open_for(["read"])
        .observer(DecisionLog::open(log.path()).unwrap())
        .observer(move |event: &Event<'_>| {
            seen[id_in(event.action.get_payload())].saw_outage.store(
                event
                    .outcome
                    .error()
                    .is_some_and(|error| error.is_outage())
                    .into(),
                SeqCst,
            );
            let mut slowest = timer.lock().unwrap();
            *slowest = event.elapsed.max(*slowest);
        })
        .build();

    let acts = Arc::clone(&calls);
    let act = axum::routing::get(async move |Path(id): Path<usize>| {
        _ = acts[id].ran.fetch_add(1, SeqCst)
    });
    let gated = |name: &str| {
        act.clone()
            .route_layer(HttpGateLayer::new(gate.clone()).action(name))
    };
    let site = serve(
        Router::new()
            .route("/read/{id}", gated("read"))
            .route("/pay/{id}", gated("pay"))
            .route("/plain/{id}", act.clone()),
    )
    .await;
    let name = |id| if fails_open(id) { "read" } else { "pay" };
    let outbound = OutboundLayer::new(gate.clone())
        .action(move |call| Action::new(name(id_in(&json!({ "path": call.path })))));
    let (outbound, plain, run) = (
        outbound.reqwest(reqwest::Client::builder()).unwrap(),
        reqwest::Client::new(),
        Guard::new(gate).start("soak"),
    );

    let (started, mut samples) = (Instant::now(), Vec::new());
    for quarter in 0..4 {
        let one = async |id: usize| match id % 3 {
            0 => drop(
                run.call(
                    ToolCall::new(name(id), json!({ "path": format!("/{id}") })),
                    async |_| _ = calls[id].ran.fetch_add(1, SeqCst),
                )
                .await,
            ),
            1 => drop(outbound.get(format!("{site}/plain/{id}")).send().await),
            _ => drop(
                plain
                    .get(format!("{site}/{}/{id}", name(id)))
                    .send()
                    .await
                    .unwrap()
                    .bytes()
                    .await,
            ),
        };
        stream::iter(total * quarter / 4..total * (quarter + 1) / 4)
            .for_each_concurrent(IN_FLIGHT, one)
            .await;
        samples.push((memory_kib("VmRSS"), sockets()));
    }

    let (mut ran, mut degraded) = (0, 0);
    for (id, call) in calls.iter().enumerate() {
        let (last, outage) = (call.last.load(SeqCst), call.saw_outage.load(SeqCst) == 1);
        let opened = fails_open(id) && matches!(last, DOWN | RETRYABLE_DOWN) && outage;
        assert_eq!(
            call.ran.load(SeqCst),
            u8::from(last == PERMITTED || opened),
            "call {id}, whose last answer was of class {last}"
        );
        assert!(
            call.asked_again_wrongly.load(SeqCst) == 0
                && (1..=3).contains(&call.requests.load(SeqCst)),
            "call {id}"
        );
        (ran, degraded) = (
            ran + usize::from(call.ran.load(SeqCst)),
            degraded + usize::from(opened),
        );
    }
    let records = Reader::new(std::io::BufReader::new(log.reopen().unwrap())).map(Result::unwrap);
    let logged = records.fold((0, 0, 0), |(all, ran, degraded), record| {
        (
            all + 1,
            ran + usize::from(record.permitted),
            degraded + usize::from(record.degraded),
        )
    });
    let slowest = *slowest.lock().unwrap();
    println!(
        "{total} calls in {:.1?}: {ran} ran, {degraded} degraded, slowest {slowest:.2?}, (KiB, sockets) by quarter {samples:?}",
        started.elapsed()
    );
    assert_eq!(logged, (total, ran, degraded));
    assert!(slowest < DEADLINE * 2);
    assert!(samples[3].0 < samples[0].0 * 3 / 2 && samples[3].1 < 6 * IN_FLIGHT);
}
