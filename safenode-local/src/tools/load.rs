//! Reads a tool policy. What the vendor would read as "allow everything" by accident is refused.

use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::{ConfigError, Decision, Glob, Tier};

use super::egress::{DETECTED, Egress, IP_ADDRESS, Permission, UNDETECTED};
use super::pins::Pins;
use super::rules::ToolRules;
use super::tier::TierSource;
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

/// Reads the settings in `table`, which may be a whole file or a part of one.
pub(crate) fn rules(table: &Node<'_>, default_tiers: TierSource) -> Result<ToolRules, ConfigError> {
    table.refuse_unknown_fields(FIELDS)?;
    let allow = table.list("allow", Node::glob)?;
    let deny = table.list("deny", Node::glob)?;
    let is_allowlist = is_allowlist(table, &allow, &deny)?;
    let egress = table.optional("pii_egress", egress)?;
    let on_danger = table.optional("destructive", |node| {
        node.one_of("value", &[Decision::Deny, Decision::Review], Decision::name)
    })?;
    let tier_source = table.optional("tiers", |node| {
        node.one_of("value", &TierSource::ALL, TierSource::name)
    })?;
    Ok(ToolRules {
        is_allowlist,
        allow,
        deny,
        ceiling: table.optional("authorized_tier", tier)?,
        pins: table.optional("risk_tiers", pins)?.unwrap_or_default(),
        approval_tiers: table.list("approval_tiers", tier)?,
        tier_source: tier_source.unwrap_or(default_tiers),
        on_danger: on_danger.unwrap_or(Decision::Deny),
        scanner: scanner(egress.as_ref()),
        egress,
    })
}

fn is_allowlist(table: &Node<'_>, allow: &[Glob], deny: &[Glob]) -> Result<bool, ConfigError> {
    let has_allow = table.optional("allow", |_| Ok(()))?.is_some();
    let mode = table.optional("mode", |node| node.word("mode", &["allowlist", "denylist"]))?;
    match mode {
        Some("allowlist") if allow.is_empty() => Err(table.refuse(
            "the allowlist has nothing in `allow`, which the vendor reads as allowing everything; \
             list the tools, or put \"*\" in `deny`",
        )),
        None if !allow.is_empty() => Err(table.refuse(
            "`allow` does nothing without a `mode`, so every tool would run; \
             set `mode` to \"allowlist\"",
        )),
        // Beside a deny list, an empty `allow` is a denylist with all its fields written out.
        None if has_allow && deny.is_empty() => Err(table.refuse(
            "an empty `allow` with no `mode` lets every tool run; if you mean that, remove \
             `allow`, and to let none run, put \"*\" in `deny`",
        )),
        _ => Ok(mode == Some("allowlist")),
    }
}

fn tier(node: &Node<'_>) -> Result<Tier, ConfigError> {
    node.one_of("tier", Tier::ALL, Tier::name)
}

fn pins(node: &Node<'_>) -> Result<Pins, ConfigError> {
    let mut pins = Pins::default();
    for (name, value) in node.entries()? {
        let pattern = Glob::new(name.trim());
        if !pattern.is_literal() {
            return Err(node.refuse(format_args!(
                "`{name}` is a glob, and these are exact names; list each tool"
            )));
        }
        if !pins.insert(pattern, tier(&value)?) {
            return Err(node.refuse(format_args!(
                "`{name}` is given twice, in another letter case; keep one"
            )));
        }
    }
    Ok(pins)
}

fn egress(node: &Node<'_>) -> Result<Egress, ConfigError> {
    let known_entities = [DETECTED, UNDETECTED].concat();
    let mut permissions = Vec::new();
    for (tools, list) in node.entries()? {
        permissions.push(Permission {
            tools: Glob::new(tools.trim()),
            entities: list.items(|item| item.word("entity", &known_entities))?,
        });
    }
    Ok(Egress::new(permissions))
}

fn scanner(egress: Option<&Egress>) -> Redactor {
    // A field's name must not hide the personal data in it, and a password is no violation anyway.
    let mut scanner = Redactor::builder().disable(Kind::Password);
    if egress.is_some_and(|egress| egress.mentions(IP_ADDRESS)) {
        scanner = scanner.ip_addresses();
    }
    scanner.build()
}
