//! Jobs as the types `request` and `answer` of the SQL functions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use safenode_sdk::store::count::{Micros, Total, lifetime, slot_length};
use safenode_sdk::store::{Amount, Charge, Commit, Committed, Expect, History, Snapshot, Write};
use serde::{Serialize, Serializer};
use tokio_postgres::Row;

use super::connection::ServerClock;
use super::fault::Fault;
use crate::durable::rows::{self, Fact, RowId};
use crate::durable::{Answer, Job, Request, documents};

/// What [`decode`] reads from the function `apply`.
pub(super) const COLUMNS: &str =
    "moment, (result).outcome, (result).used::text[], (result).room_in,
    array(select is_label from unnest((result).facts)) as are_labels,
    array(select name from unnest((result).facts)) as names,
    array(select turn from unnest((result).facts)) as turns";

#[derive(Serialize)]
struct WireRequest {
    kind: &'static str,
    not_before: Micros,
    deadline: Micros,
    observed: bool,
    run: Option<Uuid>,
    changes_run: bool,
    idle_time: Micros,
    lease: Micros,
    id: Option<Uuid>,
    history_version: Option<u64>,
    gives_back: Option<Uuid>,
    charges: Vec<WireCharge>,
    facts: Vec<WireFact>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<WireWrite>,
}

#[derive(Serialize)]
struct WireCharge {
    count: Uuid,
    limit_id: Uuid,
    limit_name: String,
    key: Option<String>,
    run: Option<Uuid>,
    amount: Amount,
    pending: Amount,
    added: Amount,
    max: Option<Amount>,
    time_window: Option<String>,
    lifetime: Micros,
    slot_length: Micros,
    midnights: Option<[Micros; 3]>,
}

#[derive(Serialize)]
struct WireFact {
    id: Uuid,
    is_label: bool,
    name: String,
    turn: Option<i64>,
}

#[derive(Serialize)]
struct WireWrite {
    shelf: String,
    key: String,
    expects_anything: bool,
    expected_version: Option<Uuid>,
    body: Option<String>,
    lifetime: Option<Micros>,
}

#[derive(Clone, Copy)]
struct Uuid(RowId);

impl Serialize for Uuid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:032x}", u128::from_be_bytes(self.0)))
    }
}

/// Text as a `bytea`, in which no character has a meaning.
fn bytea(text: &str) -> String {
    format!("\\x{}", hex::encode(text))
}

pub(super) fn encode(
    jobs: &[Job],
    clock: &ServerClock,
    deadline: Instant,
) -> Result<String, Fault> {
    let now = clock.at(Instant::now());
    let deadline = clock.at(deadline);
    let requests: Vec<_> = jobs.iter().map(|job| request(job, now, deadline)).collect();
    serde_json::to_string(&requests).map_err(|error| error.to_string().into())
}

fn request(job: &Job, now: Micros, deadline: Micros) -> WireRequest {
    let subject = &job.subject;
    let run = subject.run.as_deref().map(|run| Uuid(rows::id_of(run)));
    let mut request = WireRequest {
        kind: match job.request {
            Request::Commit => "commit",
            Request::EndRun => "end",
            Request::Read | Request::Usage | Request::Documents(_) => "read",
        },
        not_before: 0,
        deadline,
        observed: subject.observed,
        run,
        changes_run: job.adds_to_run() || matches!(job.request, Request::EndRun),
        idle_time: job.idle_time,
        lease: job.lease(),
        id: job.has_changes().then(|| Uuid(rows::commit_id(subject.id))),
        history_version: subject.history_version,
        gives_back: subject.gives_back.map(|id| Uuid(rows::commit_id(id))),
        charges: Vec::new(),
        facts: Vec::new(),
        writes: subject.writes.iter().map(wire_write).collect(),
    };
    for (index, charge) in subject.charges.iter().enumerate() {
        let charge = wire_charge(subject, index, charge, run, now);
        if let Some([period_start, ..]) = charge.midnights {
            request.not_before = request.not_before.max(period_start);
        }
        request.charges.push(charge);
    }
    for fact in Fact::all_of(subject) {
        request.facts.push(WireFact {
            id: Uuid(fact.id()),
            is_label: fact.is_label,
            name: bytea(fact.name),
            turn: fact.turn,
        });
    }
    request
}

fn wire_write(write: &Write) -> WireWrite {
    WireWrite {
        shelf: bytea(write.shelf),
        key: bytea(&write.key),
        expects_anything: write.expects == Expect::Anything,
        expected_version: match write.expects {
            Expect::Version(id) => Some(Uuid(rows::commit_id(id))),
            Expect::Anything | Expect::Absent => None,
        },
        body: write.body.as_deref().map(bytea),
        lifetime: documents::lifetime(write),
    }
}

fn wire_charge(
    subject: &Commit,
    index: usize,
    charge: &Charge,
    run: Option<Uuid>,
    now: Micros,
) -> WireCharge {
    WireCharge {
        count: Uuid(rows::count_id(subject, charge)),
        limit_id: Uuid(rows::limit_id(subject, charge)),
        limit_name: bytea(charge.limit()),
        key: rows::key_of(subject, charge).map(|key| bytea(&rows::shown(key))),
        run: run.filter(|_| rows::is_per_run(charge)),
        amount: charge.amount(),
        pending: subject.pending_before(index),
        added: rows::added_to_count(subject, charge),
        max: charge.max(),
        time_window: charge.window().map(ToString::to_string),
        lifetime: lifetime(charge),
        slot_length: slot_length(charge),
        midnights: midnights(charge, now),
    }
}

/// The server's own clock picks between this period and the next. It needs no time zones for that.
fn midnights(charge: &Charge, now: Micros) -> Option<[Micros; 3]> {
    let window = charge.window()?;
    let period = window.period_at(now)?;
    let next = window.period_at(period.end)?;
    Some([period.start, period.end, next.end])
}

/// The job's answer, or `None` if it reached the server outside its time or needs a locked row.
pub(super) fn decode(job: &Job, row: &Row) -> Result<Option<Answer>, Fault> {
    let used: Vec<&str> = row.try_get("used")?;
    let mut used = used
        .into_iter()
        .map(amount)
        .collect::<Result<Vec<_>, _>>()?;
    let waits: Vec<Option<Micros>> = row.try_get("room_in")?;
    let duration = |wait: Micros| Duration::from_micros(wait.unsigned_abs());
    let mut room_in = waits.into_iter().map(|wait| wait.map(duration));

    Ok(Some(match (row.try_get("outcome")?, &job.request) {
        ("out_of_time" | "locked", _) => return Ok(None),
        ("done", Request::Read) => Answer::Snapshot(Snapshot {
            history: Arc::new(history(row)?),
            used,
            room_in: room_in.collect(),
        }),
        ("done", Request::Commit) => Answer::Committed(Committed::Done { used }),
        ("done", Request::EndRun) => Answer::Ended,
        ("history_changed", _) => Answer::Committed(Committed::HistoryChanged),
        ("conflict", _) => Answer::Committed(Committed::Conflict),
        ("over_limit", _) if let Some(last) = used.pop() => {
            Answer::Committed(Committed::OverLimit {
                charge: used.len(),
                used: last,
                room_in: room_in.next().flatten(),
            })
        }
        _ => return Err(Fault::unreadable("the outcome is unknown")),
    }))
}

pub(super) fn amount(text: &str) -> Result<Amount, Fault> {
    text.parse()
        .map(Total::to_amount)
        .map_err(Fault::unreadable)
}

fn history(row: &Row) -> Result<History, Fault> {
    let are_labels: Vec<bool> = row.try_get("are_labels")?;
    let names: Vec<&[u8]> = row.try_get("names")?;
    let turns: Vec<Option<i64>> = row.try_get("turns")?;
    let mut history = History::default();
    for ((is_label, name), turn) in are_labels.into_iter().zip(names).zip(turns) {
        let name = str::from_utf8(name).map_err(Fault::unreadable)?;
        Fact {
            is_label,
            name,
            turn,
        }
        .add_to(&mut history);
    }
    Ok(history)
}
