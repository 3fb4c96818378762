//! What people put between the groups of a long number.

use crate::text::Text;

const MAX_SEPARATOR_LEN: usize = 3;

#[derive(Clone, Copy)]
pub struct Separator {
    /// The ASCII character that it is, or stands for.
    pub ascii: u8,
    /// Its length in bytes.
    pub len: usize,
}

/// The space, dash or dot at `start`.
pub fn at(text: Text<'_>, start: usize) -> Option<Separator> {
    let (ascii, len) = match text.ahead(start, MAX_SEPARATOR_LEN) {
        [byte @ (b' ' | b'-' | b'.'), ..] => (*byte, 1),
        // A no-break space.
        [0xc2, 0xa0, ..] => (b' ', 2),
        // Figure, thin, narrow and ideographic spaces.
        [0xe2, 0x80, 0x87 | 0x89 | 0xaf] | [0xe3, 0x80, 0x80] => (b' ', 3),
        // Hyphens, and figure and en dashes.
        [0xe2, 0x80, 0x90..=0x93] => (b'-', 3),
        _ => return None,
    };
    Some(Separator { ascii, len })
}
