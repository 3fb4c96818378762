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

use self::classes::{Classes, WINDOW_LEN};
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
pub(crate) fn for_each(text: &[u8], visit: impl FnMut(usize, Trigger)) {
    for_each_with(Level::new(), text, visit);
}

#[inline]
fn for_each_with(level: Level, text: &[u8], mut visit: impl FnMut(usize, Trigger)) {
    let mut batch = Batch::default();
    let mut answered = TEXT_START | ANSWERED;
    let mut start = 0;
    while let Some(rest @ [_, ..]) = text.get(start..) {
        let window_count = rest.len().min(BATCH_LEN).div_ceil(STRIDE);
        dispatch!(level, simd => batch.fill(simd, rest, window_count));

        for (marks, words) in batch.marks.iter().zip(&batch.words).take(window_count) {
            let mut pending = (marks | words) & answered;
            while pending != 0 {
                let bit = pending.trailing_zeros();
                let position = start + bit as usize;
                if has_bit(*words, bit) {
                    visit(position, Trigger::Word);
                }
                if has_bit(*marks, bit) {
                    visit(position, Trigger::Mark);
                }
                // Clears the lowest bit.
                pending &= pending - 1;
            }
            answered = ANSWERED;
            start += STRIDE;
        }
    }
}

/// The triggers of several windows. They are found apart from the detectors, whose mispredicted
/// branches would stall the vectors.
#[derive(Default)]
struct Batch {
    marks: [u64; WINDOWS_PER_BATCH],
    words: [u64; WINDOWS_PER_BATCH],
}

impl Batch {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, mut text: &[u8], window_count: usize) {
        let lanes = S::u64s::LEN;
        let marks = self.marks.chunks_exact_mut(lanes);
        let words = self.words.chunks_exact_mut(lanes);
        for (marks, words) in marks.zip(words).take(window_count.div_ceil(lanes)) {
            let classes = Classes::read(simd, text, STRIDE);
            classes.marks().store_slice(marks);
            classes.words().store_slice(words);
            text = text.get(lanes * STRIDE..).unwrap_or_default();
        }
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
