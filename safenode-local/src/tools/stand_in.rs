//! Keys that only stand in for one, in documentation and in templates.

/// Words that take the place of a key's random part.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "example", "placeholder", "redacted", "changeme", "replace", "dummy", "sample", "your", "here",
    "fake",
];
/// The shortest run of `x` or `0` that counts as filler.
const MIN_RUN: usize = 4;
const MIN_FILLER: usize = 7;
/// Room for a provider's prefix and a few words, and too little for a key.
const MAX_OTHER_CHARACTERS: usize = 20;

/// Whether so much of `key` is filler that it cannot be a real one.
pub(super) fn is_stand_in(key: &str) -> bool {
    // AWS's manuals keep all the rest of a secret key random.
    if key.len() == 40 && key.ends_with("EXAMPLEKEY") {
        return true;
    }
    let key = key.to_ascii_lowercase();
    let mut filler = 0;
    for word in FILLER_WORDS {
        filler += key.matches(word).count() * word.len();
    }
    for run in key.as_bytes().chunk_by(u8::eq) {
        if run.len() >= MIN_RUN && matches!(run.first(), Some(b'x' | b'0')) {
            filler += run.len();
        }
    }
    let characters = key.bytes().filter(u8::is_ascii_alphanumeric).count();
    filler >= MIN_FILLER && characters.saturating_sub(filler) <= MAX_OTHER_CHARACTERS
}
