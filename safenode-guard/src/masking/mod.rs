//! Keeps sensitive values in tool results from the model, and gives them back to chosen tools.

#[expect(dead_code, reason = "nothing is sealed yet")]
mod key;

use safenode_sdk::{Action, Detail, Error, Gate};
use serde_json::Value;

pub use self::key::SealKey;

/// Masks results and restores arguments as a gate's policies say. Clones share their placeholders.
#[derive(Clone, Debug)]
pub struct Masking {
    gate: Gate,
    key: Option<SealKey>,
}

impl Masking {
    /// Follows the [`Results`](safenode_sdk::Results) of `gate`'s policies.
    pub fn new(gate: &Gate) -> Self {
        Self {
            gate: gate.clone(),
            key: None,
        }
    }

    /// Seals the values in the gate's store, so that any replica with this key can restore them.
    #[must_use]
    pub fn sealed_with(mut self, key: SealKey) -> Self {
        self.key = Some(key);
        self
    }

    /// Whether the other methods may have anything to do for this action.
    pub fn applies(&self, action: &Action) -> bool {
        let action = self.gate.with_context(action);
        self.gate.results(&action).is_some()
    }

    /// The action to check and to run, with its placeholders restored, or `None` if it has none.
    /// The gate keeps the restored values out of its messages and records, and from services.
    ///
    /// # Errors
    ///
    /// If the call must be blocked. Give the error to [`Gate::refuse_for`].
    pub async fn restore_action(&self, action: &Action) -> Result<Option<Action>, Error> {
        self.refuse_if_masked(action).map(|()| None)
    }

    /// Only the payload of [`restore_action`](Self::restore_action). A gate that checks it does not
    /// know which values were restored, and so hides only those that its scanner finds.
    ///
    /// # Errors
    ///
    /// If the call must be blocked.
    pub async fn restore(&self, action: &Action) -> Result<Option<Value>, Error> {
        let restored = self.restore_action(action).await?;
        Ok(restored.map(|action| action.get_payload().clone()))
    }

    /// Masks an MCP result, a JSON-RPC error object or a notification's params, in `action`'s run.
    /// It says whether it changed anything.
    ///
    /// # Errors
    ///
    /// If `value` must be withheld.
    pub async fn mask_mcp(&self, action: &Action, _value: &mut Value) -> Result<bool, Error> {
        self.refuse_if_masked(action).map(|()| false)
    }

    /// Forgets a run's values, so that its placeholders block from now on.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if they are sealed in a store that does not answer.
    pub async fn end_run(&self, _run: &str) -> Result<(), Error> {
        Ok(())
    }

    fn refuse_if_masked(&self, action: &Action) -> Result<(), Error> {
        if self.applies(action) {
            return Err(Error::Policy(Detail::new("results cannot be masked yet")));
        }
        Ok(())
    }
}
