//! A policy that follows the edits to its file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use safenode_sdk::{Action, ConfigError, Error, Policy, Results, Verdict};

use crate::file::{self, in_file};
use crate::{PolicyFile, TomlPolicy};

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How many readings in a row must agree. The first half of a file may well load, without its last
/// rules.
const STEADY_READINGS: usize = 4;

/// A policy file that is read again when it changes, within two seconds of the last write. An edit
/// that does not load changes nothing: the last good policy stays.
///
/// Clones are one policy. The thread that watches the file ends when the last of them is dropped.
///
/// ```no_run
/// use safenode_local::LivePolicy;
/// use safenode_sdk::Gate;
///
/// let gate = Gate::new(LivePolicy::watch("policy.toml")?);
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct LivePolicy(Arc<ArcSwap<PolicyFile>>);

impl LivePolicy {
    /// Loads the file and watches it. An edit that does not load is a `tracing` error.
    ///
    /// # Errors
    ///
    /// If the file does not load now.
    pub fn watch(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Self::watch_with(path, |edit| match edit {
            Ok(_) => tracing::info!("an edited policy is in force"),
            Err(error) => tracing::error!(%error, "an edited policy does not load, and is ignored"),
        })
    }

    /// [`watch`](Self::watch), with a function that is told what came of each edit.
    ///
    /// # Errors
    ///
    /// If the file does not load now.
    pub fn watch_with(
        path: impl AsRef<Path>,
        on_edit: impl FnMut(Result<&PolicyFile, ConfigError>) + Send + 'static,
    ) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let bytes = file::read(path)?;
        let policy = Self::from(PolicyFile::from_file(path, &bytes)?);
        // A pipe can be read only once.
        if !path.is_file() {
            return Ok(policy);
        }
        let path_now = std::path::absolute(path).map_err(|error| in_file(path, error))?;
        let watcher = Watcher::after(path_now, bytes);
        let in_force = Arc::downgrade(&policy.0);
        std::thread::Builder::new()
            .name("safenode-policy".into())
            .spawn(move || watcher.run(&in_force, on_edit))
            .map_err(|error| in_file(path, format_args!("it cannot be watched: {error}")))?;
        Ok(policy)
    }

    /// [`TomlPolicy::in_workspace`], for this policy and each edit of it.
    #[must_use]
    pub fn in_workspace(self, folder: impl AsRef<Path>) -> Self {
        self.change(|policy| policy.in_workspace(&folder))
    }

    /// [`TomlPolicy::protecting`], for this policy and each edit of it.
    #[must_use]
    pub fn protecting(self, file: impl AsRef<Path>) -> Self {
        self.change(|policy| policy.protecting(&file))
    }

    fn change(self, change: impl Fn(TomlPolicy) -> TomlPolicy) -> Self {
        self.0.rcu(|current| match &**current {
            PolicyFile::Toml(policy) => Arc::new(change(policy.clone()).into()),
            _ => Arc::clone(current),
        });
        self
    }

    /// The policy that is in force.
    pub fn current(&self) -> Arc<PolicyFile> {
        self.0.load_full()
    }
}

/// A policy that never changes.
impl<P: Into<PolicyFile>> From<P> for LivePolicy {
    fn from(policy: P) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(policy.into())))
    }
}

impl Policy for LivePolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.0.load().evaluate(action)
    }

    fn results(&self, action: &Action) -> Option<Results> {
        self.0.load().results(action)
    }

    fn notes_success(&self, action: &Action) -> bool {
        self.0.load().notes_success(action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        self.0.load().never_permits(action)
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.0.load().reads_history(action)
    }
}

/// Compares the file's bytes, since its time of change misses a quick edit or a swapped link.
pub(crate) struct Watcher {
    path: PathBuf,
    last_reading: Result<Vec<u8>, ConfigError>,
    times_seen: usize,
}

impl Watcher {
    /// For a file whose `bytes` are in force.
    pub fn after(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self {
            path,
            last_reading: Ok(bytes),
            times_seen: STEADY_READINGS,
        }
    }

    /// For a file that has just appeared.
    pub fn of_new_file(path: PathBuf) -> Self {
        Self {
            path,
            last_reading: Ok(Vec::new()),
            times_seen: 0,
        }
    }

    /// Whether the file has been deleted.
    pub fn is_gone(&self) -> bool {
        self.last_reading.is_err() && matches!(self.path.try_exists(), Ok(false))
    }

    fn run(
        mut self,
        policy: &Weak<ArcSwap<PolicyFile>>,
        mut on_edit: impl FnMut(Result<&PolicyFile, ConfigError>),
    ) {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let Some(policy) = policy.upgrade() else {
                return;
            };
            match self.poll() {
                Some(Ok(mut edited)) => {
                    if let PolicyFile::Toml(edited) = &mut edited
                        && let PolicyFile::Toml(earlier) = &**policy.load()
                    {
                        edited.surroundings = Arc::clone(&earlier.surroundings);
                    }
                    let edited = Arc::new(edited);
                    policy.store(Arc::clone(&edited));
                    on_edit(Ok(&edited));
                }
                Some(Err(error)) => on_edit(Err(error)),
                None => {}
            }
        }
    }

    /// What the file holds, if it has changed and has just come to rest.
    pub fn poll(&mut self) -> Option<Result<PolicyFile, ConfigError>> {
        let reading = file::read(&self.path);
        if reading != self.last_reading {
            self.last_reading = reading;
            self.times_seen = 0;
        }
        self.times_seen = self.times_seen.saturating_add(1);
        if self.times_seen != STEADY_READINGS {
            return None;
        }
        Some(match &self.last_reading {
            Ok(bytes) => PolicyFile::from_file(&self.path, bytes),
            Err(error) => Err(error.clone()),
        })
    }
}
