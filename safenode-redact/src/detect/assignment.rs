//! Finds the value after a secret's name and a sign, as in `DB_PASSWORD=hunter2`. That covers
//! shells, YAML, headers, query strings, source code, and JSON held in a string.

use std::ops::Range;

use super::below::{
    HereDocument, opens_data, past_block_header, value_on_next_line, wrapped_strings,
};
use super::container::{Container, Indent, Layout, Strictness};
use super::syntax::Syntax;
use super::value;
use crate::names::{self, Field};
use crate::randomness::looks_generated;
use crate::text::{
    OUTSIDE, PERCENT_ESCAPE_LEN, Text, is_blank, is_letter, is_quote, is_token_or_dot, is_visible,
};

const MAX_NAME_LEN: usize = 64;
/// The most blanks on either side of the sign.
const MAX_BLANKS: usize = 32;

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
        if let Some(document) = HereDocument::at(text, start) {
            return document.secret(text).map(Assigned::Value);
        }
        if let Some(strings) = wrapped_strings(text, start, self.field) {
            return Some(Assigned::Value(strings));
        }
        if let Some(container) = self.container(start) {
            return Some(Assigned::Container(container));
        }
        let found = self.value(operator_end, start);
        let found = self.rest_of_line(start, found.as_ref()).or(found)?;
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

    /// In a file of settings, a generated password goes on to the end of its line, whatever it
    /// holds. `found` is what was read of it as an ordinary value.
    fn rest_of_line(&self, start: usize, found: Option<&Range<usize>>) -> Option<Range<usize>> {
        const MAX_LEN: usize = 128;
        /// As in `",` or `';`.
        const MAX_CLOSING_MARKS: usize = 2;

        let text = self.text;
        let end = text.skip(start, MAX_LEN, is_visible);
        let rest = text.bytes(found.map_or(start, |found| found.end)..end);
        let is_read =
            rest.len() <= MAX_CLOSING_MARKS && !rest.iter().any(u8::is_ascii_alphanumeric);
        let line_start = text.skip_back(self.name.start, MAX_BLANKS, |byte| {
            is_blank(byte) || byte == b'-'
        });
        let is_setting = matches!(text.before(line_start), OUTSIDE | b'\n')
            || text.has_before(line_start, "export");
        if is_read
            || !is_setting
            || !text.ends_line(end)
            || text.bytes(start..end).ends_with(br"\n")
        {
            return None;
        }
        let is_quoted = is_quote(text.at(start)) && text.before(end) == text.at(start);
        let range = if is_quoted {
            start + 1..end - 1
        } else {
            start..end
        };
        value::is_scrambled(text.bytes(range.clone())).then_some(range)
    }

    /// The indentation of a name that `cat -n` or the like has put a number before.
    fn indent_after_margin(&self) -> Option<Indent> {
        const MAX_MARGIN_LEN: usize = 128;

        let text = self.text;
        let margin_end = text.skip_back(self.name.start, MAX_BLANKS, |byte| byte == b' ');
        let margin = text.take_back(margin_end, MAX_MARGIN_LEN, |byte| byte != b'\n');
        margin.iter().any(u8::is_ascii_digit).then_some(Indent {
            margin: margin.len(),
            blanks: self.name.start - margin_end,
        })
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
            let indent = match self.indent() {
                Some(blanks) => Indent { margin: 0, blanks },
                None if line_end > start => self.indent_after_margin()?,
                None => return None,
            };
            let is_indent = |byte| is_blank(byte) || byte == b'-';
            let below = text.take(next_line + indent.margin, indent.blanks + 1, is_indent);
            if below.len() <= indent.blanks {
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
        let is_code = is_constant || is_camel_case(found) || found == name;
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
