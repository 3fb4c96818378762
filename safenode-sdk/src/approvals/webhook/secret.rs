//! Signs a webhook, and verifies one.

use std::fmt;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::HeaderMap;
use sha2::Sha256;

use super::Notice;
use crate::ConfigError;

const ID: &str = "webhook-id";
const TIMESTAMP: &str = "webhook-timestamp";
const SIGNATURE: &str = "webhook-signature";

const SHORTEST_KEY: usize = 24;
/// How far a timestamp may be from the receiver's clock, which bounds a replay.
const TOLERANCE: Duration = Duration::from_secs(5 * 60);

/// The key that a webhook's sender and its receiver share.
///
/// ```
/// use safenode_sdk::approvals::webhook::{Secret, VerifyError};
/// use safenode_sdk::reqwest::header::HeaderMap;
///
/// fn receive(secret: &Secret, headers: &HeaderMap, body: &[u8]) -> Result<(), VerifyError> {
///     let notice = secret.verify(headers, body)?;
///     println!("request {} was {}", notice.event.request, notice.event.kind);
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

/// Why a webhook must not be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// A header is missing, or no signature is this secret's.
    #[error("the webhook has no valid signature")]
    Signature,
    /// It was signed more than five minutes from now, and may be a replay.
    #[error("the webhook's timestamp is too far from now")]
    Timestamp,
    /// It is signed, but its body is no [`Notice`].
    #[error("the webhook is not about a request for approval")]
    Body,
}

impl Secret {
    /// Reads `whsec_` followed by at least 24 random bytes in base64.
    ///
    /// # Errors
    ///
    /// If `text` is anything else. The message does not repeat it.
    pub fn new(text: &str) -> Result<Self, ConfigError> {
        let encoded = text.trim().strip_prefix("whsec_");
        let key = encoded.and_then(|encoded| BASE64.decode(encoded).ok());
        if let Some(key) = key
            && key.len() >= SHORTEST_KEY
            && let Ok(mac) = Hmac::new_from_slice(&key)
        {
            return Ok(Self(mac));
        }
        Err(ConfigError::new(
            "a webhook's secret must be `whsec_` and then at least 24 random bytes in base64",
        ))
    }

    /// For a receiver: checks a request's signature and time, and reads its body, which must be the
    /// bytes that arrived.
    ///
    /// # Errors
    ///
    /// If it is not a recent notice that was signed with this secret.
    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<Notice, VerifyError> {
        let header = |name: &str| {
            let text = headers.get(name).and_then(|value| value.to_str().ok());
            text.ok_or(VerifyError::Signature)
        };
        let timestamp = header(TIMESTAMP)?;
        let expected = self.mac(header(ID)?, timestamp, body);
        // A sender that is changing its secret lists several.
        let is_signed = header(SIGNATURE)?
            .split(' ')
            .filter_map(|listed| BASE64.decode(listed.strip_prefix("v1,")?).ok())
            .any(|signature| expected.clone().verify_slice(&signature).is_ok());
        if !is_signed {
            return Err(VerifyError::Signature);
        }
        let signed_at = timestamp.parse().map_err(|_| VerifyError::Timestamp)?;
        if unix_seconds(SystemTime::now()).abs_diff(signed_at) > TOLERANCE.as_secs() {
            return Err(VerifyError::Timestamp);
        }
        Notice::from_body(body).ok_or(VerifyError::Body)
    }

    /// The headers of one attempt.
    pub(super) fn sign(
        &self,
        id: &str,
        now: SystemTime,
        body: &[u8],
    ) -> [(&'static str, String); 3] {
        let timestamp = unix_seconds(now).to_string();
        let signature = self.mac(id, &timestamp, body).finalize().into_bytes();
        [
            (ID, id.to_owned()),
            (TIMESTAMP, timestamp),
            (SIGNATURE, format!("v1,{}", BASE64.encode(signature))),
        ]
    }

    fn mac(&self, id: &str, timestamp: &str, body: &[u8]) -> Hmac<Sha256> {
        let mut mac = self.0.clone();
        mac.update(format!("{id}.{timestamp}.").as_bytes());
        mac.update(body);
        mac
    }
}

fn unix_seconds(time: SystemTime) -> u64 {
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
    since_1970.unwrap_or_default().as_secs()
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_good_for_five_minutes_either_way() {
        let secret = Secret::new(&format!("whsec_{}", "k".repeat(32))).unwrap();
        let verify = |signed_at: SystemTime| {
            let mut headers = HeaderMap::new();
            for (name, value) in secret.sign("1", signed_at, b"{}") {
                headers.insert(name, value.parse().unwrap());
            }
            secret.verify(&headers, b"{}").unwrap_err()
        };
        let now = SystemTime::now();
        assert_eq!(verify(now), VerifyError::Body);
        assert_eq!(verify(now - TOLERANCE * 2), VerifyError::Timestamp);
        assert_eq!(verify(now + TOLERANCE * 2), VerifyError::Timestamp);
    }
}
