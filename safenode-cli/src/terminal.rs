//! Text for people.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use safenode_sdk::redact::{Redactor, printable};
use safenode_sdk::{Cause, ConfigError, Decision};

/// Writes one line to standard error, with nothing secret or active in it.
pub fn note(message: impl Display) {
    let message = message.to_string();
    let redacted = Redactor::new().redact_text(&message).value;
    let _ = writeln!(io::stderr(), "safenode: {}", printable(&redacted));
}

/// Writes an error to standard error with its excerpt, which is already safe to show.
pub fn config_error(error: &ConfigError) {
    let _ = writeln!(io::stderr(), "safenode: {error}");
}

/// Colours standard output, if that is wanted there.
#[derive(Clone, Copy)]
pub struct Palette {
    has_colour: bool,
}

impl Palette {
    pub fn new() -> Self {
        Self {
            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        }
    }

    pub fn paint(self, decision: Option<Decision>, text: impl Display) -> String {
        if !self.has_colour {
            return text.to_string();
        }
        let colour = match decision {
            Some(Decision::Allow) => AnsiColor::Green,
            Some(Decision::Warn) => AnsiColor::Yellow,
            Some(Decision::Review) => AnsiColor::Cyan,
            Some(Decision::Deny) => AnsiColor::Red,
            None => AnsiColor::Magenta,
        };
        let style = Style::new().fg_color(Some(colour.into()));
        format!("{style}{text}{style:#}")
    }

    /// The decision, or `error`, padded to a column.
    pub fn decision(self, decision: Option<Decision>) -> String {
        let name = decision.map_or("error", Decision::name);
        self.paint(decision, format_args!("{name:6}"))
    }
}

/// What became of an action. It prints only what the decision alone does not say.
pub struct Fate {
    pub permitted: bool,
    pub cause: Option<Cause>,
    pub degraded: bool,
    pub approved: bool,
}

impl Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cause {
            Some(_) if self.permitted => " (observed: would have been blocked)",
            Some(Cause::Denied) => "",
            Some(Cause::NeedsApproval) => " (blocked: needs approval)",
            Some(Cause::Pending) => " (pending: waiting for approval)",
            Some(Cause::Rejected) => " (rejected)",
            Some(Cause::Unanswered) => " (blocked: no answer)",
            Some(Cause::Edited) => " (edited)",
            Some(Cause::Cancelled) => " (cancelled while it waited)",
            Some(_) => " (blocked)",
            None if self.degraded => " (permitted: degraded)",
            None if self.approved => " (approved)",
            None => "",
        })
    }
}
