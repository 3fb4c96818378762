//! What the SQLite and Postgres stores have in common.
//!
//! A call becomes a [`Job`] in a queue. A thread of the store's own takes all the jobs that are
//! waiting and does them in one transaction, so that they share one write to disk. The caller only
//! waits on a channel, which works in any runtime and blocks none of its threads.

pub(crate) mod documents;
mod handle;
mod job;
pub(crate) mod rows;

use std::time::Duration;

pub(crate) use self::handle::{Backend, Handle, implement_store};
pub(crate) use self::job::{Answer, Job, Kind, Queue, Request, fail_all, take_batch, weed_out};

/// The most jobs in one transaction.
pub(crate) const LARGEST_BATCH: usize = 128;

/// For how long a commit can be repeated or given back.
pub(crate) const COMMIT_MEMORY: Duration = Duration::from_secs(60 * 60);

/// The pause between searches for old rows, unless the last one left some.
pub(crate) const PRUNING_PAUSE: Duration = Duration::from_secs(60);
/// The most rows of each kind that one search removes. It is more than a batch adds.
pub(crate) const PRUNED_AT_ONCE: u16 = 500;

/// The steps of `migrations` that a store at `version` still needs.
pub(crate) fn missing_steps(
    migrations: &'static [&'static str],
    version: i32,
) -> Result<&'static [&'static str], String> {
    let done = usize::try_from(version).unwrap_or(usize::MAX);
    migrations.get(done..).ok_or_else(|| {
        format!(
            "its schema has version {version}, and this program knows only up to {}; upgrade it",
            migrations.len()
        )
    })
}
