//! The guard's own checks on a single call: canaries and declared tools.

use safenode_sdk::Verdict;
use serde_json::Value;

use crate::ToolCall;

pub(crate) fn denial(kind: &str, reason: impl AsRef<str>) -> Box<Verdict> {
    Box::new(
        Verdict::deny(reason)
            .with_source("guard")
            .with_violation(kind, None),
    )
}

#[derive(Clone, Default)]
pub(crate) struct Checks {
    /// In lower case.
    pub canaries: Vec<String>,
    #[cfg(feature = "schema")]
    pub declared: Option<crate::DeclaredTools>,
}

impl Checks {
    pub fn run(&self, call: &ToolCall) -> Result<(), Box<Verdict>> {
        if !self.canaries.is_empty() && self.holds_canary(call.arguments()) {
            return Err(denial(
                "canary",
                "The arguments repeat part of the system prompt.",
            ));
        }
        #[cfg(feature = "schema")]
        if let Some(declared) = &self.declared {
            declared.check(call)?;
        }
        Ok(())
    }

    fn holds_canary(&self, value: &Value) -> bool {
        let is_in = |text: &str| {
            let text = text.to_ascii_lowercase();
            self.canaries.iter().any(|canary| text.contains(canary))
        };
        match value {
            Value::String(text) => is_in(text),
            Value::Number(number) => is_in(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.holds_canary(item)),
            Value::Object(object) => object
                .iter()
                .any(|(key, member)| is_in(key) || self.holds_canary(member)),
            Value::Bool(_) | Value::Null => false,
        }
    }
}
