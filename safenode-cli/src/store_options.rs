//! The option that says where limits and run history are kept.

use std::env::VarError;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use safenode_store::{AnyStore, SqliteStore};

pub const STORE_VARIABLE: &str = "SAFENODE_STORE";

#[derive(clap::Args)]
pub struct StoreOptions {
    /// Where limits and run history are kept: a SQLite file, a postgres:// URL, or memory [default:
    /// SAFENODE_STORE, or a file in your state folder]
    #[arg(long, global = true, value_name = "STORE")]
    store: Option<String>,
}

impl StoreOptions {
    /// The store that the user named, if they named one. Nothing is opened before its first use.
    pub fn named(&self) -> Result<Option<AnyStore>> {
        if let Some(place) = &self.store {
            return Ok(Some(safenode_store::open(place).context("--store")?));
        }
        match std::env::var(STORE_VARIABLE) {
            // An empty one is refused: taking the default would give this process its own budget.
            Ok(place) => Ok(Some(
                safenode_store::open(place.trim()).context(STORE_VARIABLE)?,
            )),
            Err(VarError::NotPresent) => Ok(None),
            Err(VarError::NotUnicode(_)) => bail!("{STORE_VARIABLE} is not UTF-8 text"),
        }
    }

    /// The store for a command that is of no use without one.
    pub fn required(&self) -> Result<AnyStore> {
        let store = self.named_or_default()?;
        store.context("there is no state folder; name a store with --store")
    }

    /// The store for a command that only looks at one, where a mistyped path must not make a new
    /// file.
    pub fn existing(&self) -> Result<AnyStore> {
        let store = self.required()?;
        if let AnyStore::Sqlite(_) = store
            && let Some(path) = self.store.clone().or(std::env::var(STORE_VARIABLE).ok())
            && !Path::new(path.trim()).exists()
        {
            bail!("there is no store at {path}");
        }
        Ok(store)
    }

    /// The named store, or the default one. There is none for a user with no home folder.
    pub fn named_or_default(&self) -> Result<Option<AnyStore>> {
        if let Some(store) = self.named()? {
            return Ok(Some(store));
        }
        let Some(file) = default_file() else {
            return Ok(None);
        };
        Ok(Some(AnyStore::Sqlite(SqliteStore::new(file)?)))
    }

    /// The files that the store is kept in, if it is SQLite.
    pub fn files(&self) -> Vec<PathBuf> {
        let file = match self.store.clone().or(std::env::var(STORE_VARIABLE).ok()) {
            Some(place) if place.trim() == "memory" || place.contains("://") => None,
            Some(place) => Some(PathBuf::from(place.trim())),
            None => default_file(),
        };
        let Some(file) = file else {
            return Vec::new();
        };
        let mut files = Vec::new();
        for suffix in ["", "-wal", "-shm", "-journal"] {
            let mut name = file.clone().into_os_string();
            name.push(suffix);
            files.push(name.into());
        }
        files
    }
}

fn default_file() -> Option<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::data_local_dir)?;
    Some(folder.join("safenode").join("store.db"))
}
