//! Reads SafeNode's policy JSON. Whatever is not understood is refused, since ignoring it would switch a rule off.

use jiff::tz::TimeZone;
use regex::{Regex, RegexSet};
use safenode_sdk::Glob;
use safenode_sdk::{ConfigError, Decision, PayloadMode};
use serde_json::Value;

use super::condition::{Actions, Condition, SensitiveData, scalar};
use super::{COST, FACTORS, FIELDS, POLICY_FIT, PRIVACY, Rule, Rules};
use crate::node::Node;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hard,
    Soft,
}

#[derive(Clone, Copy)]
struct RuleType {
    name: &'static str,
    /// `None` where either will do.
    section: Option<Section>,
    params: &'static [&'static str],
    read: fn(&Node<'_>) -> Result<Condition, ConfigError>,
}

const fn rule_type(
    name: &'static str,
    section: Option<Section>,
    params: &'static [&'static str],
    read: fn(&Node<'_>) -> Result<Condition, ConfigError>,
) -> RuleType {
    RuleType {
        name,
        section,
        params,
        read,
    }
}

const HARD: Option<Section> = Some(Section::Hard);
const SOFT: Option<Section> = Some(Section::Soft);
const TYPES: &[RuleType] = &[
    rule_type(
        "action_type_match",
        HARD,
        &["action_types", "patterns"],
        action_type_match,
    ),
    rule_type(
        "context_match",
        HARD,
        &["context_key", "values"],
        context_match,
    ),
    rule_type("blocked_vendor", HARD, &["blocked_slugs"], |params| {
        listed(params, "vendor", ["vendor_id", "vendor_slug"], "slugs")
    }),
    rule_type(
        "unapproved_region_geo",
        HARD,
        &["allowed_countries", "blocked_countries"],
        |params| {
            listed(
                params,
                "country",
                ["geo_country", "country_code"],
                "countries",
            )
        },
    ),
    rule_type(
        "unapproved_region_cloud",
        HARD,
        &["allowed_regions", "blocked_regions"],
        |params| listed(params, "region", ["region", "cloud_region"], "regions"),
    ),
    rule_type(
        "redaction_metadata",
        HARD,
        &[
            "forbidden_types",
            "max_counts",
            "allowed_payload_modes",
            "require_full_payload",
        ],
        redactions,
    ),
    rule_type(
        "sensitive_data",
        None,
        &["patterns", "forbidden_keys", "field_names"],
        sensitive_data,
    ),
    rule_type("spend_threshold", None, &["max_amount"], |params| {
        Ok(Condition::Spend {
            most: params.require("max_amount")?.number()?,
        })
    }),
    rule_type(
        "action_type_context_threshold",
        SOFT,
        &[
            "action_types",
            "patterns",
            "context_key",
            "gt",
            "gte",
            "factor_scores",
        ],
        threshold,
    ),
    rule_type(
        "action_type_business_hours",
        SOFT,
        &[
            "action_types",
            "patterns",
            "timezone",
            "start_hour",
            "end_hour",
            "weekdays_only",
        ],
        hours,
    ),
];

pub(super) fn rules(value: &Value) -> Result<Rules, ConfigError> {
    let root = Node::root(value);
    root.only(FIELDS)?.optional("version", Node::number)?;
    let weights = root
        .optional("weights", |node| factors(node, f64::MAX))?
        .unwrap_or([25.0, 15.0, 20.0, 20.0, 20.0]);
    let default = root.optional("default_decision", |node| {
        node.one_of("decision", Decision::ALL, Decision::name)
    })?;
    Ok(Rules {
        hard: root.list("hard_rules", |node| rule(node, Section::Hard))?,
        soft: root.list("soft_rules", |node| rule(node, Section::Soft))?,
        weights,
        default: default.unwrap_or(Decision::Allow),
        bands: root
            .optional("decision_bands", bands)?
            .unwrap_or(DEFAULT_BANDS),
    })
}

const DEFAULT_BANDS: [f64; 3] = [30.0, 50.0, 75.0];

fn bands(node: &Node<'_>) -> Result<[f64; 3], ConfigError> {
    let names = ["allow_max", "warn_max", "review_max"];
    let mut bands = DEFAULT_BANDS;
    for (band, name) in bands.iter_mut().zip(names) {
        *band = node
            .only(&names)?
            .optional(name, |node| node.number_up_to(100.0))?
            .unwrap_or(*band);
    }
    if bands.is_sorted() {
        Ok(bands)
    } else {
        Err(node.refuse(format_args!(
            "the bands {bands:?} must rise from `allow_max` to `review_max`"
        )))
    }
}

fn factors(node: &Node<'_>, most: f64) -> Result<[f64; 5], ConfigError> {
    let mut scores = [0.0; 5];
    for (score, name) in scores.iter_mut().zip(FACTORS) {
        *score = node
            .only(&FACTORS)?
            .optional(name, |node| node.number_up_to(most))?
            .unwrap_or(0.0);
    }
    Ok(scores)
}

fn rule(node: &Node<'_>, section: Section) -> Result<Rule, ConfigError> {
    node.only(&["id", "type", "params", "weight"])?;
    let kind = node
        .require("type")?
        .one_of("rule type", TYPES, |kind| kind.name)?;
    if kind.section.is_some_and(|only| only != section) {
        let home = if section == Section::Hard {
            "soft_rules"
        } else {
            "hard_rules"
        };
        return Err(node.refuse(format_args!(
            "a rule of the type `{}` belongs in `{home}`",
            kind.name
        )));
    }
    let weight = match (section, node.get("weight")) {
        (Section::Soft, _) => node.require("weight")?.number_up_to(100.0)?,
        (Section::Hard, None) => 100.0,
        (Section::Hard, Some(weight)) => {
            return Err(weight.refuse(
                "a hard rule always denies; remove its weight, or move it to `soft_rules`",
            ));
        }
    };
    let params = node.require("params")?;
    let condition = (kind.read)(params.only(&[kind.params, &["message"]].concat())?)?;
    let factor = match condition {
        Condition::SensitiveData(_) => PRIVACY,
        Condition::Spend { .. } => COST,
        _ => POLICY_FIT,
    };
    let own_factor = std::array::from_fn(|index| if index == factor { weight } else { 0.0 });
    Ok(Rule {
        id: node.require("id")?.name()?,
        place: node.place.clone(),
        message: params
            .optional("message", Node::text)?
            .filter(|text| !text.trim().is_empty())
            .map(String::from),
        factors: params
            .optional("factor_scores", |node| factors(node, 100.0))?
            .unwrap_or(own_factor),
        weight,
        condition,
    })
}

fn actions(params: &Node<'_>) -> Result<Actions, ConfigError> {
    let lists = (
        params.list("action_types", Node::name)?,
        params.list("patterns", |node| node.name().map(Glob::new))?,
    );
    Ok(Actions(
        (params.get("action_types").is_some() || params.get("patterns").is_some()).then_some(lists),
    ))
}

fn action_type_match(params: &Node<'_>) -> Result<Condition, ConfigError> {
    match actions(params)? {
        Actions(None) => Err(params.refuse("give `action_types` or `patterns`")),
        actions => Ok(Condition::ActionType(actions)),
    }
}

fn context_match(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let values = params
        .require("values")?
        .items(|node| Ok(scalar(node.value)))?;
    Ok(Condition::ContextMatch {
        key: params.require("context_key")?.name()?,
        values,
    })
}

fn listed(
    params: &Node<'_>,
    what: &'static str,
    keys: [&'static str; 2],
    plural: &str,
) -> Result<Condition, ConfigError> {
    let list = |verb| params.list(&format!("{verb}_{plural}"), Node::name);
    Ok(Condition::Listed {
        what,
        keys,
        allowed: list("allowed")?,
        blocked: list("blocked")?,
    })
}

fn redactions(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let mut limits = params.list("forbidden_types", |node| Ok((node.name()?, 0)))?;
    if let Some(counts) = params.get("max_counts") {
        for (kind, most) in counts.entries()? {
            limits.push((kind.into(), most.number_up_to(1e15)? as u64));
        }
    }
    let modes = params.list("allowed_payload_modes", |node| {
        node.one_of("payload mode", PayloadMode::ALL, PayloadMode::name)
    })?;
    Ok(Condition::Redactions {
        limits,
        modes,
        require_full: params
            .optional("require_full_payload", Node::flag)?
            .unwrap_or(false),
    })
}

fn sensitive_data(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let patterns = params.list("patterns", |node| {
        let pattern = without_delimiters(node.text()?);
        // The parser's last line names the fault; the lines above it repeat the pattern.
        let fault = |error: regex::Error| {
            node.refuse(format_args!(
                "`{pattern}` is no regular expression that can run here: {}",
                error.to_string().lines().last().unwrap_or_default()
            ))
        };
        Regex::new(&pattern).map_err(fault)?;
        Ok(pattern)
    })?;
    Ok(Condition::SensitiveData(SensitiveData {
        patterns: RegexSet::new(patterns).map_err(|error| params.refuse(error))?,
        forbidden_keys: params.list("forbidden_keys", Node::name)?,
        field_names: params.list("field_names", Node::name)?,
    }))
}

/// The hosted service is written in PHP, where a pattern is `/body/flags`. Taken literally, it would never match.
fn without_delimiters(pattern: &str) -> String {
    match pattern
        .strip_prefix('/')
        .and_then(|rest| rest.rsplit_once('/'))
    {
        Some((body, "")) if !body.is_empty() => body.into(),
        Some((body, flags))
            if !body.is_empty() && flags.chars().all(|flag| "imsxu".contains(flag)) =>
        {
            format!("(?{flags}){body}")
        }
        _ => pattern.into(),
    }
}

fn threshold(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let (gt, gte) = (
        params.optional("gt", Node::number)?,
        params.optional("gte", Node::number)?,
    );
    if gt.or(gte).is_none() {
        return Err(params.refuse("give `gt` or `gte`"));
    }
    Ok(Condition::Threshold {
        actions: actions(params)?,
        key: params.require("context_key")?.name()?,
        gt,
        gte,
    })
}

fn hours(params: &Node<'_>) -> Result<Condition, ConfigError> {
    let zone = params.optional("timezone", |node| {
        let name = node.name()?;
        TimeZone::get(&name).map_err(|_| {
            node.refuse(format_args!(
                "the time zone `{name}` is unknown; use a name such as `Europe/Paris`"
            ))
        })
    })?;
    Ok(Condition::OutsideHours {
        actions: actions(params)?,
        zone: zone.unwrap_or(TimeZone::UTC),
        start: params.require("start_hour")?.number_up_to(24.0)?,
        end: params.require("end_hour")?.number_up_to(24.0)?,
        weekdays_only: params
            .optional("weekdays_only", Node::flag)?
            .unwrap_or(false),
    })
}
