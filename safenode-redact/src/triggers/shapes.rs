//! The shapes that fire a trigger. `letter & ahead(digit, 1)` has a bit for each letter that a
//! digit follows.

use std::ops::{BitAnd, BitOr, Not, Shl, Shr};

use super::classes::Classes;

/// A bit for each byte of a window, or a vector of those.
pub trait Mask:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
}

impl<M> Mask for M where
    M: Copy
        + BitAnd<Output = M>
        + BitOr<Output = M>
        + Not<Output = M>
        + Shl<u32, Output = M>
        + Shr<u32, Output = M>
{
}

impl<M: Mask> Classes<M> {
    #[inline(always)]
    pub fn marks(&self) -> M {
        // The colon in `12:30` is no separator.
        let after_two_digits = behind(self.digit, 2) & behind(self.digit, 1);
        let in_time = after_two_digits & ahead(self.digit, 1);
        let sign = self.equals | (self.colon & !in_time);
        let separator = sign & !behind(self.closing_parenthesis, 1);

        let first_dash = self.dash & !behind(self.dash, 1);
        let long_flag = ahead(self.dash, 1);
        let short_flag = !behind(self.digit | self.letter, 1) & ahead(self.letter, 1);
        let flag = first_dash & (long_flag | short_flag);

        let tag_end = self.closing_angle & !behind(self.space, 1);
        let escape = self.escape_sign & ahead(self.digit | self.letter, 1);

        self.always_mark | separator | flag | tag_end | escape
    }

    #[inline(always)]
    pub fn words(&self) -> M {
        let alphanumeric = self.digit | self.letter;
        let word_start = alphanumeric & !behind(alphanumeric, 1);

        let in_key = alphanumeric | self.dash | self.dot_or_underscore;
        let four = four_in_a_row(in_key);
        let in_base64 = in_key | self.slash | self.key_sign;
        let base64 = !behind(self.slash, 1) & fifteen_in_a_row(in_base64);
        // After a prefix, a key may have a colon or an `=` too.
        let in_body = in_base64 | self.colon | self.equals;
        let prefixed = self.letter & four & fifteen_in_a_row(in_body);
        let long_word = fifteen_in_a_row(in_key) | base64 | prefixed;

        // `GB82 WEST` or `GB82WEST1`
        let two_letters = self.letter & ahead(self.letter, 1);
        let two_digits = self.digit & ahead(self.digit, 1);
        let iban = two_letters & ahead(two_digits, 2) & ahead(four, 5);

        (word_start & (long_word | iban)) | self.numbers()
    }

    #[inline(always)]
    fn numbers(&self) -> M {
        let digit = self.digit;

        // Where a run of this many digits starts.
        let two = digit & ahead(digit, 1);
        let three = two & ahead(digit, 2);
        let four = two & ahead(two, 2);

        // `4111 1111` or `411111111111`
        let eight_more = ahead(four, 4) & ahead(four, 8);
        let card = four & (ahead(self.separator_then(four), 4) | eight_more);

        // `412-73-905` or `415-555-013`
        let last_group = self.separator_then(three);
        let middle_group = (two & ahead(last_group, 2)) | (three & ahead(last_group, 3));
        let ssn_or_phone = three & ahead(self.separator_then(middle_group), 3);

        // Any other number counts only after a cue word or a plus. So it is not within a path
        // or a longer number, and it has seven bytes of digits and separators.
        let in_path = behind(self.slash, 1);
        let ends_word = behind(self.letter, 1) & !three;
        let in_groups = self.space | self.dash | self.dot_or_underscore;
        let in_number = behind(digit, 2) & behind(in_groups, 1);
        let part = digit | self.separator_then(digit);
        let four_parts = part & ahead(part, 1) & ahead(part, 2) & ahead(part, 3);
        let seven_parts = four_parts & ahead(four_parts, 3);
        // `2026-01-02`
        let dashes = ahead(self.dash, 4) & ahead(self.dash, 7);
        let date = four & dashes & ahead(two, 5) & ahead(two, 8) & !ahead(digit, 10);
        // `127.0.`
        let dot = self.dot_or_underscore;
        let ip_address = three & ahead(dot, 3) & ahead(dot, 5);
        let other = seven_parts & !(in_path | ends_word | in_number | date | ip_address);

        let first_digit = digit & !behind(digit, 1);
        first_digit & (card | ssn_or_phone | other)
    }

    /// Where a separator starts that `next` follows. It takes up to three bytes: `) `, a no-break
    /// space, an en dash.
    #[inline(always)]
    fn separator_then(&self, next: M) -> M {
        let gap = self.gap();
        let after_third_byte = ahead(gap, 2) & ahead(next, 3);
        let after_more_bytes = ahead(gap, 1) & (ahead(next, 2) | after_third_byte);
        gap & (ahead(next, 1) | after_more_bytes)
    }

    #[inline(always)]
    fn gap(&self) -> M {
        !(self.digit | self.letter | self.colon)
    }
}

/// Where a run of four starts.
#[inline(always)]
fn four_in_a_row<M: Mask>(mask: M) -> M {
    let two = mask & ahead(mask, 1);
    two & ahead(two, 2)
}

/// Where a run of fifteen starts.
#[inline(always)]
fn fifteen_in_a_row<M: Mask>(mask: M) -> M {
    let four = four_in_a_row(mask);
    let eight = four & ahead(four, 4);
    eight & ahead(eight, 7)
}

/// The positions for which `mask` holds `distance` bytes later.
#[inline(always)]
fn ahead<M: Mask>(mask: M, distance: u32) -> M {
    mask >> distance
}

/// The positions for which `mask` holds `distance` bytes earlier.
#[inline(always)]
fn behind<M: Mask>(mask: M, distance: u32) -> M {
    mask << distance
}
