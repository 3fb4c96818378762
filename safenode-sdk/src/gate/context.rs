//! What a gate adds to each action's context.

use std::borrow::Cow;

use serde_json::Value;

use crate::Action;
use crate::support::Glob;

#[derive(Clone, Default)]
pub(super) struct ContextRules {
    pub fixed: Vec<(String, Value)>,
    pub mapped: Vec<Mapping>,
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub tools: Glob,
    pub key: String,
    pub pointer: String,
}

impl ContextRules {
    /// Applying the rules twice changes nothing, and costs no second copy.
    pub fn apply<'a>(&self, action: &'a Action) -> Cow<'a, Action> {
        let mut result = Cow::Borrowed(action);
        for Mapping {
            tools,
            key,
            pointer,
        } in &self.mapped
        {
            if !action.tool_names().any(|name| tools.matches(name)) {
                continue;
            }
            // A slip here must not switch a spend rule off in silence.
            if !pointer.is_empty() && !pointer.starts_with('/') {
                let why = format!(
                    "the gate maps `{key}` from `{pointer}`, which is no JSON pointer; write `/{pointer}`"
                );
                return Cow::Owned(result.into_owned().invalid(why));
            }
            let found = action
                .get_payload()
                .pointer(pointer)
                .filter(|value| !value.is_null());
            // A list of recipients maps to a count.
            let counted = found
                .and_then(Value::as_array)
                .filter(|_| key == "count")
                .map(|items| items.len().into());
            if let Some(value) = counted
                .as_ref()
                .or(found)
                .filter(|value| result.get_context().get(key) != Some(value))
            {
                let mut changed = result.into_owned().context_json(key, value.clone());
                let field = pointer
                    .rsplit('/')
                    .find(|segment| segment.parse::<usize>().is_err());
                changed
                    .copied
                    .push((key.clone(), field.unwrap_or_default().into()));
                result = Cow::Owned(changed);
            }
        }
        for (key, value) in &self.fixed {
            if result.lacks_context(key) {
                result = Cow::Owned(result.into_owned().context_json(key, value.clone()));
            }
        }
        result
    }
}
