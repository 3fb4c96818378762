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

const ALWAYS_MARKS: Table = Table::of_set(&[b'=', b'>', b'@', b'%', b'\\', ESC]);
const DOT_OR_UNDERSCORE: Table = Table::of_set(b"._");
const KEY_SIGNS: Table = Table::of_set(b"+=~");
const KEYWORDS: [Table; KEYWORD_LEN] = Table::of_keywords(&PIECES);

/// Which bytes are in each class. Each lane of a vector is the mask of one window.
pub struct Classes<S: Simd> {
    pub digit: S::u64s,
    pub letter: S::u64s,
    pub space: S::u64s,
    pub dash: S::u64s,
    pub dot_or_underscore: S::u64s,
    pub colon: S::u64s,
    pub slash: S::u64s,
    /// The other signs that a key may hold.
    pub key_sign: S::u64s,
    /// What is a mark whatever surrounds it.
    pub always_mark: S::u64s,
}

impl<S: Simd> Classes<S> {
    /// Reads a window for each lane, `stride` bytes apart. Past its end, the text is in no class.
    #[inline(always)]
    pub fn read(simd: S, mut text: &[u8], stride: usize) -> Self {
        let none = S::u64s::splat(simd, 0);
        let mut classes = Self {
            digit: none,
            letter: none,
            space: none,
            dash: none,
            dot_or_underscore: none,
            colon: none,
            slash: none,
            key_sign: none,
            always_mark: none,
        };
        for lane in 0..S::u64s::LEN {
            if let Some(window) = text.first_chunk() {
                classes.read_window(simd, lane, window);
            } else if text.is_empty() {
                break;
            } else {
                classes.read_window(simd, lane, &padded(text));
            }
            text = text.get(stride..).unwrap_or_default();
        }
        classes
    }

    #[inline(always)]
    fn read_window(&mut self, simd: S, lane: usize, window: &[u8; READ_LEN]) {
        let bytes = load(simd, window, 0);
        let first = bytes | LOWER_CASE_BIT;
        let second = load(simd, window, 1) | LOWER_CASE_BIT;
        let third = load(simd, window, 2) | LOWER_CASE_BIT;

        let [firsts, seconds, thirds] = KEYWORDS;
        let keyword = firsts.look_up(second).simd_eq(first)
            & seconds.look_up(second).simd_eq(second)
            & thirds.look_up(second).simd_eq(third);
        let always_mark = keyword | ALWAYS_MARKS.holds(bytes);
        let dot_or_underscore = DOT_OR_UNDERSCORE.holds(bytes);

        set_lane(&mut self.digit, lane, is_between(bytes, b'0', b'9'));
        set_lane(&mut self.letter, lane, is_between(first, b'a', b'z'));
        set_lane(&mut self.space, lane, bytes.simd_eq(b' '));
        set_lane(&mut self.dash, lane, bytes.simd_eq(b'-'));
        set_lane(&mut self.dot_or_underscore, lane, dot_or_underscore);
        set_lane(&mut self.colon, lane, bytes.simd_eq(b':'));
        set_lane(&mut self.slash, lane, bytes.simd_eq(b'/'));
        set_lane(&mut self.key_sign, lane, KEY_SIGNS.holds(bytes));
        set_lane(&mut self.always_mark, lane, always_mark);
    }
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
fn set_lane<S: Simd>(masks: &mut S::u64s, lane: usize, matches: mask8x64<S>) {
    if let Some(mask) = masks.as_mut_slice().get_mut(lane) {
        *mask = matches.to_bitmask();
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
