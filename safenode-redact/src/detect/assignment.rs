//! Finds the value after a secret's name and a sign, as in `DB_PASSWORD=hunter2`. That covers
//! shells, YAML, headers, query strings, source code, and JSON held in a string.

use std::ops::Range;

use super::container::{Container, Layout, Strictness};
use super::syntax::Syntax;
use super::value::{self, OpeningQuote};
use crate::names::{self, Field};
use crate::randomness::{is_generated, looks_generated};
use crate::text::{
    OUTSIDE, PERCENT_ESCAPE_LEN, Text, is_blank, is_letter, is_quote, is_token_or_dot, is_visible,
};

const MAX_NAME_LEN: usize = 64;
/// The most blanks on either side of the sign.
const MAX_BLANKS: usize = 32;

/// The most white space before a value that is on the line below its name.
const MAX_WRAP_LEN: usize = 80;

/// What a secret's name is given.
pub enum Assigned {
    Value(Range<usize>),
    Container(Container),
}

/// What follows `sign`, which is `=`, `:` or an escape of one.
#[inline]
pub fn find(text: Text<'_>, sign: Range<usize>) -> Option<Assigned> {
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
    fn secret(mut self) -> Option<Assigned> {
        let text = self.text;
        if self.field == Field::QueryToken && text.str(self.name.clone()) == "KEY" {
            self.field = Field::Key;
        } else if self.field == Field::QueryToken && text.before(self.name.start) == b' ' {
            self = self.with_previous_word()?;
        }

        let operator_end = self.operator_end()?;
        let start = text.skip_gap(operator_end, MAX_BLANKS);
        if self.field == Field::QueryToken && self.is_query_parameter() {
            return query_token(text, start).map(Assigned::Value);
        }
        if self.field == Field::Key && !may_start_key(text, start) {
            return None;
        }
        if !self.field.may_be_secret() || self.is_test_result() {
            return None;
        }
        let start = wrapped_value(text, start).unwrap_or(start);
        if let Some(container) = self.container(start) {
            return Some(Assigned::Container(container));
        }
        let found = self.value(operator_end, start)?;
        (!self.is_code_repeating_name(found.clone())).then_some(Assigned::Value(found))
    }

    fn value(&self, operator_end: usize, mut start: usize) -> Option<Range<usize>> {
        let text = self.text;
        let has_gap_before = self.name.end != self.sign.start;
        let has_gap_after = start != operator_end;
        let is_lone_colon = self.is_colon() && operator_end == self.sign.end;
        let below = value_on_next_line(text, start);
        let syntax = if !is_lone_colon {
            self.syntax_of_equals(has_gap_before, has_gap_after)
        } else if has_gap_before || has_gap_after || is_quote(text.at(start)) || below.is_some() {
            start = value_after_type(text, start).or(below).unwrap_or(start);
            self.syntax_of_colon()
        } else if matches!(text.before(self.name.start), b':' | b'/') {
            // An ARN, an image's tag or a file's line, more often than not.
            return None;
        } else {
            Syntax::Prose
        };
        value::read(text, start, self.field, syntax)
    }

    /// The object, list or block of lines that opens at `start`.
    fn container(&self, start: usize) -> Option<Container> {
        let text = self.text;
        // A name after a slash is a package's, as in `node_modules/jwt`.
        let is_secrets_name = matches!(self.field, Field::Password | Field::Token)
            && text.before(self.name.start) != b'/';
        if !is_secrets_name {
            return None;
        }
        let (start, layout) = if opens_data(text, start) {
            (start, Layout::Brackets)
        } else {
            let line_end = past_block_header(text, start);
            let next_line = text.past_line_break(line_end).filter(|_| self.is_colon())?;
            let indent = self.indent()?;
            let is_indent = |byte| is_blank(byte) || byte == b'-';
            if text.take(next_line, indent + 1, is_indent).len() <= indent {
                return None;
            }
            (line_end, Layout::Indented(indent))
        };
        let is_in_json = is_quote(text.before(self.name.start));
        let strictness = if is_in_json && names::holds_only_secrets(text.str(self.name.clone())) {
            Strictness::EveryValue
        } else {
            Strictness::UnusualValues
        };
        Some(Container {
            start,
            layout,
            strictness,
        })
    }

    /// As in `ParamClientSecret = "client_secret"`, `refresh_token: refreshToken` and
    /// `login(user=a, password=password2)`. A setting's value may be its own name, so it must
    /// be written as code.
    fn is_code_repeating_name(&self, value: Range<usize>) -> bool {
        let text = self.text;
        let name = text.str(self.name.clone());
        let found = text.str(value.clone());
        let is_argument =
            matches!(text.at(value.end), b',' | b')') && !is_quote(text.before(value.start));
        if is_argument && found.len() == name.len() + 1 && found.starts_with(name) {
            return true;
        }
        let is_camel_case =
            |word: &str| word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
        let is_constant = is_blank(text.before(self.sign.start)) && !self.is_colon();
        let is_code = is_camel_case(name) && is_constant || is_camel_case(found) || found == name;
        is_code && found.len() <= MAX_NAME_LEN && names::is_repeated_by(name, found)
    }

    /// Reads a name of two words, such as "API key" or "security code".
    fn with_previous_word(mut self) -> Option<Self> {
        const MAX_WORD_LEN: usize = 16;

        let space = self.name.start - 1;
        self.name.start = self.text.skip_back(space, MAX_WORD_LEN, is_letter);
        self.field = names::classify(self.text.str(self.name.clone()))?;
        // In a log's `put key=…`, the word before is no part of the name.
        (self.field != Field::Key || self.is_colon()).then_some(self)
    }

    /// The end of the operator that starts with the sign, unless it assigns nothing.
    fn operator_end(&self) -> Option<usize> {
        let text = self.text;
        let end = self.sign.end;
        if let [b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9'] = text.behind(end + 1, "12:3".len()) {
            return None;
        }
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
}

/// A quick test, since code has many names that end in `key`, and hardly any is given one.
fn may_start_key(text: Text<'_>, start: usize) -> bool {
    const SAMPLE_LEN: usize = 16;

    let word = text.take(start, SAMPLE_LEN, |byte| is_visible(byte) && byte != b',');
    word.len() == SAMPLE_LEN
        || text.ends_line(start + word.len()) && word.len() <= "|-".len()
        || text.has_any(start, &["str ", "&str "])
}

/// Whether an object or a list opens at `start`, and not a password that starts with a bracket.
fn opens_data(text: Text<'_>, start: usize) -> bool {
    let first = text.skip_white_space(start + 1, MAX_WRAP_LEN);
    let name_end = text.skip(first, MAX_NAME_LEN, is_token_or_dot);
    let has_member = OpeningQuote::at(text, first).is_some()
        || text.has(name_end, ": ")
        || text.has(start, "[{");
    matches!(text.at(start), b'{' | b'[')
        && (has_member || text.past_line_break(start + 1).is_some())
}

/// Where a string starts that a formatter has moved below its name, perhaps into parentheses.
fn wrapped_value(text: Text<'_>, start: usize) -> Option<usize> {
    let line_end = text.skip(start, 1, |byte| byte == b'(');
    text.past_line_break(line_end)?;
    let below = text.skip_white_space(line_end, MAX_WRAP_LEN);
    let opening = OpeningQuote::at(text, below)?;
    let is_name = text.at(opening.after(opening.content(text)?.end)) == b':';
    (is_blank(text.before(below)) && !is_name).then_some(below)
}

/// Moves past YAML's `|`, `>-` or the like.
fn past_block_header(text: Text<'_>, start: usize) -> usize {
    text.skip(start, "|-".len(), |byte| {
        matches!(byte, b'|' | b'>' | b'-' | b'+')
    })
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

    let line_end = past_block_header(text, after_colon);
    if !matches!(text.at(line_end), b'\n' | b'\r') {
        return None;
    }
    let start = text.skip(line_end, MAX_GAP_LEN, |byte| byte.is_ascii_whitespace());
    let in_word = |byte| is_visible(byte) && !matches!(byte, b':' | b'(' | b'=');
    let word_end = text.skip(start, MAX_VALUE_LEN, in_word);
    let padding_end = text.skip(word_end, "==".len(), |byte| byte == b'=');

    let is_value = text.ends_line(padding_end) && is_generated(text.bytes(start..padding_end));
    is_value.then_some(start)
}
