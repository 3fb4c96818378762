//! Where a redacted document goes. An output only stores what it is given: it decides nothing.

mod json;
mod tree;

use std::fmt::Display;

use serde_json::Number;

pub(crate) use self::json::JsonOutput;
pub(crate) use self::tree::TreeOutput;
use crate::kind::Kind;

/// Receives a document's parts in the order in which JSON writes them.
pub(crate) trait Output {
    fn null(&mut self);

    fn bool(&mut self, value: bool);

    fn number(&mut self, number: &Number);

    /// A whole string that is known to need no JSON escape.
    fn inert_string(&mut self, text: &str);

    /// The same, for a value that has yet to be formatted.
    fn inert_display(&mut self, value: impl Display);

    /// Starts a string that arrives in pieces, and is about `expected_len` bytes long.
    fn start_string(&mut self, expected_len: usize);

    fn push_text(&mut self, text: &str);

    fn push_placeholder(&mut self, kind: Kind);

    /// Ends the string with its last piece.
    fn end_string(&mut self, rest: &str);

    /// Says that the string just given is a key, and that its value comes next.
    fn end_key(&mut self);

    /// Comes between two items of an array, or two members of an object.
    fn separator(&mut self);

    fn start_array(&mut self);

    fn end_array(&mut self);

    fn start_object(&mut self);

    fn end_object(&mut self);
}
