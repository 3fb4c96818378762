//! The `sensitive_data` rule, which searches the payload.

use regex::RegexSet;
use serde_json::Value;

use super::condition::is_listed;

#[derive(Debug)]
pub(super) struct SensitiveData {
    pub patterns: RegexSet,
    pub forbidden_keys: Vec<String>,
    /// The fields under which `patterns` apply. With none, they apply everywhere.
    pub field_names: Vec<String>,
}

impl SensitiveData {
    pub fn is_in(&self, payload: &Value) -> bool {
        self.search(payload, self.field_names.is_empty())
    }

    fn search(&self, value: &Value, patterns_apply: bool) -> bool {
        match value {
            Value::Object(object) => object
                .iter()
                .any(|(key, member)| self.search_member(key, member, patterns_apply)),
            Value::Array(items) => items.iter().any(|item| self.search(item, patterns_apply)),
            Value::String(text) => patterns_apply && self.patterns.is_match(text),
            Value::Number(number) => patterns_apply && self.patterns.is_match(&number.to_string()),
            Value::Bool(_) | Value::Null => false,
        }
    }

    fn search_member(&self, key: &str, member: &Value, patterns_apply: bool) -> bool {
        if is_listed(&self.forbidden_keys, key) {
            return true;
        }
        if patterns_apply && self.patterns.is_match(key) {
            return true;
        }
        self.search(member, patterns_apply || is_listed(&self.field_names, key))
    }
}
