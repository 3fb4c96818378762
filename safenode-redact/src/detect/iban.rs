//! IBANs: a known country, that country's length, and a right checksum.

use crate::text::Text;
use crate::{Kind, Span};

use super::number::separator;

const COUNTRIES_BY_LENGTH: &[(usize, &str)] = &[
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

#[inline]
pub fn at(text: Text<'_>, start: usize) -> Option<Span> {
    let opens = text.at(start + 2).is_ascii_digit() && text.at(start + 3).is_ascii_digit();
    (opens && text.at(start + 1).is_ascii_alphabetic())
        .then(|| read(text, start))
        .flatten()
}

fn read(text: Text<'_>, start: usize) -> Option<Span> {
    let country = [
        text.at(start).to_ascii_uppercase(),
        text.at(start + 1).to_ascii_uppercase(),
    ];
    let is_listed = |codes: &str| {
        codes
            .as_bytes()
            .chunks(3)
            .any(|code| code.starts_with(&country))
    };
    let (length, _) = COUNTRIES_BY_LENGTH
        .iter()
        .find(|(_, codes)| is_listed(codes))?;
    let lower_case = text.at(start).is_ascii_lowercase();
    let fold = |remainder: u32, byte: u8| {
        let digit = char::from(byte).to_digit(36)?;
        Some((remainder * if digit < 10 { 10 } else { 100 } + digit) % 97)
    };
    let (mut at, mut remainder) = (start + 4, 0);
    for _ in 4..*length {
        at += separator(text, at).map_or(0, |(_, len)| len);
        let byte = text.at(at);
        if byte.is_ascii_alphabetic() && byte.is_ascii_lowercase() != lower_case {
            return None;
        }
        remainder = fold(remainder, byte)?;
        at += 1;
    }
    remainder = text
        .ahead(start, 4)
        .iter()
        .try_fold(remainder, |remainder, byte| fold(remainder, *byte))?;
    (remainder == 1 && !text.at(at).is_ascii_alphanumeric()).then(|| Kind::Iban.at(start..at))
}
