//! The memory store's documents.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use crate::Id;
use crate::store::count::{Micros, micros};
use crate::store::{Document, Keys, Selection, Write};

/// Roughly what a document takes beside its texts.
const DOCUMENT_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Shelves {
    shelves: HashMap<&'static str, BTreeMap<String, Kept>>,
    bytes: usize,
}

struct Kept {
    version: Id,
    body: String,
    expires_at: Micros,
}

impl Shelves {
    pub fn select(&self, selection: &Selection, now: Micros) -> Vec<Document> {
        let Some(shelf) = self.shelves.get(selection.shelf) else {
            return Vec::new();
        };
        let read = |(key, kept): (&String, &Kept)| {
            (kept.expires_at > now).then(|| Document {
                key: key.clone(),
                version: kept.version,
                body: kept.body.clone(),
            })
        };
        match &selection.keys {
            Keys::These(keys) => {
                let entries: BTreeMap<_, _> = keys
                    .iter()
                    .filter_map(|key| shelf.get_key_value(key))
                    .collect();
                entries.into_iter().filter_map(read).collect()
            }
            Keys::After { key, most } => {
                let later = shelf.range::<String, _>((Bound::Excluded(key), Bound::Unbounded));
                later.filter_map(read).take(*most).collect()
            }
        }
    }

    pub fn are_as_expected(&self, writes: &[Write], now: Micros) -> bool {
        writes.iter().all(|write| {
            let kept = self.kept(write).filter(|kept| kept.expires_at > now);
            write.expects.is_met_by(kept.map(|kept| kept.version))
        })
    }

    /// Whether the writes fit. Those that take no more room always do.
    pub fn have_room(&self, writes: &[Write], max_bytes: usize) -> bool {
        let mut after = self.bytes;
        for write in writes {
            after += write.body.as_ref().map_or(0, |body| size(&write.key, body));
            let replaced = self
                .kept(write)
                .map_or(0, |kept| size(&write.key, &kept.body));
            after = after.saturating_sub(replaced);
        }
        after <= max_bytes.max(self.bytes)
    }

    pub fn apply(&mut self, writes: &[Write], version: Id, now: Micros) {
        for write in writes {
            let shelf = self.shelves.entry(write.shelf).or_default();
            if let Some(old) = shelf.remove(&write.key) {
                self.bytes -= size(&write.key, &old.body);
            }
            let Some(body) = write.body.clone() else {
                continue;
            };
            self.bytes += size(&write.key, &body);
            let lifetime = write.keep_for.map_or(Micros::MAX, micros);
            let kept = Kept {
                version,
                body,
                expires_at: now.saturating_add(lifetime),
            };
            shelf.insert(write.key.clone(), kept);
        }
    }

    pub fn remove_expired(&mut self, now: Micros) {
        for shelf in self.shelves.values_mut() {
            for (key, kept) in shelf.extract_if(.., |_, kept| kept.expires_at <= now) {
                self.bytes -= size(&key, &kept.body);
            }
        }
    }

    fn kept(&self, write: &Write) -> Option<&Kept> {
        self.shelves.get(write.shelf)?.get(&write.key)
    }
}

fn size(key: &str, body: &str) -> usize {
    DOCUMENT_BYTES + key.len() + body.len()
}
