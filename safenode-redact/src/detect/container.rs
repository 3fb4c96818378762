//! Reads what a secret's name holds when that is more than one value: an object or a list written
//! out in JSON or in code, or the indented lines of YAML.

use std::ops::Range;

use super::syntax::Syntax;
use super::value::{self, OpeningQuote};
use super::{harmless, message};
use crate::names::{self, Field};
use crate::randomness::is_generated;
use crate::text::{NO_LIMIT, Text, is_blank, is_token_or_dot};

const MAX_NAME_LEN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// Under `"credentials"` and its kin, each string is read as a password is.
    EveryValue,
    /// Elsewhere a container may be a schema or a record, so a value must look like a secret.
    UnusualValues,
}

#[derive(Clone, Copy)]
pub enum Layout {
    Brackets,
    /// The lines that are indented further than the name.
    Indented(Indent),
}

/// What comes before a name on its line.
#[derive(Clone, Copy)]
pub struct Indent {
    /// The bytes of a line's number or the like, which a tool has put before every line.
    pub margin: usize,
    pub blanks: usize,
}

pub struct Container {
    /// The opening bracket, or the line break after the name.
    pub start: usize,
    pub layout: Layout,
    pub strictness: Strictness,
}

impl Container {
    /// Calls `found` for each secret, and returns how far it has read.
    pub fn read(&self, text: Text<'_>, found: impl FnMut(Range<usize>)) -> usize {
        match self.layout {
            Layout::Brackets => self.read_brackets(text, found),
            Layout::Indented(name_indent) => self.read_lines(text, name_indent, found),
        }
    }

    fn read_brackets(&self, text: Text<'_>, mut found: impl FnMut(Range<usize>)) -> usize {
        let mut depth = 0_usize;
        let mut name = "";
        let mut at = self.start;
        loop {
            if let Some(opening) = OpeningQuote::at(text, at) {
                let Some(content) = opening.content(text) else {
                    return at;
                };
                let end = opening.after(content.end);
                if text.at(text.skip(end, 1, is_blank)) == b':' {
                    name = text.str(content);
                } else if let Some(secret) = self.secret(text, name, at, Syntax::Code) {
                    found(secret);
                }
                at = end;
                continue;
            }
            match text.at(at) {
                b'{' | b'[' => depth += 1,
                b'}' | b']' if depth <= 1 => return at,
                b'}' | b']' => depth -= 1,
                b',' | b':' => {}
                b'\\' if text.escape_len(at).is_some() => at += 1,
                byte if byte.is_ascii_whitespace() => {}
                byte if is_token_or_dot(byte) => {
                    let end = text.skip(at, NO_LIMIT, is_token_or_dot);
                    if text.at(end) == b':' {
                        name = text.str(at..end);
                    }
                    at = end - 1;
                }
                // It is code, and no data.
                _ => return at,
            }
            at += 1;
        }
    }

    fn read_lines(
        &self,
        text: Text<'_>,
        name_indent: Indent,
        mut found: impl FnMut(Range<usize>),
    ) -> usize {
        let mut line_end = self.start;
        // Below a further name, as in a job's `needs:`, the secret's name says less.
        let mut is_nested = false;
        while let Some(line_start) = text.past_line_break(line_end) {
            let line_start = text.skip(line_start, name_indent.margin, |byte| byte != b'\n');
            let content = text.skip(line_start, NO_LIMIT, is_blank);
            let is_item = text.has(content, "- ");
            let start = if is_item {
                content + "- ".len()
            } else {
                content
            };
            line_end = text.line_end(start);
            if start == line_end {
                continue;
            }
            if start - line_start <= name_indent.blanks {
                return line_start;
            }
            is_nested |= text.before(line_end) == b':';
            if let Some(secret) = self.secret_in_line(text, start..line_end)
                && (!is_nested || is_generated(text.bytes(secret.clone())))
            {
                found(secret);
            }
        }
        line_end
    }

    /// The secret that is a whole line, or the value in `name: value`.
    fn secret_in_line(&self, text: Text<'_>, line: Range<usize>) -> Option<Range<usize>> {
        let name_end = text.skip(line.start, MAX_NAME_LEN, is_token_or_dot);
        if text.has(name_end, ": ") {
            let name = text.str(line.start..name_end);
            return self.secret(text, name, name_end + ": ".len(), Syntax::Yaml);
        }
        if OpeningQuote::at(text, line.start).is_some() {
            return self.secret(text, "", line.start, Syntax::Yaml);
        }
        let line = line.start..text.trim_end(line, is_blank);
        value::is_secret_line(text, line.clone()).then_some(line)
    }

    /// The value at `start`, if it is a secret. `name` is its own.
    fn secret(
        &self,
        text: Text<'_>,
        name: &str,
        start: usize,
        syntax: Syntax,
    ) -> Option<Range<usize>> {
        if self.strictness == Strictness::EveryValue {
            return value::read(text, start, Field::Password, syntax);
        }
        if names::is_about_value(name) {
            return None;
        }
        let range = value::read(text, start, Field::Token, syntax)?;
        let found = text.bytes(range.clone());
        // In a list, `ssh-ed25519` and `base64` are more usual than a weak password.
        let is_unusual = if name.is_empty() {
            is_generated(found)
        } else {
            harmless::is_unusual(found)
        };
        let is_one_word = !found.iter().any(|byte| is_blank(*byte));
        (is_unusual && is_one_word && !message::is_plain(text.str(range.clone()))).then_some(range)
    }
}
