//! Keyed hashes, which show that two values are equal without showing the values.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

/// A shorter key could be guessed.
const MIN_KEY_BYTES: usize = 16;

/// The key for [`Redactor::write_hashed`](crate::Redactor::write_hashed). An unkeyed hash would
/// give up a PIN to whoever tries all of them.
///
/// ```
/// use safenode_redact::{HashKey, Redactor};
/// use serde_json::json;
///
/// // Use random bytes, and keep them secret.
/// let key = HashKey::new(&[7; 32]).ok_or("the key is too short")?;
/// let mut out = Vec::new();
/// Redactor::new().write_hashed(&json!(["ana", "bo", "ana"]), &key, &mut out)?;
///
/// let hashes: Vec<String> = serde_json::from_slice(&out)?;
/// assert!(hashes[0].starts_with("sha256:"));
/// assert_ne!(hashes[0], hashes[1]);
/// assert_eq!(hashes[0], hashes[2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct HashKey(Hmac<Sha256>);

impl HashKey {
    /// A key made of these bytes, or `None` if there are under 16, which could be guessed.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        if bytes.len() < MIN_KEY_BYTES {
            return None;
        }
        Hmac::new_from_slice(bytes).ok().map(Self)
    }

    pub(crate) fn hash(&self, leaf: &Value) -> ShortHash {
        let mut hmac = self.0.clone();
        if let Value::String(text) = leaf {
            // The quote keeps "1" apart from 1.
            hmac.update(b"\"");
            hmac.update(text.as_bytes());
        } else {
            hmac.update(leaf.to_string().as_bytes());
        }
        let digest = hmac.finalize().into_bytes();
        let first_bytes = digest.first_chunk().copied().unwrap_or_default();
        ShortHash(u64::from_be_bytes(first_bytes))
    }
}

impl fmt::Debug for HashKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HashKey").finish_non_exhaustive()
    }
}

/// The first 64 bits of a hash.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ShortHash(u64);

impl fmt::Display for ShortHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_needs_sixteen_bytes() {
        assert!(HashKey::new(&[1; 15]).is_none());
        assert!(HashKey::new(&[1; 16]).is_some());
    }

    #[test]
    fn a_hash_depends_on_the_type_and_on_the_key() {
        let key = HashKey::new(&[1; 16]).unwrap();
        let other_key = HashKey::new(&[2; 16]).unwrap();

        assert_ne!(key.hash(&json!(1)), key.hash(&json!("1")));
        assert_ne!(key.hash(&json!(1)), other_key.hash(&json!(1)));
    }
}
