//! A place in a JSON document.

use std::fmt;

use crate::Redactor;

/// Spelling out a longer key for each finding under it would take quadratic time.
const LONGEST_KEY: usize = 256;

/// A place in a document, kept on the stack during a walk and spelt out only when needed.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    /// The document itself.
    Root,
    /// A member of an object.
    Key(&'a Path<'a>, &'a str),
    /// An item of an array.
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    /// The JSON pointer, with its keys redacted. A key of over 256 bytes is written `…`.
    pub fn pointer(&self, redactor: &Redactor) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(parent, key) if key.len() > LONGEST_KEY => {
                format!("{}/…", parent.pointer(redactor))
            }
            Self::Key(parent, key) => {
                let key = redactor.redact_text(key).value;
                let key = key.replace('~', "~0").replace('/', "~1");
                format!("{}/{key}", parent.pointer(redactor))
            }
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer(redactor)),
        }
    }
}

impl fmt::Debug for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pointer(&Redactor::new()).fmt(f)
    }
}
