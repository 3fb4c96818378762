//! What a gate adds to each action's context.

use std::borrow::Cow;

use serde_json::Value;

use crate::action::is_cost_key;
use crate::{Action, Glob, json};

#[derive(Clone, Default)]
pub(super) struct ContextRules {
    pub fixed: Vec<(String, Value)>,
    pub mapped: Vec<Mapping>,
}

/// Copies one value from the payload to the context.
#[derive(Clone)]
pub(super) struct Mapping {
    tools: Glob,
    key: String,
    pointer: String,
    /// The pointer's keys and indexes, unescaped.
    segments: Vec<String>,
    presence: Presence,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Required,
    Optional,
}

impl ContextRules {
    /// Applying the rules twice changes nothing, and costs no second copy.
    pub fn apply(&self, action: &mut Cow<'_, Action>) {
        // Fixed values come first, because `server_name` is part of the name that mappings match.
        self.apply_fixed(action);
        for mapping in &self.mapped {
            if !action.get_tool().matches(&mapping.tools) {
                continue;
            }
            match self.value_for(mapping, action) {
                Ok(Some(value)) if !mapping.has_set(action, value) => {
                    let value = value.clone();
                    mapping.set(action.to_mut(), value);
                }
                Ok(_) => {}
                Err(why) => action.to_mut().set_invalid(why),
            }
        }
        // A fixed cost is only a default for an action that has none, mapped ones included.
        for (key, value) in &self.fixed {
            if is_cost_key(key) && action.lacks_context(key) {
                action.to_mut().set_context(key.clone(), value.clone());
            }
        }
    }

    /// Adds the fixed values, except costs.
    pub fn apply_fixed(&self, action: &mut Cow<'_, Action>) {
        for (key, value) in &self.fixed {
            if !is_cost_key(key) && action.lacks_context(key) {
                action.to_mut().set_context(key.clone(), value.clone());
            }
        }
    }

    /// Whether an argument could rename the action's tool, or replace a value in its context.
    pub fn may_change(&self, action: &Action) -> bool {
        self.mapped.iter().any(|mapping| {
            let key = mapping.key.as_str();
            let names_tool = matches!(key, "server_name" | "tool_name");
            (names_tool || !action.lacks_context(key)) && action.get_tool().matches(&mapping.tools)
        })
    }

    pub fn add(&mut self, mapping: Mapping) {
        // Rules read `cost_usd` only where there is no other cost, so that must not mask it.
        if mapping.key == "cost_usd" {
            self.mapped.push(Mapping {
                key: "cost_estimate".into(),
                ..mapping.clone()
            });
        }
        self.mapped.push(mapping);
    }

    /// The value that `mapping` should copy, if any. Of several mappings to one key, the order must
    /// not decide: the largest cost or count is taken, and any other values must agree.
    fn value_for<'a>(
        &self,
        mapping: &Mapping,
        action: &'a Action,
    ) -> Result<Option<&'a Value>, String> {
        let Some(value) = mapping.read(action.get_payload())? else {
            return Ok(None);
        };
        for rival in &self.mapped {
            let is_rival = rival.key == mapping.key
                && rival.pointer != mapping.pointer
                && action.get_tool().matches(&rival.tools);
            if !is_rival {
                continue;
            }
            let Some(other) = rival.read(action.get_payload())? else {
                continue;
            };
            if is_quantity_key(&mapping.key) {
                if quantity(other) > quantity(value) {
                    return Ok(None);
                }
            } else if other != value {
                return Err(format!(
                    "the policy reads `{}` from both `{}` and `{}`, which differ",
                    mapping.key, mapping.pointer, rival.pointer
                ));
            }
        }
        Ok(Some(value))
    }

    pub fn pointers<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a str> {
        // The tool is the one that `apply` will see, which may get its server from here.
        let mut tool = action.get_tool();
        if action.lacks_context("server_name")
            && let Some((_, server)) = self.fixed.iter().find(|(key, _)| key == "server_name")
        {
            tool = action.tool_on(server.as_str());
        }
        let mappings = self
            .mapped
            .iter()
            .filter(move |mapping| tool.matches(&mapping.tools));
        mappings.map(|mapping| mapping.pointer.as_str())
    }
}

impl Mapping {
    pub fn new(
        pattern: impl Into<String>,
        key: impl Into<String>,
        pointer: impl Into<String>,
        presence: Presence,
    ) -> Self {
        let mut key = key.into();
        if is_quantity_key(&key.to_ascii_lowercase()) {
            key.make_ascii_lowercase();
        }
        let pointer = pointer.into();
        let unescape = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
        Self {
            tools: Glob::new(pattern),
            key,
            segments: pointer.split('/').skip(1).map(unescape).collect(),
            pointer,
            presence,
        }
    }

    /// The count that `value` stands for, if it is a list that is mapped to `count`.
    fn list_length(&self, value: &Value) -> Option<Value> {
        let items = value.as_array().filter(|_| self.key == "count")?;
        Some(items.len().into())
    }

    /// Whether [`set`](Self::set) would change nothing.
    fn has_set(&self, action: &Action, value: &Value) -> bool {
        match self.list_length(value) {
            Some(count) => action.get_context().get("count") == Some(&count),
            None => action.has_copy(&self.key, &self.pointer, value),
        }
    }

    fn set(&self, action: &mut Action, value: Value) {
        match self.list_length(&value) {
            Some(count) => action.set_context(self.key.clone(), count),
            None => action.copy_to_context(&self.key, &self.pointer, value),
        }
    }

    /// The value to copy, `None` if it is optional and left out, or why the call cannot be judged.
    fn read<'a>(&self, payload: &'a Value) -> Result<Option<&'a Value>, String> {
        let pointer = &self.pointer;
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return Err(format!(
                "the gate maps `{}` from `{pointer}`, which is no JSON pointer; write `/{pointer}`",
                self.key
            ));
        }
        let Some(value) = self.find(payload)? else {
            return match self.presence {
                Presence::Optional => Ok(None),
                Presence::Required => Err(format!(
                    "the policy reads `{pointer}`, which is missing or null"
                )),
            };
        };
        let is_quantity = is_cost_key(&self.key) || (self.key == "count" && !value.is_array());
        if is_quantity && json::number(value).is_none_or(|number| number < 0.0) {
            return Err(format!("`{pointer}` must be a number that is not negative"));
        }
        Ok(Some(value))
    }

    /// Follows the pointer. A payload in which a tool might find another value than this is
    /// refused.
    fn find<'a>(&self, payload: &'a Value) -> Result<Option<&'a Value>, String> {
        let pointer = &self.pointer;
        let mut value = payload;
        for segment in &self.segments {
            let child = match (value, segment.parse::<usize>()) {
                (Value::Object(object), _) => {
                    if object
                        .keys()
                        .any(|key| json::is_other_spelling(key, segment))
                    {
                        return Err(format!(
                            "the policy reads `{pointer}`, and a field is another spelling of \
                             `{segment}`; spell it exactly so, once"
                        ));
                    }
                    object.get(segment)
                }
                (Value::Array(items), Ok(index)) => items.get(index),
                // serde reads a list into a struct, field by field, so this is not "left out".
                _ => {
                    return Err(format!(
                        "the policy reads `{pointer}`, and what should hold `{segment}` is not an \
                         object"
                    ));
                }
            };
            match child {
                None | Some(Value::Null) => return Ok(None),
                Some(child) => value = child,
            }
        }
        Ok(Some(value))
    }
}

fn is_quantity_key(key: &str) -> bool {
    is_cost_key(key) || key == "count"
}

fn quantity(value: &Value) -> Option<f64> {
    match value {
        Value::Array(items) => Some(items.len() as f64),
        other => json::number(other),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cost(presence: Presence, payload: Value) -> Result<Option<Value>, String> {
        let mapping = Mapping::new("*", "cost_estimate", "/order/total_due", presence);
        mapping.read(&payload).map(Option::<&Value>::cloned)
    }

    #[test]
    fn a_value_that_is_left_out_blocks_unless_it_is_optional() {
        for payload in [
            json!({}),
            json!({ "order": null }),
            json!({ "order": { "total_due": null } }),
        ] {
            assert!(
                cost(Presence::Required, payload.clone())
                    .unwrap_err()
                    .contains("missing or null")
            );
            assert_eq!(cost(Presence::Optional, payload), Ok(None));
        }
    }

    #[test]
    fn a_value_that_a_tool_might_read_otherwise_always_blocks() {
        for (payload, why) in [
            (json!({ "order": { "totalDue": 900 } }), "another spelling"),
            (
                json!({ "order": { "total_due": 1, "TOTAL_DUE": 900 } }),
                "another spelling",
            ),
            (json!({ "Order": { "total_due": 900 } }), "another spelling"),
            (json!({ "order": [900] }), "not an object"),
            (json!({ "order": "{\"total_due\": 900}" }), "not an object"),
            (json!({ "order": { "total_due": -900 } }), "not negative"),
            (json!({ "order": { "total_due": "-900" } }), "not negative"),
            (
                json!({ "order": { "total_due": [900] } }),
                "must be a number",
            ),
        ] {
            for presence in [Presence::Required, Presence::Optional] {
                let refusal = cost(presence, payload.clone()).unwrap_err();
                assert!(refusal.contains(why), "{payload}: {refusal}");
            }
        }
    }

    fn mapped(mappings: [(&str, &str); 2], action: Action) -> Action {
        let mut rules = ContextRules::default();
        for (key, pointer) in mappings {
            rules.add(Mapping::new("*", key, pointer, Presence::Required));
        }
        let payload = json!({ "amount": 5000, "fee": 1, "to": "a", "via": "b" });
        let mut action = Cow::Owned(action.payload(payload));
        rules.apply(&mut action);
        action.into_owned()
    }

    #[test]
    fn a_smaller_cost_never_masks_a_larger_one() {
        for mappings in [
            [("cost_estimate", "/amount"), ("cost_estimate", "/fee")],
            [("cost_estimate", "/fee"), ("cost_estimate", "/amount")],
            [("Cost_Estimate", "/amount"), ("vendor_id", "/to")],
            [("cost_usd", "/amount"), ("vendor_id", "/to")],
        ] {
            let action = mapped(mappings, Action::new("pay").cost_estimate(0.01));
            assert_eq!(action.get_context()["cost_estimate"], 5000, "{mappings:?}");
        }
    }

    #[test]
    fn two_values_for_any_other_key_block() {
        let mappings = [("vendor_id", "/to"), ("vendor_id", "/via")];
        let error = mapped(mappings, Action::new("pay")).validate().unwrap_err();
        assert!(error.to_string().contains("`/to` and `/via`, which differ"));
    }

    #[test]
    fn a_number_or_its_text_is_copied() {
        for total in [json!(0), json!(12.5), json!("12.5")] {
            let payload = json!({ "order": { "total_due": total, "total": 3 } });
            assert_eq!(cost(Presence::Required, payload), Ok(Some(total)));
        }
    }
}
