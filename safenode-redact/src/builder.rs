//! Makes a scanner with settings of your own.

use crate::config::Config;
use crate::kind::Kind;
use crate::redactor::Redactor;
use crate::rule::Rule;

/// Builds a [`Redactor`]. Field names match at any depth, ignoring ASCII case.
///
/// ```
/// use safenode_redact::{Kind, Redactor};
/// use serde_json::json;
///
/// let redactor = Redactor::builder()
///     .disable(Kind::Phone)
///     .keep_fields(["from"])
///     .strip_fields(["notes"])
///     .build();
///
/// let mail = json!({ "from": "ana@example.org", "notes": "hi", "tel": "+14155550132" });
/// let redacted = redactor.redact(&mail)?.value;
///
/// assert_eq!(redacted["from"], "ana@example.org");
/// assert_eq!(redacted["notes"], "[REDACTED:key]");
/// assert_eq!(redacted["tel"], "+14155550132");
/// # Ok::<(), safenode_redact::TooDeep>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RedactorBuilder {
    config: Config,
}

impl Redactor {
    /// A builder that starts from the defaults.
    pub fn builder() -> RedactorBuilder {
        RedactorBuilder::default()
    }

    /// Starts another scanner from this one's settings.
    pub fn to_builder(&self) -> RedactorBuilder {
        RedactorBuilder {
            config: self.config().clone(),
        }
    }
}

impl RedactorBuilder {
    /// Adds a pattern of your own.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.config.rules.push(rule);
        self
    }

    /// Leaves values of this kind as they are.
    pub fn disable(mut self, kind: Kind) -> Self {
        self.config.disabled_kinds.push(kind);
        self
    }

    /// Also finds IPv4 and IPv6 addresses.
    pub fn ip_addresses(mut self) -> Self {
        self.config.rules.extend(Rule::ip_addresses());
        self
    }

    /// Never redacts under these fields, in the payload or the context.
    pub fn keep_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names {
            self.config.kept_fields.push(name.into());
        }
        self
    }

    /// Always replaces these fields' whole values with `[REDACTED:key]`, even under a kept field.
    pub fn strip_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names {
            self.config.stripped_fields.push(name.into());
        }
        self
    }

    /// The finished scanner.
    pub fn build(self) -> Redactor {
        Redactor::with_config(self.config)
    }
}
