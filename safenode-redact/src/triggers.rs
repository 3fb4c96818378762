//! The first pass: finds, sixteen bytes at a time, the few places where a detector is worth calling.
//!
//! Each class of byte becomes a bit mask over a 64-byte window, and shapes become shifts and ANDs of those masks.
//! A trigger may fire for nothing, but it must fire wherever a detector would say yes.

use wide::{i8x16, u8x16};

const LANE: usize = 16;
/// New bytes per window. The window's first lane is the last of the window before.
const STRIDE: usize = 3 * LANE;
/// Keywords look two bytes past their lane.
const READ: usize = STRIDE + 2;
const BATCH: usize = 16;
/// The positions that a window answers for: each has 2 bytes behind it and 14 ahead.
const ANSWERED: u64 = ((1 << STRIDE) - 1) << 2;

#[derive(Clone, Copy)]
pub(super) enum Trigger {
    /// One of `@ = : > % \ -` or escape, or the `sw` of "password", the `rer` of "bearer", the `hoo` of "hook" or SQL's `BY `.
    Mark,
    /// The start of a word that could be a key or an IBAN, or of digits that could be a card, an SSN or a phone.
    Word,
}

#[derive(Clone, Copy, Default)]
struct Masks {
    digit: u64,
    letter: u64,
    dash: u64,
    /// `.` and `_`
    joiner: u64,
    colon: u64,
    slash: u64,
    mark: u64,
}

impl Masks {
    #[inline(always)]
    fn advance(&mut self, bytes: &[u8; READ]) {
        for mask in [
            &mut self.digit,
            &mut self.letter,
            &mut self.dash,
            &mut self.joiner,
            &mut self.colon,
            &mut self.slash,
            &mut self.mark,
        ] {
            *mask >>= STRIDE;
        }
        for offset in [0, LANE, 2 * LANE] {
            let load = |skip: usize| -> i8x16 {
                let lane = bytes
                    .get(offset + skip..)
                    .and_then(<[u8]>::first_chunk)
                    .copied()
                    .unwrap_or_default();
                u8x16::from_array(lane).cast_signed()
            };
            let splat = |byte: u8| i8x16::splat(byte.cast_signed());
            let is = |lane: i8x16, byte: u8| lane.simd_eq(splat(byte));
            let within = |lane: i8x16, first: u8, count: u8| {
                (lane + splat(0x80_u8.wrapping_sub(first))).simd_lt(splat(0x80 + count))
            };
            let bits = |lane: i8x16| u64::from(lane.to_bitmask()) << (LANE + offset);

            let raw = load(0);
            let (first, second, third) = (
                raw | splat(0x20),
                load(1) | splat(0x20),
                load(2) | splat(0x20),
            );
            let keyword = is(first, b's') & is(second, b'w')
                | is(first, b'r') & is(second, b'e') & is(third, b'r')
                | is(first, b'b') & is(second, b'y') & is(third, b' ')
                | is(first, b'h') & is(second, b'o') & is(third, b'o');
            let sign = within(raw, b'=', 2)
                | is(raw, b'@')
                | is(raw, b'%')
                | is(raw, b'\\')
                | is(raw, 0x1b);
            self.digit |= bits(within(raw, b'0', 10));
            self.letter |= bits(within(first, b'a', 26));
            self.dash |= bits(is(raw, b'-'));
            self.joiner |= bits(is(raw, b'.') | is(raw, b'_'));
            self.colon |= bits(is(raw, b':'));
            self.slash |= bits(is(raw, b'/'));
            self.mark |= bits(keyword | sign);
        }
    }

    #[inline(always)]
    fn marks(&self) -> u64 {
        let Self {
            digit,
            letter,
            dash,
            colon,
            mark,
            ..
        } = *self;
        let clock = digit << 1 & digit >> 1;
        let flag = dash & !(dash << 1) & (dash >> 1 | !((digit | letter) << 1) & letter >> 1);
        mark | colon & !clock | flag
    }

    #[inline(always)]
    fn words(&self) -> u64 {
        let Self {
            digit,
            letter,
            dash,
            joiner,
            ..
        } = *self;
        let start = (digit | letter) & !((digit | letter) << 1);
        let two = (digit | letter | dash | joiner) & (digit | letter | dash | joiner) >> 1;
        let four = two & two >> 2;
        let eight = four & four >> 4;
        let long = start & eight & eight >> 7;
        if digit & digit >> 1 == 0 {
            return long;
        }
        let iban = start & letter & letter >> 1 & digit >> 2 & digit >> 3 & four >> 5;
        long | iban | self.numbers()
    }

    #[inline(always)]
    fn numbers(&self) -> u64 {
        let Self {
            digit,
            letter,
            dash,
            joiner,
            colon,
            slash,
            ..
        } = *self;
        let gap = !(digit | letter | colon);
        // A separator takes up to three bytes: `) `, a no-break space, an en dash.
        let gap_then =
            |next: u64| gap & (next >> 1 | gap >> 1 & (next >> 2 | gap >> 2 & next >> 3));
        let two = digit & digit >> 1;
        let three = two & digit >> 2;
        let four = two & two >> 2;

        let card = four & (gap_then(four) >> 4 | four >> 4 & four >> 8);
        let then_three = gap_then(three);
        let ssn_or_phone = three & gap_then(two & then_three >> 2 | three & then_three >> 3) >> 3;

        let chain = digit | gap_then(digit);
        let chain_of_four = chain & chain >> 1 & chain >> 2 & chain >> 3;
        let date = four & dash >> 4 & two >> 5 & dash >> 7 & two >> 8 & !(digit >> 10);
        let address = three & joiner >> 3 & joiner >> 5;
        // Any other number counts only after a cue word or a plus, so not within a word, a path or a longer number.
        let head = !((letter | slash) << 1 | digit << 2 & gap << 1)
            & chain_of_four
            & chain_of_four >> 3
            & !(date | address);

        digit & !(digit << 1) & (card | ssn_or_phone | head)
    }
}

/// Calls `visit` with each trigger's position, in order.
#[inline]
pub(super) fn for_each(text: &[u8], mut visit: impl FnMut(usize, Trigger)) {
    let (mut masks, mut read, mut batch) = (Masks::default(), 0, [(0, 0); BATCH]);
    // A window answers for the last 14 bytes that the one before it read.
    while read < text.len() + LANE - 2 {
        let windows = (text.len() + LANE - 2 - read).div_ceil(STRIDE).min(BATCH);
        let batch = batch.get_mut(..windows).unwrap_or_default();
        fill(batch, &mut masks, text.get(read..).unwrap_or_default());
        for (marks, words) in &*batch {
            let mut pending = (marks | words) & ANSWERED;
            while pending != 0 {
                let bit = pending.trailing_zeros();
                let position = read + bit as usize - LANE;
                if words >> bit & 1 == 1 {
                    visit(position, Trigger::Word);
                }
                if marks >> bit & 1 == 1 {
                    visit(position, Trigger::Mark);
                }
                pending &= pending - 1;
            }
            read += STRIDE;
        }
    }
}

/// Finds the marks and words of several windows. Apart from the detectors, no mispredicted branch stalls it.
#[inline(never)]
fn fill(batch: &mut [(u64, u64)], carried: &mut Masks, mut text: &[u8]) {
    let (mut masks, mut padded) = (*carried, [0; READ]);
    for window in batch {
        masks.advance(text.first_chunk().unwrap_or_else(|| {
            padded = [0; READ];
            padded
                .iter_mut()
                .zip(text)
                .for_each(|(slot, byte)| *slot = *byte);
            &padded
        }));
        *window = (masks.marks(), masks.words());
        text = text.get(STRIDE..).unwrap_or_default();
    }
    *carried = masks;
}

/// Whether `text` is so short and simple that it can hold no finding and needs no JSON escape. Most object keys and
/// many values are, and this costs far less than a window.
#[inline]
pub(super) fn is_inert(text: &str) -> bool {
    const DIGIT: u32 = 1;
    const DASH: u32 = 1 << 5;
    const SPACE: u32 = 1 << 10;
    const OTHER: u32 = 1 << 15;
    const fn weight(byte: u8) -> u32 {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' | b'/' => 0,
            b'0'..=b'9' => DIGIT,
            b'-' => DASH,
            b' ' => SPACE,
            _ => OTHER,
        }
    }
    #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
    static WEIGHTS: [u32; 256] = {
        let mut table = [0; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = weight(byte as u8);
            byte += 1;
        }
        table
    };
    if text.len() > 16 {
        return false;
    }
    let sum: u32 = text
        .bytes()
        .map(|byte| WEIGHTS.get(usize::from(byte)).copied().unwrap_or(OTHER))
        .sum();
    // One word with too few digits for a phone, or several words with neither a digit nor a flag.
    if sum < SPACE {
        sum % DASH < 7
    } else {
        sum < OTHER && sum.is_multiple_of(SPACE)
    }
}
