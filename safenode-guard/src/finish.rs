//! Takes a tool's output through the after hooks and masking, and reports how its call ended.

use safenode_sdk::{Blocked, CallKind, Detail, Ending, Error, Permit};
use serde_json::Value;
use tracing::{Instrument, Span};

use crate::masking::{Findings, MaskedCall};
use crate::output::Shape;
use crate::{HookError, Refusal, Run, ToolCall, ToolOutput};

/// How far an output got without waiting.
enum Progress<T> {
    Done(T),
    NeedsStore(Box<Unsealed>),
}

/// An output with new values, which the store must have before the model sees their placeholders.
/// It waits as JSON, since a future that held the tool's own type might not be `Send`.
struct Unsealed {
    value: Value,
    shape: Shape,
    findings: Findings,
    masked: MaskedCall,
}

impl Run {
    /// The second half: runs the after hooks on the tool's output, masks it, and reports how the
    /// call ended.
    ///
    /// A guard with a [sealing key](crate::GuardBuilder::seal_key) needs
    /// [`finish_async`](Self::finish_async). This method cannot wait for the store, and so would
    /// withhold any result with a new value to mask.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if an after hook fails, if the output cannot be masked, or if `call` is not one
    /// that `admit` returned.
    pub fn finish<T: ToolOutput<Kind>, Kind>(
        &self,
        call: &ToolCall,
        output: T,
    ) -> Result<T, Blocked> {
        let permit = self.permit_of(call)?;
        match self.finish_now(call, permit, output)? {
            Progress::Done(output) => Ok(output),
            Progress::NeedsStore(_) => {
                let why = "with a sealing key, use `finish_async` in place of `finish`";
                Err(self.withhold(call, permit, HookError::from(why)))
            }
        }
    }

    /// [`finish`](Self::finish), which waits until the store has any values that are to be sealed.
    ///
    /// # Errors
    ///
    /// As for [`finish`](Self::finish), and if the store does not answer.
    pub async fn finish_async<T: ToolOutput<Kind>, Kind>(
        &self,
        call: &ToolCall,
        output: T,
    ) -> Result<T, Blocked> {
        self.finish_after(call, std::future::ready(output)).await
    }

    pub(crate) async fn execute<T: ToolOutput<Kind>, Kind, Running: Future<Output = T>>(
        &self,
        call: ToolCall,
        tool: impl FnOnce(ToolCall) -> Running,
    ) -> Result<T, Blocked> {
        let span = call.permit().map_or_else(Span::none, Permit::span);
        let tool = |call| span.in_scope(|| tool(call)).instrument(span);
        if self.inspects(&call) {
            return self.finish_after(&call, tool(call.clone())).await;
        }
        // The tool gets the only copy of the call, and so can take its arguments without cloning.
        let permit = call.permit().cloned();
        let output = tool(call).await;
        if let Some(permit) = permit {
            permit.finish(ending_of(output.succeeded()));
        }
        Ok(output)
    }

    async fn finish_after<T: ToolOutput<Kind>, Kind>(
        &self,
        call: &ToolCall,
        running: impl Future<Output = T>,
    ) -> Result<T, Blocked> {
        let permit = self.permit_of(call)?;
        let unsealed = match self.finish_now(call, permit, running.await)? {
            Progress::Done(output) => return Ok(output),
            Progress::NeedsStore(unsealed) => unsealed,
        };
        let shape = unsealed.shape;
        let masked = Box::pin(self.seal(*unsealed)).await;
        match masked.and_then(|value| T::from_masked(shape, value)) {
            Ok(output) => {
                permit.finish(ending_of(shape.succeeded));
                Ok(output)
            }
            Err(error) => Err(self.withhold(call, permit, error)),
        }
    }

    fn finish_now<T: ToolOutput<Kind>, Kind>(
        &self,
        call: &ToolCall,
        permit: &Permit,
        mut output: T,
    ) -> Result<Progress<T>, Blocked> {
        let shape = Shape::of(&output);
        if self.inspects(call) {
            let mut unsealed = None;
            let inspected = output.inspect(&mut |value| {
                // Masking comes last, so that no hook can put a value back.
                self.shared.hooks.run_after(call, value)?;
                unsealed = self.mask_now(call, shape, value)?;
                match unsealed {
                    Some(_) => Err("it is not masked yet".into()),
                    None => Ok(()),
                }
            });
            if let Some(unsealed) = unsealed {
                return Ok(Progress::NeedsStore(unsealed));
            }
            output = inspected.map_err(|error| self.withhold(call, permit, error))?;
        }
        permit.finish(ending_of(shape.succeeded));
        Ok(Progress::Done(output))
    }

    /// Masks `value`, or takes it away if the store must come first.
    fn mask_now(
        &self,
        call: &ToolCall,
        shape: Shape,
        value: &mut Value,
    ) -> Result<Option<Box<Unsealed>>, MaskingFailed> {
        let Some(masked) = &call.masked else {
            return Ok(None);
        };
        // These are tools' schemas, in which `password` names a field and holds none.
        if call.kind() == CallKind::ToolSearch && shape.succeeded {
            return Ok(None);
        }
        let masking = &self.shared.masking;
        let findings = masking.find(masked, shape.layout, value)?;
        if masking.needs_store(masked, &findings) {
            return Ok(Some(Box::new(Unsealed {
                value: value.take(),
                shape,
                findings,
                masked: MaskedCall::clone(masked),
            })));
        }
        masking.mask(masked, &findings, shape.layout, value)?;
        Ok(None)
    }

    async fn seal(&self, unsealed: Unsealed) -> Result<Value, HookError> {
        let Unsealed {
            mut value,
            shape,
            findings,
            mut masked,
        } = unsealed;
        let masking = &self.shared.masking;
        let stored = masking.agree(&mut masked, Some(&findings)).await;
        stored
            .and_then(|()| masking.mask(&masked, &findings, shape.layout, &mut value))
            .map_err(MaskingFailed)?;
        Ok(value)
    }

    fn inspects(&self, call: &ToolCall) -> bool {
        call.masked.is_some() || !self.shared.hooks.after.is_empty()
    }

    fn permit_of<'a>(&self, call: &'a ToolCall) -> Result<&'a Permit, Blocked> {
        call.permit().ok_or_else(|| {
            let why = Detail::new("`finish` needs the call that `admit` returned");
            self.refuse(call, Error::Hook(why))
        })
    }

    fn withhold(&self, call: &ToolCall, permit: &Permit, error: HookError) -> Blocked {
        let permit = permit.clone();
        let blocked = match error.downcast::<MaskingFailed>() {
            Ok(failed) => permit.withhold_for(failed.0),
            Err(error) if error.is::<Refusal>() => permit.withhold(&error.to_string()),
            Err(error) => permit.withhold_for(Error::Hook(Detail::new(error))),
        };
        self.blocked(call, blocked)
    }
}

/// Tells masking's own error from that of a hook, which could have the same type.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct MaskingFailed(#[from] Error);

fn ending_of(succeeded: bool) -> Ending {
    if succeeded {
        Ending::Succeeded
    } else {
        Ending::Failed
    }
}
