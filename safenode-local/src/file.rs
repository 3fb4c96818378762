//! A policy file in either format.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use safenode_sdk::redact::printable;
use safenode_sdk::{Action, ConfigError, Error, Policy, PolicyDigest, Verdict};

use crate::node::{self, LARGEST_POLICY};
use crate::{RulePolicy, ToolPolicy, rules};

/// A policy in either format. A file with any of SafeNode's top-level fields is a SafeNode policy.
/// Any other, `{}` included, is a tool policy.
///
/// ```
/// use safenode_local::PolicyFile;
///
/// let policy = PolicyFile::from_json(r#"{ "deny": ["drop_*"] }"#)?;
/// assert!(matches!(policy, PolicyFile::Tools(_)));
/// assert!(policy.lint().is_empty());
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub enum PolicyFile {
    /// SafeNode's rules.
    Rules(RulePolicy),
    /// in/guard/out's tool policy.
    Tools(ToolPolicy),
}

impl PolicyFile {
    /// Reads the file at `path`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or [`from_json`](Self::from_json) refuses its text.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let in_file = |error: &dyn fmt::Display| {
            ConfigError::new(format_args!("{}: {error}", path.display()))
        };
        let bytes = read_bounded(path).map_err(|error| in_file(&error))?;
        Self::from_json(bytes).map_err(|error| in_file(&error))
    }

    /// Reads a policy's text.
    ///
    /// # Errors
    ///
    /// If the text is over 4 MiB, is not JSON, or has anything that its format does not know. The
    /// error names the place and the likely fix.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        let value = node::parse(json.as_ref())?;
        let digest = PolicyDigest::of(json);
        if rules::FIELDS.iter().any(|field| value.get(field).is_some()) {
            RulePolicy::from_value(&value, digest).map(Self::Rules)
        } else {
            ToolPolicy::from_value(&value, digest).map(Self::Tools)
        }
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        match self {
            Self::Rules(policy) => policy.lint(),
            Self::Tools(policy) => policy.lint(),
        }
    }
}

/// Reads one byte more than a policy may have, which is enough to refuse a larger file.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(LARGEST_POLICY as u64 + 1);
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl From<RulePolicy> for PolicyFile {
    fn from(policy: RulePolicy) -> Self {
        Self::Rules(policy)
    }
}

impl From<ToolPolicy> for PolicyFile {
    fn from(policy: ToolPolicy) -> Self {
        Self::Tools(policy)
    }
}

impl Policy for PolicyFile {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        match self {
            Self::Rules(policy) => policy.evaluate(action),
            Self::Tools(policy) => policy.evaluate(action),
        }
    }
}

/// Something in a policy that loads, and will not do what it seems to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lint {
    /// Where, such as `allow[2]`.
    pub place: String,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Lint {
    pub(crate) fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Lint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            printable(&self.place),
            printable(&self.message)
        )
    }
}
