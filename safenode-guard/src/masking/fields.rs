//! Finds names in text that has fields and is no valid JSON: `'last_name': 'Novak'`,
//! `last_name: Novak` or `last_name=Novak`.

use std::ops::Range;

use safenode_sdk::redact::MAX_DEPTH;

use super::names::{can_be_name, is_name_field, is_personal_field};

/// No more characters than these are read on either side of a `:` or `=`, so the work is linear.
const LONGEST_KEY: usize = 48;
const LONGEST_VALUE: usize = 128;
/// Words in lower case that may be inside a name.
const PARTICLES: &[&str] = &[
    "al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "la", "le", "ten", "van",
    "von",
];

/// The fields between two braces.
#[derive(Default)]
struct Record<'a> {
    /// The field that it is under.
    parent: &'a str,
    last_key: &'a str,
    /// The value of `name`, which waits for a sign that the record is about a person.
    bare_name: Option<Range<usize>>,
    is_personal: bool,
}

/// Where the values of name fields are.
pub(super) fn names_in(text: &str) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    let mut outer = Vec::new();
    let mut record = Record::default();
    let mut read_to = 0;
    for (at, mark) in text.match_indices([':', '=', '{', '}']) {
        match mark {
            _ if at < read_to => {}
            "{" if outer.len() < MAX_DEPTH => {
                let inner = Record {
                    parent: record.last_key,
                    ..Record::default()
                };
                outer.push(std::mem::replace(&mut record, inner));
            }
            "{" => {}
            "}" => record = outer.pop().unwrap_or_default(),
            _ => {
                let key = key_before(text.get(..at).unwrap_or_default());
                record.last_key = key;
                record.is_personal |= !outer.is_empty() && is_personal_field(key);
                if is_name_field(record.parent, key, || false) {
                    if let Some(name) = name_after(text, at) {
                        read_to = name.end;
                        names.push(name);
                    }
                } else if key.eq_ignore_ascii_case("name") {
                    record.bare_name = name_after(text, at);
                }
                if record.is_personal {
                    names.extend(record.bare_name.take());
                }
            }
        }
    }
    names
}

fn key_before(text: &str) -> &str {
    let text = text.trim_end_matches([' ', '"', '\'', '\\', '*', '`']);
    let is_in_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"_- ".contains(byte);
    let length = text
        .bytes()
        .rev()
        .take(LONGEST_KEY)
        .take_while(is_in_key)
        .count();
    text.get(text.len() - length..).unwrap_or_default().trim()
}

/// The name after the `:` or `=` that is at `mark`.
fn name_after(text: &str, mark: usize) -> Option<Range<usize>> {
    let rest = text.get(mark + 1..)?;
    // Ruby and PHP write `=>`, and Markdown may have the colon inside its emphasis.
    let rest = rest
        .strip_prefix(">")
        .or(rest.strip_prefix("** "))
        .unwrap_or(rest);
    let rest = rest.trim_start_matches([' ', '\t']);
    let mut start = text.len() - rest.len();
    let quotes = ["\"", "'", "\\\""];
    let name = match quotes.into_iter().find(|quote| rest.starts_with(quote)) {
        Some(quote) => {
            start += quote.len();
            quoted(text.get(start..)?, quote)?
        }
        None => unquoted(rest, text.get(mark..)?.starts_with(':'))?,
    };
    can_be_name(name).then_some(start..start + name.len())
}

/// What comes before the closing quote, or before the end of a text that was cut short.
fn quoted<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let mut is_escaped = false;
    for (count, (at, character)) in text.char_indices().enumerate() {
        if count > LONGEST_VALUE {
            return None;
        }
        if character == '\n' || (!is_escaped && text.get(at..)?.starts_with(quote)) {
            return text.get(..at);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    Some(text)
}

/// The capitalised words that `text` starts with, unless they go on as code does.
fn unquoted(text: &str, may_be_type: bool) -> Option<&str> {
    let is_in_name = |character: &char| character.is_alphabetic() || " -'’.".contains(*character);
    let characters = text.chars().take(LONGEST_VALUE).take_while(is_in_name);
    let length = characters.map(char::len_utf8).sum();
    let mut start = 0;
    let mut end = 0;
    for word in text.get(..length)?.split(' ') {
        let bare = word.trim_end_matches(['.', '\'']);
        let after = text.get(start + word.len()..)?;
        let is_member = bare
            .split_once('.')
            .is_some_and(|(owner, _)| owner.len() > 2);
        let is_code = is_member || after.starts_with(['=', ':', '(', '<', '[', '_']);
        let is_capitalised =
            word.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase());
        if is_capitalised && !is_code {
            end = start + bare.len();
        } else if !PARTICLES.contains(&word) {
            break;
        }
        start += word.len() + 1;
    }
    let after = text.get(end..)?;
    let declaration_ends = [",\n", ",\r", ";\n", ";\r", ")", " =", " {"];
    if may_be_type
        && declaration_ends
            .iter()
            .any(|ending| after.starts_with(ending))
    {
        return None;
    }
    text.get(..end)
}
