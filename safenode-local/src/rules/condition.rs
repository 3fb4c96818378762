//! When each of SafeNode's ten rule types fires.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use safenode_sdk::{Action, Glob, PayloadMode, json};
use serde_json::Value;

use super::sensitive::SensitiveData;
use crate::report::Report;

#[derive(Debug)]
pub(super) enum Condition {
    ActionType(Actions),
    ContextMatch(ContextMatch),
    NameLists(NameLists),
    Redactions(RedactionLimits),
    SensitiveData(SensitiveData),
    Spend { max_amount: f64 },
    Threshold(Threshold),
    OutsideHours(BusinessHours),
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
}

/// Something safer to do, as the service's reply gives it.
pub(super) struct Alternative {
    pub kind: &'static str,
    pub description: String,
}

impl Condition {
    /// Why the rule fires, if it does. The reason never quotes the action.
    pub fn why_it_fires(&self, facts: &Facts<'_>) -> Option<String> {
        match self {
            Self::ActionType(actions) if actions.cover(facts.action) => {
                Some("This type of action is not allowed.".into())
            }
            Self::ContextMatch(rule) if !rule.is_met(facts) => Some(format!(
                "The context's `{}` is missing or not among those allowed.",
                rule.key
            )),
            Self::NameLists(lists) if lists.refuse_context(facts) => {
                Some(format!("This {} is not approved.", lists.subject.name()))
            }
            Self::Redactions(limits) => limits.why_broken(facts.report),
            Self::SensitiveData(data) if data.is_in(facts.action.get_payload()) => {
                Some("The payload holds sensitive data.".into())
            }
            Self::Spend { max_amount } if costs_more(facts.action, *max_amount) => Some(format!(
                "The cost is above the limit of {max_amount}, or is not a number."
            )),
            Self::Threshold(threshold) if threshold.is_passed(facts) => Some(format!(
                "The context's `{}` is past its threshold, or is not a number.",
                threshold.key
            )),
            Self::OutsideHours(hours) if hours.exclude(facts) => {
                Some("It is outside business hours.".into())
            }
            _ => None,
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

fn costs_more(action: &Action, max_amount: f64) -> bool {
    let mut costs = action.costs().map(json::number);
    costs.any(|cost| cost.is_none_or(|cost| cost > max_amount))
}

/// The actions that a rule applies to.
#[derive(Debug)]
pub(super) enum Actions {
    All,
    Listed {
        names: Vec<String>,
        patterns: Vec<Glob>,
    },
}

impl Actions {
    fn cover(&self, action: &Action) -> bool {
        let Self::Listed { names, patterns } = self else {
            return true;
        };
        let name = action.name().trim();
        is_listed(names, name) || patterns.iter().any(|pattern| pattern.matches(name))
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::All => false,
            Self::Listed { names, patterns } => names.is_empty() && patterns.is_empty(),
        }
    }
}

#[derive(Debug)]
pub(super) struct ContextMatch {
    pub key: String,
    pub values: Vec<String>,
}

impl ContextMatch {
    fn is_met(&self, facts: &Facts<'_>) -> bool {
        let Some(value) = facts.context(&self.key) else {
            return false;
        };
        let text = as_text(value);
        self.values.iter().any(|allowed| *allowed == text)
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
    fn refuse_context(&self, facts: &Facts<'_>) -> bool {
        let keys = self.subject.context_keys();
        keys.iter().any(|key| match facts.context(key) {
            Some(Value::Array(names)) if !names.is_empty() => {
                names.iter().any(|name| self.refuse(name))
            }
            Some(name) => self.refuse(name),
            None => false,
        })
    }

    fn refuse(&self, value: &Value) -> bool {
        // What is no name at all fires the rule, as a non-number fires a rule on numbers.
        if value.is_array() || value.is_object() {
            return true;
        }
        let text = as_text(value);
        let name = text.trim();
        let is_allowed = self.allowed.is_empty() || is_listed(&self.allowed, name);
        !is_allowed || is_listed(&self.blocked, name)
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
    fn why_broken(&self, report: &Report) -> Option<String> {
        if let Some(mode) = &report.mode
            && !self.allow_mode(mode)
        {
            return Some("This payload mode is not allowed.".into());
        }
        for (kind, max_count) in &self.max_counts {
            let is_over = report.counts.iter().any(|(found, count)| {
                found.eq_ignore_ascii_case(kind) && *count > *max_count as f64
            });
            if !is_over {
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
    fn is_passed(&self, facts: &Facts<'_>) -> bool {
        if !self.actions.cover(facts.action) {
            return false;
        }
        let Some(value) = facts.context(&self.key) else {
            return false;
        };
        let Some(number) = json::number(value) else {
            return true;
        };
        self.gt.is_some_and(|bound| number > bound) || self.gte.is_some_and(|bound| number >= bound)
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
    fn exclude(&self, facts: &Facts<'_>) -> bool {
        if !self.actions.cover(facts.action) {
            return false;
        }
        let local = self.zone.to_datetime((facts.now)());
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
