//! The key that seals masked values in a store.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce};
use safenode_sdk::ConfigError;

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;
/// Random bytes have about 30 different values among 32, and as good as never fewer than this.
const FEWEST_DIFFERENT_BYTES: usize = 16;
const HOW_TO_MAKE: &str = "make one with `openssl rand -base64 32`";

/// The key with which replicas seal masked values in the store that they share.
///
/// ```no_run
/// let key: safenode_guard::SealKey = std::env::var("SAFENODE_SEAL_KEY")?.parse()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SealKey(XChaCha20Poly1305);

impl SealKey {
    /// Reads 32 random bytes in base64 or in hex.
    ///
    /// # Errors
    ///
    /// If `text` is anything else, or is plainly not random. The message does not repeat it.
    pub fn new(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim();
        let decoded = hex::decode(text).or_else(|_| BASE64.decode(text));
        let Ok(bytes) = <[u8; KEY_BYTES]>::try_from(decoded.unwrap_or_default()) else {
            return Err(ConfigError::new(format_args!(
                "a sealing key must be {KEY_BYTES} bytes in base64 or hex; {HOW_TO_MAKE}"
            )));
        };
        let is_typed = bytes.is_ascii();
        if is_typed || HashSet::from(bytes).len() < FEWEST_DIFFERENT_BYTES {
            return Err(ConfigError::new(format_args!(
                "the sealing key is weak, since its bytes are not random; {HOW_TO_MAKE}"
            )));
        }
        Ok(Self(XChaCha20Poly1305::new(&bytes.into())))
    }

    /// Encrypts `plain` so that it opens only for `run`.
    pub(super) fn seal(&self, run: &str, plain: &[u8]) -> Option<String> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).ok()?;
        let payload = Payload {
            msg: plain,
            aad: run.as_bytes(),
        };
        let sealed = self.0.encrypt(&XNonce::from(nonce), payload).ok()?;
        Some(BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub(super) fn open(&self, run: &str, text: &str) -> Option<Vec<u8>> {
        let bytes = BASE64.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: sealed,
            aad: run.as_bytes(),
        };
        self.0.decrypt(&XNonce::from(*nonce), payload).ok()
    }
}

impl FromStr for SealKey {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::new(text)
    }
}

impl fmt::Debug for SealKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SealKey").finish_non_exhaustive()
    }
}
