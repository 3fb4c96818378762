//! A client's connections, and its cap on calls in flight, for each runtime that uses it.
//!
//! A connection makes progress only while the runtime that opened it runs. If runtimes shared
//! connections, one that is blocked would make the service look dead to the others.

use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::{self, Handle};
use tokio::sync::{Semaphore, oneshot};
use tower::layer::layer_fn;

use super::connector::Connector;
use super::{FOREVER, deadline, lock};
use crate::{ConfigError, Detail, Error};

/// Starts an HTTP client with the owner's settings, given how long connecting may take.
pub(crate) type MakeBuilder = Box<dyn Fn(Duration) -> reqwest::ClientBuilder + Send>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolSettings {
    pub max_in_flight: usize,
    /// The owner's limit on connecting, for a call with the client's own deadline.
    pub connect_timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connection {
    Pooled,
    /// Opened for one request. Other pooled connections may be as stale as one that just failed.
    New,
}

/// reqwest fixes these two settings when a client is built, so each pair has its own client.
struct HttpClient {
    connection: Connection,
    connect_timeout: Duration,
    http: reqwest::Client,
}

pub(crate) struct Pools {
    make_builder: Mutex<MakeBuilder>,
    settings: PoolSettings,
    /// The client's own deadline.
    timeout: Duration,
    state: Mutex<State>,
}

struct State {
    pools: Vec<Arc<Pool>>,
    /// For the next runtime. Building a client reads the system's certificates, which is slow.
    spare: Vec<HttpClient>,
}

pub(super) struct Pool {
    runtime: runtime::Id,
    /// A task on the runtime holds the other end, so this closes when the runtime is gone.
    runtime_alive: oneshot::Sender<()>,
    slots: Arc<Semaphore>,
    clients: Mutex<Vec<HttpClient>>,
}

impl Pools {
    /// Builds the first HTTP client at once, so that a wrong setting is reported now.
    pub fn new(
        make_builder: MakeBuilder,
        settings: PoolSettings,
        timeout: Duration,
    ) -> Result<Self, ConfigError> {
        let pools = Self {
            make_builder: Mutex::new(make_builder),
            settings,
            timeout: timeout.min(FOREVER),
            state: Mutex::new(State {
                pools: Vec::new(),
                spare: Vec::new(),
            }),
        };
        let first = pools.build(Connection::Pooled, pools.connect_timeout(pools.timeout))?;
        lock(&pools.state).spare.push(first);
        Ok(pools)
    }

    pub(super) fn max_in_flight(&self) -> usize {
        self.settings.max_in_flight.min(Semaphore::MAX_PERMITS)
    }

    /// The pool of the runtime that the caller is on.
    pub(super) fn current(&self) -> Result<Arc<Pool>, Error> {
        let handle =
            Handle::try_current().map_err(|error| Error::OutOfResources(Detail::new(error)))?;
        let runtime = handle.id();
        let mut state = lock(&self.state);
        let is_current = |pool: &&Arc<Pool>| pool.runtime == runtime && !pool.is_orphaned();
        if let Some(pool) = state.pools.iter().find(is_current) {
            return Ok(Arc::clone(pool));
        }

        let mut clients = std::mem::take(&mut state.spare);
        // A runtime's connections close with it, so its HTTP clients can serve another.
        for orphan in state.pools.extract_if(.., |pool| pool.is_orphaned()) {
            clients = std::mem::take(&mut *lock(&orphan.clients));
        }
        let (runtime_alive, held_by_runtime) = oneshot::channel();
        handle.spawn(held_by_runtime);
        let pool = Arc::new(Pool {
            runtime,
            runtime_alive,
            slots: Arc::new(Semaphore::new(self.max_in_flight())),
            clients: Mutex::new(clients),
        });
        state.pools.push(Arc::clone(&pool));
        Ok(pool)
    }

    /// The pool's HTTP client for a call with this deadline.
    pub(super) fn http(
        &self,
        pool: &Pool,
        connection: Connection,
        timeout: Duration,
    ) -> Result<reqwest::Client, Error> {
        let connect_timeout = self.connect_timeout(timeout);
        let mut clients = lock(&pool.clients);
        for client in clients.iter() {
            if client.connection == connection && client.connect_timeout == connect_timeout {
                return Ok(client.http.clone());
            }
        }
        // The same settings have been built before, so only a lack on this machine can fail now.
        let client = self
            .build(connection, connect_timeout)
            .map_err(|error| Error::OutOfResources(Detail::new(error)))?;
        let http = client.http.clone();
        clients.push(client);
        Ok(http)
    }

    /// By default, connecting may take as long as the call can last. A limit is set all the same,
    /// because it is shared out among a host's addresses, so that a dead one is passed over.
    ///
    /// For a longer deadline than the client's, the limit doubles until it has grown as much. That
    /// keeps the HTTP clients few.
    fn connect_timeout(&self, timeout: Duration) -> Duration {
        let whole_call = self.timeout + deadline::overtime(self.timeout);
        let mut limit = self.settings.connect_timeout.unwrap_or(whole_call);
        let mut covered = self.timeout;
        while covered < timeout {
            covered *= 2;
            limit = limit.saturating_mul(2);
        }
        limit.min(FOREVER)
    }

    fn build(
        &self,
        connection: Connection,
        connect_timeout: Duration,
    ) -> Result<HttpClient, ConfigError> {
        // Waiting for another call's handshake must not use up a limit that the owner chose.
        let turn_wait = match self.settings.connect_timeout {
            Some(_) => Duration::ZERO,
            None => connect_timeout / 4,
        };
        let mut builder = lock(&self.make_builder)(connect_timeout);
        builder = match connection {
            Connection::Pooled => {
                builder.connector_layer(layer_fn(move |inner| Connector::new(inner, turn_wait)))
            }
            Connection::New => builder.pool_max_idle_per_host(0),
        };
        let http = builder.build().map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            ConfigError::new(format_args!("the HTTP client cannot be built: {cause}"))
        })?;
        Ok(HttpClient {
            connection,
            connect_timeout,
            http,
        })
    }
}

impl Pool {
    pub fn slots(&self) -> Arc<Semaphore> {
        Arc::clone(&self.slots)
    }

    fn is_orphaned(&self) -> bool {
        self.runtime_alive.is_closed()
    }
}
