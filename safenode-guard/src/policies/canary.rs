//! Stops arguments that repeat a word planted in the system prompt.

use safenode_sdk::{Action, Error, Policy, Verdict};
use serde_json::Value;

use super::denial;

#[derive(Default)]
pub(crate) struct Canaries {
    /// In lower case.
    words: Vec<String>,
}

impl Canaries {
    pub fn add(&mut self, word: &str) {
        self.words.push(word.trim().to_ascii_lowercase());
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    fn are_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.are_in_text(text),
            Value::Number(number) => self.are_in_text(&number.to_string()),
            Value::Array(items) => items.iter().any(|item| self.are_in(item)),
            Value::Object(object) => object
                .iter()
                .any(|(key, member)| self.are_in_text(key) || self.are_in(member)),
            Value::Bool(_) | Value::Null => false,
        }
    }

    fn are_in_text(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.words.iter().any(|word| text.contains(word))
    }
}

impl Policy for Canaries {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        if self.are_in(action.get_payload()) {
            return Ok(denial(
                "canary",
                "The arguments repeat part of the system prompt.",
            ));
        }
        Ok(Verdict::allow())
    }
}
