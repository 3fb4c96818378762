//! Reads a file or standard input as a stream of JSON values.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The most that one JSON value, or one line of text, may take.
pub const LARGEST_ITEM: usize = 64 << 20;

pub type Input = BufReader<Box<dyn Read>>;

/// Opens `path`, or standard input for none or `-`. A byte order mark is obeyed and dropped.
pub fn open(path: Option<&Path>) -> Result<Input> {
    let source: Box<dyn Read> = match path.filter(|path| *path != Path::new("-")) {
        Some(path) if path.is_dir() => bail!("{} is a folder, not a file", path.display()),
        Some(path) => {
            let file =
                File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            Box::new(file)
        }
        None => Box::new(io::stdin()),
    };
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    Ok(BufReader::with_capacity(128 << 10, Box::new(decoded)))
}

/// All of an input that is one item.
pub fn read_whole(file: Option<&Path>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut bounded = open(file)?.take(LARGEST_ITEM as u64 + 1);
    bounded.read_to_end(&mut bytes)?;
    if bytes.len() > LARGEST_ITEM {
        bail!("the input is over 64 MiB");
    }
    Ok(bytes)
}

/// What to make of an array at the top level.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrays {
    /// It is one value.
    Whole,
    /// Its items are the values.
    Flatten,
}

/// Cuts the input into values without parsing them, so that memory follows the largest value and
/// not the input.
pub struct Values {
    input: Input,
    arrays: Arrays,
    in_array: bool,
    value: Vec<u8>,
    line: usize,
}

/// One value's text, and the line that it starts on.
pub struct Item<'a> {
    pub json: &'a [u8],
    pub line: usize,
}

impl Item<'_> {
    /// `error` with its line counted from the start of the input.
    pub fn explain(&self, error: &serde_json::Error) -> String {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(message.as_str(), |(cause, _)| cause);
        let problem = if error.is_data() {
            "cannot be read safely"
        } else {
            "is not valid JSON"
        };
        let line = self.line + error.line().saturating_sub(1);
        format!("line {line} {problem}: {cause}")
    }
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// Where in `bytes` the value ends, if it does.
    fn end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            if self.in_string && !self.escaped {
                at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
            }
            let byte = *bytes.get(at)?;
            at += 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                // No string has a raw line break, so the parser can already say what is wrong.
                b'\n' if self.in_string => return Some(at),
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth > 0 => self.depth -= 1,
                b',' | b']' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => {
                    return Some(at - 1);
                }
                _ => continue,
            }
            if self.depth == 0 && !self.in_string {
                return Some(at);
            }
        }
    }
}

impl Values {
    pub fn new(input: Input, arrays: Arrays) -> Self {
        Self {
            input,
            arrays,
            in_array: false,
            value: Vec::new(),
            line: 1,
        }
    }

    /// Whether the next value may have to be waited for, so that output should be flushed first.
    pub fn may_wait(&self) -> bool {
        self.input.buffer().iter().all(u8::is_ascii_whitespace)
    }

    pub fn next(&mut self) -> Result<Option<Item<'_>>> {
        if !self.skip_to_value()? {
            return Ok(None);
        }
        self.read_value().map(Some)
    }

    /// Skips what lies between values. Returns whether another value follows.
    fn skip_to_value(&mut self) -> Result<bool> {
        loop {
            match self.input.fill_buf()?.first() {
                None if self.in_array => {
                    bail!("the input ends inside an array; its `]` is missing")
                }
                None => return Ok(false),
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b'\r') => {}
                Some(b'[') if self.arrays == Arrays::Flatten && !self.in_array => {
                    self.in_array = true
                }
                Some(b']') if self.in_array => self.in_array = false,
                Some(b',') if self.in_array => {}
                Some(stray @ (b',' | b']')) => {
                    bail!(
                        "line {} is not valid JSON: a stray `{}`",
                        self.line,
                        char::from(*stray)
                    )
                }
                Some(_) => return Ok(true),
            }
            self.input.consume(1);
        }
    }

    fn read_value(&mut self) -> Result<Item<'_>> {
        self.value.clear();
        let mut nesting = Nesting::default();
        loop {
            let bytes = self.input.fill_buf()?;
            let end = nesting.end(bytes);
            let taken = end.unwrap_or(bytes.len());
            self.value.extend(bytes.get(..taken).unwrap_or_default());
            self.input.consume(taken);
            if self.value.len() > LARGEST_ITEM {
                bail!(
                    "the value on line {} is over 64 MiB; split it into JSON Lines",
                    self.line
                );
            }
            if end.is_some() || taken == 0 {
                let line = self.line;
                self.line += memchr::memchr_iter(b'\n', &self.value).count();
                return Ok(Item {
                    json: &self.value,
                    line,
                });
            }
        }
    }
}
