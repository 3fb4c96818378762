//! A SQLite file that is missing, locked, damaged or not ours.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use safenode_sdk::store::Store;
use safenode_sdk::{Action, Gate, Verdict};

use crate::support::{Place, failure, one, take, taking, used};

#[cfg(unix)]
#[tokio::test]
async fn the_files_are_made_on_first_use_for_this_user_alone() {
    use std::os::unix::fs::PermissionsExt;

    let place = Place::sqlite();
    let store = place.replica();
    assert!(!place.scratch("state").exists());
    assert!(take(&store, &one()).await);
    let mode = |name: &str| {
        fs::metadata(place.scratch(name))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(mode("state"), 0o700);
    for ending in ["", "-wal", "-shm"] {
        assert_eq!(mode(&format!("state/store.db{ending}")), 0o600);
    }
}

#[tokio::test]
async fn a_foreign_or_damaged_file_is_refused_and_left_as_it_is() {
    let place = Place::sqlite();
    let foreign = place.scratch("foreign.db");
    let db = Connection::open(&foreign).unwrap();
    db.execute_batch("create table orders (id)").unwrap();
    drop(db);

    let store = place.replica();
    assert!(take(&store, &one()).await);
    let copy = place.scratch("copy.db");
    let db = Connection::open(&place.text).unwrap();
    db.execute("vacuum into ?", [copy.to_str()]).unwrap();
    let mut damaged = fs::read(&copy).unwrap();
    damaged[100..].fill(0xAB);

    let contents = [
        fs::read(&foreign).unwrap(),
        damaged,
        b"notes".repeat(999),
        b"\n".to_vec(),
    ];
    for (index, content) in contents.iter().enumerate() {
        let path = place.scratch(&format!("bad-{index}"));
        fs::write(&path, content).unwrap();
        let store = safenode_store::open(path.to_str().unwrap()).unwrap();
        let why = failure(&store).await;
        assert!(why.contains(&format!("bad-{index}")), "{why}");
        assert!(fs::read(&path).unwrap() == *content, "{why}");

        fs::copy(&copy, &path).unwrap();
        assert_eq!(used(&store, None, &one()).await, 1);
    }
}

#[tokio::test]
async fn a_newer_schema_is_refused_by_new_and_running_programs() {
    let place = Place::sqlite();
    let running = place.replica();
    assert!(take(&running, &one()).await);
    let db = Connection::open(&place.text).unwrap();
    db.pragma_update(None, "user_version", 99).unwrap();
    for store in [running, place.replica()] {
        assert!(failure(&store).await.contains("version 99"));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_is_deleted_or_replaced_blocks_until_it_is_back() {
    let place = Place::sqlite();
    let store = place.replica();
    let aside = place.scratch("aside");
    for ending in ["", "-wal", "-shm"] {
        let path = format!("{}{ending}", place.text);
        assert!(take(&store, &one()).await);
        fs::rename(&path, &aside).unwrap();
        assert!(failure(&store).await.contains("deleted or replaced"));
        assert!(!Path::new(&path).exists());
        fs::copy(&aside, &path).unwrap();
        assert!(failure(&store).await.contains("deleted or replaced"));
        fs::rename(&aside, &path).unwrap();
    }
    assert_eq!(used(&store, None, &one()).await, 3);
}

#[tokio::test]
async fn a_locked_file_blocks_by_name_and_nothing_is_applied_later() {
    let place = Place::sqlite();
    let store = place.replica();
    assert!(take(&store, &one()).await);
    let db = Connection::open(&place.text).unwrap();
    db.execute_batch("begin immediate").unwrap();

    let gate = Gate::builder(|_: &Action| Verdict::allow().with_charge(one()));
    let gate = gate.store(store.clone()).fail_open().build();
    let why = gate
        .check(&Action::new("pay"))
        .await
        .unwrap_err()
        .to_string();
    assert!(why.contains("store.db") && why.contains("locked"), "{why}");

    assert_eq!(store.usage().await.unwrap().len(), 1);

    let abandoned = taking(None, &[one()]);
    let moment = Duration::from_millis(20);
    assert!(
        tokio::time::timeout(moment, store.commit(&abandoned))
            .await
            .is_err()
    );
    tokio::time::sleep(moment * 10).await;
    db.execute_batch("rollback").unwrap();
    assert_eq!(used(&store, None, &one()).await, 1);
}

#[tokio::test]
async fn a_write_that_fails_half_way_takes_nothing() {
    let place = Place::sqlite();
    let store = place.replica();
    assert!(take(&store, &one()).await);
    let db = Connection::open(&place.text).unwrap();
    let refuse = "create trigger refuse before insert on commits
                  begin select raise(fail, 'the disk is full'); end";
    db.execute_batch(refuse).unwrap();
    assert!(failure(&store).await.contains("the disk is full"));
    db.execute_batch("drop trigger refuse").unwrap();
    assert_eq!(used(&store, None, &one()).await, 1);
}

#[tokio::test]
async fn a_folder_is_refused_as_one() {
    let folder = tempfile::tempdir().unwrap();
    let store = safenode_store::open(folder.path().to_str().unwrap()).unwrap();
    assert!(failure(&store).await.contains("it is a folder"));
}
