//! A store that is chosen by a line of text.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use safenode_sdk::ConfigError;
use safenode_sdk::store::{
    Commit, Committed, Documents, LimitUse, MemoryStore, Query, Selection, Snapshot, Store,
    StoreError,
};

/// Whichever store [`open`] was asked for. Clones are the same store.
///
/// It prints as the store's name, which holds no password.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyStore {
    /// In this process's memory.
    Memory(MemoryStore),
    /// In a file.
    #[cfg(feature = "sqlite")]
    Sqlite(crate::SqliteStore),
    /// On a database server.
    #[cfg(feature = "postgres")]
    Postgres(crate::PostgresStore),
}

/// Evaluates `$call` with `$store` as the store inside `$any`.
macro_rules! with_store {
    ($any:expr, $store:ident => $call:expr) => {
        match $any {
            AnyStore::Memory($store) => $call,
            #[cfg(feature = "sqlite")]
            AnyStore::Sqlite($store) => $call,
            #[cfg(feature = "postgres")]
            AnyStore::Postgres($store) => $call,
        }
    };
}

/// The store at `place`: a SQLite file's path, a `postgres://` or `postgresql://` URL, or `memory`.
///
/// This only checks the text. Nothing is created or connected until the store is first used, so a
/// store that is down does not stop a program from starting.
///
/// ```
/// assert!(safenode_store::open("memory").is_ok());
/// assert!(safenode_store::open("redis://localhost").is_err());
/// ```
///
/// # Errors
///
/// If `place` is none of those, or needs a feature of this crate that is switched off.
pub fn open(place: &str) -> Result<AnyStore, ConfigError> {
    if place == "memory" {
        return Ok(AnyStore::Memory(MemoryStore::new()));
    }
    if place.starts_with("postgres://") || place.starts_with("postgresql://") {
        #[cfg(feature = "postgres")]
        return crate::PostgresStore::new(place).map(AnyStore::Postgres);
        #[cfg(not(feature = "postgres"))]
        return Err(missing_feature("postgres"));
    }
    // As a path, a mistyped address would give each replica a budget of its own.
    if place.trim().is_empty() || looks_like_an_address(place) {
        return Err(ConfigError::new(
            "a store is a file's path, a `postgres://` URL or `memory`",
        ));
    }
    #[cfg(feature = "sqlite")]
    return crate::SqliteStore::new(place).map(AnyStore::Sqlite);
    #[cfg(not(feature = "sqlite"))]
    Err(missing_feature("sqlite"))
}

fn looks_like_an_address(place: &str) -> bool {
    let place = place.trim().to_ascii_lowercase();
    let signs = [
        "://",
        "postgres:",
        "sqlite:",
        "postgresql:",
        "host=",
        "dbname=",
        "password=",
        ":memory:",
    ];
    // The colon of a Windows drive starts no password.
    let has_drive = cfg!(windows) && Path::new(&place).is_absolute();
    let has_password = place
        .split_once(':')
        .is_some_and(|(_, rest)| rest.contains('@'));
    signs.iter().any(|sign| place.contains(sign))
        || place.starts_with("postgres/")
        || place.starts_with("postgresql/")
        || (has_password && !has_drive)
}

#[cfg(not(all(feature = "sqlite", feature = "postgres")))]
fn missing_feature(feature: &str) -> ConfigError {
    ConfigError::new(format_args!(
        "this store needs the `{feature}` feature of safenode-store"
    ))
}

impl AnyStore {
    /// How long a run may go without a call before it ends. 7 days by default.
    #[must_use]
    pub fn idle_time(self, idle_time: Duration) -> Self {
        match self {
            Self::Memory(store) => Self::Memory(store.idle_time(idle_time)),
            #[cfg(feature = "sqlite")]
            Self::Sqlite(store) => Self::Sqlite(store.idle_time(idle_time)),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Self::Postgres(store.idle_time(idle_time)),
        }
    }
}

impl Store for AnyStore {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        with_store!(self, store => store.read(query).await)
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        with_store!(self, store => store.commit(commit).await)
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        with_store!(self, store => store.end_run(run).await)
    }

    async fn usage(&self) -> Result<Vec<LimitUse>, StoreError> {
        with_store!(self, store => store.usage().await)
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        with_store!(self, store => store.documents(selection).await)
    }
}

impl fmt::Display for AnyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory(_) => f.write_str("memory"),
            #[cfg(feature = "sqlite")]
            Self::Sqlite(store) => fmt::Display::fmt(store, f),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => fmt::Display::fmt(store, f),
        }
    }
}
