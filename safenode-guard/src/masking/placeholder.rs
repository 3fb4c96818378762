//! Makes and recognises placeholders, such as `[MASKED_EMAIL_kqzvbhtdmwrc]`.

use std::sync::LazyLock;

use regex::Regex;
use safenode_sdk::{Detail, Error};

/// With no vowel and no digit, a tag spells no word and passes for no number.
const TAG_LETTERS: &[u8; 16] = b"bcdfghkmnpqrtvwz";
const TAG_LEN: usize = 12;

/// A placeholder in any letter case, with or without its brackets, or one whose tag was cut short
/// or made up. What is damaged must be found too, or a tool would get it in place of a real value.
static PATTERN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let whole = r"(?i-u:\[?masked_[a-z0-9_]+?_[bcdfghkmnpqrtvwz]{12}\]?)";
    let damaged = r"\[MASKED_[A-Z0-9_]+_(?:[a-z0-9]+\]|[bcdfghkmnpqrtvwz]+(?-u:\b))";
    Regex::new(&format!("{whole}|{damaged}"))
});

pub(super) fn pattern() -> Result<&'static Regex, Error> {
    let pattern = PATTERN.as_ref();
    pattern.map_err(|error| Error::OutOfResources(Detail::new(error)))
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
