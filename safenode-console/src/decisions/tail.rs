//! Follows a log file as it grows, is rotated or is emptied.

use std::io::{self, Read, Seek};
use std::path::PathBuf;

use safenode_sdk::log::Reader;
use same_file::Handle;

use super::Entries;

const READ_AT_ONCE: u64 = 512 << 10;
/// Past this, an unfinished line is no record, and is handed over as damaged.
const LONGEST_LINE: usize = 8 << 20;

pub(crate) struct FileTail {
    path: PathBuf,
    file: Option<Handle>,
    /// What has been read after the last line break.
    unfinished: Vec<u8>,
}

impl FileTail {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: None,
            unfinished: Vec::new(),
        }
    }

    /// The next entries, or `None` at the end of the file.
    pub fn read_more(&mut self) -> io::Result<Option<Entries>> {
        let handle = match self.file.take() {
            Some(handle) => handle,
            None => self.open()?,
        };
        // Opened before the last read of the old file, so that no line falls between the two.
        let current = self.open();
        let file = self.file.insert(handle).as_file_mut();
        if file.metadata()?.len() < file.stream_position()? {
            file.rewind()?;
            self.unfinished.clear();
        }
        if file.take(READ_AT_ONCE).read_to_end(&mut self.unfinished)? > 0 {
            let end = match self.unfinished.iter().rposition(|byte| *byte == b'\n') {
                Some(last_break) => last_break + 1,
                None if self.unfinished.len() > LONGEST_LINE => self.unfinished.len(),
                None => 0,
            };
            return Ok(Some(self.take_lines(end)));
        }

        // Only now that the old file is read to its end does a new one take its place.
        match current {
            Ok(current) if self.file.as_ref() != Some(&current) => {
                self.file = Some(current);
                Ok(Some(self.take_lines(self.unfinished.len())))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        }
    }

    fn open(&self) -> io::Result<Handle> {
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
        };
        // Opening a pipe could wait for ever.
        if !self.path.metadata().map_err(named)?.is_file() {
            return Err(named(io::Error::other("it is not a plain file")));
        }
        Handle::from_path(&self.path).map_err(named)
    }

    fn take_lines(&mut self, end: usize) -> Entries {
        let lines = self.unfinished.drain(..end);
        Reader::new(lines.as_slice()).entries().collect()
    }
}
