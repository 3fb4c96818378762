//! Server-sent events. The libraries for them drop comments, or hold an event of any size.

use std::mem::take;

use crate::LONGEST_MESSAGE;

/// No more of an event's id is kept, since it comes back in a header.
const LONGEST_ID: usize = 4096;

/// With nothing set, it stands for a comment, which keeps a quiet stream open.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Event {
    pub id: Option<String>,
    /// How many milliseconds to wait before resuming.
    pub retry: Option<u64>,
    /// A message, or empty in an event that only primes a stream with its id.
    pub data: Option<Vec<u8>>,
}

impl Event {
    pub fn message(message: Vec<u8>) -> Self {
        Self {
            data: Some(message),
            ..Self::default()
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        if *self == Self::default() {
            return b":\n\n".to_vec();
        }
        let mut text = Vec::new();
        if let Some(id) = &self.id {
            text.extend(format!("id: {id}\n").bytes());
        }
        if let Some(retry) = self.retry {
            text.extend(format!("retry: {retry}\n").bytes());
        }
        if let Some(data) = &self.data {
            text.extend(b"event: message\n");
            for line in data.trim_ascii_end().split(is_line_break) {
                text.extend(b"data: ");
                text.extend(line);
                text.push(b'\n');
            }
        }
        text.push(b'\n');
        text
    }
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

#[derive(Default)]
pub(super) struct Parser {
    line: Vec<u8>,
    /// Whether the last byte was a carriage return, which a newline may follow as one break.
    is_after_return: bool,
    event: Event,
    /// Whether the event has a type other than `message`, which MCP does not use.
    is_foreign: bool,
}

impl Parser {
    /// The events that `bytes` complete. `None` if an event is too long.
    pub fn feed(&mut self, bytes: &[u8]) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(is_line_break) {
            let is_after_return = take(&mut self.is_after_return);
            if is_after_return && piece == b"\n" {
                continue;
            }
            self.line.extend_from_slice(piece);
            let data_len = self.event.data.as_ref().map_or(0, Vec::len);
            if data_len + self.line.len() > LONGEST_MESSAGE {
                return None;
            }
            if let Some(line_break) = self.line.pop_if(|byte| is_line_break(byte)) {
                self.is_after_return = line_break == b'\r';
                events.extend(self.end_line());
            }
        }
        Some(events)
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() {
            let mut event = take(&mut self.event);
            if take(&mut self.is_foreign) {
                event.data = None;
            }
            return (event != Event::default()).then_some(event);
        }
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let field = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            // A comment's text is not passed on, since the session has not seen it.
            b"" => return Some(Event::default()),
            b"data" => self.add_data(value),
            b"event" => self.is_foreign = !matches!(value, b"" | b"message"),
            b"id" if value.len() <= LONGEST_ID => {
                self.event.id = str::from_utf8(value).ok().map(String::from);
            }
            b"retry" => self.event.retry = String::from_utf8_lossy(value).parse().ok(),
            _ => {}
        }
        None
    }

    fn add_data(&mut self, line: &[u8]) {
        if let Some(data) = &mut self.event.data {
            data.push(b'\n');
        }
        self.event.data.get_or_insert_default().extend(line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream = "\u{feff}id: 1\r\nretry: 5\r\ndata:\r\n\r\n: hello\n\n\
                      event: other\ndata: x\n\ndata: {\rdata:}\r\rdata: unfinished";
        let expected = [
            Event {
                id: Some("1".into()),
                retry: Some(5),
                data: Some(Vec::new()),
            },
            Event::default(),
            Event::message(b"{\n}".to_vec()),
        ];
        for size in 1..stream.len() {
            let mut parser = Parser::default();
            let mut events = Vec::new();
            for piece in stream.as_bytes().chunks(size) {
                events.extend(parser.feed(piece).unwrap());
            }
            assert_eq!(events, expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_message_cannot_add_a_field_or_an_event() {
        let event = Event::message(b"{}\r\rid: 7\ndata: x".to_vec());
        let read_back = Parser::default().feed(&event.encode()).unwrap();
        assert_eq!(
            read_back,
            [Event::message(b"{}\n\nid: 7\ndata: x".to_vec())]
        );
    }
}
