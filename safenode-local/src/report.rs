//! What a client did to an action before sending it.

use safenode_sdk::redact::Kind;
use safenode_sdk::{Action, PayloadMode, json};
use serde_json::Value;

use crate::hidden::{self, Shape};

/// How to let a policy see what it needs. It ends each denial for a hidden value.
pub(crate) const HOW_TO_REVEAL: &str = "Set the client's payload mode to `full`, keep the field \
    with the redactor's `keep_fields`, or run the policy in process.";

/// How much of an action reached the policy.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Visibility {
    /// All of it, so text that looks like a placeholder is only text.
    #[default]
    Clear,
    /// Placeholders stand for some of its text.
    Redacted,
    /// As well as that, each value in the payload is a hash.
    Hashed,
}

/// What redaction took, or would take, out of the payload. The default is for a check in process.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// The payload mode's name. `None` in process, where nothing is sent.
    pub mode: Option<String>,
    pub visibility: Visibility,
    /// How many values of each kind there were. A kind may be listed more than once.
    pub counts: Vec<(String, f64)>,
    /// Whether the payload may have held values that `counts` misses.
    pub is_incomplete: bool,
}

impl Report {
    /// What a client says in the action's context that it did.
    #[cfg_attr(
        not(feature = "server"),
        expect(dead_code, reason = "only a server has clients")
    )]
    pub fn from_client(action: &Action) -> Self {
        let context = action.get_context();
        let mut report = Self::default();
        let mode = context.get("safenode_payload_mode");
        let mode_name = mode.map(|mode| mode.as_str().unwrap_or_default());
        report.mode = Some(mode_name.unwrap_or(PayloadMode::Full.name()).to_owned());
        report.visibility = match mode_name.map(PayloadMode::from_name) {
            Some(Some(PayloadMode::Full)) => Visibility::Clear,
            // A client that says nothing may still have left placeholders.
            Some(Some(PayloadMode::Redacted)) | None => Visibility::Redacted,
            // A mode that is unknown may hide anything.
            Some(_) => Visibility::Hashed,
        };
        match context.get("safenode_redactions") {
            Some(Value::Object(counts)) => {
                for (kind, count) in counts {
                    let count = json::number(count).filter(|count| *count >= 0.0);
                    report
                        .counts
                        .push((kind.clone(), count.unwrap_or(f64::INFINITY)));
                }
            }
            // PHP writes an empty object as `[]`.
            Some(Value::Array(items)) if items.is_empty() => {}
            Some(_) => report.is_incomplete = true,
            None => report.is_incomplete = mode.is_some() && report.visibility != Visibility::Clear,
        }
        report.is_incomplete |= report.has_stripped_fields();
        report
    }

    /// Whether each of the payload's values was replaced by its hash.
    pub fn is_hashed(&self) -> bool {
        self.visibility == Visibility::Hashed
    }

    /// Whether the client took out a whole field, with whatever it held.
    pub fn has_stripped_fields(&self) -> bool {
        self.count(Kind::Stripped.name()) > 0.0
    }

    pub fn count(&self, kind: &str) -> f64 {
        let of_kind = self
            .counts
            .iter()
            .filter(|(found, _)| found.eq_ignore_ascii_case(kind));
        of_kind.map(|(_, count)| count).sum()
    }

    /// Whether the client replaced part of `text` with a placeholder.
    pub fn hides(&self, text: &str) -> bool {
        self.visibility != Visibility::Clear && hidden::holes(text).next().is_some()
    }

    /// Whether `key` has a placeholder, and may have been `name` before that.
    pub fn may_have_been(&self, key: &str, name: &str) -> bool {
        self.hides(key) && hidden::may_have_been(hidden::without_key_number(key), name)
    }

    /// How many placeholders of this shape the client put in `text`.
    pub fn holes_of(&self, shape: Shape, text: &str) -> usize {
        if self.visibility == Visibility::Clear {
            return 0;
        }
        hidden::holes(text)
            .filter(|hole| hole.shape == shape)
            .count()
    }

    /// Whether a shell may have read `text` in another way before it was redacted.
    pub fn hides_shell_syntax(&self, text: &str) -> bool {
        // An address may hold an apostrophe, which pairs with any other quote.
        let emails = self.holes_of(Shape::Email, text);
        let may_pair_quotes = emails > 1 || (emails == 1 && text.contains(['\'', '"']));
        may_pair_quotes || self.holes_of(Shape::FreeText, text) > 0
    }

    /// The names of the action's type, tool and server that the client redacted.
    pub fn hidden_names<'a>(&self, action: &'a Action) -> Vec<&'a str> {
        let mut names = Vec::new();
        if self.visibility != Visibility::Clear {
            let tool = action.get_tool();
            names.extend([action.name(), tool.name()]);
            names.extend(tool.server());
            names.retain(|name| self.hides(name));
        }
        names
    }
}
