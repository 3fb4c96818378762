//! Splits names into words.

/// Splits a name in any casing into words. Only ASCII letters and digits are part of a word.
///
/// ```
/// let words: Vec<_> = safenode_redact::words("getHTTPStatus_v2").collect();
///
/// assert_eq!(words, ["get", "HTTP", "Status", "v", "2"]);
/// ```
#[inline]
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = skip(name, position, |byte| !byte.is_ascii_alphanumeric());
        position = word_end(name, start);
        name.get(start..position).filter(|word| !word.is_empty())
    })
}

#[inline]
fn word_end(name: &str, start: usize) -> usize {
    let capitals_end = skip(name, start, u8::is_ascii_uppercase);
    let letters_end = skip(name, capitals_end, u8::is_ascii_lowercase);
    if letters_end == start {
        return skip(name, start, u8::is_ascii_digit);
    }

    // In `HTTPStatus` the last capital opens the next word, but `PRs` is only a plural.
    let runs_into_word = capitals_end - start >= 2 && letters_end > capitals_end;
    if runs_into_word && name.get(capitals_end..letters_end) != Some("s") {
        return capitals_end - 1;
    }
    letters_end
}

/// Where the run of matching bytes from `start` ends.
#[inline]
fn skip(name: &str, start: usize, matches: impl Fn(&u8) -> bool) -> usize {
    let rest = name.as_bytes().get(start..).unwrap_or_default();
    start + rest.iter().take_while(|byte| matches(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_in_any_casing() {
        let found: Vec<_> = words("AWS_SECRET-key.listPRs").collect();
        assert_eq!(found, ["AWS", "SECRET", "key", "list", "PRs"]);
    }

    #[test]
    fn a_name_without_ascii_letters_or_digits_has_no_words() {
        assert_eq!(words("é__").next(), None);
    }
}
