//! Masked values that are sealed in a store.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use safenode_guard::{Guard, Json, SealKey, ToolCall};
use safenode_sdk::store::{MemoryStore, Selection, Store, Write};
use safenode_sdk::{Cause, Error, Gate};
use safenode_store::SqliteStore;
use serde_json::json;

use crate::limits::DistantStore;
use crate::masking::{Mail, NORA, builder, given, policy, seen, text, try_seen};

fn seal_key(seed: u64) -> SealKey {
    let mut rng = fastrand::Rng::with_seed(seed);
    let hex: String = (0..32).map(|_| format!("{:02x}", rng.u8(..))).collect();
    hex.parse().unwrap()
}

fn replica(store: impl Store) -> Guard {
    builder().store(store).seal_key(seal_key(1)).build()
}

fn look_up() -> ToolCall {
    ToolCall::new("look_up", json!({}))
}

#[tokio::test]
async fn replicas_on_one_file_agree_and_the_file_holds_no_plain_value() {
    let folder = tempfile::tempdir().unwrap();
    let open = || replica(SqliteStore::new(folder.path().join("state.db")).unwrap());
    let runs = [open().start("r"), open().start("r")];
    let record = |number: usize| json!([NORA, format!("own{number}@example.org")]);
    let at_once = (0..16).map(|number| seen(&runs[number % 2], record(number)));
    let results = join_all(at_once).await;
    let name = seen(&runs[0], json!({ "last_name": "Vikander" })).await;
    assert_eq!(seen(&runs[1], "Vikander").await, name["last_name"]);

    let restarted = open().start("r");
    for (number, result) in results.iter().enumerate() {
        assert_eq!(result[0], results[0][0]);
        let sent = given(&restarted, "send_email", json!({ "to": result })).await;
        assert_eq!(sent.unwrap()["to"], record(number));
    }
    let mut stored = String::new();
    for file in std::fs::read_dir(folder.path()).unwrap() {
        stored += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
    }
    assert!(stored.contains("masked"));
    for plain in ["example.org", "Vikander", text(&results[0][0])] {
        assert!(!stored.contains(plain), "{plain}");
    }

    restarted.end().await.unwrap();
    assert!(
        given(&runs[0], "send_email", json!({ "to": results[0] }))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn sealed_values_open_only_with_their_key_and_for_their_run() {
    let store = MemoryStore::new();
    let address = seen(&replica(store.clone()).start("a"), NORA).await;
    let other_key = builder().store(store.clone()).seal_key(seal_key(2)).build();
    let blocked = try_seen(&other_key.start("a"), NORA).await.unwrap_err();
    assert!(blocked.to_string().contains("another key"), "{blocked}");

    seen(&replica(store.clone()).start("b"), NORA).await;
    let gate = Gate::builder(policy()).store(store.clone()).build();
    let all = gate
        .read_documents(&Selection::after("masked", "", 9))
        .await
        .unwrap()
        .found;
    let swapped =
        [(0, 1), (1, 0)].map(|(to, from)| Write::put("masked", &all[to].key, &all[from].body));
    assert!(gate.write_documents(swapped.into()).await.unwrap());
    let sent = given(
        &replica(store).start("b"),
        "send_email",
        json!({ "to": address }),
    )
    .await;
    assert!(matches!(sent.unwrap_err().error(), Some(Error::Store(_))));
}

#[tokio::test]
async fn a_store_that_is_down_blocks_the_call_or_withholds_its_result() {
    let store = DistantStore::default();
    let run = replica(store.clone()).start("r");
    let failing = run.call(look_up(), async |_| {
        store.set_down(true);
        NORA.to_owned()
    });
    assert_eq!(failing.await.unwrap_err().cause(), Cause::Withheld);
    let blocked = try_seen(&run, NORA).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::NoVerdict);

    store.set_down(false);
    let address = seen(&run, NORA).await;
    let other = replica(store).start("r");
    assert!(
        given(&other, "send_email", json!({ "to": address }))
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn finish_withholds_what_only_finish_async_can_seal() {
    let run = replica(DistantStore::default()).start("r");
    let call = run.admit(look_up()).await.unwrap();
    let blocked = run.finish(&call, NORA.to_owned()).unwrap_err();
    assert!(blocked.to_string().contains("finish_async"), "{blocked}");
    let address = run.finish_async(&call, NORA.to_owned()).await.unwrap();
    assert!(address.starts_with("[MASKED_EMAIL_"));
    assert_eq!(run.finish(&call, NORA.to_owned()).unwrap(), address);
}

#[tokio::test]
async fn an_output_keeps_its_type_across_the_wait_even_if_it_is_not_send() {
    let run = replica(DistantStore::default()).start("r");
    let mail = Json(Mail { to: NORA.into() });
    let masked = run.call(look_up(), async |_| Ok::<_, ()>(mail)).await;
    assert!(masked.unwrap().unwrap().0.to.starts_with("[MASKED_"));

    let missing = io::Error::new(io::ErrorKind::NotFound, "a@example.org");
    let error = run
        .call(look_up(), async |_| Err::<(), _>(missing))
        .await
        .unwrap()
        .unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
    assert!(error.to_string().starts_with("[MASKED_"));

    let task = tokio::spawn(async move {
        let tool = |_| async { Err::<(), Box<dyn StdError>>("b@example.org".into()) };
        run.call(look_up(), tool)
            .await
            .unwrap()
            .unwrap_err()
            .to_string()
    });
    assert!(task.await.unwrap().starts_with("[MASKED_"));
}

#[tokio::test(start_paused = true)]
async fn sealed_values_last_while_the_run_is_used_and_then_expire() {
    let hour = Duration::from_secs(3600);
    let store = MemoryStore::new();
    let start = || {
        let builder = builder().store(store.clone()).seal_key(seal_key(1));
        builder.masking_idle_time(hour).build().start("r")
    };
    let arguments = json!({ "to": seen(&start(), NORA).await });
    for _ in 0..4 {
        tokio::time::advance(hour * 9 / 10).await;
        assert!(
            given(&start(), "send_email", arguments.clone())
                .await
                .is_ok()
        );
    }
    tokio::time::advance(hour * 2).await;
    assert!(given(&start(), "send_email", arguments).await.is_err());
}

#[test]
fn a_malformed_or_weak_key_is_refused_without_being_quoted() {
    for (key, expected) in [
        (String::new(), "must be 32 bytes"),
        ("correct horse".into(), "must be 32 bytes"),
        ("ab".repeat(32), "weak"),
        (format!("{}=", "A".repeat(43)), "weak"),
    ] {
        let error = SealKey::new(&key).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert!(key.is_empty() || !error.contains(&key));
    }
    assert!(SealKey::new(&format!("{}A=\n", safenode_tests::random(42))).is_ok());
}
