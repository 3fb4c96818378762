//! Reads the tool policy's JSON. What the hosted service would read as "allow everything" by accident is refused.

use std::collections::HashMap;

use safenode_sdk::Glob;
use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::{ConfigError, Decision, Tier};
use serde_json::Value;

use super::Rules;
use super::egress::{DETECTED, Egress, IP_ADDRESS, UNDETECTED};
use crate::node::Node;

const FIELDS: &[&str] = &[
    "mode",
    "allow",
    "deny",
    "authorized_tier",
    "risk_tiers",
    "approval_tiers",
    "pii_egress",
    "tiers",
    "destructive",
];

fn tier(node: &Node<'_>) -> Result<Tier, ConfigError> {
    node.one_of("tier", Tier::ALL, Tier::name)
}

fn glob(node: &Node<'_>) -> Result<Glob, ConfigError> {
    node.name().map(Glob::new)
}

pub(super) fn rules(value: &Value) -> Result<Rules, ConfigError> {
    let root = Node::root(value);
    let allow = root.only(FIELDS)?.list("allow", glob)?;
    let is_allowlist = match root
        .optional("mode", |node| node.word("mode", &["allowlist", "denylist"]))?
    {
        Some("allowlist") if allow.is_empty() => {
            return Err(root.refuse(r#"the allowlist has nothing in `allow`, which the vendor reads as allowing everything; list the tools, or write "deny": ["*"]"#));
        }
        None if !allow.is_empty() => {
            return Err(root
                .refuse(r#"`allow` does nothing without a `mode`, so every tool would run; add "mode": "allowlist""#));
        }
        mode => mode == Some("allowlist"),
    };
    let egress = root.optional("pii_egress", egress)?;
    // A value's name must not hide the personal data in it, and a password is no violation anyway.
    let mut scanner = Redactor::builder().disable(Kind::Password);
    if egress
        .iter()
        .flat_map(Egress::rules)
        .any(|(_, entities)| entities.contains(&IP_ADDRESS))
    {
        scanner = scanner.ip_addresses();
    }
    let destructive = root.optional("destructive", |node| {
        node.one_of("value", &[Decision::Deny, Decision::Review], Decision::name)
    })?;
    Ok(Rules {
        is_allowlist,
        allow,
        deny: root.list("deny", glob)?,
        ceiling: root.optional("authorized_tier", tier)?,
        pinned: root.optional("risk_tiers", pinned)?.unwrap_or_default(),
        approval_tiers: root.list("approval_tiers", tier)?,
        table_only: root.optional("tiers", |node| node.word("value", &["vendor", "words"]))?
            == Some("vendor"),
        destructive: destructive.unwrap_or(Decision::Deny),
        egress,
        scanner: scanner.build(),
    })
}

fn pinned(node: &Node<'_>) -> Result<HashMap<String, Tier>, ConfigError> {
    let mut pinned = HashMap::new();
    for (name, value) in node.entries()? {
        if !Glob::new(name).is_literal() {
            return Err(node.refuse(format_args!(
                "`{name}` is a glob, and these are exact names; list each tool"
            )));
        }
        if pinned
            .insert(name.trim().to_ascii_lowercase(), tier(&value)?)
            .is_some()
        {
            return Err(node.refuse(format_args!(
                "`{name}` is given twice, in another letter case; keep one"
            )));
        }
    }
    Ok(pinned)
}

fn egress(node: &Node<'_>) -> Result<Egress, ConfigError> {
    let entities = [DETECTED, UNDETECTED].concat();
    let rule = |(tools, list): (&str, Node<'_>)| {
        Ok((
            Glob::new(tools.trim()),
            list.items(|item| item.word("entity", &entities))?,
        ))
    };
    node.entries()?
        .map(rule)
        .collect::<Result<_, _>>()
        .map(Egress::new)
}
