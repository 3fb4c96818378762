//! The task that owns one connection of the pool.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Postgres;
use super::connection::Connection;
use super::fault::Fault;
use crate::durable::{
    Answer, Job, Kind, LARGEST_BATCH, PRUNING_PAUSE, Queue, fail_all, take_batch, weed_out,
};

/// A job with less time left is not sent, since the batch is given up at its earliest deadline.
const SHORTEST_ATTEMPT: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const NO_ANSWER: &str = "it did not answer in time";
const LOCKED: &str = "it was locked or busy for too long";

pub(super) struct Worker {
    postgres: Arc<Postgres>,
    connection: Option<Connection>,
    next_pruning: Instant,
    /// Whether the current batch has been sent, and so may have been committed.
    has_sent: bool,
}

impl Worker {
    pub fn new(postgres: Arc<Postgres>) -> Self {
        Self {
            postgres,
            connection: None,
            next_pruning: Instant::now(),
            has_sent: false,
        }
    }

    pub async fn serve(mut self, mut queue: Queue) {
        let mut waiting = Vec::new();
        while !waiting.is_empty() || queue.recv_many(&mut waiting, LARGEST_BATCH).await > 0 {
            let mut put_off = Vec::new();
            while !waiting.is_empty() {
                let mut batch = take_batch(&mut waiting);
                self.settle(&mut batch).await;
                put_off.append(&mut batch);
            }
            weed_out(&mut put_off, SHORTEST_ATTEMPT, LOCKED);
            if !put_off.is_empty() {
                // Newer jobs join them, and so do not wait for as long as the row stays locked.
                waiting = put_off;
                waiting.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(LARGEST_BATCH));
            }
        }
    }

    /// Answers or fails the jobs of the batch, and leaves in it those that the server put off.
    ///
    /// If the connection is lost on the way, the batch is sent again for as long as there is time:
    /// only an answer tells whether it was committed, and a commit counts once however often it is
    /// sent. A server that cannot be reached in the first place fails the batch at once.
    async fn settle(&mut self, batch: &mut Vec<Job>) {
        self.has_sent = false;
        let mut why = NO_ANSWER.to_owned();
        loop {
            weed_out(batch, SHORTEST_ATTEMPT, &why);
            let Some(deadline) = batch.iter().map(|job| job.deadline).min() else {
                return;
            };
            let attempt = self.attempt(batch, deadline);
            match tokio::time::timeout_at(deadline.into(), attempt).await {
                Ok(Ok(answers)) => {
                    for (job, answer) in std::mem::take(batch).into_iter().zip(answers) {
                        match answer {
                            Some(answer) => job.answer(answer),
                            None => batch.push(job),
                        }
                    }
                    return;
                }
                Ok(Err(fault)) if fault.is_passing && self.has_sent => {
                    why = fault.why;
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Ok(Err(fault)) => fail_all(batch, fault.why),
                // Only the jobs that are out of time fail.
                Err(_) => NO_ANSWER.clone_into(&mut why),
            }
        }
    }

    /// The connection is kept only if this succeeds.
    async fn attempt(
        &mut self,
        batch: &[Job],
        deadline: Instant,
    ) -> Result<Vec<Option<Answer>>, Fault> {
        let mut connection = match self.connection.take() {
            Some(connection) if !connection.is_closed() => connection,
            _ => Connection::open(&self.postgres).await?,
        };
        self.has_sent = true;
        // This comes first, or a program that exits after one call would never get to it.
        if Instant::now() >= self.next_pruning {
            self.next_pruning = Instant::now() + PRUNING_PAUSE;
            match connection.prune().await {
                Ok(true) => self.next_pruning = Instant::now(),
                Ok(false) => {}
                Err(fault) => tracing::warn!(error = fault.why, "old rows were not removed"),
            }
        }
        let answers = match batch.first().map(Job::kind) {
            Some(Kind::Usage) => {
                let uses = connection.usage().await?;
                batch
                    .iter()
                    .map(|_| Some(Answer::Usage(uses.clone())))
                    .collect()
            }
            Some(Kind::Documents) => connection.documents(batch).await?,
            Some(Kind::Call) | None => connection.apply(batch, deadline).await?,
        };
        self.connection = Some(connection);
        Ok(answers)
    }
}
