//! The store on a Postgres server.

mod connection;
mod documents;
mod fault;
mod schema;
mod settings;
mod tls;
mod usage;
mod wire;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use safenode_sdk::ConfigError;
use tokio::task::JoinSet;

use self::settings::Settings;
use self::worker::Worker;
use crate::durable::{Backend, Handle, Queue, implement_store};

/// A [`Store`](safenode_sdk::store::Store) on a Postgres server, which any number of replicas can
/// share. Clones are the same store, and share its connections.
///
/// It creates its schema and tables on first use. Beside those of libpq's URL parameters that
/// `tokio-postgres` knows, it takes these:
///
/// | parameter | default | meaning |
/// |---|---|---|
/// | `schema` | `safenode` | where the tables are: letters, digits, `_` and `-` |
/// | `pool_size` | 2 | the most connections, up to 64; each is opened when it is needed |
/// | `sslmode` | `verify-full`, or `prefer` on loopback | as in libpq |
/// | `sslrootcert` | the system's roots | a PEM file of the authorities to trust |
/// | `sslcert`, `sslkey` | none | PEM files of the client's certificate and key |
///
/// ```
/// use safenode_store::PostgresStore;
///
/// let store = PostgresStore::new("postgres://gate@db.internal/payments?schema=agents")?;
/// assert_eq!(store.to_string(), "Postgres at db.internal:5432/payments, schema agents");
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PostgresStore(Handle);

impl PostgresStore {
    /// The store at `url`. No connection is made until it is first used.
    ///
    /// # Errors
    ///
    /// If `url` is not a `postgres://` or `postgresql://` URL with a host, or has a parameter that
    /// is unknown or out of range.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        Ok(Self(Handle::new(Postgres {
            settings: Settings::parse(url)?,
            has_seen_tables: AtomicBool::new(false),
        })))
    }
}

implement_store!(PostgresStore);

struct Postgres {
    settings: Settings,
    /// Once they have been seen, missing tables are an error: new ones would reset every count.
    has_seen_tables: AtomicBool,
}

impl Backend for Postgres {
    fn connections(&self) -> usize {
        self.settings.pool_size
    }

    /// A connection lives in the runtime that made it, and a caller's may stop or stand still. So
    /// the store has its own.
    fn serve(self: Arc<Self>, queues: Vec<Queue>) -> std::io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let mut workers = JoinSet::new();
            for queue in queues {
                workers.spawn(Worker::new(Arc::clone(&self)).serve(queue));
            }
            while workers.join_next().await.is_some() {}
        });
        Ok(())
    }
}

impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
