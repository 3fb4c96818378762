//! Finds the record of a call's check, so that another process can add its ending.
//!
//! A call is known by its run, its tool and its id. Where the host gives no id, it is taken for the
//! run's latest call of that tool.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use safenode_sdk::log::{Entry, ReadError, Reader, Record};
use safenode_sdk::store::{Selection, Write};
use safenode_sdk::{Action, Cause, Gate, Id, Outcome, PolicyDigest};
use serde_json::json;

use crate::log_options::LogOptions;

const SHELF: &str = "hook_calls";
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// How much of a log file's end is searched: a little, which is nearly always enough, then more.
const TAIL_BYTES: [u64; 2] = [16 << 10, 4 << 20];

/// A check's id, and the time since.
type Check = (Id, Duration);

/// Keeps the check's id, if the log is in the store. A log file is searched instead, so that it
/// needs no store.
pub async fn keep(log: &LogOptions, gate: &Gate, action: &Action, check: &Outcome) -> Result<()> {
    if log.log_to_store
        && let Some(id) = check.id()
    {
        let body = format!("{id} {}", Timestamp::now());
        let write = Write::put(SHELF, key(action), body).kept_for(KEPT_FOR);
        gate.write_documents(vec![write]).await?;
    }
    Ok(())
}

/// The check of this call, if it was recorded and has no ending yet.
pub async fn find(log: &LogOptions, gate: &Gate, action: &Action) -> Result<Option<Check>> {
    if log.log_to_store {
        return take_from_store(gate, action).await;
    }
    if let Some(path) = log.log.as_deref().filter(|path| path.is_file()) {
        for bytes in TAIL_BYTES {
            if let Some(record) = find_in_tail(path, bytes, action)? {
                return Ok(record.id.and_then(|id| read_check(&id, &record.time)));
            }
        }
    }
    Ok(None)
}

async fn take_from_store(gate: &Gate, action: &Action) -> Result<Option<Check>> {
    let documents = gate
        .read_documents(&Selection::one(SHELF, key(action)))
        .await?;
    let Some(kept) = documents.found.first() else {
        return Ok(None);
    };
    gate.write_documents(vec![Write::delete(SHELF, &kept.key)])
        .await?;
    let id_and_time = kept.body.split_once(' ');
    Ok(id_and_time.and_then(|(id, time)| read_check(id, time)))
}

fn key(action: &Action) -> String {
    let tool = action.get_tool().qualified_name();
    let call = json!([action.get_run(), tool, action.get_call_id()]);
    PolicyDigest::of(call.to_string()).to_string()
}

fn find_in_tail(path: &Path, bytes: u64, action: &Action) -> Result<Option<Record>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(bytes);
    file.seek(SeekFrom::Start(start))?;
    let mut checks = Vec::new();
    let mut ended = HashSet::new();
    for entry in Reader::new(BufReader::new(file)).entries() {
        match entry {
            Ok(Entry::Decision(record)) if is_check_of(&record, action) => checks.push(record),
            Ok(Entry::End(end)) => _ = ended.insert(end.id),
            Err(ReadError::Io(error)) => return Err(error.into()),
            Ok(Entry::Decision(_)) | Err(_) => {}
        }
    }
    let is_open = |record: &Record| record.id.as_ref().is_some_and(|id| !ended.contains(id));
    Ok(checks.into_iter().rfind(is_open))
}

fn is_check_of(record: &Record, action: &Action) -> bool {
    let tool = action.get_tool();
    (record.permitted || record.cause == Some(Cause::NeedsApproval))
        && record.run.as_deref() == action.get_run().as_deref()
        && record.call_id.as_deref() == action.get_call_id()
        && record.server.as_deref() == tool.server()
        && record.tool == tool.name()
}

fn read_check(id: &str, time: &str) -> Option<Check> {
    let id = Id::from_u128(u128::from_str_radix(id, 16).ok()?);
    let since = Timestamp::now().duration_since(time.parse().ok()?);
    Some((id, since.try_into().unwrap_or_default()))
}
