//! Documents, as rows.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use safenode_sdk::Id;
use safenode_sdk::store::count::Micros;
use safenode_sdk::store::{Commit, Document, Expect, Keys, Selection, Write};

use crate::durable::documents::lifetime;
use crate::durable::rows::{self, RowId};

pub(super) fn select(db: &Connection, selection: &Selection, now: Micros) -> Result<Vec<Document>> {
    match &selection.keys {
        Keys::These(keys) => {
            let mut statement = db.prepare_cached(
                "select key, version, body from documents
                 where shelf = ? and key = ? and coalesce(expires_at > ?, true)",
            )?;
            let mut found = Vec::new();
            for key in BTreeSet::from_iter(keys) {
                let row = statement.query_row(params![selection.shelf, key, now], document);
                found.extend(row.optional()?);
            }
            Ok(found)
        }
        Keys::After { key, most } => {
            let most = i64::try_from(*most).unwrap_or(i64::MAX);
            db.prepare_cached(
                "select key, version, body from documents
                 where shelf = ? and key > ? and coalesce(expires_at > ?, true)
                 order by key limit ?",
            )?
            .query_map(params![selection.shelf, key, now, most], document)?
            .collect()
        }
    }
}

fn document(row: &Row<'_>) -> Result<Document> {
    Ok(Document {
        key: row.get("key")?,
        version: version(row)?,
        body: row.get("body")?,
    })
}

fn version(row: &Row<'_>) -> Result<Id> {
    let bytes: RowId = row.get("version")?;
    Ok(Id::from_u128(u128::from_be_bytes(bytes)))
}

pub(super) fn are_as_expected(db: &Connection, writes: &[Write], now: Micros) -> Result<bool> {
    for write in writes {
        if write.expects == Expect::Anything {
            continue;
        }
        let mut statement = db.prepare_cached(
            "select version from documents
             where shelf = ? and key = ? and coalesce(expires_at > ?, true)",
        )?;
        let stored = statement.query_row(params![write.shelf, write.key, now], version);
        if !write.expects.is_met_by(stored.optional()?) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn write_all(db: &Connection, commit: &Commit, now: Micros) -> Result<()> {
    let version = rows::commit_id(commit.id);
    for write in &commit.writes {
        if let Some(body) = &write.body {
            let expires_at = lifetime(write).map(|lifetime| now + lifetime);
            db.prepare_cached("insert or replace into documents values (?, ?, ?, ?, ?)")?
                .execute(params![write.shelf, write.key, version, expires_at, body])?;
        } else {
            db.prepare_cached("delete from documents where shelf = ? and key = ?")?
                .execute([write.shelf, &write.key])?;
        }
    }
    Ok(())
}
