//! Finds the few rules that may name a tool, so that rules for other tools cost nothing.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use safenode_sdk::{Glob, Tool};

/// A name that matches a pattern holds the pattern's longest literal text. One search finds all of
/// those texts.
#[derive(Debug)]
pub(super) struct Index {
    searcher: AhoCorasick,
    /// For each of the searcher's texts, the places of the rules that require it.
    by_text: Vec<Vec<usize>>,
    /// The places of the rules with a pattern such as `*`, which requires no text.
    for_any_tool: Vec<usize>,
}

impl Index {
    /// `patterns` has each rule's.
    pub fn new<'a>(patterns: impl Iterator<Item = &'a [Glob]>) -> Result<Self, BuildError> {
        let mut by_text: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (place, patterns) in patterns.enumerate() {
            for pattern in patterns {
                let text = pattern.required_text().to_ascii_lowercase();
                by_text.entry(text).or_default().push(place);
            }
        }
        let for_any_tool = by_text.remove("").unwrap_or_default();
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            // A DFA takes longer to build than a hook has to run.
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(by_text.keys())?;
        Ok(Self {
            searcher,
            by_text: by_text.into_values().collect(),
            for_any_tool,
        })
    }

    /// The places of the rules that may name `tool`, in order and once each.
    pub fn candidates(&self, tool: Tool<'_>) -> Vec<usize> {
        let mut places = self.for_any_tool.clone();
        tool.for_each_spelling(|spelling| {
            for found in self.searcher.find_overlapping_iter(spelling) {
                if let Some(rules) = self.by_text.get(found.pattern().as_usize()) {
                    places.extend_from_slice(rules);
                }
            }
        });
        places.sort_unstable();
        places.dedup();
        places
    }
}
