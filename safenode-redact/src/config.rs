//! What a user can change about the scanner.

use crate::kind::Kind;
use crate::rule::Rule;

#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub rules: Vec<Rule>,
    pub disabled_kinds: Vec<Kind>,
    pub kept_fields: Vec<String>,
    pub stripped_fields: Vec<String>,
}

pub(crate) static DEFAULT_CONFIG: Config = Config {
    rules: Vec::new(),
    disabled_kinds: Vec::new(),
    kept_fields: Vec::new(),
    stripped_fields: Vec::new(),
};

impl Config {
    #[inline]
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    #[inline]
    pub fn keeps(&self, field: &str) -> bool {
        is_listed(field, &self.kept_fields)
    }

    #[inline]
    pub fn strips(&self, field: &str) -> bool {
        is_listed(field, &self.stripped_fields)
    }
}

#[inline]
fn is_listed(field: &str, list: &[String]) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(field))
}
