//! Opens the file, and brings its tables up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::fault::Fault;
use super::file;
use crate::durable::missing_steps;

/// The schema's version is how many of these have been run. Add to the end, and never edit one.
const MIGRATIONS: &[&str] = &[include_str!("1_tables.sql")];

/// Marks a database as a store.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SfNd");
const LONGEST_LOG_AT_START: u64 = 1 << 20;
const CACHED_STATEMENTS: usize = 48;

/// Connects to an existing file. Nothing is written to one that is neither a store nor empty.
pub(super) fn connect(path: &Path, may_be_empty: bool) -> Result<Connection, Fault> {
    let metadata = std::fs::metadata(path)?;
    if metadata.is_dir() {
        let why = "it is a folder; give the path of a file in it";
        return Err(Fault::Failed(why.to_owned()));
    }
    // SQLite takes a file of one byte for an empty one.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(not_a_store());
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(path, flags)?;
    // The worker waits for locks itself, so that it can keep each call's deadline.
    db.busy_timeout(Duration::ZERO)?;
    db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let steps = steps_to_take(&db)?;
    if steps.len() == MIGRATIONS.len() && !may_be_empty {
        return Err(Fault::Moved);
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    db.execute_batch(
        "pragma journal_mode = wal;
         pragma synchronous = full;
         pragma fullfsync = on;
         pragma temp_store = memory;
         pragma cache_size = -16000;
         pragma wal_autocheckpoint = 4000;
         pragma journal_size_limit = 32000000;",
    )?;
    if !steps.is_empty() {
        migrate(&mut db)?;
    }
    // Programs that exit after one call never start the log afresh, so it would grow without end.
    let log = std::fs::metadata(file::beside(path, "-wal")?);
    if log.is_ok_and(|log| log.len() > LONGEST_LOG_AT_START) {
        db.execute_batch("pragma wal_checkpoint(truncate)")?;
    }
    Ok(db)
}

/// Fails if another program has upgraded the schema since this one connected.
pub(super) fn check_version(db: &Connection) -> Result<(), Fault> {
    let mut statement = db.prepare_cached("pragma user_version")?;
    missing_steps(MIGRATIONS, statement.query_row([], |row| row.get(0))?)?;
    Ok(())
}

fn steps_to_take(db: &Connection) -> Result<&'static [&'static str], Fault> {
    // One statement, so that another process's first use is seen whole or not at all.
    let (application_id, version, has_tables): (i32, i32, bool) = db.query_row(
        "select application_id, user_version, exists (select 1 from sqlite_schema)
         from pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let is_empty = application_id == 0 && version == 0 && !has_tables;
    if application_id != APPLICATION_ID && !is_empty {
        return Err(not_a_store());
    }
    Ok(missing_steps(MIGRATIONS, version)?)
}

fn migrate(db: &mut Connection) -> Result<(), Fault> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been first.
    for step in steps_to_take(&transaction)? {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    Ok(transaction.commit()?)
}

fn not_a_store() -> Fault {
    Fault::Failed("it holds something other than a store, and was left as it is".to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_commit_waits_for_the_disk() {
        const FULL: i32 = 2;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        super::file::create(&path).unwrap();
        let db = super::connect(&path, true).ok().unwrap();
        let setting = |name| db.pragma_query_value(None, name, |row| row.get(0));
        assert_eq!(setting("synchronous"), Ok(FULL));
        assert_eq!(setting("fullfsync"), Ok(1));
    }
}
