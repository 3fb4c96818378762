//! A quick test that spares most names from being split into words.

use super::vocabulary::NOUNS;

/// The low five bits of a letter are its place in the alphabet, in either case.
const LETTER_BITS: usize = 5;
const LETTER_MASK: u8 = (1 << LETTER_BITS) - 1;
const PAIR_COUNT: usize = 1 << (2 * LETTER_BITS);

/// For each pair of letters, a bit for each third letter with which the pair starts a noun.
#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
static THIRD_LETTERS: [u32; PAIR_COUNT] = {
    const fn add(table: &mut [u32; PAIR_COUNT], noun: &str) {
        let noun = noun.as_bytes();
        let pair = push_letter(push_letter(0, noun[0]), noun[1]);
        if noun.len() == 2 {
            table[pair] = u32::MAX;
        } else {
            table[pair] |= 1 << (noun[2] & LETTER_MASK);
        }
    }

    let mut table = [0; PAIR_COUNT];
    // Nouns only after certain words, so not in the table of nouns.
    add(&mut table, "phrase");
    add(&mut table, "verifier");
    add(&mut table, "assertion");
    add(&mut table, "saml");
    let mut row = 0;
    while row < NOUNS.len() {
        let nouns = NOUNS[row].1.words;
        let mut column = 0;
        while column < nouns.len() {
            add(&mut table, nouns[column]);
            column += 1;
        }
        row += 1;
    }
    table
};

const fn push_letter(letters: usize, byte: u8) -> usize {
    (letters << LETTER_BITS) | (byte & LETTER_MASK) as usize
}

/// The entry for the last two of `letters`.
#[inline]
fn third_letters(letters: usize) -> u32 {
    let pair = letters % PAIR_COUNT;
    THIRD_LETTERS.get(pair).copied().unwrap_or(0)
}

/// Whether the first three letters of any noun occur in `name`. It may say yes for nothing.
#[inline]
pub(super) fn may_hold_noun(name: &[u8]) -> bool {
    let mut letters = 0;
    // Only the lowest bit counts. Gathering it without a branch keeps the loop fast.
    let mut hits = 0;
    for &byte in name {
        hits |= third_letters(letters) >> (byte & LETTER_MASK);
        letters = push_letter(letters, byte);
    }
    // A noun of two letters may end the name.
    hits |= third_letters(letters);
    if hits & 1 == 1 {
        return true;
    }
    // `pat` counts only at the end, since `path` is in every other name.
    matches!(name, [.., b'p' | b'P', b'a' | b'A', b't' | b'T'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_noun_passes_in_either_case_and_an_ordinary_name_does_not() {
        for (_, nouns) in &NOUNS {
            for noun in nouns.words {
                assert!(may_hold_noun(noun.as_bytes()), "{noun}");
                assert!(may_hold_noun(noun.to_uppercase().as_bytes()), "{noun}");
            }
        }
        assert!(!may_hold_noun(b"file_path"));
    }
}
