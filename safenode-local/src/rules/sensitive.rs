//! The `sensitive_data` rule, which searches the payload.

use serde_json::Value;

use super::condition::{Answer, is_listed};
use super::patterns::{Budget, Patterns, TooLarge};
use crate::hidden::{self, STRIPPED_FIELD};
use crate::report::Report;

#[derive(Debug)]
pub(super) struct SensitiveData {
    pub patterns: Patterns,
    pub forbidden_keys: Vec<String>,
    /// The fields under which `patterns` apply. With none, they apply everywhere.
    pub field_names: Vec<String>,
}

impl SensitiveData {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.forbidden_keys.is_empty()
    }

    pub fn is_in(&self, payload: &Value, report: &Report) -> Answer {
        let mut search = Search {
            rule: self,
            report,
            budget: Budget::new(),
            doubt: None,
        };
        if search.value(payload, self.field_names.is_empty()) {
            return Answer::Yes;
        }
        search.doubt.unwrap_or(Answer::No)
    }
}

/// A walk of one payload. Each method returns whether it found something for certain.
struct Search<'a> {
    rule: &'a SensitiveData,
    report: &'a Report,
    budget: Budget,
    /// Why finding nothing would not mean that nothing is there.
    doubt: Option<Answer>,
}

impl Search<'_> {
    fn value(&mut self, value: &Value, patterns_apply: bool) -> bool {
        match value {
            Value::Object(object) => object
                .iter()
                .any(|(key, member)| self.member(key, member, patterns_apply)),
            Value::Array(items) => items.iter().any(|item| self.value(item, patterns_apply)),
            // It may have held any key, and any of `field_names`.
            Value::String(text) if text == STRIPPED_FIELD && self.report.hides(text) => {
                self.doubt_if(!self.rule.is_empty());
                false
            }
            _ if !patterns_apply => false,
            _ if self.report.is_hashed() => {
                self.doubt_if(!self.rule.patterns.is_empty());
                false
            }
            Value::String(text) => self.text(text),
            Value::Number(number) => self.text(&number.to_string()),
            Value::Bool(_) | Value::Null => false,
        }
    }

    fn member(&mut self, key: &str, member: &Value, patterns_apply: bool) -> bool {
        let rule = self.rule;
        if is_listed(&rule.forbidden_keys, key) || (patterns_apply && self.text(key)) {
            return true;
        }
        let applies_below = patterns_apply || is_listed(&rule.field_names, key);
        if self.report.hides(key) {
            let may_be_in =
                |list: &[String]| list.iter().any(|name| hidden::may_have_been(key, name));
            self.doubt_if(may_be_in(&rule.forbidden_keys));
            self.doubt_if(!applies_below && may_be_in(&rule.field_names));
            let unnumbered = hidden::without_key_number(key);
            if patterns_apply && unnumbered != key && self.text(unnumbered) {
                return true;
            }
        }
        self.value(member, applies_below)
    }

    fn text(&mut self, text: &str) -> bool {
        if self.report.hides(text) {
            return self.redacted_text(text);
        }
        match self.rule.patterns.is_match(text) {
            Ok(is_match) => is_match,
            Err(TooLarge(index)) => {
                self.doubt = Some(Answer::PatternTooLarge(index));
                false
            }
        }
    }

    fn redacted_text(&mut self, text: &str) -> bool {
        let patterns = &self.rule.patterns;
        // This comes first, since a pattern such as `email` matches the placeholder's own letters.
        if !patterns.may_have_matched(text, &mut self.budget) {
            return false;
        }
        self.doubt_if(true);
        matches!(patterns.is_match(text), Ok(true))
    }

    fn doubt_if(&mut self, may_be_hidden: bool) {
        if may_be_hidden {
            self.doubt.get_or_insert(Answer::Hidden);
        }
    }
}
