//! A place in a JSON document.

use std::fmt;

use crate::redactor::Redactor;

/// Spelling out a longer key for each finding under it would take quadratic time.
const MAX_KEY_BYTES: usize = 256;

/// A place in a document, kept on the stack during a walk and spelt out only when needed.
///
/// ```
/// use safenode_redact::{Path, Redactor};
///
/// let inbox = Path::Key(&Path::Root, "ana@example.org");
/// let first_mail = Path::Index(&inbox, 0);
///
/// assert_eq!(first_mail.pointer(&Redactor::new()), "/[REDACTED:email]/0");
/// ```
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
            Self::Key(parent, key) if key.len() > MAX_KEY_BYTES => {
                format!("{}/…", parent.pointer(redactor))
            }
            Self::Key(parent, key) => {
                let redacted = redactor.redact_text(key).value;
                let segment = redacted.replace('~', "~0").replace('/', "~1");
                format!("{}/{segment}", parent.pointer(redactor))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_escaped_and_long_ones_are_left_out() {
        let long_key = "k".repeat(MAX_KEY_BYTES + 1);
        let outer = Path::Key(&Path::Root, "a/b~c");
        let inner = Path::Key(&outer, &long_key);

        assert_eq!(inner.pointer(&Redactor::new()), "/a~1b~0c/…");
    }
}
