//! What every layer does with an action, and the options that they all have.

use http::{HeaderMap, StatusCode};
use safenode_sdk::{Action, Auditor, Ending, Gate, GateBuilder, Permit};
use tracing::{Instrument, Span};

use crate::GateError;

#[derive(Clone, Debug)]
pub(crate) struct Enforcer {
    pub gate: Gate,
    pub auditor: Option<Auditor>,
}

impl Enforcer {
    pub fn new(gate: Gate) -> Self {
        Self {
            gate,
            auditor: None,
        }
    }

    pub fn adjust(&mut self, change: impl FnOnce(GateBuilder) -> GateBuilder) {
        self.gate = change(self.gate.to_builder()).build();
    }

    /// Whether an action may end up in the queue of approvals.
    pub fn may_queue(&self) -> bool {
        self.gate.has_queue() && self.auditor.is_none()
    }

    /// Checks `action`, and only then starts `call`. Every layer reaches its inner service here.
    ///
    /// A skipped request has no action. It gets no permit, and neither does one that is only
    /// audited, since nothing was decided.
    pub async fn run<T, E, Running>(
        &self,
        action: Option<Action>,
        call: impl FnOnce(Option<Permit>) -> Running,
        has_succeeded: fn(&T) -> bool,
    ) -> Result<T, GateError<E>>
    where
        Running: Future<Output = Result<T, E>>,
    {
        let permit = match (action, &self.auditor) {
            (None, _) => None,
            (Some(action), None) => {
                let action = self.gate.add_context(action);
                Some(self.gate.check(&action).await?)
            }
            (Some(action), Some(auditor)) => {
                auditor.record(self.gate.add_context(action));
                None
            }
        };
        let to_finish = permit.clone().filter(Permit::awaits_ending);
        let span = permit.as_ref().map_or_else(Span::none, Permit::span);
        let result = call(permit).instrument(span).await;
        if let Some(permit) = to_finish {
            permit.finish(match &result {
                Ok(response) if has_succeeded(response) => Ending::Succeeded,
                _ => Ending::Failed,
            });
        }
        result.map_err(GateError::Inner)
    }
}

/// Whether a response's head tells of no error. Its body has not been read yet.
pub(crate) fn is_success(status: StatusCode, headers: &HeaderMap) -> bool {
    let is_grpc_error = headers.get("grpc-status").is_some_and(|code| code != "0");
    !status.is_client_error() && !status.is_server_error() && !is_grpc_error
}

/// For a layer with an `enforcer` field.
macro_rules! gate_options {
    () => {
        /// Fails open here, whatever the gate's own mode: requests go on, degraded, while the
        /// policy service is down.
        #[must_use]
        pub fn fail_open(mut self) -> Self {
            self.enforcer.adjust(safenode_sdk::GateBuilder::fail_open);
            self
        }

        /// Fails closed here, whatever the gate's own mode.
        #[must_use]
        pub fn fail_closed(mut self) -> Self {
            self.enforcer.adjust(safenode_sdk::GateBuilder::fail_closed);
            self
        }

        /// Waits for each verdict and records it, and lets everything through.
        #[must_use]
        pub fn observe(mut self) -> Self {
            self.enforcer.adjust(safenode_sdk::GateBuilder::observe);
            self
        }

        /// Hands each action to `auditor` and lets it through at once, with no permit.
        #[must_use]
        pub fn audit_only(mut self, auditor: safenode_sdk::Auditor) -> Self {
            self.enforcer.auditor = Some(auditor);
            self
        }

        /// Adds a value to each action's context.
        #[must_use]
        pub fn context(
            mut self,
            key: impl Into<String>,
            value: impl Into<serde_json::Value>,
        ) -> Self {
            self.enforcer.adjust(|gate| gate.context(key, value));
            self
        }

        /// Copies a payload value into the context, so that rules see it:
        /// `.context_from("cost_estimate", "/body/amount")`. A request without it is blocked.
        #[must_use]
        pub fn context_from(mut self, key: impl Into<String>, pointer: impl Into<String>) -> Self {
            self.enforcer
                .adjust(|gate| gate.context_from("*", key, pointer));
            self
        }

        /// [`context_from`](Self::context_from) for a value that a request may leave out. One that
        /// may be there and cannot be read still blocks.
        #[must_use]
        pub fn optional_context_from(
            mut self,
            key: impl Into<String>,
            pointer: impl Into<String>,
        ) -> Self {
            self.enforcer
                .adjust(|gate| gate.optional_context_from("*", key, pointer));
            self
        }
    };
}
pub(crate) use gate_options;
