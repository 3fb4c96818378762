//! Finds the value after a secret's name and a sign, as in `DB_PASSWORD=hunter2`. That covers
//! shells, YAML, headers, query strings, XML, source code, and JSON held in a string.

use std::ops::Range;

use super::syntax::Syntax;
use super::value;
use crate::names::{self, Field};
use crate::text::{
    OUTSIDE, PERCENT_ESCAPE_LEN, Text, is_alphanumeric, is_blank, is_letter, is_one_of, is_quote,
    is_token_or_dot, is_visible, looks_generated,
};

const MAX_NAME_LEN: usize = 64;
/// The most blanks on either side of the sign.
const MAX_BLANKS: usize = 32;

/// The secret after `sign`, which is `=`, `:`, `>` or an escape of one.
#[inline]
pub fn find(text: Text<'_>, sign: Range<usize>) -> Option<Range<usize>> {
    // In code, most colons end a signature or an expression.
    if text.before(sign.start) == b')' {
        return None;
    }
    let name = name_before(text, sign.start);
    let field = names::classify(text.str(name.clone()))
        .or_else(|| field_of_labelled_value(text, name.clone()))?;
    let assignment = Assignment {
        text,
        name,
        field,
        sign,
    };
    assignment.secret()
}

#[inline]
fn name_before(text: Text<'_>, sign: usize) -> Range<usize> {
    let mut end = text.skip_back(sign, MAX_BLANKS, is_blank);
    if !is_letter(text.before(end)) {
        end = skip_back_closing_marks(text, end);
    }
    let start = text.skip_back(end, MAX_NAME_LEN, is_token_or_dot);
    text.past_escape(start).min(end)..end
}

/// Moves back over what closes `"name"`, `\"name\"`, `["name"]`, `**name**` or `%22name%22`.
#[inline]
fn skip_back_closing_marks(text: Text<'_>, mut end: usize) -> usize {
    const MAX_MARKS: usize = 5;

    if text.before(end) == b']' && is_quote(text.two_before(end)) {
        end -= 1;
    }
    let is_mark = |byte| is_quote(byte) || matches!(byte, b'\\' | b'*' | b'`');
    end = text.skip_back(end, MAX_MARKS, is_mark);
    if text.has_before(end, "%22") {
        end -= PERCENT_ESCAPE_LEN;
    }
    end
}

/// YAML, XML and JSON write a pair as `name: DB_PASSWORD` and then `value: …`. If `name` is that
/// `value`, the label before it says what the value is.
#[inline]
fn field_of_labelled_value(text: Text<'_>, name: Range<usize>) -> Option<Field> {
    const MAX_GAP_LEN: usize = 48;

    // The last letter alone rules out most names.
    if text.before(name.end) != b'e' || !text.has_before_ignoring_case(name.end, "value") {
        return None;
    }
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"\"'\\,:=".contains(&byte);
    let label_end = text.skip_back(name.start, MAX_GAP_LEN, is_gap);
    let label_start = text.skip_back(label_end, MAX_NAME_LEN, is_token_or_dot);
    let tag_end = text.skip_back(label_start, MAX_GAP_LEN, is_gap);

    let is_pair = text.has_before_ignoring_case(tag_end, "name")
        || text.has_before_ignoring_case(tag_end, "key");
    if !is_pair {
        return None;
    }
    let field = names::classify(text.str(label_start..label_end))?;
    field.is_secret().then_some(field)
}

/// A name that says something about its value, and the sign after it.
struct Assignment<'a> {
    text: Text<'a>,
    name: Range<usize>,
    field: Field,
    sign: Range<usize>,
}

impl Assignment<'_> {
    fn secret(mut self) -> Option<Range<usize>> {
        let text = self.text;
        if self.field == Field::QueryToken && text.before(self.name.start) == b' ' {
            self = self.with_previous_word()?;
        }
        if text.at(self.sign.start) == b'>' {
            return self.element_content();
        }

        let operator_end = self.operator_end()?;
        let mut start = text.skip(operator_end, MAX_BLANKS, is_blank);
        if self.field == Field::QueryToken && self.is_query_parameter() {
            return query_token(text, start);
        }
        if !self.field.is_secret() || self.is_test_result() {
            return None;
        }

        let has_gap_before = self.name.end != self.sign.start;
        let has_gap_after = start != operator_end;
        let is_lone_colon = self.is_colon() && operator_end == self.sign.end;
        let syntax = if !is_lone_colon {
            self.syntax_of_equals(has_gap_before, has_gap_after)
        } else if has_gap_before || has_gap_after || is_quote(text.at(start)) {
            start = value_after_type(text, start)
                .or_else(|| value_on_next_line(text, start))
                .unwrap_or(start);
            self.syntax_of_colon()
        } else if matches!(text.before(self.name.start), b':' | b'/') {
            // An ARN, an image's tag or a file's line, more often than not.
            return None;
        } else {
            Syntax::Prose
        };
        value::read(text, start, self.field, syntax)
    }

    /// Reads a name of two words, such as "API key" or "security code".
    fn with_previous_word(mut self) -> Option<Self> {
        const MAX_WORD_LEN: usize = 16;

        let space = self.name.start - 1;
        self.name.start = self.text.skip_back(space, MAX_WORD_LEN, is_letter);
        self.field = names::classify(self.text.str(self.name.clone()))?;
        Some(self)
    }

    /// The end of the operator that starts with the sign, unless it assigns nothing.
    fn operator_end(&self) -> Option<usize> {
        let text = self.text;
        let end = self.sign.end;
        match (text.at(self.sign.start), text.at(end)) {
            // A comparison, a path in code, or a shell's `${NAME:?message}`.
            (b'=', b'=' | b'~') | (b':', b':' | b'?') => None,
            (b'=', b'>') | (b':', b'=') => Some(end + 1),
            // Markdown's `**Name:** value`.
            (b':', b'*') if text.has(end, "** ") => Some(end + "**".len()),
            _ => Some(end),
        }
    }

    fn is_colon(&self) -> bool {
        let start = self.sign.start;
        self.text.at(start) == b':' || self.text.has_ignoring_case(start, "%3A")
    }

    fn is_query_parameter(&self) -> bool {
        let start = self.name.start;
        let follows_separator = matches!(self.text.before(start), b'?' | b'&')
            || self.text.has_before(start, r"\u0026");
        follows_separator && !self.is_colon()
    }

    /// `PASS: test_login`
    fn is_test_result(&self) -> bool {
        self.is_colon() && self.text.str(self.name.clone()) == "PASS"
    }

    fn syntax_of_colon(&self) -> Syntax {
        if self.indent().is_some() {
            Syntax::Yaml
        } else {
            Syntax::Label
        }
    }

    fn syntax_of_equals(&self, has_gap_before: bool, has_gap_after: bool) -> Syntax {
        match (has_gap_before, has_gap_after) {
            (false, false) => Syntax::Tight,
            // `PASSWORD= command` runs the command with an empty password.
            (false, true) => Syntax::Prose,
            _ if self.indent() == Some(0) && !self.text.has(self.name.start, "self.") => {
                Syntax::Ini
            }
            _ => Syntax::Code,
        }
    }

    /// How far the name is indented, if it opens its line. A list's dash counts as indentation.
    fn indent(&self) -> Option<usize> {
        const MAX_INDENT: usize = 64;

        let text = self.text;
        let is_indent = |byte| is_blank(byte) || byte == b'-';
        let line_start = text.skip_back(self.name.start, MAX_INDENT, is_indent);
        let opens_line = matches!(text.before(line_start), OUTSIDE | b'\n' | b'\r')
            || text.has_before(line_start, r"\n");
        opens_line.then_some(self.name.start - line_start)
    }

    /// The text in `<password>…</password>`.
    fn element_content(&self) -> Option<Range<usize>> {
        const MAX_NAMESPACE_LEN: usize = 16;
        const MAX_CONTENT_LEN: usize = 4096;

        let text = self.text;
        let in_namespace = |byte| is_alphanumeric(byte) || byte == b':';
        let tag_start = text.skip_back(self.name.start, MAX_NAMESPACE_LEN, in_namespace);
        if !self.field.is_secret() || text.before(tag_start) != b'<' {
            return None;
        }

        let start = self.sign.end;
        let in_content = |byte| !matches!(byte, b'<' | b'>' | b'\n' | b';' | b'|');
        let end = text.skip(start, MAX_CONTENT_LEN, in_content);
        let tag = text.str(tag_start..self.name.end);
        let is_closed = text.has(end, "</") && text.has(end + "</".len(), tag);
        if !is_closed || is_one_of(text.bytes(start..end), &["true", "false"]) {
            return None;
        }
        value::literal_part(text, start..end)
    }
}

/// The value of a query's `key` or `sig`, if it is long or looks generated.
fn query_token(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    const LONG_VALUE_LEN: usize = 16;

    let found = value::read(text, start, Field::Token, Syntax::Tight)?;
    let is_token = found.len() >= LONG_VALUE_LEN || looks_generated(text.bytes(found.clone()));
    is_token.then_some(found)
}

/// Where the value starts in `password: str = "…"` or `const TOKEN: &str = "…"`.
fn value_after_type(text: Text<'_>, type_start: usize) -> Option<usize> {
    const MAX_TYPE_LEN: usize = 32;

    let in_type = |byte| is_letter(byte) || b"&[]<>| ".contains(&byte);
    let type_end = text.skip(type_start, MAX_TYPE_LEN, in_type);
    let start = type_end + "= ".len();
    let is_typed = type_end > type_start && text.has(type_end, "= ") && is_quote(text.at(start));
    is_typed.then_some(start)
}

/// Where the value starts in a YAML block scalar, or on the line below its name, if it is one word
/// that looks generated.
fn value_on_next_line(text: Text<'_>, after_colon: usize) -> Option<usize> {
    const MAX_GAP_LEN: usize = 40;
    const MAX_VALUE_LEN: usize = 256;

    let in_block_header = |byte| matches!(byte, b'|' | b'>' | b'-' | b'+');
    let line_end = text.skip(after_colon, "|-".len(), in_block_header);
    if !matches!(text.at(line_end), b'\n' | b'\r') {
        return None;
    }
    let start = text.skip(line_end, MAX_GAP_LEN, |byte| byte.is_ascii_whitespace());
    let in_word = |byte| is_visible(byte) && !matches!(byte, b':' | b'(' | b'=');
    let word_end = text.skip(start, MAX_VALUE_LEN, in_word);
    let padding_end = text.skip(word_end, "==".len(), |byte| byte == b'=');

    let is_value = text.ends_line(padding_end) && looks_generated(text.bytes(start..padding_end));
    is_value.then_some(start)
}
