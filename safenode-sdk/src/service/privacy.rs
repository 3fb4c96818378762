//! What a client adds to, and takes out of, each action.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::redact::{HashKey, Redactor};
use crate::{Action, ConfigError};

#[derive(Clone)]
pub(crate) struct Privacy {
    pub redactor: Redactor,
    pub hasher: HashKey,
    pub context: Map<String, Value>,
    pub agent_id: Option<String>,
}

impl Privacy {
    /// The client's own redactor, or if it was given none, that of the gate which checks `action`.
    pub fn redactor_for(&self, action: &Action) -> Redactor {
        let mut redactor = &self.redactor;
        if redactor.is_default() {
            redactor = &action.redactor;
        }
        action.widen(redactor).unwrap_or_else(|| redactor.clone())
    }

    /// The action's context over the client's static one.
    pub fn context_of<'a>(&self, action: &'a Action) -> Cow<'a, Map<String, Value>> {
        let mut context = Cow::Borrowed(action.get_context());
        // Before the static context too, whose default cost must not mask the action's own.
        promote_cost(&mut context);
        for (key, value) in &self.context {
            if !context.contains_key(key) {
                context.to_mut().insert(key.clone(), value.clone());
            }
        }
        promote_cost(&mut context);
        context
    }
}

/// No rule reads `cost_usd`, so on its own it would switch a spend rule off.
fn promote_cost(context: &mut Cow<'_, Map<String, Value>>) {
    if context.contains_key("cost_estimate") || context.contains_key("spend") {
        return;
    }
    if let Some(cost) = context.get("cost_usd").cloned() {
        context.to_mut().insert("cost_estimate".into(), cost);
    }
}

/// With no key given, a random one: an unkeyed hash gives up a PIN to whoever tries all of them.
pub(super) fn hasher(key: Option<&[u8]>) -> Result<HashKey, ConfigError> {
    let mut random = [0; 32];
    if key.is_none() {
        getrandom::fill(&mut random)
            .map_err(|error| ConfigError::new(format_args!("no random hash key: {error}")))?;
    }
    HashKey::new(key.unwrap_or(&random)).ok_or_else(|| {
        ConfigError::new("the hash key is short enough to guess; give at least 16 random bytes")
    })
}
