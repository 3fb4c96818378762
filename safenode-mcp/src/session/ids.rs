//! Finds the ids of the requests in a line that is refused, so that the client gets its answers.
//!
//! Such a line may be too long to hold, too deep to parse or not JSON at all, so this only follows
//! quotes and brackets, a piece at a time.

use serde_json::Value;

/// No id, and no key that matters here, is longer.
const LONGEST_TOKEN: usize = 1024;
const MOST_IDS: usize = 1024;

#[derive(Default)]
pub struct IdFinder {
    depth: usize,
    /// Whether the line is a list of messages.
    is_batch: bool,
    in_string: bool,
    is_escaped: bool,
    /// The key or the value that is being read, of the message itself.
    token: Vec<u8>,
    /// The key whose value is being read.
    key: Option<String>,
    id: Option<Value>,
    /// A message with no method answers the server, and its id is not one of the client's.
    has_method: bool,
    /// Whether it looks for answers, and not for requests.
    wants_answers: bool,
    found: Vec<Value>,
}

impl IdFinder {
    /// Finds the ids of a server's answers instead.
    pub fn of_answers() -> Self {
        Self {
            wants_answers: true,
            ..Self::default()
        }
    }

    /// The ids in a whole message.
    pub fn find_in(mut self, message: &[u8]) -> Vec<Value> {
        self.feed(message);
        self.finish()
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                self.keep(byte);
            } else {
                self.read_outside_string(byte);
            }
        }
    }

    pub fn finish(mut self) -> Vec<Value> {
        self.end_message();
        self.found
    }

    fn read_outside_string(&mut self, byte: u8) {
        let is_in_message = self.is_in_message();
        match byte {
            b'{' | b'[' => {
                self.is_batch |= self.depth == 0 && byte == b'[';
                self.depth += 1;
            }
            b'}' | b']' => {
                if is_in_message {
                    self.end_message();
                }
                self.depth = self.depth.saturating_sub(1);
            }
            b':' if is_in_message => {
                self.key = serde_json::from_slice(&self.token).ok();
                self.token.clear();
            }
            b',' if is_in_message => self.end_member(),
            _ => {
                self.in_string = byte == b'"';
                self.keep(byte);
            }
        }
    }

    /// Whether the place is among a message's own members.
    fn is_in_message(&self) -> bool {
        self.depth == 1 + usize::from(self.is_batch)
    }

    fn keep(&mut self, byte: u8) {
        let is_padding = !self.in_string && byte.is_ascii_whitespace();
        if self.is_in_message() && !is_padding && self.token.len() < LONGEST_TOKEN {
            self.token.push(byte);
        }
    }

    fn end_member(&mut self) {
        match self.key.take().as_deref() {
            Some("id") => self.id = safenode_sdk::json::parse(&self.token).ok().filter(is_id),
            Some(key) if key.eq_ignore_ascii_case("method") => self.has_method = true,
            _ => {}
        }
        self.token.clear();
    }

    fn end_message(&mut self) {
        self.end_member();
        if let Some(id) = self.id.take()
            && self.has_method != self.wants_answers
            && self.found.len() < MOST_IDS
        {
            self.found.push(id);
        }
        self.has_method = false;
    }
}

pub fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_number()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_requests_id_is_found_whatever_is_around_it() {
        for (line, expected) in [
            (
                r#"{"id": 7, "method": "m", "params": {"id": 8}}"#,
                json!([7]),
            ),
            (
                r#"{"method":"m","params":{"a":NaN,"b":"}\\\"]"},"id":"a,b"}"#,
                json!(["a,b"]),
            ),
            (r#"{"\u0069d":7,"Method":"m","params":[[[[[["#, json!([7])),
            (
                r#"[{"id":1,"method":"m"},{"method":"n"},{"id":3,"method":"m"}]"#,
                json!([1, 3]),
            ),
            (r#"{"id": 7, "result": {"method": "m"}}"#, json!([])),
            (r#"{"id": null, "method": "m"}"#, json!([])),
            (r#"{"id": [7], "method": "m"}"#, json!([])),
        ] {
            let mut finder = IdFinder::default();
            for piece in line.as_bytes().chunks(3) {
                finder.feed(piece);
            }
            assert_eq!(json!(finder.finish()), expected, "{line}");
        }
    }
}
