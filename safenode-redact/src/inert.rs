//! A quick test for strings that need neither a scan nor a JSON escape. Most object keys and many
//! values pass it, and it costs far less than the scanner's first pass.

/// One less than the shortest key of a known format.
const MAX_INERT_LEN: usize = 14;
const MIN_PHONE_DIGITS: u32 = 7;
/// With no word to give a cue, nothing shorter than an SSN is found.
const MIN_DIGITS_WITHOUT_CUE: u32 = 9;

// Each class of byte has a weight, so that one sum holds a count of each, in five bits.
const DIGIT: u32 = 1;
const LETTER: u32 = 1 << 5;
const DASH_OR_SLASH: u32 = 1 << 10;
const SPACE: u32 = 1 << 15;
const OTHER: u32 = 1 << 20;

#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
static WEIGHTS: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'_' | b'.' => 0,
            b'0'..=b'9' => DIGIT,
            b'a'..=b'z' | b'A'..=b'Z' => LETTER,
            b'-' | b'/' => DASH_OR_SLASH,
            b' ' => SPACE,
            _ => OTHER,
        };
        byte += 1;
    }
    table
};

/// Whether `text` is so short and simple that it can hold no finding and needs no JSON escape.
#[inline]
pub(crate) fn is_inert(text: &str) -> bool {
    if text.len() > MAX_INERT_LEN {
        return false;
    }
    let weight = |byte: u8| WEIGHTS.get(usize::from(byte)).copied().unwrap_or(OTHER);
    let sum: u32 = text.bytes().map(weight).sum();

    let count = |class: u32| sum / class % (1 << 5);

    let is_one_word = sum < SPACE;
    if is_one_word {
        let fewest_found = if count(LETTER) == 0 {
            MIN_DIGITS_WITHOUT_CUE
        } else {
            MIN_PHONE_DIGITS
        };
        return count(DIGIT) < fewest_found;
    }
    // Among several words, a digit could be in a password, a dash could start a flag, and a slash
    // could be in a login.
    sum < OTHER && count(DIGIT) == 0 && count(DASH_OR_SLASH) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_and_plain_words_are_inert() {
        for text in [
            "",
            "order_id",
            "src/main.rs",
            "A-123456",
            "2026-01-02",
            "in progress",
        ] {
            assert!(is_inert(text), "{text}");
        }
    }

    #[test]
    fn what_could_be_a_finding_or_need_an_escape_is_not() {
        for text in [
            "tel.5550132",
            "sqlplus hr/hr",
            "xoxb-abcdeFGHIJ",
            "a@b.co",
            "mysql -px",
            "password a1",
            "\"",
            "\n",
        ] {
            assert!(!is_inert(text), "{text}");
        }
    }
}
