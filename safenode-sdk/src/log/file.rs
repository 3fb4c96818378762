//! The file behind a log, which others may append to, rotate or delete at any time.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::LINE_START;

/// How much of an existing file is read to see that it is a log.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Debug)]
pub(super) struct LogFile {
    file: File,
    /// As it was when the file was opened.
    metadata: Metadata,
    /// Whether the file may end in the middle of a line.
    is_torn: bool,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.open(path)?;
        let mut log = Self {
            metadata: file.metadata()?,
            file,
            is_torn: false,
        };
        if log.metadata.is_file() {
            log.read_what_is_there()?;
            log.make_private()?;
        }
        Ok(log)
    }

    fn read_what_is_there(&mut self) -> io::Result<()> {
        if self.metadata.len() == 0 {
            return Ok(());
        }
        let mut head = Vec::new();
        (&self.file).take(HEAD_BYTES).read_to_end(&mut head)?;
        if !looks_like_log(&head) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it holds something other than a decision log; give the log a file of its own",
            ));
        }
        let mut last = [0];
        self.file.seek(SeekFrom::End(-1))?;
        self.file.read_exact(&mut last)?;
        self.is_torn = last != [b'\n'];
        Ok(())
    }

    #[cfg(unix)]
    fn make_private(&self) -> io::Result<()> {
        use std::os::unix::fs::PermissionsExt;

        if self.metadata.permissions().mode() & 0o077 == 0 {
            return Ok(());
        }
        self.file.set_permissions(PermissionsExt::from_mode(0o600))
    }

    #[cfg(not(unix))]
    fn make_private(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whether `path` still names this file. A pipe or a device is never replaced.
    pub fn is_still_at(&self, path: &Path) -> bool {
        if !self.metadata.is_file() {
            return true;
        }
        path.metadata()
            .is_ok_and(|now| is_same_file(&self.metadata, &now))
    }

    /// Appends one line, which ends in a line break.
    pub fn append(&mut self, mut line: Vec<u8>) -> io::Result<()> {
        if self.is_torn {
            line.insert(0, b'\n');
        }
        // Not `write_all`: its second write could land after another process's record.
        let written = self.file.write(&line)?;
        self.is_torn = written < line.len();
        if self.is_torn {
            return Err(io::Error::other(
                "only part of the record was written; the disk may be full",
            ));
        }
        Ok(())
    }
}

/// Whether some line starts as a record does, or the only one was torn before it got that far.
fn looks_like_log(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let mut lines = head.split(|byte| *byte == b'\n');
    LINE_START.starts_with(head.trim_ascii()) || lines.any(|line| line.starts_with(LINE_START))
}

#[cfg(unix)]
fn is_same_file(opened: &Metadata, now: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;

    opened.dev() == now.dev() && opened.ino() == now.ino()
}

#[cfg(not(unix))]
fn is_same_file(opened: &Metadata, now: &Metadata) -> bool {
    opened.created().ok() == now.created().ok()
}

#[cfg(test)]
mod tests {
    use super::looks_like_log;

    #[test]
    fn only_a_log_is_appended_to() {
        for (head, expected) in [
            ("{\"v\":1,\"time\":\"2027\"}\n", true),
            ("\u{feff}{\"v\":2,\"ti", true),
            ("asons\":[]}\n{\"v\":2,\"time\"", true),
            ("{\"v", true),
            ("\n", true),
            ("{}", false),
            ("{\"version\": 1}", false),
            ("{\n  \"deny\": []\n}\n", false),
            ("version = 1\n", false),
        ] {
            assert_eq!(looks_like_log(head.as_bytes()), expected, "{head}");
        }
    }
}
