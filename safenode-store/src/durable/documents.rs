//! What both databases need to know about documents.

use std::collections::HashSet;

use safenode_sdk::store::count::{Micros, micros};
use safenode_sdk::store::{Commit, Write};

const LONGEST_KEY: usize = 255;
/// What a write weighs beside its text, in bytes.
const WRITE_WEIGHT: usize = 2 << 10;
const HEAVIEST_COMMIT: usize = 32 << 20;

/// The most that the writes of a batch weigh, unless it is one commit.
pub(super) const HEAVIEST_BATCH: usize = 4 << 20;
/// The most expired documents that one search removes. It is more than a full batch adds.
pub(crate) const DOCUMENTS_PRUNED_AT_ONCE: u16 = 2500;

/// Roughly how much work a commit's writes are, in bytes.
pub(super) fn weight(commit: &Commit) -> usize {
    let bodies = commit.writes.iter().filter_map(|write| write.body.as_ref());
    commit.writes.len() * WRITE_WEIGHT + bodies.map(String::len).sum::<usize>()
}

/// Refuses writes that a database cannot make, before they can fail the rest of a batch.
pub(super) fn check_writes(commit: &Commit) -> Result<(), &'static str> {
    if commit.writes.is_empty() {
        return Ok(());
    }
    if commit.gives_back.is_some() {
        return Err("a commit that gives back cannot write documents");
    }
    if weight(commit) > HEAVIEST_COMMIT {
        return Err("a commit's documents may take 32 MiB, counting 2 KiB more for each");
    }
    let mut seen = HashSet::new();
    for write in &commit.writes {
        if write.shelf.len().max(write.key.len()) > LONGEST_KEY {
            return Err("a document's shelf and key may each have 255 bytes");
        }
        if !seen.insert((write.shelf, &write.key)) {
            return Err("a commit writes one document twice");
        }
    }
    Ok(())
}

/// How long the document is kept, unless that is for ever. It is short enough to add to a time.
pub(crate) fn lifetime(write: &Write) -> Option<Micros> {
    write.keep_for.map(|time| micros(time).min(Micros::MAX / 2))
}
