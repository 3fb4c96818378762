//! When each of SafeNode's ten rule types fires.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use safenode_sdk::{Action, PayloadMode, json};
use serde_json::Value;

use super::actions::Actions;
use super::sensitive::SensitiveData;
use crate::hidden;
use crate::report::{Report, Visibility};

#[derive(Debug)]
pub(super) enum Condition {
    ActionType(Actions),
    ContextMatch(ContextMatch),
    NameLists(NameLists),
    Redactions(RedactionLimits),
    SensitiveData(Box<SensitiveData>),
    Spend { max_amount: f64 },
    Threshold(Threshold),
    OutsideHours(BusinessHours),
}

/// Whether a rule, or a part of one, holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Answer {
    Yes,
    No,
    /// It depends on something that the client redacted or hashed.
    Hidden,
    /// It depends on the pattern at this index, which cannot be compiled.
    PatternTooLarge(usize),
}

impl Answer {
    fn yes_if(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }

    fn and(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::No {
            return Self::No;
        }
        match other() {
            Self::Yes => self,
            other => other,
        }
    }

    fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        let mut result = Self::No;
        for answer in answers {
            match answer {
                Self::Yes => return Self::Yes,
                Self::No => {}
                unsure => result = unsure,
            }
        }
        result
    }
}

/// Everything that a rule may read.
pub(super) struct Facts<'a> {
    pub action: &'a Action,
    pub report: &'a Report,
    pub now: &'a dyn Fn() -> Timestamp,
}

impl Facts<'_> {
    /// A context value that is there and not null.
    fn context(&self, key: &str) -> Option<&Value> {
        let value = self.action.get_context().get(key);
        value.filter(|value| !value.is_null())
    }

    fn is_hidden(&self, value: &Value) -> bool {
        self.report.visibility != Visibility::Clear && self.report.hides(&as_text(value))
    }

    /// Whether the context's `key` is absent only because the client redacted the key itself.
    fn may_hide_key(&self, key: &str) -> bool {
        let mut keys = self.action.get_context().keys();
        keys.any(|sent| self.report.hides(sent) && hidden::may_have_been(sent, key))
    }

    /// Whether a number is past a bound. What is no number is past every bound.
    fn is_past(&self, value: &Value, is_past: impl Fn(f64) -> bool) -> Answer {
        match json::number(value) {
            Some(number) => Answer::yes_if(is_past(number)),
            None if self.is_hidden(value) => Answer::Hidden,
            None => Answer::Yes,
        }
    }
}

/// Something safer to do, as the service's reply gives it.
pub(super) struct Alternative {
    pub kind: &'static str,
    pub description: String,
}

impl Condition {
    pub fn fires(&self, facts: &Facts<'_>) -> Answer {
        match self {
            Self::ActionType(actions) => actions.cover(facts),
            Self::ContextMatch(rule) => rule.is_unmet(facts),
            Self::NameLists(lists) => lists.refuse_context(facts),
            Self::Redactions(limits) => limits.are_broken(facts.report),
            Self::SensitiveData(data) => data.is_in(facts.action.get_payload(), facts.report),
            Self::Spend { max_amount } => {
                let is_over = |cost| facts.is_past(cost, |cost| cost > *max_amount);
                Answer::any(facts.action.costs().map(is_over))
            }
            Self::Threshold(threshold) => {
                let covered = threshold.actions.cover(facts);
                covered.and(|| threshold.is_passed(facts))
            }
            Self::OutsideHours(hours) => {
                let covered = hours.actions.cover(facts);
                covered.and(|| Answer::yes_if(hours.exclude((facts.now)())))
            }
        }
    }

    /// Whether the tool's name, or a context value that is already there, fires the rule.
    pub fn fires_for_any_payload(&self, facts: &Facts<'_>) -> bool {
        let is_settled = match self {
            Self::ActionType(_) | Self::NameLists(_) => true,
            Self::ContextMatch(rule) => facts.context(&rule.key).is_some(),
            _ => false,
        };
        is_settled && self.fires(facts) == Answer::Yes
    }

    /// Why the rule fired. The reason never quotes the action.
    pub fn reason(&self, facts: &Facts<'_>) -> String {
        match self {
            Self::ActionType(_) => "This type of action is not allowed.".into(),
            Self::ContextMatch(ContextMatch { key, .. }) => {
                format!("The context's `{key}` is missing or not among those allowed.")
            }
            Self::NameLists(lists) => format!("This {} is not approved.", lists.subject.name()),
            Self::Redactions(limits) => limits.why_broken(facts.report).unwrap_or_default(),
            Self::SensitiveData(_) => "The payload holds sensitive data.".into(),
            Self::Spend { max_amount } => {
                format!("The cost is above the limit of {max_amount}, or is not a number.")
            }
            Self::Threshold(Threshold { key, .. }) => {
                format!("The context's `{key}` is past its threshold, or is not a number.")
            }
            Self::OutsideHours(_) => "It is outside business hours.".into(),
        }
    }

    /// The actions that the rule is limited to, if its type names any.
    pub fn actions(&self) -> Option<&Actions> {
        match self {
            Self::ActionType(actions) => Some(actions),
            Self::Threshold(threshold) => Some(&threshold.actions),
            Self::OutsideHours(hours) => Some(&hours.actions),
            _ => None,
        }
    }

    pub fn alternative(&self) -> Option<Alternative> {
        match self {
            Self::NameLists(lists) => Some(lists.alternative()),
            Self::Spend { max_amount } => Some(Alternative {
                kind: "cost",
                description: format!("Keep the cost at {max_amount} or less."),
            }),
            Self::SensitiveData(_) | Self::Redactions(_) => Some(Alternative {
                kind: "sensitive_data",
                description: "Take the sensitive data out of the payload.".into(),
            }),
            _ => None,
        }
    }
}

pub(super) fn is_listed(list: &[String], name: &str) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(name))
}

/// A value as text, so that the tenant `7` and the tenant `"7"` are one.
pub(super) fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

#[derive(Debug)]
pub(super) struct ContextMatch {
    pub key: String,
    pub values: Vec<String>,
}

impl ContextMatch {
    fn is_unmet(&self, facts: &Facts<'_>) -> Answer {
        let Some(value) = facts.context(&self.key) else {
            return Answer::Yes;
        };
        if facts.is_hidden(value) {
            return Answer::Hidden;
        }
        let text = as_text(value);
        Answer::yes_if(!self.values.iter().any(|allowed| *allowed == text))
    }
}

/// What the names in [`NameLists`] are names of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Vendor,
    Country,
    Region,
}

impl Subject {
    fn name(self) -> &'static str {
        match self {
            Self::Vendor => "vendor",
            Self::Country => "country",
            Self::Region => "region",
        }
    }

    /// The context key that holds it, and that key's alias.
    pub fn context_keys(self) -> [&'static str; 2] {
        match self {
            Self::Vendor => ["vendor_id", "vendor_slug"],
            Self::Country => ["geo_country", "country_code"],
            Self::Region => ["region", "cloud_region"],
        }
    }
}

/// The vendors, countries or cloud regions that may and may not be used.
#[derive(Debug)]
pub(super) struct NameLists {
    pub subject: Subject,
    /// With none, any name that is not blocked passes.
    pub allowed: Vec<String>,
    pub blocked: Vec<String>,
}

impl NameLists {
    fn refuse_context(&self, facts: &Facts<'_>) -> Answer {
        let answers = self
            .subject
            .context_keys()
            .map(|key| match facts.context(key) {
                Some(Value::Array(names)) if !names.is_empty() => {
                    Answer::any(names.iter().map(|name| self.refuse(name, facts)))
                }
                Some(name) => self.refuse(name, facts),
                None => Answer::No,
            });
        Answer::any(answers)
    }

    fn refuse(&self, value: &Value, facts: &Facts<'_>) -> Answer {
        // What is no name at all fires the rule, as a non-number fires a rule on numbers.
        if value.is_array() || value.is_object() {
            return Answer::Yes;
        }
        let text = as_text(value);
        let name = text.trim();
        if facts.is_hidden(value) {
            let may_be_blocked = self
                .blocked
                .iter()
                .any(|blocked| hidden::may_have_been(name, blocked));
            if may_be_blocked || !self.allowed.is_empty() {
                return Answer::Hidden;
            }
        }
        let is_allowed = self.allowed.is_empty() || is_listed(&self.allowed, name);
        Answer::yes_if(!is_allowed || is_listed(&self.blocked, name))
    }

    fn alternative(&self) -> Alternative {
        let subject = self.subject.name();
        let description = if self.allowed.is_empty() {
            format!("Use another {subject}.")
        } else {
            format!("Use an approved {subject}: {}.", self.allowed.join(", "))
        };
        let kind = match self.subject {
            Subject::Vendor => "vendor",
            Subject::Country | Subject::Region => "region",
        };
        Alternative { kind, description }
    }
}

#[derive(Debug)]
pub(super) struct RedactionLimits {
    /// The most values of each kind that a payload may hold.
    pub max_counts: Vec<(String, u64)>,
    /// With none, any mode passes.
    pub allowed_modes: Vec<PayloadMode>,
    pub require_full: bool,
}

impl RedactionLimits {
    fn are_broken(&self, report: &Report) -> Answer {
        if self.why_broken(report).is_some() {
            Answer::Yes
        } else if report.is_incomplete && !self.max_counts.is_empty() {
            Answer::Hidden
        } else {
            Answer::No
        }
    }

    fn why_broken(&self, report: &Report) -> Option<String> {
        if let Some(mode) = &report.mode
            && !self.allow_mode(mode)
        {
            return Some("This payload mode is not allowed.".into());
        }
        for (kind, max_count) in &self.max_counts {
            if report.count(kind) <= *max_count as f64 {
                continue;
            }
            let reason = match max_count {
                0 => format!("The payload holds a value of the forbidden kind `{kind}`."),
                _ => format!("The payload holds more than {max_count} of the kind `{kind}`."),
            };
            return Some(reason);
        }
        None
    }

    fn allow_mode(&self, mode: &str) -> bool {
        if self.require_full && mode != PayloadMode::Full.name() {
            return false;
        }
        self.allowed_modes.is_empty()
            || self
                .allowed_modes
                .iter()
                .any(|allowed| allowed.name() == mode)
    }
}

#[derive(Debug)]
pub(super) struct Threshold {
    pub actions: Actions,
    pub key: String,
    pub gt: Option<f64>,
    pub gte: Option<f64>,
}

impl Threshold {
    fn is_passed(&self, facts: &Facts<'_>) -> Answer {
        let is_past = |number: f64| {
            self.gt.is_some_and(|bound| number > bound)
                || self.gte.is_some_and(|bound| number >= bound)
        };
        match facts.context(&self.key) {
            Some(value) => facts.is_past(value, is_past),
            None if facts.may_hide_key(&self.key) => Answer::Hidden,
            None => Answer::No,
        }
    }
}

#[derive(Debug)]
pub(super) struct BusinessHours {
    pub actions: Actions,
    pub zone: TimeZone,
    pub start: f64,
    /// The first hour that is outside.
    pub end: f64,
    pub weekdays_only: bool,
}

impl BusinessHours {
    fn exclude(&self, now: Timestamp) -> bool {
        let local = self.zone.to_datetime(now);
        let is_weekend = matches!(local.weekday(), Weekday::Saturday | Weekday::Sunday);
        if self.weekdays_only && is_weekend {
            return true;
        }
        let hour = f64::from(local.hour()) + f64::from(local.minute()) / 60.0;
        if self.start <= self.end {
            hour < self.start || hour >= self.end
        } else {
            // A night shift's hours wrap around midnight.
            hour < self.start && hour >= self.end
        }
    }
}
