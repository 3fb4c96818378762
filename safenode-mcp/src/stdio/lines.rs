//! Messages as lines.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use crate::LONGEST_MESSAGE;
use crate::session::{IdFinder, Link, PARSE_ERROR, Session};

pub(crate) const TOO_LONG: &str = "the line is over 16 MiB";
pub(crate) const DROPPED: &str = "dropped a line of the server's that is over 16 MiB";

pub(crate) enum Line {
    Message(Vec<u8>),
    /// With the ids that are owed an error for it.
    TooLong(Vec<Value>),
}

impl Line {
    /// A client's message, unless it is refused here.
    pub fn admit(self, session: &Session, link: &dyn Link) -> Option<Vec<u8>> {
        match self {
            // JSON takes a carriage return for a space, and Python's line reader for the end of a
            // message.
            Self::Message(line) if memchr::memchr(b'\r', line.trim_ascii()).is_some() => {
                let why = "the line has a carriage return inside it";
                session.refuse(&line, PARSE_ERROR, why, link);
            }
            Self::Message(line) => return Some(line),
            Self::TooLong(ids) => session.refuse_unread(&ids, TOO_LONG, link),
        }
        None
    }
}

/// The client's lines. The ids of one that is too long are those of its requests.
pub(crate) fn from_client(input: impl Read) -> impl Iterator<Item = Line> {
    read(input, IdFinder::default)
}

/// The server's lines. The ids of one that is too long are those of its responses.
pub(crate) fn from_server(input: impl Read) -> impl Iterator<Item = Line> {
    read(input, IdFinder::of_answers).map(|mut line| {
        if let Line::Message(message) = &mut line {
            make_one_line(message);
        }
        line
    })
}

fn read(input: impl Read, new_finder: fn() -> IdFinder) -> impl Iterator<Item = Line> {
    let mut input = BufReader::with_capacity(256 << 10, input);
    std::iter::from_fn(move || {
        let mut piece = read_piece(&mut input)?;
        if piece.len() <= LONGEST_MESSAGE {
            return Some(Line::Message(piece));
        }
        // Some peers put the id at the line's end.
        let mut ids = new_finder();
        ids.feed(&piece);
        while !piece.ends_with(b"\n")
            && let Some(next) = read_piece(&mut input)
        {
            ids.feed(&next);
            piece = next;
        }
        Some(Line::TooLong(ids.finish()))
    })
}

/// Reads a line, or just over the longest one's worth of it.
fn read_piece(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut piece = Vec::new();
    let mut bounded = input.take(LONGEST_MESSAGE as u64 + 1);
    let len = bounded.read_until(b'\n', &mut piece).ok()?;
    (len > 0).then_some(piece)
}

/// Turns the line breaks inside a message into spaces, and ends it with a newline.
///
/// That leaves JSON's meaning alone, but can turn other text into JSON. So text that may be
/// anything comes here before the session reads it.
pub(crate) fn make_one_line(message: &mut Vec<u8>) {
    if !message.ends_with(b"\n") {
        message.push(b'\n');
    }
    let ending = if message.ends_with(b"\r\n") { 2 } else { 1 };
    let len = message.len() - ending;
    let (text, _) = message.split_at_mut(len);
    if memchr::memchr2(b'\r', b'\n', text).is_none() {
        return;
    }
    for byte in text {
        if matches!(byte, b'\r' | b'\n') {
            *byte = b' ';
        }
    }
}
