//! SafeNode's ten rule types, and how each one's parameters are read.

use jiff::tz::TimeZone;
use safenode_sdk::{ConfigError, PayloadMode};

use super::actions::Actions;
use super::condition::{
    BusinessHours, Condition, ContextMatch, NameLists, RedactionLimits, Subject, Threshold, as_text,
};
use super::patterns::{Pattern, Patterns};
use super::sensitive::SensitiveData;
use crate::node::Node;

pub(super) const HOURS_IN_A_DAY: f64 = 24.0;
/// Any whole number up to this is exact as an `f64`.
const MAX_COUNT: f64 = 1e15;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Hard,
    Soft,
}

impl Section {
    pub fn field(self) -> &'static str {
        match self {
            Self::Hard => "hard_rules",
            Self::Soft => "soft_rules",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct RuleType {
    pub name: &'static str,
    /// `None` where either section will do.
    pub only_in: Option<Section>,
    pub params: &'static [&'static str],
    pub read: fn(&Node<'_>) -> Result<Condition, ConfigError>,
}

pub(super) const RULE_TYPES: &[RuleType] = &[
    RuleType {
        name: "action_type_match",
        only_in: Some(Section::Hard),
        params: &["action_types", "patterns"],
        read: action_type_match,
    },
    RuleType {
        name: "context_match",
        only_in: Some(Section::Hard),
        params: &["context_key", "values"],
        read: context_match,
    },
    RuleType {
        name: "blocked_vendor",
        only_in: Some(Section::Hard),
        params: &["blocked_slugs"],
        read: blocked_vendor,
    },
    RuleType {
        name: "unapproved_region_geo",
        only_in: Some(Section::Hard),
        params: &["allowed_countries", "blocked_countries"],
        read: countries,
    },
    RuleType {
        name: "unapproved_region_cloud",
        only_in: Some(Section::Hard),
        params: &["allowed_regions", "blocked_regions"],
        read: cloud_regions,
    },
    RuleType {
        name: "redaction_metadata",
        only_in: Some(Section::Hard),
        params: &[
            "forbidden_types",
            "max_counts",
            "allowed_payload_modes",
            "require_full_payload",
        ],
        read: redaction_metadata,
    },
    RuleType {
        name: "sensitive_data",
        only_in: None,
        params: &["patterns", "forbidden_keys", "field_names"],
        read: sensitive_data,
    },
    RuleType {
        name: "spend_threshold",
        only_in: None,
        params: &["max_amount"],
        read: spend_threshold,
    },
    RuleType {
        name: "action_type_context_threshold",
        only_in: Some(Section::Soft),
        params: &[
            "action_types",
            "patterns",
            "context_key",
            "gt",
            "gte",
            "factor_scores",
        ],
        read: context_threshold,
    },
    RuleType {
        name: "action_type_business_hours",
        only_in: Some(Section::Soft),
        params: &[
            "action_types",
            "patterns",
            "timezone",
            "start_hour",
            "end_hour",
            "weekdays_only",
        ],
        read: business_hours,
    },
];

fn actions(params: &Node<'_>) -> Result<Actions, ConfigError> {
    if params.get("action_types").is_none() && params.get("patterns").is_none() {
        return Ok(Actions::All);
    }
    let names = params.list("action_types", Node::name)?;
    Ok(Actions::listed(names, params.list("patterns", Node::glob)?))
}

fn action_type_match(params: &Node<'_>) -> Result<Condition, ConfigError> {
    match actions(params)? {
        Actions::All => Err(params.refuse("give `action_types` or `patterns`")),
        listed => Ok(Condition::ActionType(listed)),
    }
}

fn context_match(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let list = params.require("values")?;
    Ok(Condition::ContextMatch(ContextMatch {
        values: list.items(|node| Ok(as_text(node.value).into_owned()))?,
        key: params.require("context_key")?.name()?,
    }))
}

fn blocked_vendor(params: &Node<'_>) -> Result<Condition, ConfigError> {
    Ok(Condition::NameLists(NameLists {
        subject: Subject::Vendor,
        allowed: Vec::new(),
        blocked: params.list("blocked_slugs", Node::name)?,
    }))
}

fn countries(params: &Node<'_>) -> Result<Condition, ConfigError> {
    Ok(Condition::NameLists(NameLists {
        subject: Subject::Country,
        allowed: params.list("allowed_countries", Node::name)?,
        blocked: params.list("blocked_countries", Node::name)?,
    }))
}

fn cloud_regions(params: &Node<'_>) -> Result<Condition, ConfigError> {
    Ok(Condition::NameLists(NameLists {
        subject: Subject::Region,
        allowed: params.list("allowed_regions", Node::name)?,
        blocked: params.list("blocked_regions", Node::name)?,
    }))
}

fn redaction_metadata(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let mut max_counts = Vec::new();
    for kind in params.list("forbidden_types", Node::name)? {
        max_counts.push((kind, 0));
    }
    if let Some(counts) = params.get("max_counts") {
        for (kind, count) in counts.entries()? {
            max_counts.push((kind.to_owned(), count.number_up_to(MAX_COUNT)? as u64));
        }
    }
    let allowed_modes = params.list("allowed_payload_modes", |node| {
        node.one_of("payload mode", PayloadMode::ALL, PayloadMode::name)
    })?;
    Ok(Condition::Redactions(RedactionLimits {
        max_counts,
        allowed_modes,
        require_full: params.flag("require_full_payload")?,
    }))
}

fn sensitive_data(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let patterns = params.list("patterns", pattern)?;
    Ok(Condition::SensitiveData(Box::new(SensitiveData {
        patterns: Patterns::new(patterns).map_err(|error| params.refuse(error))?,
        forbidden_keys: params.list("forbidden_keys", Node::name)?,
        field_names: params.list("field_names", Node::name)?,
    })))
}

fn pattern(node: &Node<'_>) -> Result<Pattern, ConfigError> {
    let source = without_delimiters(node.text()?);
    Pattern::parse(&source).map_err(|fault| {
        node.refuse(format_args!(
            "`{source}` is no regular expression that can run here: {fault}"
        ))
    })
}

/// The hosted service is written in PHP, where a pattern is `/body/flags`. Taken literally, such a
/// pattern would never match.
fn without_delimiters(pattern: &str) -> String {
    if let Some(rest) = pattern.strip_prefix('/')
        && let Some((body, flags)) = rest.rsplit_once('/')
        && !body.is_empty()
    {
        if flags.is_empty() {
            return body.to_owned();
        }
        if flags.chars().all(|flag| "imsxu".contains(flag)) {
            return format!("(?{flags}){body}");
        }
    }
    pattern.to_owned()
}

fn spend_threshold(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let max_amount = params.require("max_amount")?.number()?;
    Ok(Condition::Spend { max_amount })
}

fn context_threshold(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let gt = params.optional("gt", Node::number)?;
    let gte = params.optional("gte", Node::number)?;
    if gt.is_none() && gte.is_none() {
        return Err(params.refuse("give `gt` or `gte`"));
    }
    Ok(Condition::Threshold(Threshold {
        actions: actions(params)?,
        key: params.require("context_key")?.name()?,
        gt,
        gte,
    }))
}

fn business_hours(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let zone = params.optional("timezone", time_zone)?;
    Ok(Condition::OutsideHours(BusinessHours {
        actions: actions(params)?,
        zone: zone.unwrap_or(TimeZone::UTC),
        start: params.require("start_hour")?.number_up_to(HOURS_IN_A_DAY)?,
        end: params.require("end_hour")?.number_up_to(HOURS_IN_A_DAY)?,
        weekdays_only: params.flag("weekdays_only")?,
    }))
}

fn time_zone(node: &Node<'_>) -> Result<TimeZone, ConfigError> {
    let name = node.name()?;
    TimeZone::get(&name).map_err(|_| {
        node.refuse(format_args!(
            "the time zone `{name}` is unknown; use a name such as `Europe/Paris`"
        ))
    })
}
