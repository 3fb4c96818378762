//! The first pass: finds, sixteen bytes at a time, the few places worth calling a detector at.
//!
//! Each class of byte becomes a bit mask over a 64-byte window, with one bit for each byte. A shape
//! is then a few shifts and ANDs: `letter & ahead(digit, 1)` has a bit for each letter that a digit
//! follows. A trigger may fire for nothing, but it must fire wherever a detector would say yes.

use wide::{i8x16, u8x16};

use crate::text::ESC;

/// The bytes that one SIMD instruction compares.
const LANE: usize = 16;
/// New bytes in each window. A window's first lane is the last lane of the window before.
const STRIDE: usize = 3 * LANE;
/// The bytes read for a window: a keyword may go on for two bytes past its lane.
const READ_LEN: usize = STRIDE + 2;
/// How many bytes before its position a shape may look at.
const LOOK_BEHIND: usize = 2;
/// How many bytes after its position a shape may look at.
const LOOK_AHEAD: usize = LANE - LOOK_BEHIND;
/// The positions that a window answers for: those with enough bytes on both sides.
const ANSWERED: u64 = ((1 << STRIDE) - 1) << LOOK_BEHIND;
const WINDOWS_PER_BATCH: usize = 16;
/// Setting this bit turns an ASCII capital into its small letter.
const LOWER_CASE_BIT: u8 = 0x20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// One of `@ = : > % \ -`, a terminal escape, or a piece of a keyword: the `sw` of "password",
    /// the `rer` of "bearer", the `hoo` of "hook" or SQL's `BY `.
    Mark,
    /// The start of a word that could be a key or an IBAN, or of digits that could be a card, an
    /// SSN or a phone.
    Word,
}

/// Calls `visit` with each trigger's position, in order.
#[inline]
pub(crate) fn for_each(text: &[u8], mut visit: impl FnMut(usize, Trigger)) {
    let mut classes = Classes::default();
    let mut batch = [WindowTriggers::default(); WINDOWS_PER_BATCH];
    let mut read = 0;
    // A window's last bytes are answered for by the next, so reading runs past the end.
    let end = text.len() + LOOK_AHEAD;
    while read < end {
        let window_count = (end - read).div_ceil(STRIDE).min(WINDOWS_PER_BATCH);
        let windows = batch.get_mut(..window_count).unwrap_or_default();
        fill(windows, &mut classes, text.get(read..).unwrap_or_default());

        for window in &*windows {
            let mut pending = (window.marks | window.words) & ANSWERED;
            while pending != 0 {
                let bit = pending.trailing_zeros();
                let position = read + bit as usize - LANE;
                if has_bit(window.words, bit) {
                    visit(position, Trigger::Word);
                }
                if has_bit(window.marks, bit) {
                    visit(position, Trigger::Mark);
                }
                // Clears the lowest bit.
                pending &= pending - 1;
            }
            read += STRIDE;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct WindowTriggers {
    marks: u64,
    words: u64,
}

/// Finds the triggers of several windows. It is kept apart from the detectors, so that their
/// mispredicted branches do not stall it.
#[inline(never)]
fn fill(windows: &mut [WindowTriggers], carried: &mut Classes, mut text: &[u8]) {
    let mut classes = *carried;
    let mut padded;
    for window in windows {
        let bytes = match text.first_chunk() {
            Some(bytes) => bytes,
            None => {
                padded = [0; READ_LEN];
                for (slot, byte) in padded.iter_mut().zip(text) {
                    *slot = *byte;
                }
                &padded
            }
        };
        classes.advance(bytes);
        window.marks = classes.marks();
        window.words = classes.words();
        text = text.get(STRIDE..).unwrap_or_default();
    }
    *carried = classes;
}

/// Which bytes of the window are in each class.
#[derive(Clone, Copy, Default)]
struct Classes {
    digit: u64,
    letter: u64,
    dash: u64,
    dot_or_underscore: u64,
    colon: u64,
    slash: u64,
    /// What is a [`Trigger::Mark`] whatever surrounds it.
    always_mark: u64,
}

impl Classes {
    /// Moves the window on by [`STRIDE`] bytes.
    #[inline(always)]
    fn advance(&mut self, bytes: &[u8; READ_LEN]) {
        self.digit >>= STRIDE;
        self.letter >>= STRIDE;
        self.dash >>= STRIDE;
        self.dot_or_underscore >>= STRIDE;
        self.colon >>= STRIDE;
        self.slash >>= STRIDE;
        self.always_mark >>= STRIDE;

        for offset in [0, LANE, 2 * LANE] {
            let lane = load(bytes, offset);
            let first = lower_case(lane);
            let second = lower_case(load(bytes, offset + 1));
            let third = lower_case(load(bytes, offset + 2));

            let keyword = (is(first, b's') & is(second, b'w'))
                | (is(first, b'r') & is(second, b'e') & is(third, b'r'))
                | (is(first, b'b') & is(second, b'y') & is(third, b' '))
                | (is(first, b'h') & is(second, b'o') & is(third, b'o'));
            let sign = is_between(lane, b'=', b'>') | is(lane, b'@');
            let escape = is(lane, b'%') | is(lane, b'\\') | is(lane, ESC);

            let bits = |matches: i8x16| u64::from(matches.to_bitmask()) << (LANE + offset);
            self.digit |= bits(is_between(lane, b'0', b'9'));
            self.letter |= bits(is_between(first, b'a', b'z'));
            self.dash |= bits(is(lane, b'-'));
            self.dot_or_underscore |= bits(is(lane, b'.') | is(lane, b'_'));
            self.colon |= bits(is(lane, b':'));
            self.slash |= bits(is(lane, b'/'));
            self.always_mark |= bits(keyword | sign | escape);
        }
    }

    #[inline(always)]
    fn marks(&self) -> u64 {
        // The colon in `12:30` is no separator.
        let between_digits = behind(self.digit, 1) & ahead(self.digit, 1);
        let separator = self.colon & !between_digits;

        let first_dash = self.dash & !behind(self.dash, 1);
        let long_flag = ahead(self.dash, 1);
        let short_flag = !behind(self.digit | self.letter, 1) & ahead(self.letter, 1);
        let flag = first_dash & (long_flag | short_flag);

        self.always_mark | separator | flag
    }

    #[inline(always)]
    fn words(&self) -> u64 {
        let alphanumeric = self.digit | self.letter;
        let word_start = alphanumeric & !behind(alphanumeric, 1);

        // Where a run of this many bytes of a key starts.
        let one = alphanumeric | self.dash | self.dot_or_underscore;
        let two = one & ahead(one, 1);
        let four = two & ahead(two, 2);
        let eight = four & ahead(four, 4);
        let fifteen = eight & ahead(eight, 7);
        let long_word = word_start & fifteen;

        let two_digits = self.digit & ahead(self.digit, 1);
        if two_digits == 0 {
            return long_word;
        }
        // `GB82 WEST` or `GB82WEST1`
        let two_letters = self.letter & ahead(self.letter, 1);
        let iban = word_start & two_letters & ahead(two_digits, 2) & ahead(four, 5);
        long_word | iban | self.numbers()
    }

    #[inline(always)]
    fn numbers(&self) -> u64 {
        let digit = self.digit;
        let gap = !(digit | self.letter | self.colon);
        // A separator takes up to three bytes: `) `, a no-break space, an en dash.
        let separator_then = |next: u64| {
            let after_third_byte = ahead(gap, 2) & ahead(next, 3);
            let after_more_bytes = ahead(gap, 1) & (ahead(next, 2) | after_third_byte);
            gap & (ahead(next, 1) | after_more_bytes)
        };

        // Where a run of this many digits starts.
        let two = digit & ahead(digit, 1);
        let three = two & ahead(digit, 2);
        let four = two & ahead(two, 2);

        // `4111 1111` or `411111111111`
        let eight_more = ahead(four, 4) & ahead(four, 8);
        let card = four & (ahead(separator_then(four), 4) | eight_more);

        // `412-73-905` or `415-555-013`
        let last_group = separator_then(three);
        let middle_group = (two & ahead(last_group, 2)) | (three & ahead(last_group, 3));
        let ssn_or_phone = three & ahead(separator_then(middle_group), 3);

        // Any other number counts only after a cue word or a plus. So it is not within a word, a
        // path or a longer number, and it has seven bytes of digits and separators.
        let in_word_or_path = behind(self.letter | self.slash, 1);
        let in_number = behind(digit, 2) & behind(gap, 1);
        let part = digit | separator_then(digit);
        let four_parts = part & ahead(part, 1) & ahead(part, 2) & ahead(part, 3);
        let seven_parts = four_parts & ahead(four_parts, 3);
        // `2026-01-02`
        let dashes = ahead(self.dash, 4) & ahead(self.dash, 7);
        let date = four & dashes & ahead(two, 5) & ahead(two, 8) & !ahead(digit, 10);
        // `127.0.`
        let dot = self.dot_or_underscore;
        let ip_address = three & ahead(dot, 3) & ahead(dot, 5);
        let other = seven_parts & !(in_word_or_path | in_number | date | ip_address);

        let first_digit = digit & !behind(digit, 1);
        first_digit & (card | ssn_or_phone | other)
    }
}

/// The positions for which `mask` holds `distance` bytes later.
#[inline(always)]
fn ahead(mask: u64, distance: u32) -> u64 {
    mask >> distance
}

/// The positions for which `mask` holds `distance` bytes earlier.
#[inline(always)]
fn behind(mask: u64, distance: u32) -> u64 {
    mask << distance
}

#[inline(always)]
fn has_bit(mask: u64, bit: u32) -> bool {
    (mask >> bit) & 1 == 1
}

#[inline(always)]
fn load(bytes: &[u8; READ_LEN], offset: usize) -> i8x16 {
    let lane = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    u8x16::from_array(lane.copied().unwrap_or_default()).cast_signed()
}

#[inline(always)]
fn splat(byte: u8) -> i8x16 {
    i8x16::splat(byte.cast_signed())
}

#[inline(always)]
fn lower_case(lane: i8x16) -> i8x16 {
    lane | splat(LOWER_CASE_BIT)
}

#[inline(always)]
fn is(lane: i8x16, byte: u8) -> i8x16 {
    lane.simd_eq(splat(byte))
}

/// Moves the range to the lowest signed values, so that one comparison tests both of its ends.
#[inline(always)]
fn is_between(lane: i8x16, first: u8, last: u8) -> i8x16 {
    const LOWEST: u8 = i8::MIN.cast_unsigned();
    let moved = lane + splat(LOWEST.wrapping_sub(first));
    moved.simd_lt(splat(LOWEST + (last - first) + 1))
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
        for offset in 0..(WINDOWS_PER_BATCH + 2) * STRIDE {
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
