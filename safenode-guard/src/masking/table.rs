//! One run's values and their placeholders.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::{Detail, Error, Id, Results};
use serde::{Deserialize, Serialize};

use super::find::Findings;
use super::placeholder;
use super::seeker::{Seeker, spellings};
use super::vault::Share;

/// The most that one run's values may [weigh](Entry::weight).
pub(super) const MOST_FOR_A_RUN: usize = 2 << 20;
/// What a value weighs beside its text.
const ENTRY_WEIGHT: usize = 64;
/// A shorter value, or a word of at most `LONGEST_COMMON_WORD` letters, is all over ordinary text.
const SHORTEST_SOUGHT: usize = 4;
const LONGEST_COMMON_WORD: usize = 8;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Entry {
    pub placeholder: String,
    pub value: Arc<str>,
    pub kind: String,
    pub is_number: bool,
    /// Whether it is looked for in all text, since the scanner alone might pass over it.
    pub is_sought: bool,
}

impl Entry {
    fn weight(&self) -> usize {
        self.value.len() + ENTRY_WEIGHT
    }

    pub fn is_name(&self) -> bool {
        self.kind == Results::NAME.name()
    }
}

/// It only grows, so that a placeholder never changes its meaning.
pub(super) struct Table {
    entries: Vec<Entry>,
    by_value: HashMap<Arc<str>, usize>,
    /// In lower case.
    by_placeholder: HashMap<String, usize>,
    seeker: Seeker,
    share: Share,
    /// The sealed document that it agrees with.
    pub sealed: Option<Stamp>,
}

#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub version: Id,
    /// By the store's clock, in seconds.
    pub written_at: i64,
}

impl Table {
    pub fn new(share: Share) -> Self {
        Self {
            entries: Vec::new(),
            by_value: HashMap::new(),
            by_placeholder: HashMap::new(),
            seeker: Seeker::default(),
            share,
            sealed: None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn of_value(&self, value: &str) -> Option<&Entry> {
        self.entries.get(*self.by_value.get(value)?)
    }

    /// The entry with this placeholder, in any letter case.
    pub fn of_placeholder(&self, placeholder: &str) -> Option<&Entry> {
        let index = self.by_placeholder.get(&placeholder.to_ascii_lowercase())?;
        self.entries.get(*index)
    }

    /// Whether `text` is one of this run's placeholders, which is never masked again.
    pub fn is_placeholder(&self, text: &str) -> bool {
        placeholder::may_be(text) && self.of_placeholder(text).is_some()
    }

    fn knows(&self, value: &str) -> bool {
        self.of_value(value).is_some() || self.is_placeholder(value)
    }

    pub fn has_all(&self, findings: &Findings) -> bool {
        findings.leaves.iter().all(|(text, leaf)| {
            let mut values = leaf.spans.iter().map(|span| text.get(span.range.clone()));
            values.all(|value| self.knows(value.unwrap_or(text)))
        })
    }

    /// An entry for each value in `findings` that has none yet. They are not added.
    pub fn entries_for(&self, findings: &Findings) -> Result<Vec<Entry>, Error> {
        let mut fresh = Fresh {
            entries: Vec::new(),
            values: HashSet::new(),
            weight: self.share.weight(),
        };
        for (text, leaf) in &findings.leaves {
            for span in &leaf.spans {
                let value = text.get(span.range.clone()).unwrap_or(text);
                if self.knows(value) || fresh.values.contains(value) {
                    continue;
                }
                fresh.push(Entry {
                    placeholder: placeholder::make(span.kind.name())?,
                    value: value.into(),
                    kind: span.kind.name().into(),
                    is_number: leaf.is_number,
                    is_sought: needs_seeking(value, span.kind, &findings.scanner),
                })?;
            }
        }
        self.add_spellings(&mut fresh)?;
        Ok(fresh.entries)
    }

    /// Each spelling that the seeker may find gets a placeholder, so that it is restored as it was.
    /// They are made ahead of need, since a store must have them before a text is masked.
    fn add_spellings(&self, fresh: &mut Fresh) -> Result<(), Error> {
        let sought = fresh.entries.iter().filter(|entry| entry.is_sought);
        let sought: Vec<Entry> = sought.cloned().collect();
        for entry in sought {
            for spelling in spellings(&entry) {
                if self.knows(&spelling) || fresh.values.contains(spelling.as_str()) {
                    continue;
                }
                fresh.push(Entry {
                    placeholder: placeholder::make(&entry.kind)?,
                    value: spelling.into(),
                    kind: entry.kind.clone(),
                    is_number: false,
                    is_sought: false,
                })?;
            }
        }
        Ok(())
    }

    /// Adds all of these entries, or none.
    pub fn add(&mut self, fresh: Vec<Entry>) -> Result<(), Error> {
        self.share.grow(fresh.iter().map(Entry::weight).sum())?;
        for entry in fresh {
            let index = self.entries.len();
            let in_lower_case = entry.placeholder.to_ascii_lowercase();
            self.by_value.insert(Arc::clone(&entry.value), index);
            self.by_placeholder.insert(in_lower_case, index);
            if entry.is_sought {
                self.seeker.add(index);
            }
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Makes the table what the store holds, which is usually this and more.
    pub fn become_like(&mut self, mut stored: Vec<Entry>) -> Result<(), Error> {
        let mut pairs = self.entries.iter().zip(&stored);
        let goes_on = stored.len() >= self.entries.len()
            && pairs.all(|(own, stored)| own.placeholder == stored.placeholder);
        if !goes_on {
            *self = Self::new(self.share.empty());
        }
        self.add(stored.split_off(self.entries.len()))
    }

    /// From now on, looks for this value in all text. A tool that is given it may echo it anywhere.
    pub fn seek(&mut self, value: &str) {
        if let Some(&index) = self.by_value.get(value)
            && let Some(entry) = self.entries.get_mut(index)
            && !entry.is_sought
        {
            entry.is_sought = true;
            self.seeker.add(index);
        }
    }

    /// Makes the [seeker](Self::seeker) ready for the values that are new.
    pub fn update_seeker(&mut self) -> Result<(), Error> {
        self.seeker.update(&self.entries)
    }

    pub fn seeker(&self) -> &Seeker {
        &self.seeker
    }
}

/// Entries that a table does not have yet.
struct Fresh {
    entries: Vec<Entry>,
    values: HashSet<Arc<str>>,
    /// What the table would weigh with them.
    weight: usize,
}

impl Fresh {
    fn push(&mut self, entry: Entry) -> Result<(), Error> {
        self.weight += entry.weight();
        if self.weight > MOST_FOR_A_RUN {
            let why = "a run's masked values are limited to 2 MiB; end the run";
            return Err(Error::OutOfResources(Detail::new(why)));
        }
        self.values.insert(Arc::clone(&entry.value));
        self.entries.push(entry);
        Ok(())
    }
}

fn needs_seeking(value: &str, kind: Kind, scanner: &Redactor) -> bool {
    if kind == Results::NAME {
        return value.len() > 1;
    }
    let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic());
    if value.len() < SHORTEST_SOUGHT || (is_word && value.len() <= LONGEST_COMMON_WORD) {
        return false;
    }
    let spans = scanner.scan_text(value);
    !spans.iter().any(|span| span.range == (0..value.len()))
}
