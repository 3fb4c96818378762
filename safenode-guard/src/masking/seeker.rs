//! Finds a run's known values in free text, where the scanner would not know them.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, Match, MatchKind};
use safenode_sdk::{Detail, Error};
use serde_json::Value;

use super::table::Entry;

/// Escapes that end in a letter or a digit, and yet end a word.
const ESCAPES: &[&str] = &[r"\n", r"\r", r"\t", "%20"];

/// A shorter name, or a shorter value of another kind, is found only as a whole word.
const SHORTEST_NAME_INSIDE_WORDS: usize = 8;
const SHORTEST_VALUE_INSIDE_WORDS: usize = 4;
/// A shorter run of digits turns up by chance in longer numbers.
const SHORTEST_NUMBER_INSIDE_NUMBERS: usize = 8;
/// Each group has more than this many times the values of the next.
const GROUP_RATIO: usize = 8;

/// A searcher cannot grow, and building one for all values anew with each result would take time
/// by the square of a run's length. So values are in a few groups, and new ones join the smallest.
#[derive(Default)]
pub(super) struct Seeker {
    /// The largest first.
    groups: Vec<Group>,
    /// The places in the table of the entries that are in no group yet.
    waiting: Vec<usize>,
}

struct Group {
    /// Their places in the table.
    entries: Vec<usize>,
    /// One for each [class of length](length_class).
    searchers: Vec<Searcher>,
}

struct Searcher {
    automaton: AhoCorasick,
    /// For each of the automaton's patterns.
    targets: Vec<Target>,
}

#[derive(Clone, Copy)]
struct Target {
    /// Its entry's place in the table.
    entry: usize,
    bounds: Bounds,
}

/// What a value must not be a part of.
#[derive(Clone, Copy)]
enum Bounds {
    None,
    Number,
    Word,
}

/// Where a known value is, and its entry's place in the table.
pub(super) struct Sighting {
    pub range: Range<usize>,
    pub entry: usize,
}

impl Seeker {
    /// Seeks the entry at this place in the table, after the next [`update`](Self::update).
    pub fn add(&mut self, entry: usize) {
        self.waiting.push(entry);
    }

    pub fn update(&mut self, all: &[Entry]) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        while let Some(smallest) = self.groups.last()
            && smallest.entries.len() <= GROUP_RATIO * self.waiting.len()
        {
            self.waiting.extend(&smallest.entries);
            self.groups.pop();
        }
        self.groups.push(Group::new(&self.waiting, all)?);
        self.waiting.clear();
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// They are in no order, and may overlap.
    pub fn find_all(&self, text: &str) -> impl Iterator<Item = Sighting> {
        let searchers = self.groups.iter().flat_map(|group| &group.searchers);
        searchers.flat_map(|searcher| searcher.find_all(text))
    }
}

impl Group {
    fn new(entries: &[usize], all: &[Entry]) -> Result<Self, Error> {
        let mut classes: BTreeMap<u32, Vec<(String, Target)>> = BTreeMap::new();
        for &index in entries {
            let Some(entry) = all.get(index) else {
                continue;
            };
            let target = Target {
                entry: index,
                bounds: Bounds::of(entry),
            };
            for spelling in spellings(entry) {
                let class = classes.entry(length_class(&spelling)).or_default();
                class.push((spelling, target));
            }
        }
        let mut searchers = Vec::new();
        for (class, patterns) in classes {
            searchers.push(Searcher::new(class, &patterns)?);
        }
        Ok(Self {
            entries: entries.to_vec(),
            searchers,
        })
    }
}

/// After each match, a search reads on for as long as a longer pattern may yet match, and then goes
/// back. Patterns under 64 bytes are one class, and in each other the longest is under 16 times the
/// shortest, which bounds how often a byte is read.
fn length_class(pattern: &str) -> u32 {
    (pattern.len() / 4).max(1).ilog(16)
}

impl Searcher {
    fn new(class: u32, patterns: &[(String, Target)]) -> Result<Self, Error> {
        // The default for a few patterns is a DFA, which is large and slow to build for long ones.
        let kind = (class > 0).then_some(AhoCorasickKind::ContiguousNFA);
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(kind)
            .build(patterns.iter().map(|(pattern, _)| pattern))
            .map_err(|error| Error::OutOfResources(Detail::new(error)))?;
        let targets = patterns.iter().map(|(_, target)| *target).collect();
        Ok(Self { automaton, targets })
    }

    fn find_all(&self, text: &str) -> Vec<Sighting> {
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
        while self.target(found)?.bounds.are_crossed(text, found.range()) {
            let shorter = self.find(text, found.start()..found.end() - 1);
            found = shorter.filter(|shorter| shorter.start() == found.start())?;
        }
        Some(found)
    }

    fn target(&self, found: Match) -> Option<Target> {
        self.targets.get(found.pattern().as_usize()).copied()
    }

    fn find(&self, text: &str, range: Range<usize>) -> Option<Match> {
        self.automaton.find(Input::new(text).range(range))
    }
}

impl Bounds {
    fn of(entry: &Entry) -> Self {
        let length = entry.value.len();
        let is_number = entry.value.bytes().all(|byte| byte.is_ascii_digit());
        let shortest_inside_words = if entry.is_name() {
            SHORTEST_NAME_INSIDE_WORDS
        } else {
            SHORTEST_VALUE_INSIDE_WORDS
        };
        if length < shortest_inside_words {
            Self::Word
        } else if is_number && length < SHORTEST_NUMBER_INSIDE_NUMBERS {
            Self::Number
        } else {
            Self::None
        }
    }

    fn are_crossed(self, text: &str, range: Range<usize>) -> bool {
        match self {
            Self::None => false,
            Self::Number => is_part_of_more(text, range, |character| character.is_ascii_digit()),
            Self::Word => is_part_of_more(text, range, is_in_words),
        }
    }
}

/// The ways in which a text may write the value, starting with the value itself.
pub(super) fn spellings(entry: &Entry) -> Vec<String> {
    let value = &*entry.value;
    let quoted = Value::from(value).to_string();
    let escaped = quoted.get(1..quoted.len() - 1).unwrap_or(value);
    let mut spellings = vec![value.to_owned(), escaped.to_owned()];
    if !value.is_ascii() {
        spellings.push(in_ascii(escaped, |unit| format!(r"\u{unit:04x}")));
        spellings.push(in_ascii(escaped, |unit| format!(r"\u{unit:04X}")));
    }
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

/// `text` as those writers of JSON give it that keep to ASCII, as Python's does.
fn in_ascii(text: &str, escape: fn(u16) -> String) -> String {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii.push_str(&escape(unit)),
        }
    }
    ascii
}

/// Whether a run of characters for which `joins` is true goes on past either end of the range.
fn is_part_of_more(text: &str, range: Range<usize>, joins: fn(char) -> bool) -> bool {
    let before = text.get(..range.start).unwrap_or_default();
    let after = text.get(range.end..).unwrap_or_default();
    let found = text.get(range).unwrap_or_default();
    let follows_escape = ESCAPES.iter().any(|escape| before.ends_with(escape));
    let joins_before = before.ends_with(joins) && found.starts_with(joins);
    let joins_after = found.ends_with(joins) && after.starts_with(joins);
    (joins_before && !follows_escape) || joins_after
}

/// A script without letter case may well have no spaces either, so its letters join nothing.
fn is_in_words(character: char) -> bool {
    character.is_ascii_digit() || character.is_lowercase() || character.is_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_value_is_seldom_built_in_with_all_the_others() {
        let mut seeker = Seeker::default();
        let mut all = Vec::new();
        let mut built = 0;
        for index in 0..1000 {
            all.push(Entry {
                placeholder: String::new(),
                value: format!("secret-{index}").into(),
                kind: "password".into(),
                is_number: false,
                is_sought: true,
            });
            seeker.add(index);
            seeker.update(&all).unwrap();
            built += seeker.groups.last().unwrap().entries.len();
            assert!(seeker.groups.len() <= 4);
        }
        // One group for all would come to 500 times.
        assert!(built < 25 * all.len(), "{built}");
    }

    #[test]
    fn a_long_value_is_sought_apart_from_a_short_one_that_it_repeats() {
        let long = format!("{}end", "k9x7".repeat(20_000));
        let all = ["k9x7", &long].map(|value| Entry {
            placeholder: String::new(),
            value: value.into(),
            kind: "password".into(),
            is_number: false,
            is_sought: true,
        });
        let group = Group::new(&[0, 1], &all).unwrap();
        let text = format!("{}{long}", "k9x7".repeat(20_000));
        let mut counts = Vec::new();
        for searcher in &group.searchers {
            let automaton = &searcher.automaton;
            assert!(automaton.max_pattern_len() < 16 * automaton.min_pattern_len());
            counts.push(searcher.find_all(&text).len());
        }
        assert_eq!(counts, [40_000, 1]);
    }
}
