//! Whether a run's host reports how its tools end.
//!
//! If the hook is set up only before tools, a tool may have succeeded unseen, and `succeeded` must
//! not then say that it has not. So a run is marked when a call that a rule waits for is let
//! through, and cleared once the ending of such a call comes.

use std::time::Duration;

use safenode_sdk::store::{Expect, Selection, Write};
use safenode_sdk::{Action, Error, Gate, PolicyDigest};

const SHELF: &str = "hook_runs";
const UNREPORTED: &str = "unreported";
const REPORTED: &str = "reported";
/// Far longer than a run's history outlasts its last call.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub async fn may_miss_endings(gate: &Gate, action: &Action) -> bool {
    if !gate.reads_history(action) {
        return false;
    }
    let Some(key) = key(action) else {
        return true;
    };
    match gate.read_documents(&Selection::one(SHELF, key)).await {
        Ok(documents) => documents.found.iter().any(|mark| mark.body != REPORTED),
        Err(_) => true,
    }
}

pub async fn expect(gate: &Gate, action: &Action) -> Result<(), Error> {
    mark(gate, action, UNREPORTED, Expect::Absent).await
}

pub async fn confirm(gate: &Gate, action: &Action) -> Result<(), Error> {
    mark(gate, action, REPORTED, Expect::Anything).await
}

async fn mark(gate: &Gate, action: &Action, state: &str, expects: Expect) -> Result<(), Error> {
    if gate.notes_success(action)
        && let Some(key) = key(action)
    {
        let write = Write::put(SHELF, key, state).expecting(expects);
        gate.write_documents(vec![write.kept_for(KEPT_FOR)]).await?;
    }
    Ok(())
}

fn key(action: &Action) -> Option<String> {
    Some(PolicyDigest::of(action.get_run()?.as_bytes()).to_string())
}
