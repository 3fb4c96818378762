//! Finds a run's known values in free text, where the scanner would not know them.

use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, Match, MatchKind};
use safenode_sdk::{Detail, Error};
use serde_json::Value;

use super::table::Entry;

/// Escapes that end in a letter or a digit, and yet end a word.
const ESCAPES: &[&str] = &[r"\n", r"\r", r"\t", "%20"];

/// A shorter name, or a shorter value of another kind, is found only as a whole word.
const SHORTEST_NAME_INSIDE_WORDS: usize = 8;
const SHORTEST_VALUE_INSIDE_WORDS: usize = 4;

pub(super) struct Seeker {
    /// `None` if there is nothing to seek.
    searcher: Option<AhoCorasick>,
    /// For each of the searcher's patterns.
    targets: Vec<Target>,
}

#[derive(Clone, Copy)]
struct Target {
    /// Its entry's place in the table.
    entry: usize,
    is_whole_word: bool,
}

/// Where a known value is, and its entry's place in the table.
pub(super) struct Sighting {
    pub range: Range<usize>,
    pub entry: usize,
}

impl Seeker {
    pub fn new(all: &[Entry]) -> Result<Self, Error> {
        let mut patterns = Vec::new();
        let mut targets = Vec::new();
        for (index, entry) in all.iter().enumerate() {
            if entry.is_sought {
                patterns.extend(spellings(entry));
                let shortest = if entry.is_name() {
                    SHORTEST_NAME_INSIDE_WORDS
                } else {
                    SHORTEST_VALUE_INSIDE_WORDS
                };
                let target = Target {
                    entry: index,
                    is_whole_word: entry.value.len() < shortest,
                };
                targets.resize(patterns.len(), target);
            }
        }
        let mut searcher = None;
        if !patterns.is_empty() {
            let mut builder = AhoCorasick::builder();
            let built = builder
                .match_kind(MatchKind::LeftmostLongest)
                .build(patterns);
            searcher = Some(built.map_err(|error| Error::OutOfResources(Detail::new(error)))?);
        }
        Ok(Self { searcher, targets })
    }

    pub fn is_empty(&self) -> bool {
        self.searcher.is_none()
    }

    pub fn find_all(&self, text: &str) -> Vec<Sighting> {
        let mut sightings = Vec::new();
        let mut from = 0;
        while let Some(longest) = self.find(text, from..text.len()) {
            from = longest.start() + 1;
            if let Some(found) = self.longest_that_stands_alone(text, longest)
                && let Some(Target { entry, .. }) = self.target(found)
            {
                from = found.end();
                let range = found.range();
                sightings.push(Sighting { range, entry });
            }
        }
        sightings
    }

    /// `Ann Lee` is not in `Ann Leeds`, but `Ann` is.
    fn longest_that_stands_alone(&self, text: &str, mut found: Match) -> Option<Match> {
        while self.target(found)?.is_whole_word && is_part_of_a_word(text, found.range()) {
            let shorter = self.find(text, found.start()..found.end() - 1);
            found = shorter.filter(|shorter| shorter.start() == found.start())?;
        }
        Some(found)
    }

    fn target(&self, found: Match) -> Option<Target> {
        self.targets.get(found.pattern().as_usize()).copied()
    }

    fn find(&self, text: &str, range: Range<usize>) -> Option<Match> {
        self.searcher.as_ref()?.find(Input::new(text).range(range))
    }
}

fn spellings(entry: &Entry) -> Vec<String> {
    let value = &*entry.value;
    let quoted = Value::from(value).to_string();
    let escaped = quoted.get(1..quoted.len() - 1).unwrap_or(value);
    let mut spellings = vec![value.to_owned(), escaped.to_owned()];
    if entry.is_name() {
        spellings.push(value.to_uppercase());
        // In lower case, one word such as `will` is seldom the name.
        if value.contains(' ') {
            spellings.push(value.to_lowercase());
        }
    }
    spellings.dedup();
    spellings
}

fn is_part_of_a_word(text: &str, range: Range<usize>) -> bool {
    let before = text.get(..range.start).unwrap_or_default();
    let after = text.get(range.end..).unwrap_or_default();
    let found = text.get(range).unwrap_or_default();
    let follows_escape = ESCAPES.iter().any(|escape| before.ends_with(escape));
    let joins_before = before.ends_with(is_in_words) && found.starts_with(is_in_words);
    let joins_after = found.ends_with(is_in_words) && after.starts_with(is_in_words);
    (joins_before && !follows_escape) || joins_after
}

/// A script without letter case may well have no spaces either, so its letters join nothing.
fn is_in_words(character: char) -> bool {
    character.is_ascii_digit() || character.is_lowercase() || character.is_uppercase()
}
