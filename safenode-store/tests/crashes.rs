//! Three processes spend one budget while they are killed and the database is restarted.
//!
//! This is a program of its own, since a restart would disturb other tests.
#![cfg(any(feature = "sqlite", feature = "postgres"))]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    reason = "test code"
)]

mod support;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use safenode_sdk::store::{Charge, Window};
use safenode_sdk::{Action, Cause, Ending, Gate, Verdict};
use serde_json::json;
use support::{Place, used};

const SEED: u64 = 15;
const BUDGET: u64 = 10_000;
const LARGEST_PAYMENT: u64 = 9;
const CALLS_IN_FLIGHT: u64 = 4;
const KILLS: u64 = 24;
/// Every so many kills, the database goes down too.
const RESTART_PAUSE: u64 = 8;
/// Only a test that is stuck takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn on_sqlite() {
    if let Ok(store) = std::env::var("SPENDER_STORE") {
        return spend(&store).await;
    }
    // The file has no server. With every process gone, the next one must recover its log.
    supervise("on_sqlite", Place::sqlite(), |spenders| spenders.clear()).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs Postgres"]
async fn on_postgres() {
    if let Ok(store) = std::env::var("SPENDER_STORE") {
        return spend(&store).await;
    }
    let crash = |_: &mut Vec<Spender>| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/postgres");
        assert!(
            Command::new(script)
                .arg("crash")
                .status()
                .unwrap()
                .success()
        );
    };
    supervise("on_postgres", Place::postgres(), crash).await;
}

fn payment(amount: u64) -> Charge {
    let day = Window::sliding(Duration::from_secs(24 * 60 * 60));
    Charge::new("budget", amount).at_most(BUDGET).within(day)
}

/// A process that runs [`spend`]. Dropping it kills it.
struct Spender(Child);

impl Spender {
    fn start(test: &str, place: &Place, seed: u64) -> Self {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", test, "--include-ignored", "--nocapture"])
            .env("SPENDER_STORE", &place.text)
            .env("SPENDER_BANK", place.scratch("bank"))
            .env("SPENDER_SEED", seed.to_string())
            .stdout(Stdio::null())
            .spawn();
        Self(child.unwrap())
    }
}

impl Drop for Spender {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// The sum of the payments that ran. The bank's file has a byte for each.
fn paid(bank: &Path) -> u64 {
    fs::read(bank).unwrap().into_iter().map(u64::from).sum()
}

async fn supervise(test: &str, place: Place, restart_database: impl Fn(&mut Vec<Spender>)) {
    let bank = place.scratch("bank");
    File::create(&bank).unwrap();
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut spenders = Vec::new();
    let started = Instant::now();
    let mut kills_while_spending = 0;
    for kill in 1..=KILLS + 1 {
        while spenders.len() < 3 {
            spenders.push(Spender::start(test, &place, random.u64(..)));
        }
        let due = if kill <= KILLS {
            BUDGET * kill / (KILLS + 2)
        } else {
            u64::MAX
        };
        let is_running = |spender: &mut Spender| spender.0.try_wait().unwrap().is_none();
        while paid(&bank) < due && spenders.iter_mut().any(is_running) {
            assert!(started.elapsed() < PATIENCE, "the spenders are stuck");
            std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        }
        if spenders.iter_mut().any(is_running) {
            kills_while_spending += 1;
            spenders.swap_remove(random.usize(..3));
            if kill % RESTART_PAUSE == RESTART_PAUSE / 2 {
                restart_database(&mut spenders);
            }
        }
    }
    assert!(kills_while_spending >= RESTART_PAUSE);
    assert!(
        spenders
            .iter_mut()
            .all(|spender| spender.0.wait().unwrap().success())
    );

    let paid = paid(&bank);
    let counted = used(&place.replica(), None, &payment(0)).await;
    assert!(
        paid <= counted && counted <= BUDGET,
        "paid {paid}, counted {counted}"
    );
    // A kill wastes only what was in flight: each caller's payment, and one that it gives back.
    let interruptions = KILLS + 3 * KILLS / RESTART_PAUSE;
    let most_wasted = interruptions * CALLS_IN_FLIGHT * 2 * LARGEST_PAYMENT;
    assert!(paid >= BUDGET - most_wasted, "paid {paid}");
}

/// Pays until not even the smallest payment fits.
async fn spend(store: &str) {
    let policy = |action: &Action| {
        let amount = action.get_payload()["amount"].as_u64().unwrap();
        Verdict::allow().with_charge(payment(amount))
    };
    let gate = Gate::builder(policy)
        .store(safenode_store::open(store).unwrap())
        .build();
    let bank = std::env::var("SPENDER_BANK").unwrap();
    let bank = File::options().append(true).open(bank).unwrap();
    let seed: u64 = std::env::var("SPENDER_SEED").unwrap().parse().unwrap();
    join_all((0..CALLS_IN_FLIGHT).map(async |caller| {
        let mut random = fastrand::Rng::with_seed(seed ^ caller);
        loop {
            let amount = random.u64(1..=LARGEST_PAYMENT);
            let action = Action::new("pay")
                .session_id(caller.to_string())
                .payload(json!({ "amount": amount }));
            match gate.check(&action).await {
                Ok(permit) if random.u8(..10) == 0 => permit.finish(Ending::NotRun),
                Ok(_) => (&bank).write_all(&[amount as u8]).unwrap(),
                Err(blocked) if blocked.cause() == Cause::Denied && amount == 1 => return,
                Err(_) => {}
            }
            tokio::time::sleep(Duration::from_millis(random.u64(..8))).await;
        }
    }))
    .await;
    gate.flush().await.unwrap();
}
