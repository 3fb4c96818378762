//! Splits the name of a tool or a field into words.

use std::borrow::Cow;

use safenode_sdk::redact;

pub(super) struct NameWord<'a> {
    pub written: &'a str,
    pub lower: Cow<'a, str>,
}

pub(super) fn words(name: &str) -> impl Iterator<Item = NameWord<'_>> {
    redact::words(name).map(|written| {
        let has_capital = written.starts_with(|c: char| c.is_ascii_uppercase());
        let lower = if has_capital {
            Cow::Owned(written.to_ascii_lowercase())
        } else {
            Cow::Borrowed(written)
        };
        NameWord { written, lower }
    })
}
