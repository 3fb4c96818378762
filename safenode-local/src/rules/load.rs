//! Reads SafeNode's policy JSON. Whatever is not understood is refused, since ignoring it would
//! switch a rule off.

use safenode_sdk::{ConfigError, Decision};
use serde_json::Value;

use super::condition::Condition;
use super::rule_types::{RULE_TYPES, Section};
use super::score::{Bands, Factors, MAX_SCORE};
use super::{FIELDS, Rule, Rules};
use crate::node::Node;

pub(super) fn rules(value: &Value) -> Result<Rules, ConfigError> {
    let root = Node::root(value);
    root.refuse_unknown_fields(FIELDS)?;
    root.optional("version", Node::number)?;
    let weights = root.optional("weights", |node| factors(node, f64::MAX))?;
    let default = root.optional("default_decision", |node| {
        node.one_of("decision", Decision::ALL, Decision::name)
    })?;
    Ok(Rules {
        hard: root.list("hard_rules", |node| rule(node, Section::Hard))?,
        soft: root.list("soft_rules", |node| rule(node, Section::Soft))?,
        weights: weights.unwrap_or(Factors::DEFAULT_WEIGHTS),
        default: default.unwrap_or(Decision::Allow),
        bands: root
            .optional("decision_bands", bands)?
            .unwrap_or(Bands::DEFAULT),
    })
}

fn bands(node: &Node<'_>) -> Result<Bands, ConfigError> {
    node.refuse_unknown_fields(&["allow_max", "warn_max", "review_max"])?;
    let read = |name| node.optional(name, |node| node.number_up_to(MAX_SCORE));
    let bands = Bands {
        allow_max: read("allow_max")?.unwrap_or(Bands::DEFAULT.allow_max),
        warn_max: read("warn_max")?.unwrap_or(Bands::DEFAULT.warn_max),
        review_max: read("review_max")?.unwrap_or(Bands::DEFAULT.review_max),
    };
    let in_order = [bands.allow_max, bands.warn_max, bands.review_max];
    if !in_order.is_sorted() {
        return Err(node.refuse(format_args!(
            "the bands {in_order:?} must rise from `allow_max` to `review_max`"
        )));
    }
    Ok(bands)
}

fn factors(node: &Node<'_>, max: f64) -> Result<Factors, ConfigError> {
    node.refuse_unknown_fields(&["privacy", "carbon", "cost", "trust", "policy_fit"])?;
    let read = |name| node.optional(name, |node| node.number_up_to(max));
    Ok(Factors {
        privacy: read("privacy")?.unwrap_or(0.0),
        carbon: read("carbon")?.unwrap_or(0.0),
        cost: read("cost")?.unwrap_or(0.0),
        trust: read("trust")?.unwrap_or(0.0),
        policy_fit: read("policy_fit")?.unwrap_or(0.0),
    })
}

fn rule(node: &Node<'_>, section: Section) -> Result<Rule, ConfigError> {
    node.refuse_unknown_fields(&["id", "type", "params", "weight"])?;
    let type_name = node.require("type")?;
    let rule_type = type_name.one_of("rule type", RULE_TYPES, |rule_type| rule_type.name)?;
    if let Some(only_in) = rule_type.only_in
        && only_in != section
    {
        return Err(node.refuse(format_args!(
            "a rule of the type `{}` belongs in `{}`",
            rule_type.name,
            only_in.field()
        )));
    }
    let weight = weight(node, section)?;
    let params = node.require("params")?;
    params.refuse_unknown_fields(&[rule_type.params, &["message"]].concat())?;
    let condition = (rule_type.read)(&params)?;
    let id = node.require("id")?.name()?;
    let message = params.optional("message", Node::text)?;
    let factor_scores = params.optional("factor_scores", |node| factors(node, MAX_SCORE))?;
    Ok(Rule {
        id,
        place: node.place.clone(),
        message: message
            .filter(|text| !text.trim().is_empty())
            .map(String::from),
        factors: factor_scores.unwrap_or_else(|| default_factors(&condition, weight)),
        weight,
        condition,
    })
}

fn weight(rule: &Node<'_>, section: Section) -> Result<f64, ConfigError> {
    if section == Section::Soft {
        return rule.require("weight")?.number_up_to(MAX_SCORE);
    }
    match rule.get("weight") {
        Some(weight) => Err(weight
            .refuse("a hard rule always denies; remove its weight, or move it to `soft_rules`")),
        None => Ok(MAX_SCORE),
    }
}

/// A rule with no `factor_scores` puts its weight on the one factor that it is about.
fn default_factors(condition: &Condition, weight: f64) -> Factors {
    let mut factors = Factors::default();
    match condition {
        Condition::SensitiveData(_) => factors.privacy = weight,
        Condition::Spend { .. } => factors.cost = weight,
        _ => factors.policy_fit = weight,
    }
    factors
}
