//! Finds where a value without quotes stops. Punctuation inside a password is kept in it, as in
//! `p@ss;W0rd`. Punctuation before a command or another name is not, as in `hunter2;reboot`.

use std::ops::RangeInclusive;

use crate::randomness::is_random;
use crate::text::{Text, contains, count, is_alphanumeric, is_blank, is_token, is_visible};

/// The first bytes, in UTF-8, of Chinese, Japanese and Korean characters.
const CJK_FIRST_BYTES: RangeInclusive<u8> = 0xe3..=0xef;
/// Symbols that are common in passwords, and rare next to a command's name.
const PASSWORD_SYMBOLS: &[u8] = b"!@#%^*";
/// How much of the word after a punctuation mark is read.
const MAX_NEXT_WORD_LEN: usize = 32;
/// A random word of this length is no command's name.
const MIN_TOKEN_PART_LEN: usize = 16;
/// How far after a punctuation mark the `=` of another name is sought.
const NEXT_EQUALS_REACH: usize = 40;

/// The end of the value that starts at `start`, at most `limit` bytes on.
pub fn end(text: Text<'_>, start: usize, limit: usize) -> usize {
    let stop = start.saturating_add(limit).min(text.len());
    let mut open_brackets = 0_u32;
    let mut at = start;
    while at < stop {
        let is_first = at == start;
        let is_inside = match text.at(at) {
            b'$' => !opens_substitution(text, at, is_first),
            // A shell's `<(command)`.
            b'<' if is_first && text.at(at + 1) == b'(' => false,
            b'<' if is_first => {
                open_brackets += 1;
                true
            }
            b'{' | b'[' | b'(' => {
                open_brackets += 1;
                true
            }
            b'}' | b']' | b')' | b'>' if open_brackets > 0 => {
                open_brackets -= 1;
                true
            }
            b';' | b'&' | b'|' | b',' | b'<' | b'>' | b')' | b']' | b'}' => {
                goes_on_as_password(text, at + 1)
            }
            b'\\' => !is_escaped_byte(text.at(at + 1)),
            b'%' => !opens_encoded_parameter(text, at),
            b'.' => !ends_sentence(text, at),
            b'"' | b'\'' => !is_first && is_inside_password(text, start, at),
            b'`' => false,
            // Text in a script without spaces may follow an ASCII value at once.
            byte if CJK_FIRST_BYTES.contains(&byte) => is_first || !text.before(at).is_ascii(),
            byte => is_visible(byte),
        };
        if !is_inside {
            break;
        }
        at += 1;
    }
    at
}

/// Whether a quote has more of the same word after it, and closes no string that the value is in.
fn is_inside_password(text: Text<'_>, value_start: usize, quote: usize) -> bool {
    const OPENING_REACH: usize = 256;

    let next = text.at(quote + 1);
    let has_more = is_alphanumeric(next) || PASSWORD_SYMBOLS.contains(&next);
    let follows_sign = matches!(text.before(quote), b'(' | b'[' | b'{' | b'=' | b',');
    if !has_more || follows_sign {
        return false;
    }
    let line = text.take_back(value_start, OPENING_REACH, |byte| byte != b'\n');
    count(line, |byte| *byte == text.at(quote)).is_multiple_of(2)
}

/// `$(` anywhere, or `${` after the value's start. At the start, it may hold a default.
fn opens_substitution(text: Text<'_>, dollar: usize, is_first: bool) -> bool {
    match text.at(dollar + 1) {
        b'(' => true,
        b'{' => !is_first,
        _ => false,
    }
}

/// Whether a backslash before `byte` makes an escape.
fn is_escaped_byte(byte: u8) -> bool {
    matches!(
        byte,
        b'n' | b'r' | b't' | b'u' | b'"' | b'\'' | b'\\' | b'\n'
    )
}

/// `&name=`, percent-encoded.
fn opens_encoded_parameter(text: Text<'_>, at: usize) -> bool {
    text.has(at, "%26") && contains(text.ahead(at, NEXT_EQUALS_REACH), "%3D")
}

fn ends_sentence(text: Text<'_>, dot: usize) -> bool {
    dot + 1 >= text.len() || text.at(dot + 1).is_ascii_whitespace()
}

/// Whether what starts at `start`, just after a punctuation mark, is more of the password.
fn goes_on_as_password(text: Text<'_>, start: usize) -> bool {
    let token = text.take(start, MAX_NEXT_WORD_LEN, is_token);
    let is_folder = text.at(start + token.len()) == b'/';
    if token.len() >= MIN_TOKEN_PART_LEN
        && is_random(token)
        && !is_folder
        && !is_assigned(text, start)
    {
        return true;
    }
    let end = text.skip(start, MAX_NEXT_WORD_LEN, is_alphanumeric);
    let word = text.bytes(start..end);
    let symbol_follows = PASSWORD_SYMBOLS.contains(&text.at(end));
    if !symbol_follows && (word.is_empty() || is_like_command(word)) {
        return false;
    }
    let is_label = text.at(end) == b':';
    !is_label && !is_assigned(text, start) && !arguments_follow(text, end)
}

/// Small letters and then perhaps digits, as in `sh` or `python3`.
fn is_like_command(word: &[u8]) -> bool {
    let letters = word.iter().take_while(|byte| byte.is_ascii_lowercase());
    let letter_count = letters.count();
    letter_count > 0 && word.iter().skip(letter_count).all(u8::is_ascii_digit)
}

/// Whether a name and `=` start at `start`, as in `User Id=`.
fn is_assigned(text: Text<'_>, start: usize) -> bool {
    let in_name = |byte| is_token(byte) || b" .[]".contains(&byte);
    let name_end = text.skip(start, NEXT_EQUALS_REACH, in_name);
    text.at(name_end) == b'='
}

/// Whether a flag or a path follows the word that stops at `end`.
fn arguments_follow(text: Text<'_>, end: usize) -> bool {
    let next = text.skip(end, 1, is_blank);
    matches!(text.at(next), b'-' | b'/')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::NO_LIMIT;

    #[test]
    fn a_value_keeps_its_punctuation_and_stops_before_what_follows() {
        for (value, rest) in [
            ("p@ss;W0rd&9", " next"),
            ("a(b)c", ")"),
            ("hunter2", ";reboot"),
            ("hunter2", ";User Id=sa"),
            ("hunter2", "|Tool --run"),
            ("hunter2", "$(date)"),
            ("hunter2", "%26page%3D2"),
            ("hunter2", ". Next"),
            ("hunter2", "です"),
        ] {
            let source = format!("{value}{rest}");
            assert_eq!(
                end(Text::new(&source), 0, NO_LIMIT),
                value.len(),
                "{source}"
            );
        }
    }
}
