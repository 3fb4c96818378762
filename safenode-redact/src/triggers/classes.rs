//! Sorts the bytes of a window into classes, all at once.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64};

use super::keyword::{KEYWORD_LEN, Keyword, PIECES};
use crate::text::ESC;

/// As many bytes as a mask has bits.
pub const WINDOW_LEN: usize = 64;
/// The bytes read for a window: a keyword may go on past its end.
const READ_LEN: usize = WINDOW_LEN + KEYWORD_LEN - 1;
/// Setting this bit turns an ASCII capital into its small letter.
const LOWER_CASE_BIT: u8 = 0x20;

const ALWAYS_MARKS: Table = Table::of_set(&[b'@', ESC]);
const ESCAPE_SIGNS: Table = Table::of_set(b"%\\");
const DOT_OR_UNDERSCORE: Table = Table::of_set(b"._");
const KEY_SIGNS: Table = Table::of_set(b"+~");
const KEYWORDS: [Table; KEYWORD_LEN] = Table::of_keywords(&PIECES);

/// Which bytes are in each class. `M` is the mask of one window, or a vector of such masks.
#[derive(Clone, Copy)]
pub struct Classes<M> {
    pub digit: M,
    pub letter: M,
    pub space: M,
    pub dash: M,
    pub dot_or_underscore: M,
    pub colon: M,
    pub equals: M,
    pub slash: M,
    pub closing_angle: M,
    pub closing_parenthesis: M,
    /// `%` and the backslash.
    pub escape_sign: M,
    /// The other signs that a key may hold.
    pub key_sign: M,
    /// What is a mark whatever surrounds it.
    pub always_mark: M,
}

/// Reads the window that `text` starts with. Past its end, the text is in no class.
#[inline(always)]
pub fn of_window<S: Simd>(simd: S, text: &[u8]) -> Classes<u64> {
    let copy;
    let window = match text.first_chunk() {
        Some(window) => window,
        None => {
            copy = padded(text);
            &copy
        }
    };
    let bytes = load(simd, window, 0);
    let first = bytes | LOWER_CASE_BIT;
    let second = load(simd, window, 1) | LOWER_CASE_BIT;
    let third = load(simd, window, 2) | LOWER_CASE_BIT;

    let [firsts, seconds, thirds] = KEYWORDS;
    let keyword = firsts.look_up(second).simd_eq(first)
        & seconds.look_up(second).simd_eq(second)
        & thirds.look_up(second).simd_eq(third);
    Classes {
        digit: is_between(bytes, b'0', b'9').to_bitmask(),
        letter: is_between(first, b'a', b'z').to_bitmask(),
        space: bytes.simd_eq(b' ').to_bitmask(),
        dash: bytes.simd_eq(b'-').to_bitmask(),
        dot_or_underscore: DOT_OR_UNDERSCORE.holds(bytes).to_bitmask(),
        colon: bytes.simd_eq(b':').to_bitmask(),
        equals: bytes.simd_eq(b'=').to_bitmask(),
        slash: bytes.simd_eq(b'/').to_bitmask(),
        closing_angle: bytes.simd_eq(b'>').to_bitmask(),
        closing_parenthesis: bytes.simd_eq(b')').to_bitmask(),
        escape_sign: ESCAPE_SIGNS.holds(bytes).to_bitmask(),
        key_sign: KEY_SIGNS.holds(bytes).to_bitmask(),
        always_mark: (keyword | ALWAYS_MARKS.holds(bytes)).to_bitmask(),
    }
}

/// Reads a window for each lane of a vector, `stride` bytes apart.
#[inline(always)]
pub fn of_windows<S: Simd>(simd: S, mut text: &[u8], stride: usize) -> Classes<S::u64s> {
    let none = S::u64s::splat(simd, 0);
    let mut all = Classes {
        digit: none,
        letter: none,
        space: none,
        dash: none,
        dot_or_underscore: none,
        colon: none,
        equals: none,
        slash: none,
        closing_angle: none,
        closing_parenthesis: none,
        escape_sign: none,
        key_sign: none,
        always_mark: none,
    };
    for lane in 0..S::u64s::LEN {
        let one = of_window(simd, text);
        set_lane::<S>(&mut all.digit, lane, one.digit);
        set_lane::<S>(&mut all.letter, lane, one.letter);
        set_lane::<S>(&mut all.space, lane, one.space);
        set_lane::<S>(&mut all.dash, lane, one.dash);
        set_lane::<S>(&mut all.dot_or_underscore, lane, one.dot_or_underscore);
        set_lane::<S>(&mut all.colon, lane, one.colon);
        set_lane::<S>(&mut all.equals, lane, one.equals);
        set_lane::<S>(&mut all.slash, lane, one.slash);
        set_lane::<S>(&mut all.closing_angle, lane, one.closing_angle);
        set_lane::<S>(&mut all.closing_parenthesis, lane, one.closing_parenthesis);
        set_lane::<S>(&mut all.escape_sign, lane, one.escape_sign);
        set_lane::<S>(&mut all.key_sign, lane, one.key_sign);
        set_lane::<S>(&mut all.always_mark, lane, one.always_mark);

        text = text.get(stride..).unwrap_or_default();
        if text.is_empty() {
            break;
        }
    }
    all
}

#[inline(always)]
fn padded(text: &[u8]) -> [u8; READ_LEN] {
    let mut window = [0; READ_LEN];
    if let Some(front) = window.get_mut(..text.len()) {
        front.copy_from_slice(text);
    }
    window
}

#[inline(always)]
fn load<S: Simd>(simd: S, window: &[u8; READ_LEN], offset: usize) -> u8x64<S> {
    let bytes = window.get(offset..).and_then(<[u8]>::first_chunk);
    u8x64::load_array_ref(simd, bytes.unwrap_or(&[0; WINDOW_LEN]))
}

#[inline(always)]
fn set_lane<S: Simd>(masks: &mut S::u64s, lane: usize, bits: u64) {
    if let Some(mask) = masks.as_mut_slice().get_mut(lane) {
        *mask = bits;
    }
}

/// The subtraction wraps, so one comparison tests both ends of the range.
#[inline(always)]
fn is_between<S: Simd>(bytes: u8x64<S>, first: u8, last: u8) -> mask8x64<S> {
    (bytes - first).simd_le(last - first)
}

/// A byte for each value of another byte's low four bits, which one instruction looks up.
#[derive(Clone, Copy)]
struct Table([u8; 16]);

#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
impl Table {
    const LOW_BITS: u8 = 0x0f;
    /// No byte finds itself here: each entry's low bits differ from its place.
    const EMPTY: Self = Self([1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

    const fn of_set(mut set: &[u8]) -> Self {
        let mut table = Self::EMPTY;
        while let [byte, rest @ ..] = set {
            table.insert(*byte, *byte);
            set = rest;
        }
        table
    }

    /// A table for each letter of the keywords, all looked up by the second letter.
    const fn of_keywords(mut keywords: &[(&[u8; KEYWORD_LEN], Keyword)]) -> [Self; KEYWORD_LEN] {
        let mut tables = [Self::EMPTY; KEYWORD_LEN];
        while let [([first, second, third], _), rest @ ..] = keywords {
            tables[0].insert(*second, *first);
            tables[1].insert(*second, *second);
            tables[2].insert(*second, *third);
            keywords = rest;
        }
        tables
    }

    const fn insert(&mut self, key: u8, value: u8) {
        let place = (key & Self::LOW_BITS) as usize;
        let is_free = self.0[place] == Self::EMPTY.0[place];
        assert!(is_free, "the keys of a table must differ in their low bits");
        self.0[place] = value;
    }

    #[inline(always)]
    fn look_up<S: Simd>(self, keys: u8x64<S>) -> u8x64<S> {
        let table = u8x64::block_splat(u8x16::load_array(keys.simd, self.0));
        table.swizzle_dyn_within_blocks(keys & Self::LOW_BITS)
    }

    /// Which of `bytes` are in the table's set.
    #[inline(always)]
    fn holds<S: Simd>(self, bytes: u8x64<S>) -> mask8x64<S> {
        self.look_up(bytes).simd_eq(bytes)
    }
}
