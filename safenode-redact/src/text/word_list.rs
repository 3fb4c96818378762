//! A list of words that rules most others out with one look-up.

use super::is_one_of;

/// The low five bits of a letter are its place in the alphabet, in either case.
const LETTER_MASK: u8 = 0x1f;

/// Words in lower case.
pub(crate) struct WordList {
    pub words: &'static [&'static str],
    /// For each first letter, a bit for the length of each word that starts with it.
    lengths: [u32; 32],
}

impl WordList {
    #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
    pub const fn new(words: &'static [&'static str]) -> Self {
        let mut lengths = [0; 32];
        let mut rest = words;
        while let [word, others @ ..] = rest {
            lengths[(word.as_bytes()[0] & LETTER_MASK) as usize] |= 1 << word.len();
            rest = others;
        }
        Self { words, lengths }
    }

    /// Whether `word`, in any case, is in the list.
    #[inline]
    pub fn has(&self, word: &[u8]) -> bool {
        let Some(first) = word.first() else {
            return false;
        };
        let lengths = self.lengths.get(usize::from(first & LETTER_MASK));
        let may_be_listed = word.len() < u32::BITS as usize
            && lengths.is_some_and(|lengths| (lengths >> word.len()) & 1 == 1);
        may_be_listed && is_one_of(word, self.words)
    }
}
