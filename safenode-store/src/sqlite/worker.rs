//! The thread that owns the connection.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use safenode_sdk::store::count::system_time;

use super::fault::Fault;
use super::file::{self, Watched};
use super::{jobs, prune, schema};
use crate::durable::{
    Answer, Job, Kind, LARGEST_BATCH, PRUNING_PAUSE, Queue, fail_all, take_batch, weed_out,
};

/// Short, since a busy process leaves the file free only for moments.
const BUSY_PAUSE: Duration = Duration::from_micros(500);
const LOCKED: &str = "it was locked or busy for too long";
const MOVED: &str = "it was deleted or replaced while in use; put it back, or restart this program";

pub(super) struct Worker {
    path: PathBuf,
    /// The file, once it has been opened.
    original: Option<Watched>,
    open: Option<Open>,
    next_pruning: Instant,
}

struct Open {
    db: Connection,
    /// The database, its log and the log's index. Without any one, processes would count apart.
    files: [Watched; 3],
}

impl Worker {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            original: None,
            open: None,
            next_pruning: Instant::now(),
        }
    }

    pub fn serve(mut self, mut queue: Queue) {
        let mut waiting = Vec::new();
        while queue.blocking_recv_many(&mut waiting, LARGEST_BATCH) > 0 {
            while !waiting.is_empty() {
                self.settle(&mut take_batch(&mut waiting));
            }
        }
    }

    /// Answers or fails every job of the batch.
    fn settle(&mut self, batch: &mut Vec<Job>) {
        loop {
            weed_out(batch, Duration::ZERO, LOCKED);
            if batch.is_empty() {
                return;
            }
            match self.attempt(batch) {
                Ok(answers) => {
                    for (job, answer) in batch.drain(..).zip(answers) {
                        job.answer(answer);
                    }
                }
                Err(Fault::Busy) => std::thread::sleep(BUSY_PAUSE),
                Err(Fault::Moved) => fail_all(batch, MOVED),
                Err(Fault::Failed(why)) => {
                    self.open = None;
                    fail_all(batch, why);
                }
            }
        }
    }

    fn attempt(&mut self, batch: &[Job]) -> Result<Vec<Answer>, Fault> {
        let open = match self.open.take() {
            Some(open) => open,
            None => self.connect()?,
        };
        let open = self.open.insert(open);
        // A transaction that only reads keeps no other process waiting.
        let only_reads = batch.iter().all(|job| job.kind() != Kind::Call);
        let behavior = if only_reads {
            TransactionBehavior::Deferred
        } else {
            TransactionBehavior::Immediate
        };
        let transaction = open.db.transaction_with_behavior(behavior)?;
        schema::check_version(&transaction)?;
        if !only_reads && Instant::now() >= self.next_pruning {
            // Set first, so that a row which cannot be removed does not fail every call.
            self.next_pruning = Instant::now() + PRUNING_PAUSE;
            if prune::step(&transaction, system_time())? {
                self.next_pruning = Instant::now();
            }
        }
        let mut answers = Vec::new();
        for job in batch {
            answers.push(jobs::run(&transaction, job, system_time())?);
        }
        if !open.files.iter().all(Watched::is_in_place) {
            return Err(Fault::Moved);
        }
        transaction.commit()?;
        Ok(answers)
    }

    fn connect(&mut self) -> Result<Open, Fault> {
        match &self.original {
            None => file::create(&self.path)?,
            Some(original) if original.is_in_place() => {}
            Some(_) => return Err(Fault::Moved),
        }
        let database = Watched::new(self.path.clone())?;
        let db = schema::connect(&self.path, self.original.is_none())?;
        // SQLite opens its log at the first read.
        schema::check_version(&db)?;
        let log = Watched::new(file::beside(&self.path, "-wal")?)?;
        let index = Watched::new(file::beside(&self.path, "-shm")?)?;
        self.original = Some(database.clone());
        Ok(Open {
            db,
            files: [database, log, index],
        })
    }
}
