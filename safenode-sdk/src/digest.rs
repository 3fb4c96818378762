//! A fingerprint of a policy's text.

use std::fmt;

use sha2::{Digest, Sha256};

/// The SHA-256 of a policy's text, which ties a record to the exact policy that decided.
///
/// ```
/// let digest = safenode_sdk::PolicyDigest::of(b"{}");
/// assert!(digest.to_string().starts_with("sha256:44136fa3"));
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PolicyDigest([u8; 32]);

impl PolicyDigest {
    /// The digest of these bytes. For a file, it is what `sha256sum` prints.
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(text).into())
    }
}

impl fmt::Display for PolicyDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sha256:")?;
        for byte in self.0 {
            write!(f, "{byte:02x}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for PolicyDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
