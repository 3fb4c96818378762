//! How much of an action a service may be sent.

use serde::{Deserialize, Serialize};

use crate::verdict::named_enum;

/// The most JSON that a payload may take when sent, and likewise a context.
pub const MAX_PART_BYTES: usize = 256 * 1024;

named_enum! {
    /// How much of a payload a service is sent.
    PayloadMode {
        /// Everything, in the payload and the context.
        Full = "full",
        /// Everything but credentials and personal data, which become placeholders.
        Redacted = "redacted",
        /// Keys and shape only. Each value becomes a keyed hash, and the context is redacted.
        MetadataOnly = "metadata_only",
    }
}
