//! Limits that count within a window, on the memory store, whose clock a test can move.

use std::time::Duration;

use safenode_sdk::store::{
    Charge, Commit, Committed, MemoryStore, Query, Snapshot, Store, StoreError, Window,
};
use safenode_sdk::{Action, Ending, Gate, Verdict};
use tokio::time::sleep;

use crate::limits::DistantStore;

const HOUR: Duration = Duration::from_secs(3600);

/// 100 for each user, within `window`.
fn budget(store: impl Store, window: Duration) -> Gate {
    let policy = move |action: &Action| {
        let amount = action.get_payload()["amount"].as_u64().unwrap();
        let charge = Charge::new("budget", amount)
            .per(action.get_user().unwrap())
            .at_most(100)
            .within(Window::sliding(window))
            .message("Too much.");
        Verdict::allow().with_charge(charge)
    };
    Gate::builder(policy).store(store).build()
}

fn pay(user: &str, amount: u64) -> Action {
    Action::new("pay")
        .user_id(user)
        .payload(serde_json::json!({ "amount": amount }))
}

async fn refusal(gate: &Gate, amount: u64) -> String {
    let blocked = gate.check(&pay("ana", amount)).await.unwrap_err();
    blocked.reasons().collect()
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_what_is_left_and_when_there_will_be_room() {
    let gate = budget(MemoryStore::new(), HOUR);
    gate.check(&pay("ana", 70)).await.unwrap();
    sleep(HOUR / 4).await;
    assert_eq!(
        refusal(&gate, 31).await,
        "Too much. There is 30 left of the limit of 100 per 1h. There will be room in 45 minutes."
    );
    assert!(refusal(&gate, 101).await.ends_with("can never fit."));
    sleep(HOUR * 3 / 4).await;
    assert!(gate.check(&pay("ana", 100)).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_longer_window_sees_the_calls_that_had_left_the_shorter_one() {
    let store = MemoryStore::new();
    let hourly = budget(store.clone(), HOUR);
    for _ in 0..3 {
        hourly.check(&pay("ana", 30)).await.unwrap();
        sleep(HOUR * 5).await;
    }
    assert!(store.usage().await.unwrap().is_empty());
    let daily = budget(store.clone(), HOUR * 24);
    assert!(refusal(&daily, 11).await.ends_with("in 9 hours."));
    daily.check(&pay("ana", 10)).await.unwrap();
    assert_eq!(store.usage().await.unwrap()[0].used, 100.into());
}

#[tokio::test(start_paused = true)]
async fn keys_that_have_left_their_window_make_room_in_a_full_store() {
    let gate = budget(MemoryStore::new().max_bytes(5000), HOUR);
    let mut users = 0;
    while gate.check(&pay(&users.to_string(), 100)).await.is_ok() {
        users += 1;
        assert!(users < 100, "the store has no bound");
    }
    sleep(HOUR / 2).await;
    assert!(gate.check(&pay("one more", 1)).await.is_err());
    sleep(HOUR).await;
    assert!(gate.check(&pay("one more", 1)).await.is_ok());
}

#[tokio::test]
async fn flush_writes_what_was_waiting_or_says_that_it_could_not() {
    let store = DistantStore::default();
    let gate = budget(store.clone(), HOUR);
    let permit = gate.check(&pay("ana", 100)).await.unwrap();
    store.set_down(true);
    permit.finish(Ending::NotRun);
    assert!(gate.flush().await.is_err());
    store.set_down(false);
    gate.flush().await.unwrap();
    drop((gate, permit));
    assert!(budget(store, HOUR).check(&pay("ana", 100)).await.is_ok());
}

/// A store that takes a second over each commit, however many there are at once.
struct SlowStore(MemoryStore);

impl Store for SlowStore {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        self.0.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        sleep(Duration::from_secs(1)).await;
        self.0.commit(commit).await
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        self.0.end_run(run).await
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_writes_go_to_the_store_many_at_a_time() {
    let memory = MemoryStore::new();
    let gate = budget(SlowStore(memory.clone()), HOUR);
    let mut permits = Vec::new();
    for user in 0..300 {
        permits.push(gate.check(&pay(&user.to_string(), 1)).await.unwrap());
    }
    for permit in permits {
        permit.finish(Ending::NotRun);
    }
    sleep(Duration::from_secs(5)).await;
    assert_eq!(memory.usage().await.unwrap(), []);
}
