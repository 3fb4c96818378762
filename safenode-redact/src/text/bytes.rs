//! Classes of bytes, and searches in a few of them.

pub(crate) fn is_digit(byte: u8) -> bool {
    byte.is_ascii_digit()
}

pub(crate) fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic()
}

pub(crate) fn is_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub(crate) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Neither a space nor one of the control characters below it.
pub(crate) fn is_visible(byte: u8) -> bool {
    byte > b' '
}

pub(crate) fn is_quote(byte: u8) -> bool {
    byte == b'"' || byte == b'\''
}

/// The alphabet of base64url, and of most keys: letters, digits, `_` and `-`.
#[inline]
pub(crate) fn is_token(byte: u8) -> bool {
    static TABLE: [bool; 256] = alphanumerics_and(b"_-");
    TABLE.get(usize::from(byte)) == Some(&true)
}

#[inline]
pub(crate) fn is_token_or_dot(byte: u8) -> bool {
    static TABLE: [bool; 256] = alphanumerics_and(b"_-.");
    TABLE.get(usize::from(byte)) == Some(&true)
}

/// A table to look bytes up in, because names mix these classes too freely for a branch to be
/// predicted.
#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
pub(crate) const fn alphanumerics_and(mut signs: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    while let [sign, rest @ ..] = signs {
        table[*sign as usize] = true;
        signs = rest;
    }
    table
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

#[inline]
pub(crate) fn count(bytes: &[u8], matches: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().filter(|byte| matches(byte)).count()
}

#[inline]
pub(crate) fn contains(bytes: &[u8], part: &str) -> bool {
    let mut windows = bytes.windows(part.len());
    windows.any(|window| window == part.as_bytes())
}

#[inline]
pub(crate) fn contains_ignoring_case(bytes: &[u8], part: &str) -> bool {
    let mut windows = bytes.windows(part.len());
    windows.any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// Whether `word`, in any case, is in `list`, which is in lower case.
#[inline]
pub(crate) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    // The length and the first letter rule out most entries cheaply.
    let first_letter = word.first().map(u8::to_ascii_lowercase);
    list.iter().any(|entry| {
        let entry = entry.as_bytes();
        entry.len() == word.len()
            && entry.first().copied() == first_letter
            && entry.eq_ignore_ascii_case(word)
    })
}
