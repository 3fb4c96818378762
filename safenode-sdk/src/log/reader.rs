//! Reads a log of any format version, a line at a time.

use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};

use super::{EndRecord, FORMAT_VERSION, LINE_START, Record};

/// No record is this long: it holds a bounded number of texts, each cut short.
const LONGEST_LINE: u64 = 4 << 20;

/// Why one line of a log gave no record. Reading can go on after any but [`Io`](Self::Io).
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The line with this number is torn, or is no record.
    #[error("line {0} is not a whole decision record")]
    Damaged(u64),
    /// The line with this number comes from a later release.
    #[error("line {0} is in a newer log format than version {FORMAT_VERSION}; upgrade to read it")]
    Newer(u64),
}

/// One line of a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[expect(
    clippy::large_enum_variant,
    reason = "most lines are decisions, and they are streamed"
)]
pub enum Entry {
    /// A decision.
    Decision(Record),
    /// How a permitted action ended.
    End(EndRecord),
}

/// Streams a log's decisions. A damaged line costs only itself.
///
/// ```no_run
/// use std::{fs::File, io::BufReader};
///
/// use safenode_sdk::log::Reader;
///
/// for record in Reader::new(BufReader::new(File::open("decisions.jsonl")?)) {
///     let record = record?;
///     println!("{} {} {:?}", record.time, record.tool, record.cause);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    line: Vec<u8>,
    number: u64,
    /// A whole entry that another process appended to a torn line.
    rescued: Option<Entry>,
}

impl<R: BufRead> Reader<R> {
    /// Reads from `source`.
    pub fn new(source: R) -> Self {
        Self {
            source,
            line: Vec::new(),
            number: 0,
            rescued: None,
        }
    }

    /// Streams every line: the decisions, and also how actions ended.
    pub fn entries(mut self) -> impl Iterator<Item = Result<Entry, ReadError>> {
        std::iter::from_fn(move || self.next_entry().transpose())
    }

    fn next_entry(&mut self) -> Result<Option<Entry>, ReadError> {
        if let Some(entry) = self.rescued.take() {
            return Ok(Some(entry));
        }
        loop {
            self.line.clear();
            self.number += 1;
            let mut bounded = self.source.by_ref().take(LONGEST_LINE);
            let len = bounded.read_until(b'\n', &mut self.line)? as u64;
            if len == 0 {
                return Ok(None);
            }
            if len == LONGEST_LINE && !self.line.ends_with(b"\n") {
                self.source.skip_until(b'\n')?;
                return Err(ReadError::Damaged(self.number));
            }
            if !self.line.trim_ascii().is_empty() {
                return self.parse_line().map(Some);
            }
        }
    }

    fn parse_line(&mut self) -> Result<Entry, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }

        if let Some(entry) = parse(&self.line) {
            return Ok(entry);
        }
        if serde_json::from_slice(&self.line).is_ok_and(|line: Versioned| line.v > FORMAT_VERSION) {
            return Err(ReadError::Newer(self.number));
        }
        if let Some(start) = memchr::memmem::rfind(&self.line, LINE_START) {
            self.rescued = self.line.get(start..).and_then(parse);
        }
        Err(ReadError::Damaged(self.number))
    }
}

fn parse(line: &[u8]) -> Option<Entry> {
    let line = str::from_utf8(line).ok()?;
    // Inside a string the quotes would be escaped, so this can only be the field.
    let is_end = line.contains("\"ended\":");
    let (version, entry) = if is_end {
        let record: EndRecord = serde_json::from_str(line).ok()?;
        (record.v, Entry::End(record))
    } else {
        let record: Record = serde_json::from_str(line).ok()?;
        (record.v, Entry::Decision(record))
    };
    (version <= FORMAT_VERSION).then_some(entry)
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Record, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_entry().transpose()? {
                Ok(Entry::Decision(record)) => return Some(Ok(record)),
                Ok(Entry::End(_)) => {}
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
