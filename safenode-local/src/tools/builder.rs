//! Builds a tool policy in Rust.

use safenode_sdk::{ConfigError, PolicyDigest, Tier};
use serde_json::{Map, Value};

use super::ToolPolicy;

/// Builds a [`ToolPolicy`] in Rust. It writes the JSON format and loads that, so the two cannot
/// differ.
///
/// ```
/// use safenode_local::ToolPolicy;
/// use safenode_sdk::Tier;
///
/// let policy = ToolPolicy::builder()
///     .allow_only(["fetch_invoice", "lookup_*"])
///     .risk_tier("fetch_invoice", Tier::Read)
///     .build()?;
/// assert_eq!(policy.tier_of("fetch_invoice"), Tier::Read);
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolPolicyBuilder {
    pub(crate) fields: Map<String, Value>,
}

fn texts(items: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = Value> {
    items.into_iter().map(|item| Value::String(item.into()))
}

impl ToolPolicyBuilder {
    /// Lets only the tools that match run.
    pub fn allow_only(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("mode", "allowlist")
            .extend("allow", texts(patterns))
    }

    /// Forbids the tools that match, whatever else allows them.
    pub fn deny(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.extend("deny", texts(patterns))
    }

    /// Denies calls above this tier.
    pub fn authorized_tier(self, tier: Tier) -> Self {
        self.set("authorized_tier", tier.name())
    }

    /// Pins the tier of the tool with exactly this name, which may be a qualified one.
    pub fn risk_tier(self, tool: impl Into<String>, tier: Tier) -> Self {
        self.insert("risk_tiers", tool.into(), tier.name().into())
    }

    /// Sends clean calls in these tiers to review.
    pub fn approval_tiers(self, tiers: impl IntoIterator<Item = Tier>) -> Self {
        self.extend("approval_tiers", texts(tiers.into_iter().map(Tier::name)))
    }

    /// Lets the tools that match receive these entities, such as `EMAIL_ADDRESS`. Once this is
    /// called, a tool that no pattern matches may receive none.
    pub fn pii_egress<'a>(
        self,
        pattern: impl Into<String>,
        entities: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        self.insert("pii_egress", pattern.into(), texts(entities).collect())
    }

    /// Takes tiers from the vendor's table alone, without reading names as words.
    pub fn vendor_tiers(self) -> Self {
        self.set("tiers", "vendor")
    }

    /// Sends destructive commands and path traversal to review instead of denying them.
    pub fn review_destructive(self) -> Self {
        self.set("destructive", "review")
    }

    /// The policy as the text of a policy file.
    pub fn to_json(&self) -> String {
        format!("{:#}", Value::Object(self.fields.clone()))
    }

    /// The finished policy.
    ///
    /// # Errors
    ///
    /// If a file with the same settings would be refused, as for an unknown entity.
    pub fn build(self) -> Result<ToolPolicy, ConfigError> {
        let digest = PolicyDigest::of(self.to_json());
        ToolPolicy::from_value(&Value::Object(self.fields), digest)
    }

    fn set(mut self, field: &str, value: &str) -> Self {
        self.fields.insert(field.into(), value.into());
        self
    }

    fn extend(mut self, field: &str, items: impl Iterator<Item = Value>) -> Self {
        if let Value::Array(list) = self.fields.entry(field).or_insert(Value::Array(Vec::new())) {
            list.extend(items);
        }
        self
    }

    fn insert(mut self, field: &str, key: String, value: Value) -> Self {
        if let Value::Object(object) = self
            .fields
            .entry(field)
            .or_insert(Value::Object(Map::new()))
        {
            object.insert(key, value);
        }
        self
    }
}
