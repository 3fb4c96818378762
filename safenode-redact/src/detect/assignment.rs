//! A secret's name, a separator and a value: `KEY=…`, YAML, headers, query strings, XML, and JSON held in a string.

use std::ops::Range;

use crate::names::{self, Field};
use crate::text::{Text, is_blank, is_one_of, is_quote, is_token, looks_generated};

use super::value::{self, Syntax};

/// `sign` is `=`, `:`, `>` or an escape of one.
#[inline]
pub fn around(text: Text<'_>, sign: Range<usize>) -> Option<Range<usize>> {
    // In code, most colons end a signature or an expression.
    if text.before(sign.start) == b')' {
        return None;
    }
    let name = name_before(text, sign.start);
    let field = names::classify(text.str(name.clone())).or_else(|| labelled(text, name.clone()))?;
    read(text, name, field, sign)
}

/// In `name: DB_PASSWORD` and then `value: …`, as YAML, XML and JSON write a pair, the first value is the name.
#[inline]
fn labelled(text: Text<'_>, name: Range<usize>) -> Option<Field> {
    if text.before(name.end) != b'e' || !text.behind(name.end, 5).eq_ignore_ascii_case(b"value") {
        return None;
    }
    let word_before = |at: usize| {
        let end = text.run_back(at, 48, |byte| {
            byte.is_ascii_whitespace() || b"\"'\\,:=".contains(&byte)
        });
        text.run_back(end, 64, |byte| is_token(byte) || byte == b'.')..end
    };
    let label = word_before(name.start);
    let tag = word_before(label.start).end;
    let is_pair = text.behind(tag, 4).eq_ignore_ascii_case(b"name")
        || text.behind(tag, 3).eq_ignore_ascii_case(b"key");
    names::classify(text.str(label)).filter(|field| is_pair && field.is_secret())
}

#[inline]
fn name_before(text: Text<'_>, sign: usize) -> Range<usize> {
    let mut end = text.run_back(sign, 32, is_blank);
    if !text.before(end).is_ascii_alphabetic() {
        // `"name"`, `\"name\"`, `["name"]`, `**name**`, `%22name%22`
        end -= usize::from(text.before(end) == b']' && is_quote(text.before(end - 1)));
        end = text.run_back(end, 5, |byte| {
            is_quote(byte) || matches!(byte, b'\\' | b'*' | b'`')
        });
        end -= if text.behind(end, 3) == b"%22" { 3 } else { 0 };
    }
    text.past_escape(text.run_back(end, 64, |byte| is_token(byte) || byte == b'.'))
        .min(end)..end
}

fn read(
    text: Text<'_>,
    mut name: Range<usize>,
    mut field: Field,
    sign: Range<usize>,
) -> Option<Range<usize>> {
    // "API key: …", "security code: …"
    if field == Field::QueryToken && text.before(name.start) == b' ' {
        name.start = text.run_back(name.start - 1, 16, |byte| byte.is_ascii_alphabetic());
        field = names::classify(text.str(name.clone()))?;
    }
    let is_colon = text.at(sign.start) == b':' || text.has_in_any_case(sign.start, "%3A");
    let end = match (text.at(sign.start), text.at(sign.end)) {
        (b'>', _) => return element(text, name, field, sign.end),
        (b'=', b'=' | b'~') | (b':', b':' | b'?') => return None,
        (b'=', b'>') | (b':', b'=') => sign.end + 1,
        (b':', b'*') if text.has(sign.end, "** ") => sign.end + 2,
        _ => sign.end,
    };
    let mut start = text.run(end, 32, is_blank);
    let in_query =
        matches!(text.before(name.start), b'?' | b'&') || text.behind(name.start, 6) == b"\\u0026";
    if field == Field::QueryToken && in_query && !is_colon {
        return value::read(text, start, Field::Token, Syntax::Tight)
            .filter(|found| found.len() >= 16 || looks_generated(text.bytes(found.clone())));
    }
    // `PASS: test_login` is a test's result.
    if !field.is_secret() || is_colon && text.str(name.clone()) == "PASS" {
        return None;
    }
    let indent = text.run_back(name.start, 64, |byte| is_blank(byte) || byte == b'-');
    let opens_line =
        matches!(text.before(indent), 0 | b'\n' | b'\r') || text.behind(indent, 2) == b"\\n";
    let syntax = if is_colon && end == sign.end {
        if start == end && name.end == sign.start && !is_quote(text.at(start)) {
            // An ARN, an image's tag or a file's line, more often than not.
            if matches!(text.before(name.start), b':' | b'/') {
                return None;
            }
            Syntax::Prose
        } else {
            start = past_type(text, start)
                .or_else(|| on_next_line(text, start))
                .unwrap_or(start);
            if opens_line {
                Syntax::Yaml
            } else {
                Syntax::Label
            }
        }
    } else if start == end && name.end == sign.start {
        Syntax::Tight
    } else if name.end == sign.start {
        // `PASSWORD= command` runs the command with an empty password.
        Syntax::Prose
    } else if opens_line && indent == name.start && !text.has(name.start, "self.") {
        Syntax::Ini
    } else {
        Syntax::Code
    };
    value::read(text, start, field, syntax)
}

/// The value in `password: str = "…"` or `const TOKEN: &str = "…"`.
fn past_type(text: Text<'_>, start: usize) -> Option<usize> {
    let end = text.run(start, 32, |byte| {
        byte.is_ascii_alphabetic() || b"&[]<>| ".contains(&byte)
    });
    (end > start && text.has(end, "= ") && is_quote(text.at(end + 2))).then_some(end + 2)
}

/// The value in a YAML block scalar, or on the line below its name, if it is one word that looks generated.
fn on_next_line(text: Text<'_>, start: usize) -> Option<usize> {
    let line_end = text.run(start, 2, |byte| matches!(byte, b'|' | b'>' | b'-' | b'+'));
    let next = text.run(line_end, 40, |byte| byte.is_ascii_whitespace());
    let end = text.run(next, 256, |byte| {
        byte > b' ' && !matches!(byte, b':' | b'(' | b'=')
    });
    let end = text.run(end, 2, |byte| byte == b'=');
    (matches!(text.at(line_end), b'\n' | b'\r')
        && text.ends_line(end)
        && looks_generated(text.bytes(next..end)))
    .then_some(next)
}

/// `<password>…</password>`
fn element(text: Text<'_>, name: Range<usize>, field: Field, start: usize) -> Option<Range<usize>> {
    let tag = text.run_back(name.start, 16, |byte| {
        byte.is_ascii_alphanumeric() || byte == b':'
    });
    if !field.is_secret() || text.before(tag) != b'<' {
        return None;
    }
    let end = text.run(start, 4096, |byte| {
        !matches!(byte, b'<' | b'>' | b'\n' | b';' | b'|')
    });
    let closed = text.has(end, "</") && text.has(end + 2, text.str(tag..name.end));
    (closed && !is_one_of(text.bytes(start..end), &["true", "false"]))
        .then(|| value::literal_part(text, start..end))
        .flatten()
}
