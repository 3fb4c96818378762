//! Values in an action that are sensitive, though no scanner could tell by looking.

use super::Action;
use crate::redact::{Kind, Redactor, Rule};

impl Action {
    /// Says that these texts are values of `kind`, wherever they stand. The gate's messages and
    /// records, and requests to services, then leave them out like anything that the scanner finds.
    pub fn hiding<'a>(mut self, kind: Kind, values: impl IntoIterator<Item = &'a str>) -> Self {
        // A service's rules must still know which tool is called.
        let names = [self.name(), &self.get_tool().qualified_name()].join(" ");
        let values = values.into_iter().filter(|value| !names.contains(value));
        match Rule::exact(kind, values) {
            Ok(rule) => self.hidden.extend(rule),
            Err(_) => self.set_invalid("it holds more masked values than can be kept hidden"),
        }
        self
    }

    /// `redactor` with rules for what this action hides, if it hides anything.
    pub(crate) fn widen(&self, redactor: &Redactor) -> Option<Redactor> {
        if self.hidden.is_empty() {
            return None;
        }
        let mut builder = redactor.to_builder();
        for rule in &self.hidden {
            builder = builder.rule(rule.clone());
        }
        Some(builder.build())
    }
}
