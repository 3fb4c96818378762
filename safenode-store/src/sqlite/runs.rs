//! Runs and their histories.

use rusqlite::{Connection, OptionalExtension, Result, params};
use safenode_sdk::store::count::Micros;
use safenode_sdk::store::{Commit, History};

use crate::durable::Job;
use crate::durable::rows::{Fact, RowId};

/// Notes that the run is in use, unless it has been idle for so long that it is over.
pub(super) fn touch(db: &Connection, run: RowId, job: &Job, now: Micros) -> Result<()> {
    let expires_at: Option<Micros> = db
        .prepare_cached("select expires_at from runs where id = ?")?
        .query_row([run], |row| row.get(0))
        .optional()?;
    match expires_at {
        Some(expires_at) if expires_at <= now => end(db, run),
        Some(expires_at) if expires_at < now + job.idle_time => {
            db.prepare_cached("update runs set expires_at = ? where id = ?")?
                .execute(params![now + job.lease(), run])?;
            Ok(())
        }
        _ => Ok(()),
    }
}

pub(super) fn end(db: &Connection, run: RowId) -> Result<()> {
    db.prepare_cached("delete from runs where id = ?")?
        .execute([run])?;
    Ok(())
}

/// Starts the run if it is new, and adds the commit's labels and success.
pub(super) fn add(db: &Connection, run: RowId, job: &Job, now: Micros) -> Result<()> {
    db.prepare_cached("insert into runs values (?, ?) on conflict do nothing")?
        .execute(params![run, now + job.lease()])?;
    let observed = job.subject.observed;
    for fact in Fact::all_of(&job.subject) {
        db.prepare_cached(
            "insert into facts (run, observed, id, is_label, name, turn)
             values (?, ?, ?, ?, ?, ?) on conflict do nothing",
        )?
        .execute(params![
            run,
            observed,
            fact.id(),
            fact.is_label,
            fact.name,
            fact.turn
        ])?;
    }
    Ok(())
}

pub(super) fn history(db: &Connection, run: Option<RowId>, subject: &Commit) -> Result<History> {
    let mut statement = db.prepare_cached(
        "select is_label, name, turn from facts where run = ? and observed = ? order by place",
    )?;
    let mut rows = statement.query(params![run, subject.observed])?;
    let mut history = History::default();
    while let Some(row) = rows.next()? {
        let name: String = row.get(1)?;
        let fact = Fact {
            is_label: row.get(0)?,
            name: &name,
            turn: row.get(2)?,
        };
        fact.add_to(&mut history);
    }
    Ok(history)
}
