//! When each of SafeNode's ten rule types fires.

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use regex::RegexSet;
use safenode_sdk::Glob;
use safenode_sdk::json::number;
use safenode_sdk::{Action, PayloadMode};
use serde_json::Value;

#[derive(Debug)]
pub(super) enum Condition {
    ActionType(Actions),
    ContextMatch {
        key: String,
        values: Vec<String>,
    },
    /// Vendors, countries and cloud regions: a context key, its alias, and two lists.
    Listed {
        what: &'static str,
        keys: [&'static str; 2],
        allowed: Vec<String>,
        blocked: Vec<String>,
    },
    Redactions {
        limits: Vec<(String, u64)>,
        modes: Vec<PayloadMode>,
        require_full: bool,
    },
    SensitiveData(SensitiveData),
    Spend {
        most: f64,
    },
    Threshold {
        actions: Actions,
        key: String,
        gt: Option<f64>,
        gte: Option<f64>,
    },
    OutsideHours {
        actions: Actions,
        zone: TimeZone,
        start: f64,
        end: f64,
        weekdays_only: bool,
    },
}

/// `None` where the rule names no actions, and so covers them all.
#[derive(Debug)]
pub(super) struct Actions(pub Option<(Vec<String>, Vec<Glob>)>);

#[derive(Debug)]
pub(super) struct SensitiveData {
    pub patterns: RegexSet,
    pub forbidden_keys: Vec<String>,
    pub field_names: Vec<String>,
}

/// What redaction took, or would take, out of the payload.
#[derive(Default)]
pub(crate) struct Report {
    /// `None` in process, where nothing is sent and the policy sees everything.
    pub mode: Option<String>,
    pub counts: Vec<(String, f64)>,
}

pub(super) struct Facts<'a> {
    pub action: &'a Action,
    pub report: &'a Report,
    pub now: &'a dyn Fn() -> Timestamp,
}

fn lists(list: &[String], name: &str) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(name))
}

/// A scalar as text, so that the tenant `7` and the tenant `"7"` are one.
pub(super) fn scalar(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

impl Actions {
    fn cover(&self, action: &Action) -> bool {
        let name = action.name().trim();
        self.0.as_ref().is_none_or(|(names, globs)| {
            lists(names, name) || globs.iter().any(|glob| glob.matches(name))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|(names, globs)| names.is_empty() && globs.is_empty())
    }
}

impl SensitiveData {
    fn is_in(&self, value: &Value, searched: bool) -> bool {
        match value {
            Value::Object(object) => object.iter().any(|(key, member)| {
                lists(&self.forbidden_keys, key)
                    || searched && self.patterns.is_match(key)
                    || self.is_in(member, searched || lists(&self.field_names, key))
            }),
            Value::Array(items) => items.iter().any(|item| self.is_in(item, searched)),
            Value::String(text) => searched && self.patterns.is_match(text),
            Value::Number(number) => searched && self.patterns.is_match(&number.to_string()),
            Value::Bool(_) | Value::Null => false,
        }
    }
}

impl Condition {
    /// Why the rule fires, if it does. The reason never quotes the action.
    pub fn fires(
        &self,
        Facts {
            action,
            report,
            now,
        }: &Facts<'_>,
    ) -> Option<String> {
        let context = |key: &str| {
            action
                .get_context()
                .get(key)
                .filter(|value| !value.is_null())
        };
        match self {
            Self::ActionType(actions) => actions
                .cover(action)
                .then(|| "This type of action is not allowed.".into()),
            Self::ContextMatch { key, values } => {
                let listed = context(key).is_some_and(|value| values.contains(&scalar(value)));
                (!listed).then(|| {
                    format!("The context's `{key}` is missing or not among those allowed.")
                })
            }
            Self::Listed {
                what,
                keys,
                allowed,
                blocked,
            } => {
                let fails = |value: &Value| {
                    let name = scalar(value);
                    // What is no name at all fires the rule, as a non-number does.
                    value.is_array()
                        || value.is_object()
                        || lists(blocked, name.trim())
                        || !allowed.is_empty() && !lists(allowed, name.trim())
                };
                let given = keys.iter().filter_map(|key| context(key));
                let mut each = given.flat_map(|value| {
                    value
                        .as_array()
                        .filter(|names| !names.is_empty())
                        .map_or(std::slice::from_ref(value), Vec::as_slice)
                });
                each.any(fails)
                    .then(|| format!("This {what} is not approved."))
            }
            Self::Redactions {
                limits,
                modes,
                require_full,
            } => {
                let refused = |mode: &&str| {
                    *require_full && *mode != "full"
                        || !modes.is_empty() && !modes.iter().any(|listed| listed.name() == *mode)
                };
                if report.mode.as_deref().filter(refused).is_some() {
                    return Some("This payload mode is not allowed.".into());
                }
                let over = |(kind, most): &&(String, u64)| {
                    report.counts.iter().any(|(found, count)| {
                        found.eq_ignore_ascii_case(kind) && *count > *most as f64
                    })
                };
                limits.iter().find(over).map(|(kind, most)| match most {
                    0 => format!("The payload holds a value of the forbidden kind `{kind}`."),
                    _ => format!("The payload holds more than {most} of the kind `{kind}`."),
                })
            }
            Self::SensitiveData(data) => data
                .is_in(action.get_payload(), data.field_names.is_empty())
                .then(|| "The payload holds sensitive data.".into()),
            Self::Spend { most } => {
                let over = action
                    .costs()
                    .any(|cost| number(cost).is_none_or(|cost| cost > *most));
                over.then(|| format!("The cost is above the limit of {most}, or is not a number."))
            }
            Self::Threshold {
                actions,
                key,
                gt,
                gte,
            } => {
                let passes = |value: f64| {
                    gt.is_some_and(|bound| value > bound) || gte.is_some_and(|bound| value >= bound)
                };
                let fires = actions.cover(action) && number(context(key)?).is_none_or(passes);
                fires.then(|| {
                    format!("The context's `{key}` is past its threshold, or is not a number.")
                })
            }
            Self::OutsideHours {
                actions,
                zone,
                start,
                end,
                weekdays_only,
            } => {
                let local = zone.to_datetime(actions.cover(action).then(now)?);
                let hour = f64::from(local.hour()) + f64::from(local.minute()) / 60.0;
                // A night shift's hours wrap around midnight.
                let inside = if start <= end {
                    *start <= hour && hour < *end
                } else {
                    *start <= hour || hour < *end
                };
                let weekend = matches!(local.weekday(), Weekday::Saturday | Weekday::Sunday);
                (!inside || *weekdays_only && weekend)
                    .then(|| "It is outside business hours.".into())
            }
        }
    }
}
