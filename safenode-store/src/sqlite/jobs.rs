//! Does one job, inside a transaction that has the file to itself.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, params};
use safenode_sdk::Id;
use safenode_sdk::store::count::Micros;
use safenode_sdk::store::{Amount, Charge, Committed, Snapshot};

use super::counts::{self, Stored};
use super::{documents, runs};
use crate::durable::rows::{self, RowId};
use crate::durable::{Answer, Job, Request};

pub(super) fn run(db: &Connection, job: &Job, now: Micros) -> Result<Answer> {
    let run = job.subject.run.as_deref().map(rows::id_of);
    if let Some(run) = run {
        match job.request {
            Request::EndRun => runs::end(db, run)?,
            _ => runs::touch(db, run, job, now)?,
        }
    }
    let work = Work { db, job, run, now };
    Ok(match &job.request {
        Request::Read => Answer::Snapshot(work.read()?),
        Request::Commit => Answer::Committed(work.commit()?),
        Request::EndRun => Answer::Ended,
        Request::Usage => Answer::Usage(counts::usage(db, now)?),
        Request::Documents(selection) => Answer::Documents {
            now,
            found: documents::select(db, selection, now)?,
        },
    })
}

struct Work<'a> {
    db: &'a Connection,
    job: &'a Job,
    run: Option<RowId>,
    now: Micros,
}

impl<'a> Work<'a> {
    fn read(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot {
            history: Arc::new(runs::history(self.db, self.run, &self.job.subject)?),
            used: self.used_by_each()?,
            room_in: Vec::new(),
        };
        for (charge, used) in self.job.subject.charges.iter().zip(&snapshot.used) {
            snapshot.room_in.push(if charge.fits(*used) {
                None
            } else {
                self.room_in(charge, Amount::ZERO)?
            });
        }
        Ok(snapshot)
    }

    fn commit(&self) -> Result<Committed> {
        let commit = &self.job.subject;
        if let Some(taken) = commit.gives_back {
            self.give_back(taken)?;
        }
        let mut used = self.used_by_each()?;
        if commit.gives_back.is_none() && !self.is_repeat()? {
            if let Some(refusal) = self.refusal(&used)? {
                return Ok(refusal);
            }
            self.apply()?;
            for (charge, used) in commit.charges.iter().zip(&mut used) {
                *used = used.plus(rows::added_to_count(commit, charge));
            }
        }
        Ok(Committed::Done { used })
    }

    fn is_repeat(&self) -> Result<bool> {
        let mut statement = self
            .db
            .prepare_cached("select 1 from commits where id = ?")?;
        statement.exists([rows::commit_id(self.job.subject.id)])
    }

    /// Why the commit cannot be made on top of what is `used`, if it cannot.
    fn refusal(&self, used: &[Amount]) -> Result<Option<Committed>> {
        let commit = &self.job.subject;
        if let Some(judged) = commit.history_version
            && judged != runs::history(self.db, self.run, commit)?.version()
        {
            return Ok(Some(Committed::HistoryChanged));
        }
        for (index, (charge, used)) in commit.charges.iter().zip(used).enumerate() {
            let pending = commit.pending_before(index);
            let used = used.plus(pending);
            if !charge.fits(used) {
                return Ok(Some(Committed::OverLimit {
                    charge: index,
                    used,
                    room_in: self.room_in(charge, pending)?,
                }));
            }
        }
        if !documents::are_as_expected(self.db, &commit.writes, self.now)? {
            return Ok(Some(Committed::Conflict));
        }
        Ok(None)
    }

    fn apply(&self) -> Result<()> {
        let commit = &self.job.subject;
        if let Some(run) = self.run
            && self.job.adds_to_run()
        {
            runs::add(self.db, run, self.job, self.now)?;
        }
        for charge in &commit.charges {
            let stored = match self.find(charge)? {
                Some(stored) => stored,
                None => Stored::start(self.db, commit, charge, self.now)?,
            };
            stored.add(commit, charge, self.now)?;
        }
        documents::write_all(self.db, commit, self.now)?;
        if self.job.has_changes() {
            self.db
                .prepare_cached("insert into commits (id, at) values (?, ?)")?
                .execute(params![rows::commit_id(commit.id), self.now])?;
        }
        Ok(())
    }

    fn give_back(&self, taken: Id) -> Result<()> {
        let mut claim = self.db.prepare_cached(
            "update commits set is_given_back = 1 where id = ? and not is_given_back returning at",
        )?;
        let taken_at = claim.query_row([rows::commit_id(taken)], |row| row.get(0));
        let Some(taken_at) = taken_at.optional()? else {
            return Ok(());
        };
        for charge in &self.job.subject.charges {
            if let Some(stored) = self.find(charge)? {
                stored.give_back(charge.amount(), taken_at)?;
            }
        }
        Ok(())
    }

    fn find(&self, charge: &Charge) -> Result<Option<Stored<'a>>> {
        Stored::find(self.db, &self.job.subject, charge)
    }

    fn used_by_each(&self) -> Result<Vec<Amount>> {
        let used = |charge| match self.find(charge)? {
            Some(stored) => stored.count.used(charge.window(), self.now),
            None => Ok(Amount::ZERO),
        };
        self.job.subject.charges.iter().map(used).collect()
    }

    fn room_in(&self, charge: &Charge, pending: Amount) -> Result<Option<Duration>> {
        match self.find(charge)? {
            Some(stored) => stored.count.room_in(charge, pending, self.now),
            None => Ok(None),
        }
    }
}
