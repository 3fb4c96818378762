//! A rule's regular expressions. Each is checked at load, and compiled only once a text needs it.
//!
//! Compiling is slow, above all for Unicode classes such as `\w`, and a hook loads its policy for
//! every call. So a text goes through three steps, each of which most texts fail: a search for the
//! literal text that a pattern requires, the pattern with [widened](syntax::widen) classes, and,
//! only if the text is not ASCII, the pattern as written.

mod hidden;
mod sample;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_syntax::hir::Hir;

pub(super) use self::hidden::Budget;

/// The most characters that a pattern may spell out once its repetitions are unrolled.
const MAX_UNROLLED_LEN: usize = 400_000;

/// The pattern at this index is too large to compile.
pub(super) struct TooLarge(pub usize);

#[derive(Debug)]
pub(crate) struct Pattern {
    source: String,
    widened_syntax: Hir,
    /// These two hold `None` if compiling failed.
    widened: OnceLock<Option<Regex>>,
    exact: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// Checks a pattern, or says what is wrong with it.
    pub fn parse(source: &str) -> Result<Self, String> {
        let parsed = regex_syntax::parse(source).map_err(|error| {
            // The last line names the fault. The lines above it repeat the pattern.
            let message = error.to_string();
            message.lines().last().unwrap_or_default().to_owned()
        })?;
        if syntax::unrolled_len(&parsed) > MAX_UNROLLED_LEN {
            return Err("its repetitions make it too large".into());
        }
        Ok(Self {
            source: source.to_owned(),
            widened_syntax: syntax::widen(&parsed),
            widened: OnceLock::new(),
            exact: OnceLock::new(),
        })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// `None` if the pattern is too large to compile.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        if !self.fits_in(text) {
            return Some(false);
        }
        let widened = self
            .widened
            .get_or_init(|| compile(&[&self.widened_syntax]));
        if let Some(widened) = widened {
            let is_match = widened.is_match(text);
            if !is_match || text.is_ascii() {
                return Some(is_match);
            }
        }
        let exact = self.exact.get_or_init(|| Regex::new(&self.source).ok());
        exact.as_ref().map(|exact| exact.is_match(text))
    }

    fn fits_in(&self, text: &str) -> bool {
        let min_len = self.widened_syntax.properties().minimum_len();
        min_len.is_none_or(|min_len| min_len <= text.len())
    }

    /// Whether the pattern matches a short ASCII text. This compiles nothing.
    pub fn matches_sample(&self, text: &str) -> bool {
        self.fits_in(text) && sample::matches(&self.widened_syntax, text)
    }
}

fn compile(syntaxes: &[&Hir]) -> Option<Regex> {
    // Captures would take memory for every pattern in every state.
    let config = Regex::config().which_captures(WhichCaptures::None);
    Regex::builder()
        .configure(config)
        .build_many_from_hir(syntaxes)
        .ok()
}

#[derive(Debug)]
pub(super) struct Patterns {
    patterns: Vec<Pattern>,
    /// Finds the literal text that patterns require, in any letter case.
    literals: Option<AhoCorasick>,
    /// For each of those literals, the patterns that require it.
    by_literal: Vec<Vec<usize>>,
    /// The patterns that require no literal, and one search for them all.
    others: Vec<usize>,
    any_other: OnceLock<Option<Regex>>,
    /// Every pattern, for texts with placeholders.
    automaton: OnceLock<Option<NFA>>,
}

impl Patterns {
    pub fn new(patterns: Vec<Pattern>) -> Result<Self, aho_corasick::BuildError> {
        let mut by_literal: BTreeMap<Vec<u8>, Vec<usize>> = BTreeMap::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let literal = syntax::required_literal(&pattern.widened_syntax);
            by_literal.entry(literal).or_default().push(index);
        }
        let others = by_literal.remove(&Vec::new()).unwrap_or_default();
        let mut literals = None;
        if !by_literal.is_empty() {
            let mut builder = AhoCorasick::builder();
            literals = Some(
                builder
                    .ascii_case_insensitive(true)
                    .build(by_literal.keys())?,
            );
        }
        Ok(Self {
            patterns,
            literals,
            by_literal: by_literal.into_values().collect(),
            others,
            any_other: OnceLock::new(),
            automaton: OnceLock::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.patterns.iter()
    }

    /// Whether any pattern matches. It fails if none does, and one that might have cannot run.
    pub fn is_match(&self, text: &str) -> Result<bool, TooLarge> {
        let mut candidates = self.with_literal_in(text);
        if self.any_other_may_match(text) {
            candidates.extend(&self.others);
        }
        let mut result = Ok(false);
        for index in candidates {
            match self
                .patterns
                .get(index)
                .and_then(|pattern| pattern.is_match(text))
            {
                Some(true) => return Ok(true),
                Some(false) => {}
                None => result = Err(TooLarge(index)),
            }
        }
        result
    }

    /// The indexes of the patterns that cannot be ruled out for `text` without compiling them.
    pub fn candidates(&self, text: &str) -> Vec<usize> {
        let mut candidates = self.with_literal_in(text);
        candidates.extend(&self.others);
        candidates
    }

    fn with_literal_in(&self, text: &str) -> Vec<usize> {
        let mut candidates = Vec::new();
        let Some(literals) = &self.literals else {
            return candidates;
        };
        let mut seen = BTreeSet::new();
        for found in literals.find_overlapping_iter(text) {
            let literal = found.pattern().as_usize();
            if seen.insert(literal)
                && let Some(patterns) = self.by_literal.get(literal)
            {
                candidates.extend(patterns);
            }
        }
        candidates
    }

    fn any_other_may_match(&self, text: &str) -> bool {
        let others = || {
            self.others
                .iter()
                .filter_map(|index| self.patterns.get(*index))
        };
        if !others().any(|pattern| pattern.fits_in(text)) {
            return false;
        }
        let any_other = self.any_other.get_or_init(|| {
            let syntaxes: Vec<_> = others().map(|pattern| &pattern.widened_syntax).collect();
            compile(&syntaxes)
        });
        any_other.as_ref().is_none_or(|regex| regex.is_match(text))
    }

    /// Whether any pattern may have matched `text` before its placeholders were put in.
    pub fn may_have_matched(&self, text: &str, budget: &mut Budget) -> bool {
        if self.is_empty() {
            return false;
        }
        let automaton = self.automaton.get_or_init(|| {
            let syntaxes: Vec<_> = self.iter().map(|pattern| &pattern.widened_syntax).collect();
            hidden::compile(&syntaxes)
        });
        let holes = crate::hidden::holes(text);
        automaton
            .as_ref()
            .is_none_or(|nfa| hidden::may_match(nfa, text, holes, budget))
    }
}
