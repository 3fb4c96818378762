//! The first pass: finds the few places worth calling a detector at, with the widest vectors that
//! the processor has.
//!
//! The text is read in overlapping windows. In each, a class of byte becomes a mask with one bit
//! for each byte, and a shape is then a few shifts and ANDs. A trigger may fire for nothing, but it
//! must fire wherever a detector would say yes.

mod classes;
mod keyword;
mod shapes;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use self::classes::WINDOW_LEN;
pub(crate) use self::keyword::Keyword;

/// How many bytes before its position a shape may look at.
const LOOK_BEHIND: usize = 2;
/// How many bytes after its position a shape may look at.
const LOOK_AHEAD: usize = 14;
/// From one window's start to the next's.
const STRIDE: usize = WINDOW_LEN - LOOK_BEHIND - LOOK_AHEAD;
/// The positions that a window answers for: those with enough bytes on both sides.
const ANSWERED: u64 = ((1 << STRIDE) - 1) << LOOK_BEHIND;
/// The positions that only the text's first window answers for.
const TEXT_START: u64 = (1 << LOOK_BEHIND) - 1;
const WINDOWS_PER_BATCH: usize = 16;
const BATCH_LEN: usize = WINDOWS_PER_BATCH * STRIDE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// One of `@ = : > % \ -`, a terminal escape, or a piece of a [`Keyword`].
    Mark,
    /// The start of a word that could be a key or an IBAN, or of digits that could be a card, an
    /// SSN or a phone.
    Word,
}

/// Calls `visit` with each trigger's position, in order.
#[inline]
pub(crate) fn for_each(text: &[u8], mut visit: impl FnMut(usize, Trigger)) {
    let level = Level::new();
    let mut batch = Batch::default();
    let mut start = 0;
    while let Some(rest @ [_, ..]) = text.get(start..) {
        if text.len() <= STRIDE {
            dispatch!(level, simd => batch.fill_one(simd, text));
        } else {
            dispatch!(level, simd => batch.fill(simd, rest, start == 0));
        }
        while let Some(found) = batch.take_first() {
            if found.is_word {
                visit(start + found.offset, Trigger::Word);
            }
            if found.is_mark {
                visit(start + found.offset, Trigger::Mark);
            }
        }
        start += BATCH_LEN;
    }
}

/// The triggers of several windows. They are found apart from the detectors, whose mispredicted
/// branches would stall the vectors.
#[derive(Default)]
struct Batch {
    marks: [u64; WINDOWS_PER_BATCH],
    words: [u64; WINDOWS_PER_BATCH],
    /// A bit for each window that still has a trigger.
    pending: u64,
}

struct Found {
    /// From the batch's start.
    offset: usize,
    is_word: bool,
    is_mark: bool,
}

impl Batch {
    /// For a text of one window, plain integers give the shapes sooner than vectors do.
    #[inline(always)]
    fn fill_one<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let classes = classes::of_window(simd, text);
        self.marks[0] = classes.marks();
        self.words[0] = classes.words();
        self.pending = u64::from(self.marks[0] | self.words[0] != 0);
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, mut text: &[u8], is_text_start: bool) {
        let lanes = S::u64s::LEN;
        let mut answered = S::u64s::splat(simd, ANSWERED);
        if is_text_start {
            answered = S::u64s::from_fn(simd, |lane| {
                ANSWERED | if lane == 0 { TEXT_START } else { 0 }
            });
        }
        let marks = self.marks.chunks_exact_mut(lanes);
        let words = self.words.chunks_exact_mut(lanes);
        for (index, (marks, words)) in marks.zip(words).enumerate() {
            let classes = classes::of_windows(simd, text, STRIDE);
            let found_marks = classes.marks() & answered;
            let found_words = classes.words() & answered;
            found_marks.store_slice(marks);
            found_words.store_slice(words);
            let has_trigger = !(found_marks | found_words).simd_eq(0);
            self.pending |= has_trigger.to_bitmask() << (index * lanes);

            answered = S::u64s::splat(simd, ANSWERED);
            text = text.get(lanes * STRIDE..).unwrap_or_default();
            if text.is_empty() {
                break;
            }
        }
    }

    /// It has no branch on where a window's triggers end, which could not be predicted.
    #[inline(always)]
    fn take_first(&mut self) -> Option<Found> {
        let window = self.pending.trailing_zeros() as usize;
        let marks = self.marks.get_mut(window)?;
        let words = self.words.get_mut(window)?;
        let bit = (*marks | *words).trailing_zeros();
        let found = Found {
            offset: window * STRIDE + bit as usize,
            is_word: has_bit(*words, bit),
            is_mark: has_bit(*marks, bit),
        };
        *marks &= !(1 << bit);
        *words &= !(1 << bit);
        self.pending ^= u64::from(*marks | *words == 0) << window;
        Some(found)
    }
}

#[inline]
fn has_bit(mask: u64, bit: u32) -> bool {
    (mask >> bit) & 1 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triggers(text: &str) -> Vec<(usize, Trigger)> {
        let mut found = Vec::new();
        for_each(text.as_bytes(), |position, trigger| {
            found.push((position, trigger));
        });
        found
    }

    #[test]
    fn a_trigger_fires_once_wherever_windows_and_batches_meet() {
        for offset in 0..BATCH_LEN + 2 * STRIDE {
            let text = format!("{}fifteen_letters @", " ".repeat(offset));
            let expected = [(offset, Trigger::Word), (offset + 16, Trigger::Mark)];
            assert_eq!(triggers(&text), expected);
        }
    }

    #[test]
    fn ordinary_text_has_no_trigger() {
        assert_eq!(triggers("a follow-up at 12:30 on 2026-01-02"), []);
    }
}
