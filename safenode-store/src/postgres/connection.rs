//! One connection, and what it knows of the server's clock.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use safenode_sdk::store::LimitUse;
use safenode_sdk::store::count::{GRACE, Micros, micros};
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row, Statement};

use super::fault::Fault;
use super::{Postgres, documents, schema, usage, wire};
use crate::durable::documents::DOCUMENTS_PRUNED_AT_ONCE;
use crate::durable::{Answer, COMMIT_MEMORY, Job, PRUNED_AT_ONCE, Request};

/// How long a batch waits for a row, before the jobs that do not need it go on without the rest.
const LONGEST_LOCK_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    client: Client,
    schema: String,
    apply: Statement,
    clock: ServerClock,
    _socket: AbortOnDrop,
}

/// Closes the socket even while a statement is unanswered.
struct AbortOnDrop(JoinHandle<Result<(), tokio_postgres::Error>>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The server's clock, as last heard. The estimate is behind by the time that the answer took.
pub(super) struct ServerClock {
    heard_at: Instant,
    time: Micros,
}

impl ServerClock {
    fn showing(time: Micros) -> Self {
        Self {
            heard_at: Instant::now(),
            time,
        }
    }

    pub fn at(&self, instant: Instant) -> Micros {
        self.time + micros(instant.saturating_duration_since(self.heard_at))
    }
}

impl Connection {
    pub async fn open(postgres: &Postgres) -> Result<Self, Fault> {
        let settings = &postgres.settings;
        let tls = settings.tls.clone();
        let connector = tokio::task::spawn_blocking(move || tls.connector()).await;
        let connector = connector.map_err(|error| error.to_string())??;
        let (mut client, socket) = settings.config.connect(connector).await?;
        let socket = AbortOnDrop(tokio::spawn(socket));

        // Each statement must see what was committed while it waited for its locks.
        let isolation = "set default_transaction_isolation = 'read committed'";
        client.batch_execute(isolation).await?;
        let may_be_empty = !postgres.has_seen_tables.load(Ordering::SeqCst);
        schema::prepare(&mut client, &settings.schema, may_be_empty).await?;
        postgres.has_seen_tables.store(true, Ordering::SeqCst);

        let apply = format!(
            r#"select {} from "{}".apply({}, $1::text::jsonb, {}, $2)"#,
            wire::COLUMNS,
            settings.schema,
            schema::VERSION,
            micros(GRACE),
        );
        let apply = client.prepare(&apply).await?;
        let clock = read_clock(&client, &settings.schema).await?;
        Ok(Self {
            client,
            schema: settings.schema.clone(),
            apply,
            clock: ServerClock::showing(clock),
            _socket: socket,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Removes some old rows, and says whether there may be more.
    pub async fn prune(&self) -> Result<bool, Fault> {
        let sql = format!(
            r#"select "{0}".prune({1}, {2}, {PRUNED_AT_ONCE}, {DOCUMENTS_PRUNED_AT_ONCE})
               from "{0}".store_version where version = {3}"#,
            self.schema,
            micros(COMMIT_MEMORY),
            micros(GRACE),
            schema::VERSION,
        );
        match self.client.query_typed_opt(&sql, &[]).await? {
            Some(row) => Ok(row.try_get(0)?),
            None => Ok(false),
        }
    }

    pub async fn usage(&self) -> Result<Vec<LimitUse>, Fault> {
        let now = read_clock(&self.client, &self.schema).await?;
        usage::read(&self.client, &self.schema, now).await
    }

    pub async fn documents(&self, jobs: &[Job]) -> Result<Vec<Option<Answer>>, Fault> {
        let mut answers = Vec::new();
        for job in jobs {
            let Request::Documents(selection) = &job.request else {
                return Err("a batch mixes two kinds of job".to_owned().into());
            };
            let answer = documents::read(&self.client, &self.schema, selection).await?;
            answers.push(Some(answer));
        }
        Ok(answers)
    }

    /// Each job's answer, or `None` for one that was not done and can be sent again.
    ///
    /// Unless a row stays locked, this is one statement, one transaction and one round trip,
    /// which ends after the commit.
    pub async fn apply(
        &mut self,
        jobs: &[Job],
        deadline: Instant,
    ) -> Result<Vec<Option<Answer>>, Fault> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let patience = LONGEST_LOCK_WAIT.min(time_left / 2);
        // Zero would mean no limit.
        let lock_timeout = format!("{}ms", patience.as_millis().max(1));
        let requests = wire::encode(jobs, &self.clock, deadline)?;
        let rows = match self
            .client
            .query(&self.apply, &[&requests, &lock_timeout])
            .await
        {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                self.apply_unlocked(&requests).await?
            }
            rows => rows?,
        };
        if rows.len() != jobs.len() {
            return Err(Fault::unreadable("a row is missing"));
        }
        if let Some(row) = rows.last() {
            self.clock = ServerClock::showing(row.try_get("moment")?);
        }
        jobs.iter()
            .zip(&rows)
            .map(|(job, row)| wire::decode(job, row))
            .collect()
    }

    async fn apply_unlocked(&self, requests: &str) -> Result<Vec<Row>, Fault> {
        let sql = format!(
            r#"select {} from "{}".apply_unlocked({}, $1::jsonb, {})"#,
            wire::COLUMNS,
            self.schema,
            schema::VERSION,
            micros(GRACE),
        );
        Ok(self
            .client
            .query_typed(&sql, &[(&requests, Type::TEXT)])
            .await?)
    }
}

async fn read_clock(client: &Client, schema: &str) -> Result<Micros, Fault> {
    let sql = format!(r#"select "{schema}".clock()"#);
    Ok(client.query_typed_one(&sql, &[]).await?.try_get(0)?)
}
