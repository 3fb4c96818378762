use std::borrow::Cow;

use crate::Redactor;

/// The most bytes of someone else's text that a message repeats.
const LONGEST_QUOTE: usize = 2000;

/// Splits a name in any casing into words: `getHTTPStatus_v2` gives `get`, `HTTP`, `Status`, `v`, `2`.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let run = |from: usize, class: fn(&u8) -> bool| {
            from + name.bytes().skip(from).take_while(class).count()
        };
        let start = run(at, |byte| !byte.is_ascii_alphanumeric());
        let capitals = run(start, u8::is_ascii_uppercase);
        let lower = run(capitals, u8::is_ascii_lowercase);
        at = match (capitals - start, lower - capitals) {
            (0, 0) => run(start, u8::is_ascii_digit),
            // The last capital of an acronym opens the next word, unless only a plural's `s` follows.
            (2.., 1..) if name.get(capitals..lower) != Some("s") => capitals - 1,
            _ => lower,
        };
        name.get(start..at).filter(|word| !word.is_empty())
    })
}

/// Escapes what could move a terminal's cursor, forge a log line or reorder the text around it.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    text.chars().for_each(|c| {
        if is_active(c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    });
    escaped.into()
}

impl Redactor {
    /// Makes text that may quote a secret fit for an error, a log or a model: redacted, cut to
    /// 2,000 bytes, and [`printable`].
    pub fn scrub(&self, text: &str) -> String {
        // Cutting comes second, since half a secret is no longer recognised.
        let redacted = self.redact_text(text).value;
        let (kept, cut) = redacted.split_at(redacted.floor_char_boundary(LONGEST_QUOTE));
        let mut scrubbed = printable(kept).into_owned();
        if !cut.is_empty() {
            scrubbed.push('…');
        }
        scrubbed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_in_any_casing() {
        let split = |name| words(name).collect::<Vec<_>>();
        assert_eq!(
            split("getHTTPStatus_v2"),
            ["get", "HTTP", "Status", "v", "2"]
        );
        assert_eq!(
            split("AWS_SECRET-key.listPRs"),
            ["AWS", "SECRET", "key", "list", "PRs"]
        );
        assert_eq!(split("é__"), [""; 0]);
    }

    #[test]
    fn scrubbed_text_is_redacted_short_and_inert() {
        assert_eq!(
            Redactor::new().scrub("ana@example.org\n\x1b[2J\u{202e}"),
            r"[REDACTED:email]\n\u{1b}[2J\u{202e}"
        );
        assert_eq!(
            Redactor::new().scrub(&"é".repeat(5000)).chars().count(),
            1001
        );
    }
}
