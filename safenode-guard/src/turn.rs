//! One turn of a model, which is one step of its run unless all of its calls wait for approval.

use std::sync::{Mutex, PoisonError};

use safenode_sdk::Error;

use crate::usage::Meter;

/// How many of the low bits of a turn's number hold the steps that count.
const STEP_BITS: u32 = 40;

/// The number of the turn that is a run's `steps`th, when `waits` earlier ones are not counted.
/// The high bits keep it from being the number of one of those, or of a turn that ran beside one.
pub(crate) fn number(steps: u64, waits: u64) -> u64 {
    (waits << STEP_BITS) | steps.saturating_sub(waits)
}

/// How many steps that count a run had taken with the turn of this number.
pub(crate) fn steps_by(number: u64) -> u64 {
    number % (1 << STEP_BITS)
}

pub(crate) struct Turn {
    /// An error if the store could not count the turn.
    pub number: Result<u64, Error>,
    calls: Mutex<Calls>,
}

/// What has become of a turn's calls so far. A framework hands them over one at a time, so it is
/// never known which is the last.
#[derive(Clone, Copy, PartialEq)]
enum Calls {
    NoneYet,
    AllWaiting,
    SomeDecided,
}

impl Turn {
    pub fn new(number: Result<u64, Error>) -> Self {
        Self {
            number,
            calls: Mutex::new(Calls::NoneYet),
        }
    }

    /// Notes a call that waits in the queue of approvals.
    pub fn note_waiting(&self, meter: &Meter) {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        if *calls == Calls::NoneYet {
            *calls = Calls::AllWaiting;
            meter.excuse_step();
        }
    }

    /// Notes any other call, whether it was let through or blocked.
    pub fn note_decided(&self, meter: &Meter) {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        if *calls == Calls::AllWaiting {
            meter.count_step_again();
        }
        *calls = Calls::SomeDecided;
    }
}
