//! Finds the text of an element that has a secret's name, as in `<password>hunter2</password>`.

use std::ops::Range;

use super::value;
use crate::names::{self, Field};
use crate::randomness::is_key;
use crate::text::{Text, is_letter, is_one_of, is_quote, is_token_or_dot};

const MAX_NAME_LEN: usize = 80;
const MAX_TAG_LEN: usize = 256;
const MAX_CONTENT_LEN: usize = 4096;
const MAX_GAP_LEN: usize = 128;
const CDATA_OPENING: &str = "<![CDATA[";
const CDATA_CLOSING: &str = "]]>";

/// The secret after the tag whose `>` is at `tag_end`.
#[inline]
pub fn find(text: Text<'_>, tag_end: usize) -> Option<Range<usize>> {
    let name = tag_name(text, tag_end)?;
    let field =
        names::classify(text.str(name.clone())).or_else(|| field_of_label(text, name.clone()))?;
    if !field.may_be_secret() {
        return None;
    }

    let start = text.skip_white_space(tag_end + 1, MAX_GAP_LEN);
    let (content, content_end) = if text.has(start, CDATA_OPENING) {
        let start = start + CDATA_OPENING.len();
        let end = start + text.find(start, MAX_CONTENT_LEN, CDATA_CLOSING)?;
        (start..end, end + CDATA_CLOSING.len())
    } else {
        let end = text.skip(start, MAX_CONTENT_LEN, |byte| !matches!(byte, b'<' | b'>'));
        (start..end, end)
    };
    let closing = text.skip_white_space(content_end, MAX_GAP_LEN);
    if !text.has(closing, "</") || !text.has(closing + "</".len(), text.str(name)) {
        return None;
    }

    let range = content.start..text.trim_white_space(content);
    let found = text.bytes(range.clone());
    let fits_name = field.is_secret() || is_key(found);
    if !fits_name || is_one_of(found, &["true", "false"]) {
        return None;
    }
    let is_on_own_lines = text.ends_line(tag_end + 1) || found.contains(&b'\n');
    if is_on_own_lines {
        return value::are_secret_lines(text, range.clone()).then_some(range);
    }
    if may_hide_command(text.str(range.clone())) {
        return None;
    }
    value::literal_part(text, range)
}

/// The name in an opening tag, with its namespace.
#[inline]
fn tag_name(text: Text<'_>, tag_end: usize) -> Option<Range<usize>> {
    let in_name = |byte| is_token_or_dot(byte) || byte == b':';
    let last = text.before(tag_end);
    let start = if is_quote(last) {
        text.skip_back(tag_end, MAX_TAG_LEN, |byte| !matches!(byte, b'<' | b'>'))
    } else {
        text.skip_back(tag_end, MAX_NAME_LEN, in_name)
    };
    if text.before(start) != b'<' || !is_letter(text.at(start)) {
        return None;
    }
    Some(start..text.skip(start, MAX_NAME_LEN, in_name))
}

/// In `<key>Password</key><string>` and `<name>db.password</name><value>`, the element before
/// says what this one holds.
fn field_of_label(text: Text<'_>, name: Range<usize>) -> Option<Field> {
    if !matches!(text.str(name.clone()), "string" | "value" | "Value") {
        return None;
    }
    let tag_start = name.start - 1;
    let label_tag_end = text.trim_white_space(tag_start.saturating_sub(MAX_GAP_LEN)..tag_start);
    let closings = ["</key>", "</name>", "</Key>", "</Name>"];
    let closing = closings
        .iter()
        .find(|closing| text.has_before(label_tag_end, closing))?;
    let end = label_tag_end - closing.len();
    names::classify(text.str(text.skip_back(end, MAX_NAME_LEN, is_token_or_dot)..end))
}

/// To a shell, the tags are redirections, and what follows a `;` or a `|` between them runs.
fn may_hide_command(content: &str) -> bool {
    let mut parts = content.split([';', '|']).skip(1);
    parts.any(|part| value::could_be_command(part.as_bytes()))
}
