//! Splits text by what a screen would do to it.

use std::fmt;

use crate::message::is_invisible;

/// More of either in one run of blanks could push the rest of a value out of sight.
const MOST_LINE_BREAKS: usize = 3;
const MOST_SPACES: usize = 32;

/// A part of a text that a person must judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Text that is drawn as it is stored.
    Plain(&'a str),
    /// Words that are written from right to left. Isolate them, or they reorder the numbers and
    /// symbols beside them.
    RightToLeft(&'a str),
    /// A character that [is invisible](is_invisible), which may be a line break.
    Invisible(char),
    /// A long run of blanks.
    Gap(Gap),
}

/// A long run of spaces and line breaks. It prints as words, such as `80 line breaks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// How many line breaks it has.
    pub line_breaks: usize,
    /// How many spaces it has.
    pub spaces: usize,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (count, name) in [(self.line_breaks, "line break"), (self.spaces, "space")] {
            match count {
                0 => {}
                1 => parts.push(format!("1 {name}")),
                _ => parts.push(format!("{count} {name}s")),
            }
        }
        f.write_str(&parts.join(", "))
    }
}

/// The pieces of `text`, for showing it with marks of your own. [`visible`](crate::visible) does
/// that in plain text.
///
/// ```
/// use safenode_redact::{Piece, pieces};
///
/// let found: Vec<_> = pieces("pay\u{200b}").collect();
/// assert_eq!(found, [Piece::Plain("pay"), Piece::Invisible('\u{200b}')]);
/// ```
pub fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (piece, after) = first_piece(rest)?;
        rest = after;
        Some(piece)
    })
}

fn first_piece(text: &str) -> Option<(Piece<'_>, &str)> {
    let first = text.chars().next()?;
    let (blanks, after) = split_while(text, |character| matches!(character, ' ' | '\n'));
    let line_breaks = blanks.matches('\n').count();
    let spaces = blanks.len() - line_breaks;
    if line_breaks > MOST_LINE_BREAKS || spaces > MOST_SPACES {
        let gap = Gap {
            line_breaks,
            spaces,
        };
        return Some((Piece::Gap(gap), after));
    }
    if is_invisible(first) {
        return Some((Piece::Invisible(first), text.get(first.len_utf8()..)?));
    }
    if is_right_to_left(first) {
        let (words, after) = text.split_at(right_to_left_len(text));
        return Some((Piece::RightToLeft(words), after));
    }
    let (plain, after) = match first {
        ' ' => split_while(text, |character| character == ' '),
        _ => split_while(text, is_plain),
    };
    Some((Piece::Plain(plain), after))
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    let end = text.find(|character| !belongs(character));
    text.split_at(end.unwrap_or(text.len()))
}

fn is_plain(character: char) -> bool {
    character != ' ' && !is_invisible(character) && !is_right_to_left(character)
}

/// The length of the first word, with those that follow it after one space. A number in such a
/// script stands alone, so that two never change places.
fn right_to_left_len(text: &str) -> usize {
    let (number, _) = split_while(text, |c| is_right_to_left(c) && c.is_numeric());
    if !number.is_empty() {
        return number.len();
    }
    let is_letter = |character: char| is_right_to_left(character) && !character.is_numeric();
    let mut rest = text;
    loop {
        (_, rest) = split_while(rest, is_letter);
        match rest.strip_prefix(' ') {
            Some(next) if next.starts_with(is_letter) => rest = next,
            _ => return text.len() - rest.len(),
        }
    }
}

/// By the blocks that Unicode keeps for such scripts.
fn is_right_to_left(character: char) -> bool {
    let is_in_block = matches!(
        character,
        '\u{590}'..='\u{8ff}'
            | '\u{fb1d}'..='\u{fdff}'
            | '\u{fe70}'..='\u{feff}'
            | '\u{10800}'..='\u{10fff}'
            | '\u{1e800}'..='\u{1efff}'
    );
    is_in_block && !is_invisible(character)
}
