//! The file that records each tool as it was at its first use.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use safenode_sdk::{PolicyDigest, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::lock;

const VERSION: u64 = 1;
const MOST_BYTES: usize = 64 << 20;
const CHANGE_ID_LEN: usize = 16;

/// Records the tools of one server at their first use. Several processes may share the file.
///
/// ```no_run
/// let pins = safenode_mcp::PinFile::new("files.pins.json");
/// for change in pins.changes()? {
///     println!("{} was {}, and is now {}", change.tool, change.pinned, change.offered);
///     pins.accept(&change.id)?; // once a person has read that
/// }
/// # Ok::<(), safenode_mcp::PinError>(())
/// ```
#[derive(Debug)]
pub struct PinFile {
    path: PathBuf,
    last_read: Mutex<Option<(Stamp, Arc<Contents>)>>,
}

/// A tool that the server offers in another form than the pinned one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PinChange {
    /// Names exactly this change, so that accepting it cannot accept a later one.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Its definition as it was pinned.
    pub pinned: Value,
    /// Its definition as the server last gave it.
    pub offered: Value,
}

/// Why a [`PinFile`] cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the pin file {}: {why}", path.display())]
pub struct PinError {
    path: PathBuf,
    why: String,
}

/// Changes whenever the file does.
type Stamp = (SystemTime, u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contents {
    version: u64,
    tools: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pin {
    pinned: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offered: Option<Value>,
}

impl Contents {
    /// Whether this is the tool's pinned form.
    pub fn admits(&self, name: &str, definition: &Value) -> bool {
        let pin = self.tools.get(name);
        pin.is_some_and(|pin| pin.pinned == *definition)
    }

    fn note(&mut self, name: &str, definition: &Value) {
        match self.tools.entry(name.to_owned()) {
            Entry::Vacant(entry) => {
                entry.insert(Pin {
                    pinned: definition.clone(),
                    offered: None,
                });
            }
            Entry::Occupied(mut entry) => {
                let pin = entry.get_mut();
                pin.offered = (pin.pinned != *definition).then(|| definition.clone());
            }
        }
    }

    fn changes(&self) -> Vec<PinChange> {
        let mut changes = Vec::new();
        for (tool, pin) in &self.tools {
            let Some(offered) = &pin.offered else {
                continue;
            };
            let digest = PolicyDigest::of(format!("{}{offered}", pin.pinned)).to_string();
            let digits = digest.rsplit(':').next().unwrap_or_default();
            changes.push(PinChange {
                id: digits.chars().take(CHANGE_ID_LEN).collect(),
                tool: tool.clone(),
                pinned: pin.pinned.clone(),
                offered: offered.clone(),
            });
        }
        changes
    }
}

impl PinFile {
    /// The file at `path`. It is made when a server first lists its tools.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            last_read: Mutex::default(),
        }
    }

    /// The changes that wait for a person.
    ///
    /// # Errors
    ///
    /// If the file is missing, or is not a pin file.
    pub fn changes(&self) -> Result<Vec<PinChange>, PinError> {
        Ok(self.read()?.changes())
    }

    /// Pins the tool in the form that this change gave it. A running gateway takes that up.
    ///
    /// # Errors
    ///
    /// If no such change is waiting, or the file cannot be read or written.
    pub fn accept(&self, change_id: &str) -> Result<PinChange, PinError> {
        let _turn = self.take_turn().map_err(|error| self.error(error))?;
        let mut contents = Arc::unwrap_or_clone(self.read()?);
        let mut changes = contents.changes().into_iter();
        let Some(change) = changes.find(|change| change.id == change_id) else {
            return Err(self.error("no change has that id; the tool may have changed again"));
        };
        contents.tools.remove(&change.tool);
        contents.note(&change.tool, &change.offered);
        self.write(&contents).map_err(|error| self.error(error))?;
        Ok(change)
    }

    /// Pins the tools that are new, and notes those that have changed for a person to see.
    pub(crate) fn record(&self, tools: &[(&str, &Value)]) -> Result<(), PinError> {
        // A file with nothing to add may be read-only.
        if self.updated_with(tools)?.is_none() {
            return Ok(());
        }
        let _turn = self.take_turn().map_err(|error| self.error(error))?;
        if let Some(contents) = self.updated_with(tools)? {
            self.write(&contents).map_err(|error| self.error(error))?;
        }
        Ok(())
    }

    /// `None` if the file would stay as it is.
    fn updated_with(&self, tools: &[(&str, &Value)]) -> Result<Option<Contents>, PinError> {
        // A file that was there and has gone must not start afresh.
        let is_first_use = lock(&self.last_read).is_none()
            && !self.path.try_exists().map_err(|error| self.error(error))?;
        let before = if is_first_use {
            None
        } else {
            Some(self.read()?)
        };
        let mut after = before.as_deref().cloned().unwrap_or(Contents {
            version: VERSION,
            tools: BTreeMap::new(),
        });
        for (name, definition) in tools {
            after.note(name, definition);
        }
        Ok((before.as_deref() != Some(&after)).then_some(after))
    }

    pub(crate) fn read(&self) -> Result<Arc<Contents>, PinError> {
        let stamp = stamp_of(&self.path).map_err(|error| self.error(error))?;
        let mut last_read = lock(&self.last_read);
        if let Some((known, contents)) = &*last_read
            && *known == stamp
        {
            return Ok(Arc::clone(contents));
        }
        let bytes = read_to_limit(&self.path).map_err(|error| self.error(error))?;
        let contents = Arc::new(parse(&bytes).map_err(|why| self.error(why))?);
        *last_read = Some((stamp, Arc::clone(&contents)));
        Ok(contents)
    }

    /// Keeps other writers out. The file itself is replaced, so the lock is on one beside it.
    fn take_turn(&self) -> io::Result<File> {
        let turn = File::create(self.path.with_added_extension("lock"))?;
        turn.lock()?;
        Ok(turn)
    }

    fn write(&self, contents: &Contents) -> io::Result<()> {
        let mut bytes = serde_json::to_vec_pretty(contents)?;
        bytes.push(b'\n');
        // A server must not be able to leave a file that can never be read again.
        parse(&bytes).map_err(io::Error::other)?;

        let path = match fs::canonicalize(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => std::path::absolute(&self.path)?,
            target => target?,
        };
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(&bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        *lock(&self.last_read) = Some((stamp_of(&path)?, Arc::new(contents.clone())));
        Ok(())
    }

    fn error(&self, why: impl ToString) -> PinError {
        PinError {
            path: self.path.clone(),
            why: why.to_string(),
        }
    }
}

fn stamp_of(path: &Path) -> io::Result<Stamp> {
    let metadata = fs::metadata(path)?;
    Ok((metadata.modified()?, metadata.len()))
}

/// Stops one byte past the limit, which is enough for `parse` to refuse the file.
fn read_to_limit(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(MOST_BYTES as u64 + 1);
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Contents, String> {
    if bytes.len() > MOST_BYTES {
        return Err("it is over 64 MiB".into());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let damaged = |error| format!("it is damaged, or is no pin file ({error})");
    let value = json::parse_wrapped(bytes, 4).map_err(damaged)?;
    if let Some(version) = value.get("version").and_then(Value::as_u64)
        && version != VERSION
    {
        return Err(format!(
            "it has version {version}, and this release reads version {VERSION}"
        ));
    }
    serde_json::from_value(value).map_err(damaged)
}

// Elsewhere the file would not be sparse.
#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_file_larger_than_memory_is_refused_for_its_size() {
        let file = NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 40).unwrap();
        let error = PinFile::new(file.path()).changes().unwrap_err();
        assert!(error.to_string().ends_with("it is over 64 MiB"), "{error}");
    }
}
