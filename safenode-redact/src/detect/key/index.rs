//! Picks out the few formats that a word could have, from its first bytes.

use super::formats::{FORMATS, Format};
use crate::text::Text;

const INDEXED_BYTES: usize = 3;

/// A bit for each row of [`FORMATS`].
type Rows = u128;

/// For each place in a word and each byte, the rows with a prefix that allows that byte there.
#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
static ROWS_BY_BYTE: [[Rows; 256]; INDEXED_BYTES] = {
    const fn add(table: &mut [[Rows; 256]; INDEXED_BYTES], row: usize, prefix: &[u8]) {
        let mut place = 0;
        while place < INDEXED_BYTES {
            if place < prefix.len() {
                table[place][prefix[place] as usize] |= 1 << row;
            } else {
                // Past a short prefix, any letter or digit may come.
                let mut byte = b'0';
                while byte <= b'z' {
                    table[place][byte as usize] |= 1 << row;
                    byte += 1;
                }
            }
            place += 1;
        }
    }

    let mut table = [[0; 256]; INDEXED_BYTES];
    let mut row = 0;
    while row < FORMATS.len() {
        let prefixes = FORMATS[row].prefixes;
        let mut column = 0;
        while column < prefixes.len() {
            add(&mut table, row, prefixes[column].as_bytes());
            column += 1;
        }
        row += 1;
    }
    table
};

/// The formats that the word at `start` could have, in the table's order.
#[inline]
pub fn candidates(text: Text<'_>, start: usize) -> impl Iterator<Item = &'static Format> {
    let mut rows = Rows::MAX;
    for (rows_by_byte, byte) in ROWS_BY_BYTE.iter().zip(text.ahead(start, INDEXED_BYTES)) {
        rows &= rows_by_byte.get(usize::from(*byte)).copied().unwrap_or(0);
    }
    std::iter::from_fn(move || {
        let format = FORMATS.get(rows.trailing_zeros() as usize)?;
        // Clears the lowest bit.
        rows &= rows - 1;
        Some(format)
    })
}
