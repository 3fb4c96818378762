//! Matches a command with one row of the table, such as `git clean !-n|--dry-run`.
//!
//! A row is the program and then terms, with spaces between them. All of its terms must hold.
//!
//! | term | holds when |
//! |---|---|
//! | `stash` | this is the next operand, once flags and their values are passed over |
//! | `...` | always: it passes over any number of operands |
//! | `$` | no operand is left |
//! | `-f`, `--force` | the flag is anywhere, alone or in a cluster such as `-xfd` |
//! | `-o=json` | the flag has that value, after `=`, attached, or as the next word |
//! | `~flushall` | the words or the input hold this text, once white space is taken out |
//! | `!term` | the flag, the text or the operand is nowhere |
//!
//! Within a term, `|` parts alternatives. In a program, an operand or a value, `*` is any text,
//! `?` is a word that cannot be known, such as `$NAME`, and `<disk>` is any word of that list in
//! [`LISTS`]. Write everything in lower case but short flags: only there does case count.
//!
//! A row that starts with `tool:` is matched with the words of a tool's name.

use super::arguments::Arguments;
use super::table::LISTS;
use crate::shell::UNKNOWN;

/// Stands for the program in a row about a tool.
pub(super) const TOOL: &str = "tool:";

pub(super) fn any_matches(rows: &[&str], command: &Arguments<'_>) -> bool {
    rows.iter()
        .any(|row| places_after(row, command).contains(&true))
}

/// For each operand, and for the end after the last, whether it can be the first that the row
/// leaves over. None is true if the row does not match.
pub(super) fn places_after(row: &str, command: &Arguments<'_>) -> Vec<bool> {
    let mut terms = row.split(' ');
    if !terms
        .next()
        .is_some_and(|programs| is_any(programs, command.program))
    {
        return Vec::new();
    }
    let count = command.operands.len();
    let mut places: Vec<bool> = (0..=count).map(|place| place == 0).collect();
    for term in terms {
        let holds = match term.strip_prefix('!') {
            Some(unwanted) => !is_anywhere(unwanted, command),
            None if term.starts_with(['-', '~']) => is_anywhere(term, command),
            None => {
                places = advance(places, term, command);
                places.contains(&true)
            }
        };
        if !holds {
            return Vec::new();
        }
    }
    pass_over_values(&mut places, command);
    places
}

/// The places that are reached by taking one term of operands.
fn advance(mut places: Vec<bool>, term: &str, command: &Arguments<'_>) -> Vec<bool> {
    match term {
        "..." => {
            for place in places.iter_mut().skip_while(|is_reached| !**is_reached) {
                *place = true;
            }
            places
        }
        "$" => {
            for place in places.iter_mut().take(command.operands.len()) {
                *place = false;
            }
            places
        }
        _ => {
            pass_over_values(&mut places, command);
            let mut next = vec![false];
            for (operand, is_reached) in command.operands.iter().zip(places) {
                next.push(is_reached && is_any(term, &operand.text));
            }
            next
        }
    }
}

/// Which flags take a value is not known, so a word after a flag is read both ways.
fn pass_over_values(places: &mut [bool], command: &Arguments<'_>) {
    let mut operands = command.operands.iter();
    let mut is_passed_over = false;
    for place in places {
        *place |= is_passed_over;
        let may_be_value = operands.next().is_some_and(|operand| operand.may_be_value);
        is_passed_over = *place && may_be_value;
    }
}

fn is_anywhere(term: &str, command: &Arguments<'_>) -> bool {
    if let Some(texts) = term.strip_prefix('~') {
        return texts.split('|').any(|text| command.text().contains(text));
    }
    if !term.starts_with('-') {
        return command
            .operands
            .iter()
            .any(|operand| is_any(term, &operand.text));
    }
    let Some((flags, wanted)) = term.split_once('=') else {
        return term.split('|').any(|flag| command.has_flag(flag));
    };
    let mut values = flags.split('|').flat_map(|flag| command.values_of(flag));
    values.any(|value| is_any(wanted, &value.to_ascii_lowercase()))
}

/// Whether `word` is one of the alternatives, which `|` parts.
pub(super) fn is_any(alternatives: &str, word: &str) -> bool {
    alternatives.split('|').any(|wanted| is_one(wanted, word))
}

fn is_one(wanted: &str, word: &str) -> bool {
    if wanted == "?" {
        return word.starts_with(UNKNOWN);
    }
    let Some((prefix, name)) = wanted
        .strip_suffix('>')
        .and_then(|start| start.split_once('<'))
    else {
        return fits_wildcards(wanted, word);
    };
    let Some(word) = word.strip_prefix(prefix) else {
        return false;
    };
    LISTS
        .iter()
        .any(|list| list.name == name && list.words.iter().any(|words| is_any(words, word)))
}

fn fits_wildcards(wanted: &str, word: &str) -> bool {
    let mut parts = wanted.split('*');
    let Some(mut rest) = parts.next().and_then(|start| word.strip_prefix(start)) else {
        return false;
    };
    let Some(end) = parts.next_back() else {
        return rest.is_empty();
    };
    for part in parts {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.ends_with(end)
}
