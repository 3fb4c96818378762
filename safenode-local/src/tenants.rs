//! A folder with a policy file for each tenant.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use safenode_sdk::{ByTenant, ConfigError};

use crate::PolicyFile;
use crate::file::{self, in_file};
use crate::live::{POLL_INTERVAL, Watcher};

/// A policy for each tenant, from the files `TENANT.toml` in `folder`. An action is denied if its
/// tenant has no file. A limit in such a file counts for that tenant alone, as `TENANT/ID`.
///
/// Files may be edited, added and deleted while the program runs, and that takes effect within two
/// seconds. An edit that does not load is a `tracing` error, and the last good policy stays. The
/// thread that watches the folder ends when the policy is dropped.
///
/// ```no_run
/// use safenode_local::{LivePolicy, watch_tenants};
/// use safenode_sdk::Gate;
///
/// let gate = Gate::builder(LivePolicy::watch("policy.toml")?)
///     .then(watch_tenants("tenants")?)
///     .build();
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
///
/// # Errors
///
/// If the folder cannot be listed, or one of its files does not load now.
pub fn watch_tenants(folder: impl AsRef<Path>) -> Result<Arc<ByTenant>, ConfigError> {
    let given = folder.as_ref();
    let mut folder = Folder {
        path: std::path::absolute(given).map_err(|error| in_file(given, error))?,
        watchers: HashMap::new(),
        was_listed: true,
    };
    let policies = Arc::new(ByTenant::new());
    for (tenant, path) in folder.files()? {
        let bytes = file::read(&path)?;
        insert(&policies, &tenant, PolicyFile::from_file(&path, &bytes)?);
        folder.watchers.insert(tenant, Watcher::after(path, bytes));
    }
    let in_force = Arc::downgrade(&policies);
    std::thread::Builder::new()
        .name("safenode-tenants".into())
        .spawn(move || folder.watch(&in_force))
        .map_err(|error| in_file(given, format_args!("it cannot be watched: {error}")))?;
    Ok(policies)
}

/// Files that were copied from one template must not spend each other's limits.
fn insert(policies: &ByTenant, tenant: &str, mut file: PolicyFile) {
    if let PolicyFile::Toml(policy) = &mut file {
        policy.tenant = Some(tenant.into());
    }
    policies.insert(tenant, file);
}

struct Folder {
    path: PathBuf,
    watchers: HashMap<String, Watcher>,
    /// So that a failure to list it is reported once.
    was_listed: bool,
}

impl Folder {
    /// Each tenant's file. Editors and Kubernetes keep their own under names that start with a dot.
    fn files(&self) -> Result<HashMap<String, PathBuf>, ConfigError> {
        let unreadable = |error| in_file(&self.path, error);
        let mut files = HashMap::new();
        for entry in std::fs::read_dir(&self.path).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if let Some(name) = entry.file_name().to_str()
                && let Some(tenant) = name.strip_suffix(".toml")
                && !name.starts_with('.')
            {
                files.insert(tenant.to_owned(), entry.path());
            }
        }
        Ok(files)
    }

    fn watch(mut self, policies: &Weak<ByTenant>) {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            match policies.upgrade() {
                Some(policies) => self.poll(&policies),
                None => return,
            }
        }
    }

    fn poll(&mut self, policies: &ByTenant) {
        let files = self.files();
        if let Err(error) = &files
            && self.was_listed
        {
            tracing::error!(%error, "the folder of tenants cannot be listed");
        }
        self.was_listed = files.is_ok();
        for (tenant, path) in files.unwrap_or_default() {
            self.watchers
                .entry(tenant)
                .or_insert_with(|| Watcher::of_new_file(path));
        }
        self.watchers.retain(|tenant, watcher| {
            match watcher.poll() {
                Some(Ok(policy)) => insert(policies, tenant, policy),
                Some(Err(_)) if watcher.is_gone() => {
                    tracing::warn!(
                        tenant,
                        "a tenant's policy is gone, so its actions are denied"
                    );
                    policies.remove(tenant);
                    return false;
                }
                Some(Err(error)) => {
                    tracing::error!(%error, "a tenant's policy does not load, and is ignored");
                }
                None => {}
            }
            true
        });
    }
}
