//! Writes a document as compact JSON.

use std::fmt::Display;
use std::io::Write;

use serde_json::Number;

use super::Output;
use crate::kind::Kind;
use crate::placeholder;

/// The escaping library reserves six times its input, so it gets this much at a time.
const ESCAPED_AT_ONCE: usize = 2048;

/// Room is reserved for one escape in this many bytes of text.
const BYTES_PER_ESCAPE: usize = 8;

pub(crate) struct JsonOutput<'a> {
    out: &'a mut Vec<u8>,
}

impl<'a> JsonOutput<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out }
    }
}

impl Output for JsonOutput<'_> {
    fn null(&mut self) {
        self.out.extend_from_slice(b"null");
    }

    fn bool(&mut self, value: bool) {
        if value {
            self.out.extend_from_slice(b"true");
        } else {
            self.out.extend_from_slice(b"false");
        }
    }

    fn number(&mut self, number: &Number) {
        // Writing to a `Vec` cannot fail.
        let _ = serde_json::to_writer(&mut *self.out, number);
    }

    #[inline]
    fn inert_string(&mut self, text: &str) {
        let out = &mut *self.out;
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    }

    fn inert_display(&mut self, value: impl Display) {
        self.out.push(b'"');
        // Writing to a `Vec` cannot fail.
        let _ = write!(self.out, "{value}");
        self.out.push(b'"');
    }

    #[inline]
    fn start_string(&mut self, expected_len: usize) {
        self.out.push(b'"');
        let room_for_escapes = expected_len / BYTES_PER_ESCAPE;
        self.out.reserve(expected_len + room_for_escapes);
    }

    fn push_text(&mut self, text: &str) {
        append_escaped(self.out, text);
    }

    fn push_placeholder(&mut self, kind: Kind) {
        for part in placeholder::parts(kind) {
            self.out.extend_from_slice(part.as_bytes());
        }
    }

    #[inline]
    fn end_string(&mut self, rest: &str) {
        append_escaped(self.out, rest);
        self.out.push(b'"');
    }

    fn end_key(&mut self) {
        self.out.push(b':');
    }

    fn separator(&mut self) {
        self.out.push(b',');
    }

    fn start_array(&mut self) {
        self.out.push(b'[');
    }

    fn end_array(&mut self) {
        self.out.push(b']');
    }

    fn start_object(&mut self) {
        self.out.push(b'{');
    }

    fn end_object(&mut self) {
        self.out.push(b'}');
    }
}

/// Appends `text` to a JSON string that is already open.
fn append_escaped(out: &mut Vec<u8>, mut text: &str) {
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(ESCAPED_AT_ONCE));

        // The library puts quotes around the piece. To be rid of the opening one without moving
        // the piece, let it land on the last byte written, and then put that byte back.
        let Some(last_byte) = out.pop() else { return };
        let opening_quote = out.len();
        json_escape_simd::escape_into(piece, out);
        out.pop();
        if let Some(slot) = out.get_mut(opening_quote) {
            *slot = last_byte;
        }

        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_string_is_escaped_as_serde_json_does_it() {
        let text = "é\"\n\\a".repeat(ESCAPED_AT_ONCE);
        let mut out = Vec::new();

        let mut output = JsonOutput::new(&mut out);
        output.start_string(text.len());
        output.end_string(&text);

        assert_eq!(out, serde_json::to_vec(&text).unwrap());
    }
}
