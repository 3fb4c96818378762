//! A local stand-in for the SafeNode service, for development and tests. It also answers OpenID
//! AuthZEN's evaluation endpoint.
//!
//! ```
//! use safenode_local::PolicyFile;
//! use safenode_local::server::{Fault, Server};
//! use safenode_sdk::{Action, Gate};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! let policy = PolicyFile::from_json(r#"{ "version": 1 }"#)?;
//! let server = Server::builder(policy).start().await?;
//! let gate = Gate::new(server.client().build()?);
//! assert!(gate.check(&Action::new("send_email")).await.is_ok());
//!
//! server.script([Fault::HangUp]);
//! assert!(gate.check(&Action::new("send_email")).await.is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod authzen;
mod connections;
mod handler;
mod limits;
mod reply;
mod request;
mod workload;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use axum::routing::post;
use safenode_sdk::store::Store;
use safenode_sdk::{Client, ClientBuilder, Gate, GateBuilder, Observer, Recorder, SafeNode};
use secrecy::{ExposeSecret, SecretString};
use tokio::task::JoinHandle;

use self::handler::{Hosted, Shared, lock};
use self::limits::Limits;
use self::workload::Workload;
use crate::LivePolicy;

const DEFAULT_READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Something to go wrong with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Answer with this status.
    Status(u16),
    /// Answer 429 with a `Retry-After`.
    Throttle {
        /// The header's value.
        retry_after_secs: u64,
    },
    /// Wait this long, then answer as usual.
    Delay(Duration),
    /// Answer 200 with a web page.
    Garbage,
    /// Close the connection without an answer.
    HangUp,
}

/// Builds a [`Server`].
#[derive(Debug)]
#[must_use]
pub struct ServerBuilder {
    gate: GateBuilder,
    address: SocketAddr,
    key: Option<SecretString>,
    read_timeout: Duration,
    limits: Limits,
}

/// A running server. Dropping it stops it and closes its connections.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

impl ServerBuilder {
    /// Where to listen. By default a free port on loopback. The server speaks plain HTTP.
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// The key that requests must carry. By default a random one; see [`Server::api_key`].
    pub fn api_key(self, key: impl AsRef<str>) -> Self {
        Self {
            key: Some(key.as_ref().trim().into()),
            ..self
        }
    }

    /// Throttles after `limit` requests within any `window`. The hosted service allows 60 a minute.
    pub fn rate_limit(mut self, limit: u64, window: Duration) -> Self {
        self.limits.set_rate(limit, window);
        self
    }

    /// Refuses after this many evaluations in a calendar month, in UTC.
    pub fn monthly_cap(mut self, cap: u64) -> Self {
        self.limits.set_monthly_cap(cap);
        self
    }

    /// Keeps the policy's limits and labels in `store`. Without one, a call that needs either is
    /// denied.
    pub fn store(mut self, store: impl Store) -> Self {
        self.gate = self.gate.store(store);
        self
    }

    /// Counts the [rate limit](Self::rate_limit) and the [cap](Self::monthly_cap) in `store`, and
    /// not in this server's memory.
    pub fn count_requests_in(mut self, store: impl Store) -> Self {
        self.limits.set_store(store);
        self
    }

    /// How long a request's body may take to arrive. 10 s by default.
    pub fn read_timeout(self, read_timeout: Duration) -> Self {
        Self {
            read_timeout,
            ..self
        }
    }

    /// Writes each evaluation with `recorder`, such as a decision log. One that cannot be written
    /// is answered with a deny.
    pub fn recorder(mut self, recorder: impl Recorder) -> Self {
        self.gate = self.gate.recorder(recorder);
        self
    }

    /// Shows each evaluation to `observer`, as for metrics.
    pub fn observer(self, observer: impl Observer) -> Self {
        Self {
            gate: self.gate.observer(observer),
            ..self
        }
    }

    /// Binds the address and serves in the background.
    ///
    /// # Errors
    ///
    /// If the key is empty, or the address cannot be bound.
    pub async fn start(self) -> io::Result<Server> {
        let key = match self.key {
            Some(key) if key.expose_secret().is_empty() => {
                return Err(io::Error::other("the server's API key is empty"));
            }
            Some(key) => key,
            None => random_key()?,
        };
        let listener = connections::bind(self.address)?;
        let shared = Arc::new(Shared {
            gate: self.gate.build(),
            key,
            read_timeout: self.read_timeout,
            limits: self.limits,
            faults: Mutex::default(),
            workload: Workload::new(),
        });
        let app = Router::new()
            .route("/api/v1/evaluate", post(handler::evaluate))
            .merge(authzen::routes())
            .fallback(handler::not_found)
            .with_state(Arc::clone(&shared));
        Ok(Server {
            address: listener.local_addr()?,
            shared,
            task: tokio::spawn(connections::serve(listener, app)),
        })
    }
}

fn random_key() -> io::Result<SecretString> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("sn_{:032x}", u128::from_le_bytes(bytes)).into())
}

impl Server {
    /// Starts a server for `policy`, in any format. A [`LivePolicy`] follows its file.
    pub fn builder(policy: impl Into<LivePolicy>) -> ServerBuilder {
        ServerBuilder {
            gate: Gate::builder(Hosted(policy.into()))
                .reviews_elsewhere()
                .sees_no_endings(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            key: None,
            read_timeout: DEFAULT_READ_TIMEOUT,
            limits: Limits::new(),
        }
    }

    /// The base URL for a client.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The key that requests must carry.
    pub fn api_key(&self) -> &str {
        self.shared.key.expose_secret()
    }

    /// A client's builder with this server's URL and key.
    pub fn client(&self) -> ClientBuilder<SafeNode> {
        Client::builder()
            .base_url(self.url())
            .api_key(self.api_key())
    }

    /// Makes the next requests go wrong, one fault each.
    pub fn script(&self, faults: impl IntoIterator<Item = Fault>) {
        lock(&self.shared.faults).extend(faults);
    }

    /// How many actions have been evaluated.
    pub fn evaluations(&self) -> u64 {
        self.shared.limits.evaluations()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
