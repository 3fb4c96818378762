//! Makes and recognises placeholders, such as `[MASKED_EMAIL_kqzvbhtdmwrc]`.

use std::sync::LazyLock;

use regex::Regex;
use safenode_sdk::redact::Kind;
use safenode_sdk::{Detail, Error, Results};

/// With no vowel and no digit, a tag spells no word and passes for no number.
const TAG_LETTERS: &[u8; 16] = b"bcdfghkmnpqrtvwz";
const TAG_LEN: usize = 12;

/// What stands for `[` in plain text and Markdown, a URL, HTML and JSON.
const OPENINGS: &[&str] = &[
    "[", "%5B", "%255B", "&#91;", "&#091;", "&#x5B;", "&lbrack;", "&lsqb;", r"\u005B",
];
/// The same for `_`, as a pattern.
const UNDERSCORE: &str = r"\\*_|%5f|&#0?95;|&#x5f;|&lowbar;|\\u005f";
/// What follows a text that was cut short.
const CUTS: &[&str] = &["\n", "\r", "\"", "'", "...", "…"];
/// A run may have placeholders of these from before a reload, whatever its policies mask now.
const PERSONAL_KINDS: [Kind; 7] = [
    Kind::Email,
    Kind::CreditCard,
    Kind::UsSsn,
    Kind::Iban,
    Kind::Phone,
    Kind::IpAddress,
    Kind::NAME,
];

static PATTERNS: LazyLock<Result<Patterns, regex::Error>> = LazyLock::new(Patterns::new);

pub(super) struct Patterns {
    /// An undamaged placeholder, in any letter case.
    pub whole: Regex,
    /// A word that starts as the inside of a placeholder does.
    word: Regex,
    underscore: Regex,
    /// A word with so much of a tag that it is no ordinary name.
    tagged: Regex,
    /// A word with a placeholder's capitals, and anything for a tag.
    shaped: Regex,
}

pub(super) fn patterns() -> Result<&'static Patterns, Error> {
    let patterns = PATTERNS.as_ref();
    patterns.map_err(|error| Error::OutOfResources(Detail::new(error)))
}

impl Patterns {
    fn new() -> Result<Self, regex::Error> {
        let letter = format!("[{}]", TAG_LETTERS.escape_ascii());
        let start = "(?i-u)masked_[a-z0-9_]+?_";
        Ok(Self {
            whole: Regex::new(&format!(r"\[{start}{letter}{{{TAG_LEN}}}\]"))?,
            word: Regex::new(&format!("(?i-u)masked(?:[a-z0-9]|{UNDERSCORE})*"))?,
            underscore: Regex::new(&format!("(?i-u){UNDERSCORE}"))?,
            tagged: Regex::new(&format!("{start}(?:{letter}{{{TAG_LEN}}}|{letter}{{6,}}$)"))?,
            shaped: Regex::new("^MASKED_[A-Z0-9_]+_[a-z0-9]+$")?,
        })
    }

    /// The first word in `text` that is a placeholder or was meant as one. What is damaged must be
    /// found too, or a tool would get it in place of a real value.
    pub fn find_any<'a>(&self, text: &'a str, results: &Results) -> Option<&'a str> {
        for found in self.word.find_iter(text) {
            let word = self.underscore.replace_all(found.as_str(), "_");
            if self.tagged.is_match(&word) {
                return Some(found.as_str());
            }
            if !ends_with_opening(text.get(..found.start())?) {
                continue;
            }
            let is_meant = if word == "MASKED" {
                let after = text.get(found.end()..)?;
                after.is_empty() || CUTS.iter().any(|cut| after.starts_with(cut))
            } else {
                self.shaped.is_match(&word) || starts_one_of_a_kind(&word, results)
            };
            if is_meant {
                return Some(found.as_str());
            }
        }
        None
    }
}

fn ends_with_opening(text: &str) -> bool {
    OPENINGS.iter().any(|opening| {
        let end = text.get(text.len().saturating_sub(opening.len())..);
        end.is_some_and(|end| end.eq_ignore_ascii_case(opening))
    })
}

/// Without a tag, only the kind tells `[MASKED_EMAIL]` from the code `row[MASKED_FIELDS]`.
fn starts_one_of_a_kind(word: &str, results: &Results) -> bool {
    let is_tag_letter = |byte: u8| TAG_LETTERS.contains(&byte.to_ascii_lowercase());
    let built_in = Results::CREDENTIALS.into_iter().chain(PERSONAL_KINDS);
    built_in.chain(results.masked()).any(|kind| {
        let start = format!("MASKED_{}_", kind.name().to_ascii_uppercase());
        match word.strip_prefix(&start) {
            Some(tag) => tag.bytes().all(is_tag_letter),
            None => start.starts_with(word),
        }
    })
}

/// A new one. Its tag is random, so it says nothing about the value, the run or the process.
pub(super) fn make(kind: &str) -> Result<String, Error> {
    let mut random = [0; TAG_LEN];
    getrandom::fill(&mut random).map_err(|error| Error::OutOfResources(Detail::new(error)))?;
    let mut tag = String::with_capacity(TAG_LEN);
    for byte in random {
        let letter = TAG_LETTERS.get(usize::from(byte) % TAG_LETTERS.len());
        tag.extend(letter.copied().map(char::from));
    }
    Ok(format!("[MASKED_{}_{tag}]", kind.to_ascii_uppercase()))
}

/// Whether `text` may be a placeholder and nothing else. It spares a look-up for other texts.
pub(super) fn may_be(text: &str) -> bool {
    text.starts_with("[MASKED_")
}
