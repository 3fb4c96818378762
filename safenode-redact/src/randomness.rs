//! Tells what a machine generated from what a person named.

use crate::text::{count, is_alphanumeric, is_base64, is_token_or_dot};
use crate::words::words;

/// Few words are this long, outside a host's or a file's name.
const LONG_PART_LEN: usize = 16;

/// Whether some part of `value` mixes digits or cases as names seldom do. It says yes easily, so
/// it suits a value whose place already says that it is a secret.
pub(crate) fn looks_generated(value: &[u8]) -> bool {
    /// A shorter part says nothing either way.
    const MIN_PART_LEN: usize = 8;

    for part in value.split(|byte| matches!(byte, b'-' | b'_' | b'.' | b'/')) {
        if part.len() < MIN_PART_LEN {
            continue;
        }
        let digits = count(part, u8::is_ascii_digit);
        let capitals = count(part, u8::is_ascii_uppercase);
        let small_letters = count(part, u8::is_ascii_lowercase);

        let mixes_in_digits = digits >= 2 || (digits == 1 && capitals > 0);
        // Over a quarter capitals and over a fifth small letters, which camel case rarely has.
        let mixes_cases = capitals * 4 > part.len() && small_letters * 5 > part.len();
        if mixes_in_digits || mixes_cases {
            return true;
        }
        let has_one_case = capitals == 0 || small_letters == 0;
        if part.len() >= LONG_PART_LEN && has_one_case && !value.contains(&b'.') {
            return true;
        }
    }
    false
}

/// Whether `value` looks generated, and is no name such as `base64Token`.
pub(crate) fn is_generated(value: &[u8]) -> bool {
    looks_generated(value) && !reads_as_words(value)
}

/// Whether `value` jumps between digits, small letters and capitals all the way through.
pub(crate) fn is_random(value: &[u8]) -> bool {
    const MIN_LEN: usize = 6;

    let len = count(value, u8::is_ascii_alphanumeric);
    len >= MIN_LEN && jumps(value) * 4 >= len && !reads_as_words(value)
}

/// Whether `value` could only be a key, with nothing but a name such as `acme_key` to say so. A
/// file's name, a cache's key and a dated slug are not.
pub(crate) fn is_key(value: &[u8]) -> bool {
    const MIN_JUMPS: usize = 4;

    let in_key = |byte: &u8| is_token_or_dot(*byte) || is_base64(*byte) || b":~|".contains(byte);
    let is_file = value.contains(&b'/') && value.contains(&b'.');
    if value.len() < LONG_PART_LEN || is_file || !value.iter().all(in_key) {
        return false;
    }
    let mut runs = value.split(|byte| !is_alphanumeric(*byte));
    let is_mixed = jumps(value) >= MIN_JUMPS || runs.any(|run| run.len() >= LONG_PART_LEN);
    is_mixed && !reads_as_words(value)
}

/// Whether three quarters of `value` can be read aloud. One short number, as in `sha256_digest`,
/// counts neither way.
pub(crate) fn reads_as_words(value: &[u8]) -> bool {
    const MAX_NUMBER_LEN: usize = 5;
    const MAX_NUMBERS: usize = 2;

    let Ok(text) = str::from_utf8(value) else {
        return false;
    };
    let mut readable = 0;
    let mut unreadable = 0;
    let mut numbers = 0;
    for word in words(text).map(str::as_bytes) {
        let is_number = word.iter().all(u8::is_ascii_digit);
        numbers += usize::from(is_number);
        if is_number && numbers == 1 && word.len() <= MAX_NUMBER_LEN {
            continue;
        }
        if is_pronounceable(word) {
            readable += word.len();
        } else {
            unreadable += word.len();
        }
    }
    readable > 0 && readable >= 3 * unreadable && numbers <= MAX_NUMBERS
}

fn is_pronounceable(word: &[u8]) -> bool {
    const MIN_LEN: usize = 3;
    const MAX_CONSONANTS: usize = 4;

    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    (MIN_LEN..LONG_PART_LEN).contains(&word.len())
        && word.iter().any(is_vowel)
        && word.split(is_vowel).all(|run| run.len() <= MAX_CONSONANTS)
}

/// How often a digit touches a letter, or a capital follows a small letter.
fn jumps(value: &[u8]) -> usize {
    let is_jump = |pair: &&[u8]| {
        matches!(
            pair,
            [b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z']
                | [b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9']
                | [b'a'..=b'z', b'A'..=b'Z']
        )
    };
    value.windows(2).filter(is_jump).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_values_are_told_from_names() {
        for value in ["q7Zm2XkD", "prefix_3fa85c0e", "qwrtzpsdfghjklyx"] {
            assert!(is_generated(value.as_bytes()), "{value}");
        }
        for value in ["load_access_token", "getUserName", "a1b2", "base64Token"] {
            assert!(!is_generated(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn hardly_any_random_key_is_taken_for_a_name() {
        let mut rng = fastrand::Rng::with_seed(3);
        let alphabets = [
            "0123456789abcdef",
            "0123456789abcdefghijklmnopqrstuvwxyz",
            "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_",
        ];
        for alphabet in alphabets.map(str::as_bytes) {
            let mut missed = 0;
            for _ in 0..5000 {
                let key: Vec<u8> = (0..32)
                    .filter_map(|_| rng.choice(alphabet))
                    .copied()
                    .collect();
                missed += usize::from(!is_key(&key));
            }
            assert!(missed <= 10, "{missed}");
        }
    }
}
