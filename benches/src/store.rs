//! Checks a second against a durable store, with 64 calls in flight. Every contender waits for the
//! disk before it answers. The figures are by the wall clock, so they need a quiet machine.

mod peers;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use safenode_sdk::store::{Charge, Window};
use safenode_sdk::{Action, Gate, Verdict};
use serde_json::json;
use tokio::task::JoinSet;

use self::peers::{BarePostgres, BareSqlite, Dogwood};
use crate::measure::median;

const IN_FLIGHT: usize = 64;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);
const MANY_KEYS: usize = 10_000;
const AMOUNT: i64 = 5;
/// More than any run spends, so that every call is let through and written.
const BUDGET: i64 = 1_000_000_000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

struct Load {
    name: &'static str,
    keys: usize,
    window: Duration,
    has_runs: bool,
}

static LOADS: [Load; 4] = [
    Load::new("one hot key", 1, DAY),
    Load::new("10,000 keys", MANY_KEYS, DAY),
    // A key's calls are then further apart than a slot is long, so each one adds a row.
    Load::new(
        "10,000 keys, a new slot for each call",
        MANY_KEYS,
        Duration::from_secs(30),
    ),
    Load {
        has_runs: true,
        ..Load::new("one hot key, and a ceiling for each run", 1, DAY)
    },
];

impl Load {
    const fn new(name: &'static str, keys: usize, window: Duration) -> Self {
        Self {
            name,
            keys,
            window,
            has_runs: false,
        }
    }

    /// The key of the `call`th call. A prime stride visits all keys out of order.
    fn key(&self, call: usize) -> usize {
        call * 7919 % self.keys
    }

    fn gate(&'static self, store: &str) -> Result<Gate> {
        let policy = |action: &Action| {
            let amount = action.get_payload()["amount"].as_u64().expect("an amount");
            let charge = Charge::new(self.name, amount)
                .per(action.get_user().expect("a user"))
                .at_most(BUDGET.unsigned_abs())
                .within(Window::sliding(self.window));
            let mut verdict = Verdict::allow().with_charge(charge);
            if self.has_runs {
                verdict = verdict.with_charge(Charge::new("calls", 1).per_run().at_most(u64::MAX));
            }
            verdict
        };
        Ok(Gate::builder(policy)
            .store(safenode_store::open(store)?)
            .build())
    }

    /// The rate of `calls` checks, on keys that count up from `first_key`.
    async fn check(&'static self, gate: &Gate, first_key: usize, calls: Calls) -> Result<f64> {
        let gate = gate.clone();
        rate(calls, move |caller, call| {
            let gate = gate.clone();
            let mut action = Action::new("refund")
                .user_id((first_key + self.key(call)).to_string())
                .payload(json!({ "amount": AMOUNT }));
            if self.has_runs {
                action = action.session_id(caller.to_string());
            }
            async move { Ok(gate.check(&action).await.map(drop)?) }
        })
        .await
    }
}

#[derive(Clone, Copy)]
enum Calls {
    ForOneRound,
    Exactly(usize),
}

pub fn run() -> Result<()> {
    let postgres =
        std::env::var("SAFENODE_TEST_POSTGRES").context("start this with benches/run")?;
    let postgres = format!("{postgres}?sslmode=disable");
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("store.db");
    let file = file.to_str().context("a path in UTF-8")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        println!("Postgres, checks a second: ours, a bare UPDATE on {IN_FLIGHT} connections");
        let bare = BarePostgres::connect(&postgres).await?;
        let store = format!("{postgres}&schema=bench_{}", std::process::id());
        for load in &LOADS {
            on_postgres(load, &store, &bare).await?;
        }
        with_a_long_past(&store).await?;
        println!(
            "SQLite, checks a second: ours, a bare transaction for each, dogwood-local-engine"
        );
        for load in &LOADS {
            on_sqlite(load, file).await?;
        }
        with_a_long_past(file).await
    })
}

async fn on_sqlite(load: &'static Load, file: &str) -> Result<()> {
    let gate = load.gate(file)?;
    load.check(&gate, 0, Calls::Exactly(MANY_KEYS)).await?;
    let bare = BareSqlite::create()?;
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        samples[0].push(load.check(&gate, 0, Calls::ForOneRound).await?);
        samples[1].push(rate_in_turn(|call| bare.spend(load.key(call)))?);
        // It slows down as its window fills, so each round gives it an empty one.
        let mut dogwood = Dogwood::create()?;
        samples[2].push(rate_in_turn(|call| dogwood.spend(load.key(call)))?);
    }
    let [ours, bare, dogwood] = samples.map(median);
    println!(
        "  {:<42}{ours:>8.0}{bare:>8.0} ({:.1}x){dogwood:>8.0} ({:.1}x)",
        load.name,
        ours / bare,
        ours / dogwood
    );
    Ok(())
}

async fn on_postgres(load: &'static Load, store: &str, bare: &Arc<BarePostgres>) -> Result<()> {
    let gate = load.gate(store)?;
    load.check(&gate, 0, Calls::Exactly(MANY_KEYS)).await?;
    let mut samples = [const { Vec::new() }; 2];
    for _ in 0..ROUNDS {
        samples[0].push(load.check(&gate, 0, Calls::ForOneRound).await?);
        let bare = Arc::clone(bare);
        let spend = move |caller, call| Arc::clone(&bare).spend(caller, load.key(call));
        samples[1].push(rate(Calls::ForOneRound, spend).await?);
    }
    let [ours, bare] = samples.map(median);
    println!(
        "  {:<42}{ours:>8.0}{bare:>8.0} ({:.2}x)",
        load.name,
        ours / bare
    );
    Ok(())
}

/// A thousand checks on a key with a million calls in its window, and on one with a thousand.
async fn with_a_long_past(store: &str) -> Result<()> {
    static LOAD: Load = Load::new("a long past", 1, Duration::from_secs(15 * 60));
    const THOUSAND: Calls = Calls::Exactly(1000);
    let gate = LOAD.gate(store)?;
    LOAD.check(&gate, 0, Calls::Exactly(1_000_000)).await?;
    let mut samples = [const { Vec::new() }; 2];
    for fresh_key in 1..=ROUNDS * 5 {
        LOAD.check(&gate, fresh_key, THOUSAND).await?;
        samples[0].push(LOAD.check(&gate, fresh_key, THOUSAND).await?);
        samples[1].push(LOAD.check(&gate, 0, THOUSAND).await?);
    }
    let [short, long] = samples.map(median);
    println!(
        "  after a thousand calls {short:.0}, after a million {long:.0} ({:.2}x)",
        long / short
    );
    Ok(())
}

/// Calls a second from many callers. `call` is given the caller's number and the call's.
async fn rate<F: Future<Output = Result<()>> + Send>(
    calls: Calls,
    call: impl Fn(usize, usize) -> F + Clone + Send + 'static,
) -> Result<f64> {
    let started = Instant::now();
    let next = Arc::new(AtomicUsize::new(0));
    let mut callers = JoinSet::new();
    for caller in 0..IN_FLIGHT {
        let next = Arc::clone(&next);
        let call = call.clone();
        callers.spawn(async move {
            let mut made = 0;
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                let is_over = match calls {
                    Calls::ForOneRound => started.elapsed() >= ROUND,
                    Calls::Exactly(count) => number >= count,
                };
                if is_over {
                    return anyhow::Ok(made);
                }
                call(caller, number).await?;
                made += 1;
            }
        });
    }
    let made: usize = callers.join_all().await.into_iter().sum::<Result<_>>()?;
    Ok(made as f64 / started.elapsed().as_secs_f64())
}

/// Calls a second for a peer that takes one call at a time. A loop spares it the cost of a lock.
fn rate_in_turn(mut call: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    let mut made = 0;
    while started.elapsed() < ROUND {
        call(made)?;
        made += 1;
    }
    Ok(made as f64 / started.elapsed().as_secs_f64())
}
