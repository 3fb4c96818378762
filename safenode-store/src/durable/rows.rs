//! How runs, counts and facts are named in a database.
//!
//! A row is found by a digest, so text of any length and content can name it.

use std::borrow::Cow;

use safenode_sdk::Id;
use safenode_sdk::redact::Redactor;
use safenode_sdk::store::{Amount, Charge, Commit, History, LimitUse, Scope, Success, Window};
use sha2::{Digest, Sha256};

/// How much of a key or a run's id is kept, to show to people.
const LONGEST_SHOWN: usize = 1024;

pub(crate) type RowId = [u8; 16];

fn digest(parts: &[&[u8]]) -> RowId {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let digest = hasher.finalize();
    digest.first_chunk().copied().unwrap_or_default()
}

/// The id of a run.
pub(crate) fn id_of(name: &str) -> RowId {
    digest(&[name.as_bytes()])
}

/// The charge's key, or its run's id, or nothing if it counts for everyone.
pub(crate) fn key_of<'a>(subject: &'a Commit, charge: &'a Charge) -> Option<&'a str> {
    match charge.scope() {
        Scope::Key(key) => Some(key),
        Scope::Run => subject.run.as_deref(),
        _ => None,
    }
}

pub(crate) fn is_per_run(charge: &Charge) -> bool {
    *charge.scope() == Scope::Run
}

/// The id of the charge's limit, which differs between the modes.
pub(crate) fn limit_id(subject: &Commit, charge: &Charge) -> RowId {
    digest(&[&[u8::from(subject.observed)], charge.limit().as_bytes()])
}

pub(crate) fn count_id(subject: &Commit, charge: &Charge) -> RowId {
    let key = key_of(subject, charge);
    let kind = [subject.observed, is_per_run(charge), key.is_some()].map(u8::from);
    digest(&[
        &kind,
        charge.limit().as_bytes(),
        key.unwrap_or_default().as_bytes(),
    ])
}

/// What is stored of a key to show to people. A credential in it is not.
pub(crate) fn shown(key: &str) -> Cow<'_, str> {
    let key = Redactor::new().redact_id(key, None);
    match key.get(..key.floor_char_boundary(LONGEST_SHOWN)) {
        Some(start) if start.len() < key.len() => format!("{start}…").into(),
        _ => key,
    }
}

/// A label or a success, as a row.
pub(crate) struct Fact<'a> {
    pub is_label: bool,
    pub name: &'a str,
    /// The turn's bits, since databases have no unsigned numbers.
    pub turn: Option<i64>,
}

impl<'a> Fact<'a> {
    pub fn all_of(commit: &'a Commit) -> Vec<Self> {
        let mut facts = Vec::new();
        for label in &commit.labels {
            facts.push(Self {
                is_label: true,
                name: label,
                turn: None,
            });
        }
        if let Some(success) = &commit.success {
            facts.push(Self {
                is_label: false,
                name: &success.tool,
                turn: success.turn.map(u64::cast_signed),
            });
        }
        facts
    }

    pub fn id(&self) -> RowId {
        digest(&[&[u8::from(self.is_label)], self.name.as_bytes()])
    }

    pub fn add_to(&self, history: &mut History) {
        if self.is_label {
            history.add_label(self.name);
        } else {
            history.add_success(Success {
                tool: self.name.to_owned(),
                turn: self.turn.map(i64::cast_unsigned),
            });
        }
    }
}

/// The columns that describe a count to people.
pub(crate) struct Description {
    pub limit: String,
    pub key: Option<String>,
    pub is_per_run: bool,
    pub observed: bool,
    pub max: Option<Amount>,
    pub window: Option<Window>,
}

impl Description {
    pub fn with_used(self, used: Amount) -> LimitUse {
        let (scope, run) = match self.key {
            run if self.is_per_run => (Scope::Run, run),
            Some(key) => (Scope::Key(key), None),
            None => (Scope::Everyone, None),
        };
        LimitUse {
            limit: self.limit,
            scope,
            run,
            observed: self.observed,
            used,
            max: self.max,
            window: self.window,
        }
    }
}

pub(crate) fn commit_id(id: Id) -> RowId {
    id.to_u128().to_be_bytes()
}

/// What the whole commit adds to this charge's count.
pub(crate) fn added_to_count(commit: &Commit, charge: &Charge) -> Amount {
    let mut added = Amount::ZERO;
    for other in &commit.charges {
        if other.limit() == charge.limit() && other.scope() == charge.scope() {
            added = added.plus(other.amount());
        }
    }
    added
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_stored_without_its_credential() {
        let token = format!("ghp_{}", "q7Zk2Lm9X".repeat(4));

        assert_eq!(shown(&token), "[REDACTED:api_key]");
        assert_eq!(shown("ana@example.org"), "ana@example.org");
    }
}
