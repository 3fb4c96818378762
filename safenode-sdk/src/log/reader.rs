use std::io::{self, BufRead, Read};

use serde::Deserialize;

use super::{FORMAT_VERSION, Record};

/// No record is this long: it holds a bounded number of texts, each cut short.
const LONGEST_LINE: u64 = 4 << 20;
const RECORD_START: &[u8] = b"{\"v\":";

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

/// Streams a log's records, a line at a time. A damaged line costs only itself.
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    line: Vec<u8>,
    number: u64,
    /// A whole record that another process appended to a torn line.
    rescued: Option<Record>,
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

    fn read(&mut self) -> Result<Option<Record>, ReadError> {
        loop {
            self.line.clear();
            self.number += 1;
            match self
                .source
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut self.line)? as u64
            {
                0 => return Ok(None),
                LONGEST_LINE if !self.line.ends_with(b"\n") => {
                    self.source.skip_until(b'\n')?;
                    return Err(ReadError::Damaged(self.number));
                }
                _ if self.line.trim_ascii().is_empty() => {}
                _ => return self.parse().map(Some),
            }
        }
    }

    fn parse(&mut self) -> Result<Record, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        let record = |line: &[u8]| {
            let record: Record = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
            (record.v <= FORMAT_VERSION).then_some(record)
        };
        record(&self.line).ok_or_else(|| match serde_json::from_slice(&self.line) {
            Ok(Versioned { v }) if v > FORMAT_VERSION => ReadError::Newer(self.number),
            _ => {
                self.rescued = memchr::memmem::rfind(&self.line, RECORD_START)
                    .and_then(|at| record(self.line.get(at..)?));
                ReadError::Damaged(self.number)
            }
        })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Record, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rescued
            .take()
            .map(Ok)
            .or_else(|| self.read().transpose())
    }
}
