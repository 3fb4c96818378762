//! Reads a policy's tables.

use std::collections::HashSet;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use safenode_sdk::approvals::Quorum;
use safenode_sdk::redact::Redactor;
use safenode_sdk::{ConfigError, Decision, Glob, PolicyDigest};
use serde_json::{Map, Value};

use super::index::Index;
use super::limit::{self, Counter};
use super::results::LoadedResults;
use super::{Effect, Loaded, LoadedRule, cases};
use crate::condition::Expression;
use crate::node::Node;
use crate::tools::{TierSource, load_rules};
use crate::workspace;

const FIELDS: &[&str] = &[
    "version",
    "default",
    "tools",
    "rule",
    "limit",
    "approvals",
    "results",
    "workspace",
    "test",
];
const RULE_FIELDS: &[&str] = &[
    "id",
    "tools",
    "when",
    "then",
    "message",
    "label",
    "approvers",
    "others_only",
];

/// The id under which the policy's `default` is reported.
pub(super) const DEFAULT_ID: &str = "default";
const LONGEST_NAME: usize = 100;
const MOST_APPROVERS: u8 = 20;

pub(super) fn policy(root: &Node<'_>, digest: PolicyDigest) -> Result<Loaded, ConfigError> {
    // First, so that a newer file is not blamed for its fields.
    if let Some(version) = root.get("version")
        && version.value.as_f64() != Some(1.0)
    {
        return Err(version.refuse("this release reads only `version = 1`"));
    }
    root.refuse_unknown_fields(FIELDS)?;
    if root.get("version").is_none() {
        return Err(root.refuse("`version` is missing; start the file with `version = 1`"));
    }

    let no_tools = Value::Object(Map::new());
    let tools = root.get("tools").unwrap_or(Node::root(&no_tools));
    let mut ids = HashSet::new();
    let mut rules = root.list("rule", |table| rule(table, &mut ids))?;
    rules.extend(root.list("limit", |table| limit(table, &mut ids))?);

    let mut awaited_successes = Vec::new();
    for expression in rules.iter().flat_map(LoadedRule::expressions) {
        awaited_successes.extend_from_slice(expression.awaited_successes());
    }
    let index = Index::new(rules.iter().map(|rule| rule.tools.as_slice()));
    Ok(Loaded {
        default: root
            .optional("default", decision)?
            .unwrap_or(Decision::Allow),
        tools: load_rules(&tools, TierSource::Verbs)?,
        workspace: root.optional("workspace", workspace::Settings::load)?,
        index: index.map_err(|error| root.refuse(error))?,
        reads_history: rules.iter().any(LoadedRule::reads_history),
        awaited_successes,
        approval_lifetime: root.optional("approvals", approval_lifetime)?.flatten(),
        results: root.optional("results", LoadedResults::load)?,
        cases: root.list("test", cases::load)?,
        rules,
        digest,
    })
}

fn rule(table: &Node<'_>, ids: &mut HashSet<String>) -> Result<LoadedRule, ConfigError> {
    let table = &with_owner(table, "rule");
    table.refuse_unknown_fields(RULE_FIELDS)?;
    let effect = Effect {
        then: table.optional("then", decision)?,
        message: table.optional("message", Node::name)?,
        label: table.optional("label", plain_name)?,
        quorum: quorum(table)?,
        counter: None,
    };
    if effect.then.is_none() && effect.label.is_none() {
        return Err(table.refuse("`then` is missing; write allow, warn, review or deny"));
    }
    if effect.quorum != Quorum::ANYONE && effect.then != Some(Decision::Review) {
        return Err(table.refuse("`approvers` and `others_only` need `then = \"review\"`"));
    }
    with_effect(table, ids, effect)
}

fn limit(table: &Node<'_>, ids: &mut HashSet<String>) -> Result<LoadedRule, ConfigError> {
    let table = &with_owner(table, "limit");
    table.refuse_unknown_fields(limit::FIELDS)?;
    let effect = Effect {
        counter: Some(Counter::load(table)?),
        ..Effect::default()
    };
    with_effect(table, ids, effect)
}

/// Reads the fields that rules and limits share.
fn with_effect(
    table: &Node<'_>,
    ids: &mut HashSet<String>,
    effect: Effect,
) -> Result<LoadedRule, ConfigError> {
    Ok(LoadedRule {
        id: unique_id(table, ids)?,
        tools: tools(table)?,
        when: table.optional("when", expression)?,
        effect,
    })
}

/// The table, whose errors will name its id if it has one.
fn with_owner<'a>(table: &Node<'a>, what: &'static str) -> Node<'a> {
    match table.value.get("id").and_then(Value::as_str) {
        Some(id) => table.owned_by(what, id),
        None => table.clone(),
    }
}

fn unique_id(table: &Node<'_>, ids: &mut HashSet<String>) -> Result<String, ConfigError> {
    let node = table.require("id")?;
    let id = plain_name(&node)?;
    if id == DEFAULT_ID || id.starts_with('(') {
        return Err(node.refuse("this id is kept for the gate's own use; choose another"));
    }
    if !ids.insert(id.clone()) {
        return Err(node.refuse("the id is used twice; give each its own"));
    }
    Ok(id)
}

/// An id or a label. It must read the same in messages and records, which are redacted.
fn plain_name(node: &Node<'_>) -> Result<String, ConfigError> {
    let name = node.name()?;
    if name.len() > LONGEST_NAME || Redactor::new().scrub(&name) != name {
        return Err(node.refuse("this must be a short name, with no secret or address in it"));
    }
    Ok(name)
}

/// With no `tools`, a rule is for every tool.
fn tools(table: &Node<'_>) -> Result<Vec<Glob>, ConfigError> {
    let Some(list) = table.get("tools") else {
        return Ok(vec![Glob::new("*")]);
    };
    let patterns = list.items(Node::glob)?;
    if patterns.is_empty() {
        return Err(list.refuse(r#"`tools` is empty; name some, or write ["*"]"#));
    }
    Ok(patterns)
}

pub(super) fn decision(node: &Node<'_>) -> Result<Decision, ConfigError> {
    node.one_of("decision", Decision::ALL, Decision::name)
}

pub(super) fn expression(node: &Node<'_>) -> Result<Expression, ConfigError> {
    Expression::compile(node.text()?)
        .map_err(|mistake| node.refuse_part(mistake.place, mistake.message))
}

fn quorum(table: &Node<'_>) -> Result<Quorum, ConfigError> {
    let mut quorum = Quorum::ANYONE;
    if let Some(node) = table.get("approvers") {
        let people = node
            .value
            .as_u64()
            .and_then(|people| u8::try_from(people).ok());
        let people = people.filter(|people| (1..=MOST_APPROVERS).contains(people));
        quorum = Quorum::of(people.ok_or_else(|| node.refuse("write a number from 1 to 20"))?);
    }
    if table.flag("others_only")? {
        quorum = quorum.others_only();
    }
    Ok(quorum)
}

fn approval_lifetime(table: &Node<'_>) -> Result<Option<Duration>, ConfigError> {
    table.refuse_unknown_fields(&["expires"])?;
    table.optional("expires", |node| {
        length_of_time(node.text()?).ok_or_else(|| node.refuse("write a length such as 90m or 24h"))
    })
}

pub(super) fn length_of_time(text: &str) -> Option<Duration> {
    let span: Span = text.trim().parse().ok()?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    length.is_positive().then(|| length.unsigned_abs())
}
