//! What every layer does with an action, and the options that they all have.

use safenode_sdk::{Action, Auditor, Blocked, Gate, GateBuilder, Permit};

#[derive(Clone, Debug)]
pub(crate) struct Enforcer {
    gate: Gate,
    pub auditor: Option<Auditor>,
    /// What `context_from` reads.
    pub pointers: Vec<String>,
}

impl Enforcer {
    pub fn new(gate: Gate) -> Self {
        Self {
            gate,
            auditor: None,
            pointers: Vec::new(),
        }
    }

    pub fn adjust(&mut self, change: impl FnOnce(GateBuilder) -> GateBuilder) {
        self.gate = change(self.gate.to_builder()).build();
    }

    /// There is no permit in audit-only mode, where nothing was decided.
    pub async fn admit(&self, action: Action) -> Result<Option<Permit>, Blocked> {
        let Some(auditor) = &self.auditor else {
            return self.gate.check(&action).await.map(Some);
        };
        auditor.record(self.gate.with_context(&action).into_owned());
        Ok(None)
    }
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
        /// `.context_from("cost_estimate", "/body/amount")`.
        #[must_use]
        pub fn context_from(mut self, key: impl Into<String>, pointer: impl Into<String>) -> Self {
            let pointer = pointer.into();
            self.enforcer
                .adjust(|gate| gate.context_from("*", key, &pointer));
            self.enforcer.pointers.push(pointer);
            self
        }
    };
}
pub(crate) use gate_options;
