//! Those who hear of a gate's decisions: recorders, which it waits for, and observers.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::settings::Settings;
use super::{Ending, Outcome};
use crate::redact::Redactor;
use crate::{Action, Detail};

/// Writes down each decision of a gate, before the action runs. It is part of the decision: if it
/// fails, that action is blocked, and the next one tries again.
///
/// [`DecisionLog`](crate::log::DecisionLog) is one. For a recorder of your own,
/// [`Record::of`](crate::log::Record::of) gives a form that holds nothing sensitive.
///
/// ```
/// use std::io::{self, Write};
///
/// use safenode_sdk::log::Record;
/// use safenode_sdk::{Event, Recorder};
///
/// struct Stdout;
///
/// impl Recorder for Stdout {
///     fn record(&self, event: &Event<'_>) -> io::Result<()> {
///         let line = serde_json::to_string(&Record::of(event))?;
///         writeln!(io::stdout(), "{line}")
///     }
/// }
/// ```
pub trait Recorder: Send + Sync + 'static {
    /// Called once for each finished check, on the caller's task.
    ///
    /// # Errors
    ///
    /// If the decision was not written.
    fn record(&self, event: &Event<'_>) -> io::Result<()>;

    /// Called once a permitted action has [ended](crate::Permit::finish).
    ///
    /// # Errors
    ///
    /// If the ending was not written. The action has run by then, so this is only reported.
    fn record_end(&self, event: &EndEvent<'_>) -> io::Result<()> {
        let _ = event;
        Ok(())
    }
}

/// Sees every decision of a gate, as for metrics. A closure that takes `&Event` is one.
///
/// It runs before the action does and on the caller's task, so it should be quick. Being slow
/// changes no decision, and nor does a panic.
pub trait Observer: Send + Sync + 'static {
    /// Called once for each finished check.
    fn observe(&self, event: &Event<'_>);

    /// Called once a permitted action has [ended](crate::Permit::finish).
    fn observe_end(&self, event: &EndEvent<'_>) {
        let _ = event;
    }
}

impl<F: Fn(&Event<'_>) + Send + Sync + 'static> Observer for F {
    fn observe(&self, event: &Event<'_>) {
        self(event);
    }
}

/// One finished check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The action, unredacted, with the gate's context added.
    pub action: &'a Action,
    /// What came of it.
    pub outcome: &'a Outcome,
    /// How long the check took, any wait for an approver included.
    pub elapsed: Duration,
    /// The gate's scanner, for anything that is taken from the action.
    pub redactor: &'a Redactor,
}

/// The end of an action that was permitted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EndEvent<'a> {
    /// What came of its check. For a result that was withheld, it also says why.
    pub outcome: &'a Outcome,
    /// How it ended.
    pub ending: Ending,
    /// How long after the permit.
    pub elapsed: Duration,
}

pub(super) fn end_event(outcome: &Outcome, ending: Ending, since: Instant) -> EndEvent<'_> {
    EndEvent {
        outcome,
        ending,
        elapsed: since.elapsed(),
    }
}

pub(super) fn observe(settings: &Settings, event: &Event<'_>) {
    for observer in &settings.observers {
        survive(|| observer.observe(event));
    }
}

pub(super) fn report_end(settings: &Settings, event: &EndEvent<'_>) {
    for recorder in &settings.recorders {
        record_end(recorder.as_ref(), event);
    }
    for observer in &settings.observers {
        survive(|| observer.observe_end(event));
    }
}

pub(super) fn record_end(recorder: &dyn Recorder, event: &EndEvent<'_>) {
    if let Err(error) = recorder.record_end(event) {
        tracing::error!(error = %Detail::new(error), "how an action ended was not recorded");
    }
}

fn survive(observe: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(observe)).is_err() {
        tracing::error!("an observer panicked");
    }
}
