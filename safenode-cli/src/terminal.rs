//! Text for people.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use safenode_sdk::redact::Redactor;
use safenode_sdk::redact::printable;
use safenode_sdk::{Cause, Decision};

/// Writes one line to standard error, with nothing secret or active in it.
pub fn note(message: impl Display) {
    let _ = writeln!(
        io::stderr(),
        "safenode: {}",
        printable(&Redactor::new().redact_text(&message.to_string()).value)
    );
}

/// Colours standard output, if it is a terminal.
#[derive(Clone, Copy)]
pub struct Palette(bool);

impl Palette {
    pub fn new() -> Self {
        Self(
            io::stdout().is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        )
    }

    pub fn paint(self, decision: Option<Decision>, text: impl Display) -> String {
        let colour = match decision {
            Some(Decision::Allow) => 32,
            Some(Decision::Warn) => 33,
            Some(Decision::Review) => 36,
            Some(Decision::Deny) => 31,
            None => 35,
        };
        if self.0 {
            format!("\x1b[{colour}m{text}\x1b[0m")
        } else {
            text.to_string()
        }
    }

    /// The decision, or `error`, padded to a column.
    pub fn decision(self, decision: Option<Decision>) -> String {
        self.paint(
            decision,
            format_args!("{:6}", decision.map_or("error", Decision::name)),
        )
    }
}

/// What became of an action, where its decision alone does not say.
pub fn fate(permitted: bool, cause: Option<Cause>, degraded: bool, approved: bool) -> &'static str {
    match cause {
        Some(_) if permitted => " (observed: would have been blocked)",
        Some(Cause::Warned | Cause::NoVerdict) => " (blocked)",
        Some(Cause::NeedsApproval) => " (blocked: needs approval)",
        Some(Cause::Rejected) => " (rejected)",
        Some(Cause::Unanswered) => " (blocked: no answer)",
        Some(Cause::Edited) => " (edited)",
        None if degraded => " (permitted: degraded)",
        None if approved => " (approved)",
        _ => "",
    }
}
