//! Finds passwords in SQL: after `IDENTIFIED BY` and `SET PASSWORD`, and in an inserted row.

use std::ops::Range;

use super::syntax::Syntax;
use super::value::{self, OpeningQuote};
use crate::names::{self, Field};
use crate::text::{Text, contains, contains_ignoring_case, is_blank, is_quote, is_token};

/// The bytes of "password" before its trigger.
const BEFORE_TRIGGER: usize = "pa".len();
const MAX_GAP_LEN: usize = 40;
const MAX_LIST_LEN: usize = 512;
const MAX_ROW_LEN: usize = 4096;

/// The password in `IDENTIFIED BY …` or `IDENTIFIED WITH … BY …`. `trigger` is at a `BY `.
#[inline]
pub fn after_identified_by(text: Text<'_>, trigger: usize) -> Option<Range<usize>> {
    const CLAUSE_REACH: usize = 48;
    const STATEMENT_REACH: usize = 128;

    let mut start = text.skip(trigger + "by ".len(), MAX_GAP_LEN, is_blank);
    let is_quoted = OpeningQuote::at(text, start).is_some();
    let is_clause = text.has_before_ignoring_case(trigger, "identified ")
        || (is_quoted && contains_ignoring_case(text.behind(trigger, CLAUSE_REACH), "identified "));
    if !is_clause {
        return None;
    }
    // In prose too, things are identified by names.
    let statement = text.behind(trigger, STATEMENT_REACH);
    let is_sql = text.has(trigger, "BY")
        || contains(statement, "GRANT")
        || (is_quoted && contains_ignoring_case(statement, "user "))
        || [
            "create user ",
            "alter user ",
            "grant connect",
            "create role ",
        ]
        .iter()
        .any(|opening| contains_ignoring_case(statement, opening));
    if !is_sql {
        return None;
    }
    for word in ["password ", "values ", "random "] {
        if text.has_ignoring_case(start, word) {
            start += word.len();
            OpeningQuote::at(text, start)?;
        }
    }
    let found = value::read(text, start, Field::Password, Syntax::Tight)?;
    Some(with_replaced_password(text, found))
}

/// In `IDENTIFIED BY new REPLACE old`, one placeholder covers both.
fn with_replaced_password(text: Text<'_>, new: Range<usize>) -> Range<usize> {
    const KEYWORD: &str = " replace ";

    let end = text.skip(new.end, 1, is_quote);
    if text.has_ignoring_case(end, KEYWORD)
        && let Some(old) = value::read(text, end + KEYWORD.len(), Field::Password, Syntax::Tight)
    {
        return new.start..old.end;
    }
    new
}

/// The password in `SET PASSWORD FOR user = '…'`. `trigger` is in "password".
pub fn after_set_password(text: Text<'_>, trigger: usize) -> Option<Range<usize>> {
    const MAX_USER_LEN: usize = 128;

    let word = trigger.checked_sub(BEFORE_TRIGGER)?;
    if !text.has_before_ignoring_case(word, "set ")
        || !text.has_ignoring_case(word, "password for ")
    {
        return None;
    }
    let sign = text.skip(word, MAX_USER_LEN, |byte| {
        !matches!(byte, b'=' | b';' | b'\n')
    });
    if text.at(sign) != b'=' {
        return None;
    }
    let start = text.skip_white_space(sign + 1, MAX_GAP_LEN);
    value::read(text, start, Field::Password, Syntax::Code)
}

/// Calls `found` for each row's password in `INSERT INTO t (name, password) VALUES (…), (…)`.
/// `trigger` is in the column's name. Returns how far it has read.
pub fn in_password_column(
    text: Text<'_>,
    trigger: usize,
    mut found: impl FnMut(Range<usize>),
) -> usize {
    let in_list = |byte: u8| is_token(byte) || b",`\"[] \n\r\t".contains(&byte);
    let name_start = text.skip_back(trigger, MAX_GAP_LEN, is_token);
    let name_end = text.skip(trigger, MAX_GAP_LEN, is_token);
    if !b",)`\"]".contains(&text.at(name_end)) {
        return trigger;
    }
    let list_end = text.skip(name_end, MAX_LIST_LEN, in_list);
    let keyword = text.skip_white_space(list_end + 1, MAX_GAP_LEN);
    let is_insert = text.at(list_end) == b')' && text.has_ignoring_case(keyword, "values");
    if !is_insert || names::classify(text.str(name_start..name_end)) != Some(Field::Password) {
        return trigger;
    }
    let earlier_columns = text.take_back(name_start, MAX_LIST_LEN, in_list);
    let column = memchr::memchr_iter(b',', earlier_columns).count();

    let mut at = keyword + "values".len();
    while let Some(row_end) = read_row(text, at, column, &mut found) {
        if text.at(row_end) != b',' {
            return row_end;
        }
        at = row_end + 1;
    }
    at
}

/// Reads the row at `start`, and returns its end.
fn read_row(
    text: Text<'_>,
    start: usize,
    column: usize,
    found: &mut impl FnMut(Range<usize>),
) -> Option<usize> {
    let mut at = text.skip_white_space(start, MAX_GAP_LEN);
    if text.at(at) != b'(' {
        return None;
    }
    let mut depth = 0;
    let mut index = 0;
    while at < text.len().min(start + MAX_ROW_LEN) {
        if let Some(opening) = OpeningQuote::at(text, at) {
            if index == column
                && let Some(password) = value::read(text, at, Field::Password, Syntax::Tight)
            {
                found(password);
            }
            at = opening.after(opening.content(text)?.end);
            continue;
        }
        match text.at(at) {
            b'(' if depth > 1 => return None,
            b'(' => depth += 1,
            b')' if depth == 1 => return Some(at + 1),
            b')' => depth -= 1,
            b',' if depth == 1 => index += 1,
            b';' => return None,
            _ => {}
        }
        at += 1;
    }
    None
}
