//! Removes old rows, a few at a time.

use rusqlite::{Connection, Result, params};
use safenode_sdk::store::count::{GRACE, Micros, micros};

use crate::durable::documents::DOCUMENTS_PRUNED_AT_ONCE;
use crate::durable::{COMMIT_MEMORY, PRUNED_AT_ONCE};

/// Removes some old rows, and says whether there may be more.
pub(super) fn step(db: &Connection, now: Micros) -> Result<bool> {
    let commits = db.execute(
        "delete from commits where id in (select id from commits where at < ? limit ?)",
        params![now - micros(COMMIT_MEMORY), PRUNED_AT_ONCE],
    )?;
    let runs = db.execute(
        "delete from runs where id in (select id from runs where expires_at <= ? limit ?)",
        params![now, PRUNED_AT_ONCE],
    )?;
    let counts = check_counts(db, now)?;
    let documents = db.execute(
        "delete from documents
         where rowid in (select rowid from documents where expires_at <= ? limit ?)",
        params![now, DOCUMENTS_PRUNED_AT_ONCE],
    )?;
    let has_more_documents = documents == usize::from(DOCUMENTS_PRUNED_AT_ONCE);
    Ok(has_more_documents || [commits, runs, counts].contains(&PRUNED_AT_ONCE.into()))
}

/// Removes each count that is due, or says when it is next due. Gives how many were due.
fn check_counts(db: &Connection, now: Micros) -> Result<usize> {
    let mut statement = db.prepare(
        "select place, last_at, lifetime from counts join limits on limits.id = limit_id
         where check_at <= ? limit ?",
    )?;
    let due = statement.query_map(params![now, PRUNED_AT_ONCE], |row| row.try_into())?;
    let due: Vec<(i64, Micros, Micros)> = due.collect::<Result<_>>()?;
    for &(place, last_at, lifetime) in &due {
        let kept_until = (last_at + micros(GRACE)).saturating_add(lifetime);
        if kept_until <= now {
            db.prepare_cached("delete from counts where place = ?")?
                .execute([place])?;
        } else {
            db.prepare_cached("update counts set check_at = ? where place = ?")?
                .execute([kept_until, place])?;
        }
    }
    Ok(due.len())
}
