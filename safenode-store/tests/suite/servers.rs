//! A Postgres server that is down, slow, locked or not who it should be.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use safenode_sdk::store::{Charge, Committed, Store};
use safenode_sdk::{Action, Gate, Verdict};
use safenode_store::{AnyStore, open};
use tokio::net::TcpListener;
use tokio_postgres::{Client, NoTls};

use crate::relay::{Relay, address_of};
use crate::support::{Place, failure, one, postgres_url, take, taking, used};

/// A connection of the test's own, to the place's schema.
pub async fn owner(place: &Place) -> Client {
    let (client, socket) = tokio_postgres::connect(&postgres_url(), NoTls)
        .await
        .unwrap();
    tokio::spawn(socket);
    let sql = format!(r#"set search_path = "{}""#, schema(place));
    client.batch_execute(&sql).await.unwrap();
    client
}

fn schema(place: &Place) -> &str {
    place.text.split_once("schema=").unwrap().1
}

/// A gate that fails open, and counts every action but `read`.
fn counting(store: AnyStore) -> Gate {
    let policy = |action: &Action| match action.name() {
        "read" => Verdict::allow(),
        _ => Verdict::allow()
            .with_charge(one())
            .with_charge(Charge::new("budget", 1).per("ana").at_most(100)),
    };
    Gate::builder(policy).store(store).fail_open().build()
}

async fn blocked(gate: &Gate) -> String {
    gate.check(&Action::new("pay"))
        .await
        .unwrap_err()
        .to_string()
}

#[tokio::test]
async fn a_server_that_is_down_or_silent_blocks_by_name() {
    let password = ["tiger", "lily"].concat();
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for address in [down.local_addr().unwrap(), silent.local_addr().unwrap()] {
        let gate = counting(open(&format!("postgres://app:{password}@{address}/pay")).unwrap());
        let why = blocked(&gate).await;
        assert!(why.contains(&format!("Postgres at {address}/pay")), "{why}");
        assert!(!why.contains(&password));
        assert!(gate.check(&Action::new("read")).await.is_ok());
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_check_with_limits_is_one_round_trip() {
    let (relay, store) = Relay::start(&Place::postgres()).await;
    let gate = counting(store);
    gate.check(&Action::new("pay")).await.unwrap();
    relay.round_trips.store(0, SeqCst);
    for _ in 0..10 {
        gate.check(&Action::new("pay")).await.unwrap();
    }
    assert_eq!(relay.round_trips.load(SeqCst), 10);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_commit_whose_answer_is_lost_is_sent_again_and_counts_once() {
    let (relay, store) = Relay::start(&Place::postgres()).await;
    relay.loses_answer.store(true, SeqCst);
    assert!(take(&store, &one().at_most(1)).await);
    assert!(!relay.loses_answer.load(SeqCst));
    assert_eq!(used(&store, None, &one()).await, 1);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_commit_that_arrives_after_its_caller_gave_up_is_not_applied() {
    let (relay, store) = Relay::start(&Place::postgres()).await;
    assert!(take(&store, &one()).await);
    relay.holds_batch.store(true, SeqCst);
    assert!(failure(&store).await.contains("did not answer in time"));
    relay.release.notify_one();
    relay.answered.notified().await;
    assert_eq!(used(&store, None, &one()).await, 1);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_commit_waits_for_the_disk_even_if_the_server_is_set_not_to() {
    let place = Place::postgres();
    let url = format!("{}&options=-c%20synchronous_commit%3Doff", place.text);
    let store = open(&url).unwrap();
    assert!(take(&store, &one()).await);
    // A deferred trigger runs as the transaction commits, and this one reports the setting then.
    let report = "create function report() returns trigger language plpgsql as $$
                  begin raise 'waits: %', current_setting('synchronous_commit'); end $$;
                  create constraint trigger report after insert on commits
                  initially deferred for each row execute function report()";
    owner(&place).await.batch_execute(report).await.unwrap();
    assert!(failure(&store).await.ends_with("waits: on"));
    assert_eq!(used(&store, None, &one()).await, 1);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_locked_count_blocks_and_nothing_is_applied_later() {
    let place = Place::postgres();
    let gate = counting(place.replica());
    gate.check(&Action::new("pay")).await.unwrap();
    let owner = owner(&place).await;
    owner
        .batch_execute("begin; select from counts for update")
        .await
        .unwrap();
    assert!(
        blocked(&gate)
            .await
            .contains(schema(&place).split('-').next().unwrap())
    );
    owner.batch_execute("rollback").await.unwrap();
    gate.check(&Action::new("pay")).await.unwrap();
    assert_eq!(used(&place.replica(), None, &one()).await, 2);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_locked_count_fails_only_the_calls_that_need_it() {
    let place = Place::postgres();
    let store = open(&format!("{}&pool_size=1", place.text)).unwrap();
    assert!(take(&store, &one()).await);
    let owner = owner(&place).await;
    let lock = "begin; select from counts for update";
    owner.batch_execute(lock).await.unwrap();
    let free = one().per("ana");
    // The first of these shares the locked call's batch, and the second waits behind it.
    let others = async || {
        assert!(take(&store, &free).await);
        assert!(take(&store, &free).await);
    };
    let (why, ()) = tokio::join!(failure(&store), others());
    assert!(why.contains("locked"), "{why}");

    // A call that was put off is made once the row is free.
    let unlocking = async {
        others().await;
        owner.batch_execute("rollback").await.unwrap();
    };
    let locked = one();
    assert!(tokio::join!(biased; take(&store, &locked), unlocking).0);
    assert_eq!(used(&store, None, &locked).await, 2);
    assert_eq!(used(&store, None, &free).await, 4);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_call_with_time_left_outlives_its_batch() {
    let (relay, store) = Relay::start(&Place::postgres()).await;
    assert!(take(&store, &one()).await);
    // The first call's batch is never answered, so the next two wait, and then share a batch.
    let late = async |seconds| {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        relay.holds_batch.store(true, SeqCst);
        store.commit(&taking(None, &[one()])).await.is_ok()
    };
    let answers = tokio::join!(late(0), late(1), late(3));
    assert_eq!(answers, (false, false, true));
    assert_eq!(used(&store, None, &one()).await, 2);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_newer_schema_is_refused_and_a_missing_one_is_not_made_again() {
    let place = Place::postgres();
    let running = place.replica();
    assert!(take(&running, &one()).await);
    let owner = owner(&place).await;
    owner
        .batch_execute("update store_version set version = 99")
        .await
        .unwrap();
    for store in [&running, &place.replica()] {
        assert!(failure(store).await.contains("version 99"));
    }
    owner
        .batch_execute("update store_version set version = 1")
        .await
        .unwrap();
    assert!(take(&running, &one()).await);

    let drop = format!(r#"drop schema "{}" cascade"#, schema(&place));
    owner.batch_execute(&drop).await.unwrap();
    assert!(failure(&running).await.contains("does not exist"));
    assert!(failure(&running).await.contains("went while in use"));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn another_programs_tables_are_left_alone() {
    let place = Place::postgres();
    let owner = owner(&place).await;
    let sql = format!(
        r#"create schema "{}"; create table counts (n int)"#,
        schema(&place)
    );
    owner.batch_execute(&sql).await.unwrap();
    assert!(failure(&place.replica()).await.contains("already exists"));
    let tables = "select from pg_tables where schemaname = current_schema";
    assert_eq!(owner.query(tables, &[]).await.unwrap().len(), 1);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_role_that_owns_only_its_schema_is_enough() {
    let place = Place::postgres();
    let name = schema(&place);
    let sql = format!(
        r#"create role "{name}" login password '{name}';
           alter role "{name}" set default_transaction_isolation = serializable;
           create schema "{name}" authorization "{name}""#
    );
    owner(&place).await.batch_execute(&sql).await.unwrap();
    let url = |password| {
        format!(
            "postgres://{name}:{password}@{}/postgres?schema={name}",
            address_of(&place)
        )
    };
    assert!(take(&open(&url(name)).unwrap(), &one()).await);
    assert!(
        failure(&open(&url("wrong")).unwrap())
            .await
            .contains("authentication failed")
    );
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn tls_follows_sslmode_and_sslrootcert() {
    let place = Place::postgres();
    let owner = owner(&place).await;
    let folder = std::env::var("SAFENODE_TEST_POSTGRES_FOLDER").unwrap();
    // The certificate is for `localhost`. The last column says whether TLS is used, if it connects.
    let cases = [
        ("127.0.0.1", "", Some(true)),
        ("127.0.0.1", "sslmode=disable", Some(false)),
        ("127.0.0.1", "sslmode=require", Some(true)),
        (
            "127.0.0.1",
            "sslmode=require&sslrootcert=~/other-ca.pem",
            None,
        ),
        (
            "127.0.0.1",
            "sslmode=verify-ca&sslrootcert=~/ca.pem",
            Some(true),
        ),
        (
            "127.0.0.1",
            "sslmode=verify-full&sslrootcert=~/ca.pem",
            None,
        ),
        (
            "localhost",
            "sslmode=verify-full&sslrootcert=~/ca.pem",
            Some(true),
        ),
        ("localhost", "sslrootcert=~/other-ca.pem", None),
        ("localhost", "sslrootcert=~/missing.pem", None),
        ("localhost", "sslmode=verify-full", None),
    ];
    for (index, (host, parameters, expected)) in cases.into_iter().enumerate() {
        let name = format!("{}-{index}", schema(&place));
        let url = place.text.replace("127.0.0.1", host);
        let parameters = parameters.replace('~', &folder);
        let store = open(&format!("{url}&application_name={name}&{parameters}")).unwrap();
        let uses_tls = match store.commit(&taking(None, &[one()])).await {
            Ok(_) => {
                let sql = "select ssl from pg_stat_ssl join pg_stat_activity using (pid)
                           where application_name = $1";
                Some(owner.query_one(sql, &[&name]).await.unwrap().get(0))
            }
            Err(error) => {
                assert!(error.to_string().contains("cert"), "{error}");
                None
            }
        };
        assert_eq!(uses_tls, expected, "{host} {parameters}");
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_client_certificate_is_shown_to_the_server() {
    let place = Place::postgres();
    let name = schema(&place);
    let folder = std::env::var("SAFENODE_TEST_POSTGRES_FOLDER").unwrap();
    let identity = format!("sslcert={folder}/server.pem&sslkey={folder}/server.key");
    let store = open(&format!(
        "{}&application_name={name}&{identity}",
        place.text
    ))
    .unwrap();
    assert!(take(&store, &one()).await);
    let sql = "select client_dn from pg_stat_ssl join pg_stat_activity using (pid)
               where application_name = $1";
    let row = owner(&place).await.query_one(sql, &[&name]).await.unwrap();
    assert_eq!(row.get::<_, &str>(0), "/CN=localhost");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_day_ends_at_midnight_by_the_servers_clock() {
    let place = Place::postgres();
    let store = place.replica();
    assert!(take(&store, &one()).await);
    let owner = owner(&place).await;
    // Tokyo is nine hours ahead of UTC.
    let midnight: i64 = (30_000 * 24 - 9) * 3600;
    let stop_clock_at = async |seconds: i64| {
        let sql = format!(
            "create or replace function clock() returns bigint language sql volatile
             as 'select {seconds}::bigint * 1000000'"
        );
        owner.batch_execute(&sql).await.unwrap();
    };
    let window = "day (Asia/Tokyo)".parse().unwrap();
    let daily = Charge::new("daily", 1).at_most(1).within(window);
    // At the second time, the store still takes it for the day before, and the server decides.
    for (time, wait) in [(-2, 2), (0, 86_400), (3 * 86_400 + 400, 86_000)] {
        stop_clock_at(midnight + time).await;
        assert!(take(&store, &daily).await);
        let over = Committed::OverLimit {
            charge: 0,
            used: 1.into(),
            room_in: Some(Duration::from_secs(wait)),
        };
        let again = taking(None, std::slice::from_ref(&daily));
        assert_eq!(store.commit(&again).await, Ok(over));
    }
}
