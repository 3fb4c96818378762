//! The newest decisions in memory. A row is a few numbers, and each distinct text is kept once.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexSet;
use jiff::Timestamp;
use safenode_sdk::Ending;
use safenode_sdk::log::{Entry, Record};

use super::Entries;
use super::outcome::{self, Group};

/// Past either of these, the older half of the rows is forgotten.
const MOST_ROWS: usize = 4_000_000;
const MOST_TEXT_BYTES: usize = 512 << 20;
/// About what a set spends on an entry, beside its text.
const ENTRY_BYTES: usize = 64;

/// What many decisions have in common. A filter is tried once on each of these, not on each row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub tool: String,
    pub server: Option<String>,
    pub group: Group,
    pub label: &'static str,
    pub rules: Vec<String>,
}

/// The place of a text in the index.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct TextId(u32);

pub(super) struct Row {
    /// Milliseconds since 1970.
    pub time: i64,
    /// A hash of the decision's id.
    id: u64,
    pub kind: u32,
    pub run: TextId,
    pub user: TextId,
    pub why: TextId,
    pub excerpt: TextId,
    pub approval: TextId,
}

#[derive(Default)]
pub(super) struct Index {
    /// From the oldest.
    pub rows: Vec<Row>,
    pub kinds: IndexSet<Kind>,
    texts: IndexSet<Box<str>>,
    text_bytes: usize,
    /// How calls ended, for those that did not succeed.
    endings: HashMap<u64, Ending>,
    hasher: RandomState,
    pub unreadable_lines: usize,
    pub has_forgotten: bool,
    /// Why the latest read failed.
    pub problem: Option<String>,
}

impl Index {
    pub fn add(&mut self, entries: Entries) {
        let sorted_rows = self.rows.len();
        for entry in entries {
            match entry {
                Ok(Entry::Decision(record)) => self.add_decision(record),
                Ok(Entry::End(end)) if end.ended != Ending::Succeeded => {
                    let id = self.hasher.hash_one(Some(end.id));
                    self.endings.insert(id, end.ended);
                }
                Ok(Entry::End(_)) => {}
                Err(_) => self.unreadable_lines += 1,
            }
        }
        self.sort_in(sorted_rows);
        if self.rows.len() > MOST_ROWS || self.text_bytes > MOST_TEXT_BYTES {
            self.forget_older_half();
        }
    }

    pub fn text(&self, id: TextId) -> Option<&str> {
        let text = self.texts.get_index(id.0 as usize)?;
        (!text.is_empty()).then_some(&**text)
    }

    pub fn find_text(&self, text: &str) -> Option<TextId> {
        Some(TextId(self.texts.get_index_of(text)? as u32))
    }

    pub fn ending(&self, row: &Row) -> Option<Ending> {
        self.endings.get(&row.id).copied()
    }

    fn add_decision(&mut self, record: Record) {
        let Ok(time) = record.time.parse::<Timestamp>() else {
            self.unreadable_lines += 1;
            return;
        };
        let row = Row {
            time: time.as_millisecond(),
            id: self.hasher.hash_one(&record.id),
            run: self.keep_text(record.run.as_deref()),
            user: self.keep_text(record.user.as_deref()),
            why: self.keep_text(Some(&explanation(&record))),
            excerpt: self.keep_text(record.excerpt.as_deref()),
            approval: self.keep_text(record.approval.as_deref()),
            kind: self.keep_kind(Kind {
                group: Group::of(&record),
                label: outcome::label(&record),
                tool: record.tool,
                server: record.server,
                rules: record.rules,
            }),
        };
        self.rows.push(row);
    }

    fn keep_text(&mut self, text: Option<&str>) -> TextId {
        let text = text.unwrap_or_default();
        if let Some(id) = self.find_text(text) {
            return id;
        }
        self.text_bytes += text.len() + ENTRY_BYTES;
        let (place, _) = self.texts.insert_full(text.into());
        TextId(place as u32)
    }

    fn keep_kind(&mut self, kind: Kind) -> u32 {
        if let Some(place) = self.kinds.get_index_of(&kind) {
            return place as u32;
        }
        for text in kind.rules.iter().chain(&kind.server).chain([&kind.tool]) {
            self.text_bytes += text.len() + ENTRY_BYTES;
        }
        let (place, _) = self.kinds.insert_full(kind);
        place as u32
    }

    /// Puts the new rows in their places. Writers' clocks differ, so they may overlap older ones.
    fn sort_in(&mut self, sorted_rows: usize) {
        let (old, new) = self.rows.split_at(sorted_rows);
        let Some(earliest) = new.iter().map(|row| row.time).min() else {
            return;
        };
        let start = old.partition_point(|row| row.time <= earliest);
        let (_, overlap) = self.rows.split_at_mut(start);
        overlap.sort_by_key(|row| row.time);
    }

    fn forget_older_half(&mut self) {
        let old = std::mem::take(self);
        self.hasher = old.hasher.clone();
        self.unreadable_lines = old.unreadable_lines;
        self.has_forgotten = true;
        for row in old.rows.iter().skip(old.rows.len() / 2) {
            let Some(kind) = old.kinds.get_index(row.kind as usize) else {
                continue;
            };
            if let Some(ending) = old.ending(row) {
                self.endings.insert(row.id, ending);
            }
            let kept = Row {
                kind: self.keep_kind(kind.clone()),
                run: self.keep_text(old.text(row.run)),
                user: self.keep_text(old.text(row.user)),
                why: self.keep_text(old.text(row.why)),
                excerpt: self.keep_text(old.text(row.excerpt)),
                approval: self.keep_text(old.text(row.approval)),
                ..*row
            };
            self.rows.push(kept);
        }
    }
}

fn explanation(record: &Record) -> String {
    let mut sentences = record.reasons.clone();
    sentences.extend(record.message.clone());
    if !record.approved_by.is_empty() {
        sentences.push(format!("Approved by {}.", record.approved_by.join(", ")));
    }
    if let Some(name) = &record.rejected_by {
        sentences.push(format!("Rejected by {name}."));
    }
    sentences.join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn forgetting_keeps_the_newest_rows_with_their_texts() {
        let mut entries = Vec::new();
        for second in [3, 1, 4, 2] {
            let record = json!({
                "v": 1, "time": format!("2026-01-01T00:00:0{second}Z"), "action": "a",
                "tool": format!("tool-{second}"), "run": format!("run-{second}"),
                "permitted": true, "degraded": false, "observed": false, "approved": false,
                "reasons": [], "elapsed_ms": 1.0,
            });
            entries.push(Ok(Entry::Decision(serde_json::from_value(record).unwrap())));
        }
        let mut index = Index::default();
        index.add(entries);
        index.forget_older_half();

        let runs: Vec<_> = index.rows.iter().map(|row| index.text(row.run)).collect();
        assert_eq!(runs, [Some("run-3"), Some("run-4")]);
        assert_eq!(index.kinds[index.rows[1].kind as usize].tool, "tool-4");
        assert!(index.find_text("run-1").is_none());
    }
}
