//! Fresh stores of each kind, and short ways to use them.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::PathBuf;
use std::sync::Arc;

use safenode_sdk::Id;
use safenode_sdk::store::{Amount, Charge, Commit, Committed, History, Query, Store, Write};
use safenode_store::AnyStore;
use tempfile::TempDir;

/// Where an empty store is.
pub struct Place {
    pub text: String,
    first: AnyStore,
    folder: TempDir,
}

impl Place {
    pub fn memory() -> Self {
        Self::new("memory".to_owned(), TempDir::new().unwrap())
    }

    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("state/store.db");
        Self::new(path.to_str().unwrap().to_owned(), folder)
    }

    pub fn postgres() -> Self {
        let url = format!("{}?schema=Test-{}", postgres_url(), Id::unique());
        Self::new(url, TempDir::new().unwrap())
    }

    fn new(text: String, folder: TempDir) -> Self {
        let first = safenode_store::open(&text).unwrap();
        Self {
            text,
            first,
            folder,
        }
    }

    /// The store as another process would have it, with connections of its own.
    pub fn replica(&self) -> AnyStore {
        match &self.first {
            AnyStore::Memory(_) => self.first.clone(),
            _ => safenode_store::open(&self.text).unwrap(),
        }
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub fn postgres_url() -> String {
    std::env::var("SAFENODE_TEST_POSTGRES").expect("run this under `.ci/postgres run`")
}

pub fn amount(text: &str) -> Amount {
    text.parse().unwrap()
}

pub fn taking(run: Option<&str>, charges: &[Charge]) -> Commit {
    let mut commit = Commit::new(run.map(Arc::from));
    commit.charges = charges.to_vec();
    commit
}

pub fn labelling(run: &str, label: &str) -> Commit {
    let mut commit = taking(Some(run), &[]);
    commit.labels.push(label.to_owned());
    commit
}

pub fn writing(writes: impl IntoIterator<Item = Write>) -> Commit {
    let mut commit = Commit::new(None);
    commit.writes.extend(writes);
    commit
}

pub fn giving_back(taken: &Commit) -> Commit {
    let mut commit = taking(taken.run.as_deref(), &taken.charges);
    commit.gives_back = Some(taken.id);
    commit
}

pub async fn is_done(store: &AnyStore, commit: &Commit) -> bool {
    matches!(store.commit(commit).await.unwrap(), Committed::Done { .. })
}

/// Takes a charge that belongs to no run, if it fits.
pub async fn take(store: &AnyStore, charge: &Charge) -> bool {
    is_done(store, &taking(None, std::slice::from_ref(charge))).await
}

pub async fn used(store: &AnyStore, run: Option<&str>, charge: &Charge) -> u64 {
    let mut query = Query::default();
    query.run = run;
    query.charges = std::slice::from_ref(charge);
    store.read(&query).await.unwrap().used[0].to_u64()
}

pub async fn history(store: &AnyStore, run: &str) -> Arc<History> {
    let mut query = Query::default();
    query.run = Some(run);
    store.read(&query).await.unwrap().history
}

/// Why the store takes no commit.
pub async fn failure(store: &AnyStore) -> String {
    let commit = taking(None, &[one()]);
    store.commit(&commit).await.unwrap_err().to_string()
}

pub fn one() -> Charge {
    Charge::new("calls", 1)
}
