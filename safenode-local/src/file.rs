//! A policy file in any of the three formats.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use safenode_sdk::redact::printable;
use safenode_sdk::{Action, ConfigError, Error, Policy, PolicyDigest, Results, Verdict};

use crate::node::{self, LARGEST_POLICY};
use crate::report::Report;
use crate::{RulePolicy, TomlPolicy, ToolPolicy, rules};

/// A policy in any format. A file whose name ends in `.toml` is a [`TomlPolicy`]. Any other is
/// JSON: a SafeNode policy if it has one of SafeNode's top-level fields, and else a tool policy.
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
#[non_exhaustive]
pub enum PolicyFile {
    /// Our own format, with rules on arguments.
    Toml(TomlPolicy),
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
    /// If the file cannot be read, or its text is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        Self::from_file(path, &read(path)?)
    }

    pub(crate) fn from_file(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let extension = path.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("toml") {
            let policy = TomlPolicy::from_file(&path.to_string_lossy(), bytes)?;
            return Ok(Self::Toml(policy.protecting(path)));
        }
        Self::from_json(bytes).map_err(|error| match TomlPolicy::from_toml(bytes) {
            Ok(_) => in_file(path, "this is TOML, so its name must end in .toml"),
            Err(_) => in_file(path, error),
        })
    }

    /// Reads the text of a policy in one of the JSON formats.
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
            Self::Toml(policy) => policy.lint(),
        }
    }

    /// The verdict on `action`, without a gate.
    ///
    /// # Errors
    ///
    /// If the action is [invalid](Action::validate).
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate_reported(action, Report::default())
    }

    pub(crate) fn evaluate_reported(
        &self,
        action: &Action,
        report: Report,
    ) -> Result<Verdict, Error> {
        match self {
            Self::Rules(policy) => policy.evaluate_reported(action, report),
            Self::Tools(policy) => policy.evaluate_reported(action, &report),
            Self::Toml(policy) => policy.evaluate_reported(action, &report),
        }
    }
}

pub(crate) fn in_file(path: &Path, why: impl fmt::Display) -> ConfigError {
    ConfigError::new(format_args!("{}: {why}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, ConfigError> {
    read_bounded(path).map_err(|error| in_file(path, error))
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

impl From<TomlPolicy> for PolicyFile {
    fn from(policy: TomlPolicy) -> Self {
        Self::Toml(policy)
    }
}

impl Policy for PolicyFile {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }

    fn results(&self, action: &Action) -> Option<Results> {
        match self {
            Self::Toml(policy) => policy.results(action),
            Self::Rules(_) | Self::Tools(_) => None,
        }
    }

    fn notes_success(&self, action: &Action) -> bool {
        matches!(self, Self::Toml(policy) if policy.notes_success(action))
    }

    fn never_permits(&self, action: &Action) -> bool {
        match self {
            Self::Toml(policy) => policy.never_permits(action),
            Self::Rules(policy) => policy.never_permits(action),
            Self::Tools(policy) => policy.never_permits(action),
        }
    }

    fn reads_history(&self, action: &Action) -> bool {
        matches!(self, Self::Toml(policy) if policy.reads_history(action))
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
