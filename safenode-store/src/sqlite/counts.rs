//! Counts, as rows.

use std::str::FromStr;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use safenode_sdk::store::count::{Count, GRACE, Micros, Slot, Slots, lifetime, micros};
use safenode_sdk::store::{Amount, Charge, Commit, LimitUse};

use crate::durable::rows::{self, Description};

/// A count that has been read from its row.
pub(super) struct Stored<'a> {
    pub count: Count<SlotRows<'a>>,
    /// The window of its latest charge, as text.
    window: Option<String>,
}

pub(super) struct SlotRows<'a> {
    db: &'a Connection,
    /// The count's place in its table.
    place: i64,
}

impl<'a> Stored<'a> {
    pub fn find(db: &'a Connection, subject: &Commit, charge: &Charge) -> Result<Option<Self>> {
        db.prepare_cached(
            "select place, started_at, opened_at, last_at, total, closings, time_window
             from counts where id = ?",
        )?
        .query_row([rows::count_id(subject, charge)], |row| Self::read(db, row))
        .optional()
    }

    pub fn start(
        db: &'a Connection,
        subject: &Commit,
        charge: &Charge,
        now: Micros,
    ) -> Result<Self> {
        let run = subject.run.as_deref().filter(|_| rows::is_per_run(charge));
        let check_at = run.is_none().then_some(now + micros(GRACE));
        let window = charge.window().map(ToString::to_string);
        db.prepare_cached(
            "insert into counts (id, limit_name, key, run, observed, check_at,
                                 started_at, opened_at, last_at, total, closings, limit_id)
             values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?7, '0', 0, ?8)",
        )?
        .execute(params![
            rows::count_id(subject, charge),
            charge.limit(),
            rows::key_of(subject, charge).map(rows::shown),
            run.map(rows::id_of),
            subject.observed,
            check_at,
            now,
            rows::limit_id(subject, charge),
        ])?;
        let place = db.last_insert_rowid();
        note_lifetime(db, subject, charge)?;
        Ok(Self {
            count: Count::new(SlotRows { db, place }, now),
            window,
        })
    }

    pub fn add(mut self, subject: &Commit, charge: &Charge, now: Micros) -> Result<()> {
        let window = charge.window().map(ToString::to_string);
        if window != self.window {
            note_lifetime(self.count.closed.db, subject, charge)?;
            self.window = window;
        }
        self.count.add(charge, now)?;
        self.save(charge.max())
    }

    pub fn give_back(mut self, amount: Amount, taken_at: Micros) -> Result<()> {
        self.count.give_back(amount, taken_at)?;
        self.save(None)
    }

    fn read(db: &'a Connection, row: &Row<'_>) -> Result<Self> {
        let count = Count {
            closed: SlotRows {
                db,
                place: row.get(0)?,
            },
            started_at: row.get(1)?,
            opened_at: row.get(2)?,
            open: Slot {
                at: row.get(3)?,
                total: row.get::<_, Parsed<_>>(4)?.0,
            },
            closings: row.get(5)?,
        };
        Ok(Self {
            count,
            window: row.get(6)?,
        })
    }

    fn save(self, max: Option<Amount>) -> Result<()> {
        let count = self.count;
        let mut statement = count.closed.db.prepare_cached(
            "update counts set opened_at = ?, last_at = ?, total = ?, closings = ?,
                               max = coalesce(?, max), time_window = ?
             where place = ?",
        )?;
        statement.execute(params![
            count.opened_at,
            count.open.at,
            count.open.total.to_string(),
            count.closings,
            max.map(|max| max.to_string()),
            self.window,
            count.closed.place,
        ])?;
        Ok(())
    }
}

fn note_lifetime(db: &Connection, subject: &Commit, charge: &Charge) -> Result<()> {
    if !rows::is_per_run(charge) {
        db.prepare_cached(
            "insert into limits values (?1, ?2)
             on conflict do update set lifetime = ?2 where lifetime < ?2",
        )?
        .execute(params![rows::limit_id(subject, charge), lifetime(charge)])?;
    }
    Ok(())
}

pub(super) fn usage(db: &Connection, now: Micros) -> Result<Vec<LimitUse>> {
    let mut statement = db.prepare(
        "select place, started_at, opened_at, last_at, total, closings, time_window,
                limit_name, key, run is not null as is_per_run, observed, max
         from counts left join runs on runs.id = run
         where run is null or expires_at > ?",
    )?;
    let mut rows = statement.query([now])?;
    let mut uses = Vec::new();
    while let Some(row) = rows.next()? {
        let description = Description {
            limit: row.get("limit_name")?,
            key: row.get("key")?,
            is_per_run: row.get("is_per_run")?,
            observed: row.get("observed")?,
            max: parse_optional(row, "max")?,
            window: parse_optional(row, "time_window")?,
        };
        let count = Stored::read(db, row)?.count;
        let used = count.used(description.window.as_ref(), now)?;
        if used > Amount::ZERO {
            uses.push(description.with_used(used));
        }
    }
    Ok(uses)
}

impl SlotRows<'_> {
    fn find(&self, sql: &str, time: Micros) -> Result<Option<Slot>> {
        let read = |row: &Row<'_>| {
            Ok(Slot {
                at: row.get(0)?,
                total: row.get::<_, Parsed<_>>(1)?.0,
            })
        };
        let mut statement = self.db.prepare_cached(sql)?;
        statement.query_row([self.place, time], read).optional()
    }
}

impl Slots for SlotRows<'_> {
    type Error = rusqlite::Error;

    fn last_before(&self, time: Micros) -> Result<Option<Slot>> {
        let sql = "select at, total from slots where count = ? and at < ? order by at desc limit 1";
        self.find(sql, time)
    }

    fn first_from(&self, time: Micros) -> Result<Option<Slot>> {
        let sql = "select at, total from slots where count = ? and at >= ? order by at limit 1";
        self.find(sql, time)
    }

    fn put(&mut self, slot: Slot) -> Result<()> {
        self.db
            .prepare_cached("insert or replace into slots values (?, ?, ?)")?
            .execute(params![self.place, slot.at, slot.total.to_string()])?;
        Ok(())
    }

    fn delete(&mut self, time: Micros) -> Result<()> {
        self.db
            .prepare_cached("delete from slots where count = ? and at = ?")?
            .execute([self.place, time])?;
        Ok(())
    }
}

/// A value that is kept as text.
struct Parsed<T>(T);

impl<T: FromStr<Err: std::error::Error + Send + Sync + 'static>> FromSql for Parsed<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value
            .as_str()?
            .parse()
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

fn parse_optional<T>(row: &Row<'_>, column: &str) -> Result<Option<T>>
where
    Parsed<T>: FromSql,
{
    let value: Option<Parsed<T>> = row.get(column)?;
    Ok(value.map(|parsed| parsed.0))
}
