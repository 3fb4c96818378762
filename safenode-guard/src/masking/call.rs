//! The steps of masking for one call, which the guard takes between its hooks and its check.

use std::sync::Arc;

use safenode_sdk::{Action, Error, Results};
use serde_json::Value;

use super::Masking;
use super::find::{self, Findings};
use super::layout::Layout;
use super::mask::mask;
use super::restore::{Restored, first_placeholder};
use super::vault::Slot;

/// What masking knows about one call.
#[derive(Clone, Default)]
pub(crate) struct MaskedCall {
    /// Without one, placeholders are not remembered.
    run: Option<Arc<str>>,
    pub(super) results: Results,
    restored: Restored,
    /// The run's table as the store last had it, which is held so that it is not dropped for room.
    sealed: Option<Arc<Slot>>,
}

impl MaskedCall {
    pub fn new(run: Option<Arc<str>>) -> Self {
        Self {
            run,
            ..Self::default()
        }
    }

    pub fn follow(&mut self, results: Option<Results>) {
        self.results = results.unwrap_or_default();
    }

    /// The action, whose restored values the gate will keep out of all that it writes.
    pub fn hide_in(&self, action: Action) -> Action {
        self.restored.hide_in(action, &self.results)
    }
}

impl Masking {
    /// Whether any run may have placeholders.
    pub(crate) fn may_hold_any(&self) -> bool {
        self.key.is_some() || !self.vault.is_empty()
    }

    /// Whether the run has placeholders, whatever the policies say now.
    pub(crate) fn has_masked(&self, run: &str) -> bool {
        let slot = self.vault.get(run, self.idle_time);
        slot.is_some_and(|slot| !slot.table().entries().is_empty())
    }

    /// The arguments with the run's values put back, or `None` if they have no placeholder of it.
    pub(crate) async fn substitute(
        &self,
        call: &mut MaskedCall,
        arguments: &Value,
    ) -> Result<Option<Value>, Error> {
        if first_placeholder(arguments, &call.results)?.is_none() {
            return Ok(None);
        }
        self.agree(call, None).await?;
        let Some(slot) = self.slot(call) else {
            return Ok(None);
        };
        let mut arguments = arguments.clone();
        let has_changed = call
            .restored
            .substitute(&mut slot.table(), &mut arguments)?;
        Ok(has_changed.then_some(arguments))
    }

    /// Checks that the action may run as it is, and that its result could be masked.
    pub(crate) async fn vet(&self, call: &mut MaskedCall, action: &Action) -> Result<(), Error> {
        call.restored.vet(action, &call.results)?;
        if call.sealed.is_none() {
            self.agree(call, None).await?;
        }
        Ok(())
    }

    pub(crate) fn find(
        &self,
        call: &MaskedCall,
        layout: Layout,
        value: &Value,
    ) -> Result<Findings, Error> {
        let scanner = self.scanner_for(&call.results);
        Ok(find::find(scanner, &call.results, layout, value)?)
    }

    /// With a sealing key, reads the run's table from the store, and adds what was found to both.
    pub(crate) async fn agree(
        &self,
        call: &mut MaskedCall,
        findings: Option<&Findings>,
    ) -> Result<(), Error> {
        let Some(sealed) = call.run.as_deref().and_then(|run| self.sealed(run)) else {
            return Ok(());
        };
        self.vault.make_room();
        let slot = self.vault.get_or_add(sealed.run, self.idle_time)?;
        // It is boxed to keep the future of a call without a key small.
        Box::pin(sealed.agree(&slot, findings)).await?;
        call.sealed = Some(slot);
        Ok(())
    }

    /// Whether the store must be told of these findings before they are [masked](Self::mask).
    pub(crate) fn needs_store(&self, call: &MaskedCall, findings: &Findings) -> bool {
        let slot = call.sealed.as_ref();
        slot.is_some_and(|slot| !slot.table().has_all(findings))
    }

    /// Masks `value`, and says whether that changed it.
    pub(crate) fn mask(
        &self,
        call: &MaskedCall,
        findings: &Findings,
        layout: Layout,
        value: &mut Value,
    ) -> Result<bool, Error> {
        let slot = match (self.slot(call), &call.run) {
            (Some(slot), _) => slot,
            (None, _) if findings.leaves.is_empty() => return Ok(false),
            (None, Some(run)) => self.vault.get_or_add(run, self.idle_time)?,
            (None, None) => Arc::new(self.vault.new_slot("")?),
        };
        let mut table = slot.table();
        if call.sealed.is_none() {
            let fresh = table.entries_for(findings)?;
            table.add(fresh)?;
        }
        mask(&mut table, findings, layout, value)
    }

    fn slot(&self, call: &MaskedCall) -> Option<Arc<Slot>> {
        let in_memory = || self.vault.get(call.run.as_deref()?, self.idle_time);
        call.sealed.clone().or_else(in_memory)
    }
}
