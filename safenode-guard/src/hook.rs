//! Your own code, around each call.

use futures_util::future::BoxFuture;
use safenode_sdk::Blocked;
use serde_json::Value;

use crate::ToolCall;

/// Why a hook failed. It is logged, and kept from the model, since it may name a host or a table.
/// To tell the model something, return a [`Refusal`].
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// A hook's own objection to a call or to its result, which the model is told.
///
/// ```
/// use safenode_guard::{Guard, Refusal};
///
/// # fn demo(gate: safenode_sdk::Gate) {
/// let guard = Guard::builder(gate).before(|call| {
///     if call.arguments()["order"].is_null() {
///         return Err(Refusal::new("it needs an `order`").into());
///     }
///     Ok(())
/// });
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl Refusal {
    /// An objection with this message for the model.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

type SyncBefore = Box<dyn Fn(&mut ToolCall) -> Result<(), HookError> + Send + Sync>;
type AsyncBefore =
    Box<dyn Fn(ToolCall) -> BoxFuture<'static, Result<ToolCall, HookError>> + Send + Sync>;
type After = Box<dyn Fn(&ToolCall, &mut Value) -> Result<(), HookError> + Send + Sync>;
type OnBlock = Box<dyn Fn(&ToolCall, &Blocked) + Send + Sync>;

pub(crate) enum Before {
    Sync(SyncBefore),
    Async(AsyncBefore),
}

#[derive(Default)]
pub(crate) struct Hooks {
    pub before: Vec<Before>,
    pub after: Vec<After>,
    pub on_block: Vec<OnBlock>,
}

impl Hooks {
    /// Runs the before hooks, until one fails or leaves the call unreadable.
    pub async fn run_before(&self, call: &mut ToolCall) -> Result<(), HookError> {
        for hook in &self.before {
            if call.fault.is_some() {
                break;
            }
            match hook {
                Before::Sync(hook) => hook(call)?,
                Before::Async(hook) => call.update(hook(call.clone()).await?),
            }
        }
        if !call.arguments().is_object() {
            return Err("it left the arguments as something other than a JSON object".into());
        }
        Ok(())
    }

    pub fn run_after(&self, call: &ToolCall, result: &mut Value) -> Result<(), HookError> {
        for hook in &self.after {
            hook(call, result)?;
        }
        Ok(())
    }
}
