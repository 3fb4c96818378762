use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use regex::Regex;

use super::{Kind, Span};

/// Why a [`Rule`] cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

impl RuleError {
    fn new(message: String) -> Self {
        // The pattern that the message quotes may be a secret written out.
        Self(crate::Redactor::new().scrub(&message))
    }
}

type Validator = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A pattern of your own for a [`Redactor`](super::Redactor) to find.
///
/// ```
/// use safenode_redact::{Kind, Redactor, Rule};
///
/// let badge = Rule::new(Kind::Custom("badge"), r"EMP-[0-9]{5}")?.validate(|found| found != "EMP-00000");
/// let redactor = Redactor::builder().rule(badge).build();
/// assert_eq!(redactor.redact_text("EMP-00417, EMP-00000").value, "[REDACTED:badge], EMP-00000");
/// # Ok::<(), safenode_redact::RuleError>(())
/// ```
#[derive(Clone)]
pub struct Rule {
    kind: Kind,
    pattern: Regex,
    validator: Option<Validator>,
}

impl Rule {
    /// A rule in the syntax of the `regex` crate. If the pattern has a group named `secret`, only that is replaced.
    pub fn new(kind: Kind, pattern: &str) -> Result<Self, RuleError> {
        let name = kind.name();
        if name.is_empty()
            || !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err(RuleError::new(format!(
                "name the kind {name:?} with ASCII letters, digits and `_` only"
            )));
        }
        let pattern = Regex::new(pattern)
            .map_err(|error| RuleError::new(format!("rule `{name}`: {error}")))?;
        Ok(Self {
            kind,
            pattern,
            validator: None,
        })
    }

    /// Keeps only the matches that `validator` accepts, such as those with a right checksum.
    #[must_use]
    pub fn validate(mut self, validator: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.validator = Some(Arc::new(validator));
        self
    }

    pub(super) fn ip_addresses() -> impl Iterator<Item = Self> {
        let v4 = Self::new(Kind::IpAddress, r"(?-u:\b)[0-9]+(?:\.[0-9]+){3,}(?-u:\b)")
            .map(|rule| rule.validate(|found| found.parse::<Ipv4Addr>().is_ok()));
        let v6 = Self::new(
            Kind::IpAddress,
            r"[0-9A-Za-z]*(?::[0-9A-Za-z]*)+:[0-9A-Za-z]*(?:\.[0-9]+)*",
        )
        .map(|rule| {
            // Without a digit, `a::b` is a path in some programming language.
            rule.validate(|found| {
                found.contains(|c: char| c.is_ascii_digit()) && found.parse::<Ipv6Addr>().is_ok()
            })
        });
        [v4, v6].into_iter().flatten()
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Span> {
        self.pattern
            .captures_iter(text)
            .filter_map(|groups| groups.name("secret").or_else(|| groups.get(0)))
            .filter(|found| {
                self.validator
                    .as_ref()
                    .is_none_or(|accepts| accepts(found.as_str()))
            })
            .map(|found| self.kind.at(found.range()))
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The pattern may be a secret written out.
        f.debug_struct("Rule")
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}
