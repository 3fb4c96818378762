//! What the durable stores do as days pass. Time is moved by making every row older.

use std::time::Duration;

use safenode_sdk::store::count::{Count, Micros, micros};
use safenode_sdk::store::{Charge, Committed, Selection, Store, Window, Write};

use crate::servers::owner;
use crate::support::{
    Place, giving_back, history, is_done, labelling, one, take, taking, used, writing,
};

on_durable_stores!(
    windows_agree_with_the_sdks_arithmetic_over_days,
    a_call_keeps_its_run_alive,
    old_rows_are_pruned_and_those_that_still_count_are_kept,
    an_amount_that_has_left_its_window_makes_no_room_when_given_back,
    expired_documents_are_pruned,
    a_refused_call_leaves_no_row,
    an_observed_call_does_not_keep_enforced_keys,
);

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

enum Database {
    Sqlite(rusqlite::Connection),
    Postgres(tokio_postgres::Client),
}

impl Database {
    async fn of(place: &Place) -> Self {
        place.replica().usage().await.unwrap();
        if place.text.starts_with("postgres") {
            Self::Postgres(owner(place).await)
        } else {
            Self::Sqlite(rusqlite::Connection::open(&place.text).unwrap())
        }
    }

    async fn pass(&self, time: Duration) {
        let time = micros(time);
        let sql = format!(
            "update runs set expires_at = expires_at - {time};
             update commits set at = at - {time};
             update documents set expires_at = expires_at - {time};
             update slots set at = at - {time};
             update counts set started_at = started_at - {time}, opened_at = opened_at - {time},
                 last_at = last_at - {time}, check_at = check_at - {time}"
        );
        match self {
            Self::Sqlite(db) => db.execute_batch(&sql).unwrap(),
            Self::Postgres(client) => client.batch_execute(&sql).await.unwrap(),
        }
    }

    async fn rows(&self, table: &str) -> i64 {
        let sql = format!("select count(*) from {table}");
        match self {
            Self::Sqlite(db) => db.query_row(&sql, [], |row| row.get(0)).unwrap(),
            Self::Postgres(client) => client.query_one(&sql, &[]).await.unwrap().get(0),
        }
    }
}

fn within(amount: u64, length: Duration) -> Charge {
    Charge::new("budget", amount).within(Window::sliding(length))
}

async fn windows_agree_with_the_sdks_arithmetic_over_days(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    let mut random = fastrand::Rng::with_seed(15);
    let mut model = Count::new(Vec::new(), 0);
    let mut now: Micros = 0;
    let mut permitted = 0;
    // Calls are whole steps apart, and the window ends between steps, so real time plays no part.
    let step = MINUTE * 20;
    let length = step * 10 - step / 2;
    for _ in 0..400 {
        let charge = within(random.u64(1..30), length).at_most(100);
        let Ok(before) = model.used(charge.window(), now);
        match store
            .commit(&taking(None, std::slice::from_ref(&charge)))
            .await
            .unwrap()
        {
            Committed::Done { used } => {
                assert!(charge.fits(before));
                assert_eq!(used, [before.plus(charge.amount())]);
                let Ok(()) = model.add(&charge, now);
                permitted += charge.amount().to_u64();
            }
            Committed::OverLimit { used, room_in, .. } => {
                assert!(used == before && !charge.fits(before));
                let Ok(expected) = model.room_in(&charge, 0.into(), now);
                assert!(room_in.unwrap().abs_diff(expected.unwrap()) < step / 4);
            }
            other => panic!("{other:?}"),
        }
        let pause = step * random.u32(1..3);
        database.pass(pause).await;
        now += micros(pause);
    }
    assert!(database.rows("slots").await < model.closings * 3 / 4);
    assert_eq!(used(&store, None, &within(0, DAY * 99)).await, permitted);
}

async fn a_call_keeps_its_run_alive(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    assert!(is_done(&store, &labelling("a", "untrusted")).await);
    for _ in 0..2 {
        database.pass(DAY * 6).await;
        assert!(!is_done(&store, &taking(Some("a"), &[one().at_most(0)])).await);
        database.pass(DAY * 6).await;
        assert_eq!(history(&place.replica(), "a").await.version(), 1);
    }
    database.pass(DAY * 8).await;
    assert_eq!(history(&store, "a").await.version(), 0);
}

async fn old_rows_are_pruned_and_those_that_still_count_are_kept(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    let mut commit = labelling("a", "untrusted");
    commit.charges.push(one().per_run());
    assert!(is_done(&store, &commit).await);
    let edited = |key: &str, length| one().per(key).within(Window::sliding(length));
    let for_ever = Charge::new("for ever", 1);
    for charge in [
        within(1, DAY),
        within(1, DAY),
        edited("ana", DAY),
        edited("bo", DAY * 90),
    ] {
        assert!(take(&store, &charge).await);
        database.pass(MINUTE * 5).await;
    }
    assert!(take(&store, &for_ever).await);
    assert_eq!(database.rows("slots").await, 1);

    // A program prunes before its first call.
    database.pass(DAY * 40).await;
    assert_eq!(
        used(&place.replica(), None, &edited("ana", DAY * 90)).await,
        1
    );
    for table in ["runs", "facts", "commits", "slots"] {
        assert_eq!(database.rows(table).await, 0, "{table}");
    }
    assert_eq!(database.rows("counts").await, 3);

    database.pass(DAY * 90).await;
    assert_eq!(used(&place.replica(), None, &for_ever).await, 1);
    assert_eq!(database.rows("counts").await, 1);
}

async fn an_amount_that_has_left_its_window_makes_no_room_when_given_back(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    let taken = taking(None, &[within(60, MINUTE * 10)]);
    assert!(is_done(&store, &taken).await);
    database.pass(MINUTE * 15).await;
    assert!(take(&store, &within(70, MINUTE * 10)).await);
    assert!(is_done(&store, &giving_back(&taken)).await);
    assert_eq!(used(&store, None, &within(0, MINUTE * 10)).await, 70);
    assert_eq!(used(&store, None, &within(0, DAY)).await, 70);
}

async fn expired_documents_are_pruned(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    let commit = writing([
        Write::put("notes", "day", "").kept_for(DAY),
        Write::put("notes", "for ever", ""),
        Write::put("notes", "week", "").kept_for(DAY * 7),
        Write::delete("notes", "never"),
    ]);
    assert!(is_done(&store, &commit).await);
    database.pass(DAY * 2).await;
    let documents = store.documents(&Selection::after("notes", "", 9)).await;
    assert_eq!(documents.unwrap().found.len(), 2);
    assert_eq!(database.rows("documents").await, 3);
    assert!(take(&place.replica(), &one()).await);
    assert_eq!(database.rows("documents").await, 2);
}

async fn a_refused_call_leaves_no_row(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    assert!(take(&store, &one()).await);
    let refused = taking(None, &[one(), one().per("ana"), one().per("bo").at_most(0)]);
    assert!(!is_done(&store, &refused).await);
    assert!(is_done(&store, &giving_back(&refused)).await);
    assert_eq!(database.rows("counts").await, 1);
    assert_eq!(used(&store, None, &one()).await, 1);
}

async fn an_observed_call_does_not_keep_enforced_keys(place: Place) {
    let database = Database::of(&place).await;
    let store = place.replica();
    let mut observed = taking(None, &[Charge::new("budget", 1)]);
    observed.observed = true;
    assert!(is_done(&store, &observed).await);
    assert!(take(&store, &within(1, DAY).per("ana")).await);
    database.pass(DAY * 40).await;
    assert_eq!(used(&place.replica(), None, &one()).await, 0);
    assert_eq!(database.rows("counts").await, 1);
    assert!(store.usage().await.unwrap()[0].observed);
}
