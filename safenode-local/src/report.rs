//! What redaction did to an action.

use safenode_sdk::PayloadMode;

/// What redaction took, or would take, out of the payload.
#[derive(Default)]
pub(crate) struct Report {
    /// The payload mode's name. `None` in process, where the policy sees everything.
    pub mode: Option<String>,
    /// How many values of each kind there were.
    pub counts: Vec<(String, f64)>,
}

impl Report {
    /// Whether each of the payload's values was replaced by its hash.
    pub fn is_hashed(&self) -> bool {
        self.mode.as_deref() == Some(PayloadMode::MetadataOnly.name())
    }
}
