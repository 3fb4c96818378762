//! Patterns that a user adds to the built-in detectors.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use regex::Regex;

use crate::kind::Kind;
use crate::placeholder;
use crate::redactor::Redactor;
use crate::span::Span;

// These take in too much on purpose, so that no part of `1.2.3.4.5` passes for an address.
const IPV4_CANDIDATE: &str = r"(?-u:\b)[0-9]+(?:\.[0-9]+){3,}(?-u:\b)";
const IPV6_CANDIDATE: &str = r"[0-9A-Za-z]*(?::[0-9A-Za-z]*)+:[0-9A-Za-z]*(?:\.[0-9]+)*";

const SHORTEST_FOUND_INSIDE_WORDS: usize = 4;

/// Why a [`Rule`] cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

impl RuleError {
    fn new(message: &str) -> Self {
        // The pattern that the message quotes may be a secret written out.
        Self(Redactor::new().scrub(message))
    }
}

type Validator = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A pattern of your own for a [`Redactor`] to find.
///
/// ```
/// use safenode_redact::{Kind, Redactor, Rule};
///
/// let badge = Rule::new(Kind::Custom("badge"), r"EMP-[0-9]{5}")?
///     .validate(|found| found != "EMP-00000");
/// let redactor = Redactor::builder().rule(badge).build();
///
/// let redacted = redactor.redact_text("EMP-00417, EMP-00000");
/// assert_eq!(redacted.value, "[REDACTED:badge], EMP-00000");
/// # Ok::<(), safenode_redact::RuleError>(())
/// ```
#[derive(Clone)]
pub struct Rule {
    kind: Kind,
    pattern: Regex,
    validator: Option<Validator>,
}

impl Rule {
    /// A rule in the syntax of the `regex` crate. If the pattern has a group named `secret`, only
    /// that group is replaced.
    ///
    /// # Errors
    ///
    /// If the pattern is invalid or too large, or the kind's name is not made of ASCII letters,
    /// digits and `_`.
    pub fn new(kind: Kind, pattern: &str) -> Result<Self, RuleError> {
        let name = kind.name();
        if name.is_empty() || !name.bytes().all(placeholder::is_name_byte) {
            let message = format!("name the kind {name:?} with ASCII letters, digits and `_` only");
            return Err(RuleError::new(&message));
        }
        let pattern = Regex::new(pattern)
            .map_err(|error| RuleError::new(&format!("rule `{name}`: {error}")))?;
        Ok(Self {
            kind,
            pattern,
            validator: None,
        })
    }

    /// A rule that finds these very texts, or `None` if there is none. One of up to three bytes
    /// is found only as a whole word.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn exact<'a>(
        kind: Kind,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Result<Option<Self>, RuleError> {
        let mut texts: Vec<&str> = texts.into_iter().filter(|text| !text.is_empty()).collect();
        if texts.is_empty() {
            return Ok(None);
        }
        // The first alternative that matches is taken.
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let patterns: Vec<String> = texts.into_iter().map(exact_pattern).collect();
        Self::new(kind, &patterns.join("|")).map(Some)
    }

    /// Keeps only the matches that `validator` accepts, such as those with a right checksum.
    #[must_use]
    pub fn validate(mut self, validator: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.validator = Some(Arc::new(validator));
        self
    }

    pub(crate) fn ip_addresses() -> impl Iterator<Item = Self> {
        let v4 = Self::new(Kind::IpAddress, IPV4_CANDIDATE).map(|rule| rule.validate(is_ipv4));
        let v6 = Self::new(Kind::IpAddress, IPV6_CANDIDATE).map(|rule| rule.validate(is_ipv6));
        // Both patterns are valid, so neither rule is lost here.
        [v4, v6].into_iter().flatten()
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn find(&self, text: &str) -> impl Iterator<Item = Span> {
        self.pattern.captures_iter(text).filter_map(|groups| {
            let found = groups.name("secret").or_else(|| groups.get(0))?;
            if let Some(accepts) = &self.validator
                && !accepts(found.as_str())
            {
                return None;
            }
            Some(Span::new(self.kind, found.range()))
        })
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

fn exact_pattern(text: &str) -> String {
    let escaped = regex::escape(text);
    if text.len() >= SHORTEST_FOUND_INSIDE_WORDS {
        return escaped;
    }
    format!(r"(?-u:\b{{start-half}}){escaped}(?-u:\b{{end-half}})")
}

fn is_ipv4(candidate: &str) -> bool {
    candidate.parse::<Ipv4Addr>().is_ok()
}

fn is_ipv6(candidate: &str) -> bool {
    // Without a digit, `a::b` is a path in some programming language.
    let has_digit = candidate.bytes().any(|byte| byte.is_ascii_digit());
    has_digit && candidate.parse::<Ipv6Addr>().is_ok()
}
