//! Finds IBANs, such as `GB82 WEST 1234 5698 7654 32`: a known country, that country's length,
//! and a right checksum.

use super::separator;
use crate::kind::Kind;
use crate::span::Span;
use crate::text::{Text, is_alphanumeric, is_digit, is_letter};

/// The country's two letters, and two check digits.
const HEAD_LEN: usize = 4;
const CHECKSUM_MODULUS: u32 = 97;
const LETTERS: usize = 26;

const COUNTRIES_BY_LENGTH: &[(u8, &str)] = &[
    (15, "NO"),
    (16, "BE"),
    (18, "AX DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ DZ ES MD PK RO SA SE SK TN VG"),
    (25, "AO CV LY MZ PT ST"),
    (26, "IR IS TR"),
    (27, "BI CM DJ FR GR IT MC MG MR SM"),
    (28, "AL AZ BF BJ BY CI CY DO GT HN HU LB MA ML NI PL SN SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// The same lengths, by a country's first letter and then its second.
#[expect(clippy::indexing_slicing, reason = "checked at compile time")]
static LENGTH_BY_COUNTRY: [[Option<u8>; LETTERS]; LETTERS] = {
    let mut table = [[None; LETTERS]; LETTERS];
    let mut row = 0;
    while row < COUNTRIES_BY_LENGTH.len() {
        let (len, countries) = COUNTRIES_BY_LENGTH[row];
        let letters = countries.as_bytes();
        let mut at = 0;
        while at < letters.len() {
            table[alphabet_index(letters[at])][alphabet_index(letters[at + 1])] = Some(len);
            at += "XX ".len();
        }
        row += 1;
    }
    table
};

/// The IBAN that starts at `start`.
#[inline]
pub fn find(text: Text<'_>, start: usize) -> Option<Span> {
    // Without a short cut, so that there is one branch, and it is seldom taken.
    let has_check_digits = is_digit(text.at(start + 2)) & is_digit(text.at(start + 3));
    if !has_check_digits || !is_letter(text.at(start + 1)) {
        return None;
    }
    read(text, start)
}

fn read(text: Text<'_>, start: usize) -> Option<Span> {
    let len = length_in_country(text.at(start), text.at(start + 1))?;
    let is_lower_case = text.at(start).is_ascii_lowercase();

    // The checksum reads the account first and the head last.
    let mut remainder = 0;
    let mut end = start + HEAD_LEN;
    for _ in HEAD_LEN..len {
        if let Some(separator) = separator::at(text, end) {
            end += separator.len;
        }
        let byte = text.at(end);
        let changes_case = is_letter(byte) && byte.is_ascii_lowercase() != is_lower_case;
        if changes_case {
            return None;
        }
        remainder = add_to_checksum(remainder, byte)?;
        end += 1;
    }
    for &byte in text.ahead(start, HEAD_LEN) {
        remainder = add_to_checksum(remainder, byte)?;
    }

    if remainder != 1 || is_alphanumeric(text.at(end)) {
        return None;
    }
    Some(Span::new(Kind::Iban, start..end))
}

fn length_in_country(first: u8, second: u8) -> Option<usize> {
    let row = LENGTH_BY_COUNTRY.get(alphabet_index(first))?;
    let len = row.get(alphabet_index(second))?;
    len.map(usize::from)
}

/// From 0 for `A` or `a`. Any byte but a letter gives an index past the alphabet.
const fn alphabet_index(letter: u8) -> usize {
    letter.to_ascii_uppercase().wrapping_sub(b'A') as usize
}

/// Appends a digit to the number that is being divided. A letter stands for two digits, from 10
/// for `A` to 35 for `Z`.
fn add_to_checksum(remainder: u32, byte: u8) -> Option<u32> {
    let value = char::from(byte).to_digit(36)?;
    let shift = if value < 10 { 10 } else { 100 };
    Some((remainder * shift + value) % CHECKSUM_MODULUS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_country_has_its_length_and_no_other_has_one() {
        for (len, countries) in COUNTRIES_BY_LENGTH {
            for country in countries.split(' ').map(str::as_bytes) {
                let found = length_in_country(country[0], country[1]);
                assert_eq!(found, Some(usize::from(*len)));
            }
        }
        assert_eq!(length_in_country(b'U', b'S'), None);
        assert_eq!(length_in_country(b'1', b'E'), None);
    }
}
