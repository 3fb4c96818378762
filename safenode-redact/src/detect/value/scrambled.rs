//! Recognises a generated password that holds any punctuation. Such a value looks like code, a
//! reference or a second command in places, so it is judged whole.

use crate::detect::harmless;
use crate::randomness::{is_random, reads_as_words};
use crate::text::{contains, count, is_one_of};

const MIN_LEN: usize = 8;
/// Symbols that code seldom has several of in one word.
const RARE_SYMBOLS: &[u8] = b"!#%&*^~?@\\|`";
const MIN_RARE_SYMBOLS: usize = 2;
/// After one of these, a shell starts a command or opens a file.
const SEPARATORS: &[u8] = b";|&`(<>";
const TWO_LETTER_COMMANDS: &[&str] = &["sh", "rm", "dd", "ls", "cp", "mv", "su", "nc", "vi", "id"];

/// Whether `value` is one random word, no part of which could do anything in a shell.
pub fn is_scrambled(value: &[u8]) -> bool {
    if value.len() < MIN_LEN || !value.iter().all(u8::is_ascii_graphic) {
        return false;
    }
    let mut letters_and_digits = value.to_vec();
    letters_and_digits.retain(u8::is_ascii_alphanumeric);
    let has_both_cases =
        value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
    let has_rare_symbols = count(value, |byte| RARE_SYMBOLS.contains(byte)) >= MIN_RARE_SYMBOLS;
    let is_mixed = is_random(&letters_and_digits) || (has_both_cases && has_rare_symbols);
    is_mixed && !reads_as_words(value) && !is_expansion(value) && !hides_command(value)
}

fn is_expansion(value: &[u8]) -> bool {
    let is_wrapped = value.starts_with(b"${") || value.starts_with(b"{{");
    (is_wrapped && value.ends_with(b"}")) || contains(value, "IFS") || harmless::is_pattern(value)
}

/// Whether what follows some separator in `value` could be a command.
fn hides_command(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| SEPARATORS.contains(byte)).skip(1);
    parts.any(could_be_command)
}

/// Whether `part` could start a command, name a file, or be the next `name=value`.
pub fn could_be_command(part: &[u8]) -> bool {
    const MIN_NAME_LEN: usize = 3;
    const MIN_WORDS_LEN: usize = 5;

    // A shell drops these from a word.
    let mut word = part.to_vec();
    word.retain(|byte| !b"'\"\\)".contains(byte));
    if word.iter().any(u8::is_ascii_whitespace) || is_one_of(&word, TWO_LETTER_COMMANDS) {
        return true;
    }
    let is_path = matches!(
        word.as_slice(),
        [b'.' | b'~', b'/', ..] | [b'.', b'.', b'/', ..]
    ) || contains(&word, "/bin/");
    let is_small = |byte: &u8| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"/.-_={},?*".contains(byte)
    };
    let has_name = word
        .split(|byte| !byte.is_ascii_lowercase())
        .any(|run| run.len() >= MIN_NAME_LEN);
    let is_in_small_letters = word.iter().all(is_small) && (has_name || word.starts_with(b"/"));
    let is_words = count(&word, u8::is_ascii_alphabetic) >= MIN_WORDS_LEN
        && reads_as_words(&word)
        && word
            .iter()
            .all(|byte| is_small(byte) || byte.is_ascii_uppercase());
    is_path || ((is_in_small_letters || is_words) && !is_random(&word))
}
