use std::borrow::Cow;

use safenode_sdk::redact::words;

/// Each word of a name, as written and in lower case.
pub(super) fn lower_words(name: &str) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    words(name).map(|word| {
        let has_capital = word.starts_with(|c: char| c.is_ascii_uppercase());
        (
            word,
            if has_capital {
                word.to_ascii_lowercase().into()
            } else {
                word.into()
            },
        )
    })
}
