//! One call, on its way to the database.

use std::fmt;
use std::time::{Duration, Instant};

use safenode_sdk::store::count::{Micros, micros};
use safenode_sdk::store::{Commit, Committed, Document, LimitUse, Scope, Selection, Snapshot};
use tokio::sync::{mpsc, oneshot};

use super::documents::{HEAVIEST_BATCH, weight};

/// Short of a gate's five seconds, so that the error that it reports is one that names the store.
const DEADLINE: Duration = Duration::from_secs(4);
const LONGEST_IDLE_TIME: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

pub(crate) type Queue = mpsc::Receiver<Job>;

pub(crate) enum Request {
    Read,
    Commit,
    EndRun,
    Usage,
    Documents(Selection),
}

/// Which jobs can share a batch, the most urgent first. Only calls change anything. The others can
/// be slow, and must not hold up or fail a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Call,
    Documents,
    Usage,
}

pub(crate) enum Answer {
    Snapshot(Snapshot),
    Committed(Committed),
    Ended,
    Usage(Vec<LimitUse>),
    Documents { now: Micros, found: Vec<Document> },
}

pub(crate) struct Job {
    pub request: Request,
    /// The run, mode and charges that the request is about. Only a commit makes the changes.
    pub subject: Commit,
    pub idle_time: Micros,
    pub deadline: Instant,
    reply: oneshot::Sender<Result<Answer, String>>,
}

impl Job {
    pub(super) fn new(
        request: Request,
        subject: Commit,
        idle_time: Duration,
        reply: oneshot::Sender<Result<Answer, String>>,
    ) -> Self {
        Self {
            request,
            subject,
            idle_time: micros(idle_time.min(LONGEST_IDLE_TIME)),
            deadline: Instant::now() + DEADLINE,
            reply,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.request {
            Request::Read | Request::Commit | Request::EndRun => Kind::Call,
            Request::Documents(_) => Kind::Documents,
            Request::Usage => Kind::Usage,
        }
    }

    /// Whether it would add something to its run, which must then be kept.
    pub fn adds_to_run(&self) -> bool {
        matches!(self.request, Request::Commit) && changes_run(&self.subject)
    }

    /// Whether it would change anything, and so must be recognised when it is repeated.
    pub fn has_changes(&self) -> bool {
        self.adds_to_run() || !self.subject.charges.is_empty() || !self.subject.writes.is_empty()
    }

    /// For how long to keep the run when it is renewed. That is a little more than the idle time,
    /// so that most calls need not renew it.
    pub fn lease(&self) -> Micros {
        self.idle_time + self.idle_time / 1000
    }

    pub fn answer(self, answer: Answer) {
        // The caller may have gone.
        let _ = self.reply.send(Ok(answer));
    }

    pub fn fail(self, why: impl fmt::Display) {
        let _ = self.reply.send(Err(why.to_string()));
    }
}

pub(super) fn changes_run(commit: &Commit) -> bool {
    let mut charges = commit.charges.iter();
    let counts_for_run = charges.any(|charge| *charge.scope() == Scope::Run);
    counts_for_run || !commit.labels.is_empty() || commit.success.is_some()
}

pub(crate) fn fail_all(batch: &mut Vec<Job>, why: impl fmt::Display) {
    for job in batch.drain(..) {
        job.fail(&why);
    }
}

/// Takes out the jobs that nobody waits for, and fails those with less than `needed` time left.
pub(crate) fn weed_out(batch: &mut Vec<Job>, needed: Duration, why: &str) {
    let cutoff = Instant::now() + needed;
    for job in batch.extract_if(.., |job| job.reply.is_closed() || job.deadline <= cutoff) {
        job.fail(why);
    }
}

/// Takes out the next batch: the first jobs of the most urgent kind, while they are light enough.
pub(crate) fn take_batch(waiting: &mut Vec<Job>) -> Vec<Job> {
    let kind = waiting.iter().map(Job::kind).min();
    let mut total = 0;
    let belongs = |job: &mut Job| {
        if Some(job.kind()) != kind {
            return false;
        }
        let is_first = total == 0;
        total += weight(&job.subject);
        is_first || total <= HEAVIEST_BATCH
    };
    waiting.extract_if(.., belongs).collect()
}
