//! Finds the text of an element that has a secret's name, as in `<password>hunter2</password>`.

use std::ops::Range;

use super::value;
use crate::names;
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
    let field = names::classify(text.str(name.clone()))?;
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
    let is_on_own_lines = start > tag_end + 1 || found.contains(&b'\n');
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

/// To a shell, the tags are redirections, and what follows a `;` or a `|` between them runs.
fn may_hide_command(content: &str) -> bool {
    let mut parts = content.split([';', '|']).skip(1);
    parts.any(|part| part.contains(' ') || part.bytes().all(|byte| byte.is_ascii_lowercase()))
}
