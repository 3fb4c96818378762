//! Texts that a store keeps under keys, without reading them.
//!
//! The queue of approvals is made of these, so that its logic is written once for every store.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use crate::Id;

/// Which documents to read.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The kind of document. Each shelf has keys of its own.
    pub shelf: &'static str,
    /// Which of them.
    pub keys: Keys,
}

/// The keys of a [`Selection`]. A key is printable ASCII, of at most 255 bytes.
#[derive(Clone, Debug)]
pub enum Keys {
    /// Each of these that exists.
    These(Vec<String>),
    /// The first `most` that sort after `key`.
    After {
        /// The key to start after, or nothing to start at the first.
        key: String,
        /// How many to read at most.
        most: usize,
    },
}

impl Selection {
    /// The document with this key.
    pub fn one(shelf: &'static str, key: impl Into<String>) -> Self {
        let keys = Keys::These(vec![key.into()]);
        Self { shelf, keys }
    }

    /// The first `most` documents whose keys sort after `key`.
    pub fn after(shelf: &'static str, key: impl Into<String>, most: usize) -> Self {
        let key = key.into();
        let keys = Keys::After { key, most };
        Self { shelf, keys }
    }
}

/// A store's answer to a [`Selection`].
#[derive(Clone, Debug)]
pub struct Documents {
    /// The store's time.
    pub now: Timestamp,
    /// What it found.
    pub found: Vec<Document>,
}

/// One text in a store.
#[derive(Clone, PartialEq, Eq)]
pub struct Document {
    /// Its key on its shelf.
    pub key: String,
    /// The id of the commit that last wrote it.
    pub version: Id,
    /// The text, which holds no NUL.
    pub body: String,
}

/// A change to one document, as part of a [`Commit`](super::Commit). One commit writes a key at most
/// once.
#[derive(Clone)]
pub struct Write {
    /// The document's shelf.
    pub shelf: &'static str,
    /// Its key.
    pub key: String,
    /// How it must be now.
    pub expects: Expect,
    /// Its new text, or `None` to delete it.
    pub body: Option<String>,
    /// How long from now the store keeps it, or `None` for ever.
    pub keep_for: Option<Duration>,
}

/// How a document must be for a [`Write`] to be made. One that has expired is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// It may be there or not.
    Anything,
    /// It is not there.
    Absent,
    /// It has this [version](Document::version).
    Version(Id),
}

impl Expect {
    /// That a document is still as it was read, which may be absent.
    pub fn unchanged(read: Option<&Document>) -> Self {
        read.map_or(Self::Absent, |document| Self::Version(document.version))
    }

    /// Whether a document with this version, or an absent one, is as expected.
    pub fn is_met_by(self, version: Option<Id>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => version.is_none(),
            Self::Version(expected) => version == Some(expected),
        }
    }
}

impl Write {
    /// Sets a document's text, whatever it is now, for ever.
    pub fn put(shelf: &'static str, key: impl Into<String>, body: impl Into<String>) -> Self {
        Self {
            body: Some(body.into()),
            ..Self::delete(shelf, key)
        }
    }

    /// Deletes a document, if it is there.
    pub fn delete(shelf: &'static str, key: impl Into<String>) -> Self {
        Self {
            shelf,
            key: key.into(),
            expects: Expect::Anything,
            body: None,
            keep_for: None,
        }
    }

    /// Makes the whole commit depend on how the document is now.
    #[must_use]
    pub fn expecting(mut self, expects: Expect) -> Self {
        self.expects = expects;
        self
    }

    /// Lets the document expire.
    #[must_use]
    pub fn kept_for(mut self, time: Duration) -> Self {
        self.keep_for = Some(time);
        self
    }
}

// The text is left out of both, since it may be a call's arguments or a key.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document")
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Write")
            .field("shelf", &self.shelf)
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}
