//! Makes someone else's text safe to repeat in an error or a log.

use std::borrow::Cow;

use crate::pieces::{Piece, pieces};
use crate::redactor::Redactor;

/// The most bytes of someone else's text that a message repeats.
const MAX_QUOTE_BYTES: usize = 2000;

/// Escapes what could move a terminal's cursor, forge a log line or reorder the text around it.
///
/// ```
/// assert_eq!(safenode_redact::printable("ok\nERROR forged"), r"ok\nERROR forged");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain_ascii = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain_ascii || !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    escape(text)
}

/// [`printable`] for text that a person must judge. It also shows what takes no room on a screen,
/// and so could hide a message or make two names look alike. A long run of blanks becomes a count,
/// such as `\{2000 spaces}`. A left-to-right mark is put after right-to-left words, so that the
/// numbers beside them keep their order.
///
/// ```
/// assert_eq!(safenode_redact::visible("pay\u{200b}pal"), r"pay\u{200b}pal");
/// ```
pub fn visible(text: &str) -> Cow<'_, str> {
    if pieces(text).all(|piece| matches!(piece, Piece::Plain(_))) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for piece in pieces(text) {
        match piece {
            Piece::Plain(plain) => shown.push_str(plain),
            Piece::RightToLeft(words) => shown.extend([words, "\u{200e}"]),
            Piece::Invisible(character) => shown.extend(character.escape_default()),
            Piece::Gap(gap) => shown.push_str(&format!("\\{{{gap}}}")),
        }
    }
    Cow::Owned(shown)
}

/// Whether [`visible`] escapes this character.
pub fn is_invisible(character: char) -> bool {
    match character {
        ' ' => false,
        // Unicode's default ignorable code points.
        '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' => true,
        '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{206f}' => true,
        '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' => true,
        '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' => true,
        '\u{e0000}'..='\u{e0fff}' => true,
        // Symbols and fillers that are drawn as a blank.
        '\u{2800}' | '\u{303f}' | '\u{fffc}' | '\u{16fe4}' | '\u{1d159}' => true,
        '\u{13430}'..='\u{13442}' => true,
        // Private use and noncharacters, which a font may draw as anything or nothing.
        '\u{e000}'..='\u{f8ff}' | '\u{f0000}'.. => true,
        '\u{fdd0}'..='\u{fdef}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => needs_escape(character) || character.is_whitespace(),
    }
}

fn escape(text: &str) -> Cow<'static, str> {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

fn needs_escape(character: char) -> bool {
    match character {
        // Line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        // Marks of writing direction.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        // Embeddings, overrides and isolates of writing direction.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

impl Redactor {
    /// Makes text that may quote a secret fit for an error, a log or a model: redacted, cut to
    /// 2,000 bytes, and [`printable`].
    ///
    /// ```
    /// let message = safenode_redact::Redactor::new().scrub("no user ana@example.org\n");
    ///
    /// assert_eq!(message, r"no user [REDACTED:email]\n");
    /// ```
    pub fn scrub(&self, text: &str) -> String {
        // Cutting comes second, since half a secret is no longer recognised.
        let redacted = self.redact_text(text).value;
        let (kept, cut) = redacted.split_at(redacted.floor_char_boundary(MAX_QUOTE_BYTES));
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
    fn scrubbed_text_is_redacted_and_escaped() {
        let scrubbed = Redactor::new().scrub("ana@example.org\n\x1b[2J\u{202e}");
        assert_eq!(scrubbed, r"[REDACTED:email]\n\u{1b}[2J\u{202e}");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let scrubbed = Redactor::new().scrub(&"é".repeat(5000));
        assert_eq!(scrubbed, "é".repeat(1000) + "…");
    }
}
