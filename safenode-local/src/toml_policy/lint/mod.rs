//! Policies that load, and will not do what they seem to.

mod guards;
mod schema;
mod types;

use std::collections::BTreeSet;

use safenode_sdk::{Decision, Glob, Tool, ToolDefinition, ToolList};

use self::types::Findings;
use super::{Loaded, LoadedRule};
use crate::Lint;
use crate::node::most_alike;
use crate::tools::lint_rules;

pub(super) fn check(policy: &Loaded, tools: Option<&ToolList>) -> Vec<Lint> {
    let mut lints = lint_rules(&policy.tools);
    for lint in &mut lints {
        lint.place.insert_str(0, "tools.");
    }
    let rules = policy.rules.iter();
    let labels: Vec<&str> = rules
        .filter_map(|rule| rule.effect.label.as_deref())
        .collect();
    let has_allow = policy
        .rules
        .iter()
        .any(|rule| rule.effect.then == Some(Decision::Allow));
    for rule in &policy.rules {
        let mut messages = BTreeSet::new();
        messages.extend(rule.tools.iter().filter_map(crate::tools::misread_glob));
        messages.extend(why_it_has_no_effect(policy, rule, has_allow));
        messages.extend(types::check(rule, None, &labels).messages);
        if let Some(list) = tools {
            check_against_tools(rule, list, &labels, &mut messages);
        }
        let place = format!("{} `{}`", rule.kind(), rule.id);
        lints.extend(
            messages
                .into_iter()
                .map(|message| Lint::new(&place, message)),
        );
    }
    if let Some(list) = tools {
        for (field, pattern) in policy.tools.patterns() {
            let message = why_it_names_nothing(pattern, list);
            lints.extend(message.map(|message| Lint::new(format!("tools.{field}"), message)));
        }
    }
    if let Some(results) = &policy.results {
        lints.extend(results.lint());
        for pattern in results.patterns() {
            let message = tools.and_then(|list| why_it_names_nothing(pattern, list));
            lints.extend(message.map(|message| Lint::new("results.restore", message)));
        }
    }
    lints
}

fn why_it_has_no_effect(policy: &Loaded, rule: &LoadedRule, has_allow: bool) -> Option<String> {
    let default = policy.default;
    let then = rule.effect.then?;
    if then == Decision::Allow {
        let message = "an allow only lifts `default`, which is allow; it lifts no other rule";
        return (default == Decision::Allow).then(|| message.into());
    }
    let may_be_allowed = has_allow
        && rule.tools.iter().any(|pattern| {
            let mut others = policy.rules_for(Tool::named(pattern.as_str()));
            !pattern.is_literal() || others.any(|other| other.effect.then == Some(Decision::Allow))
        });
    (then < default && !may_be_allowed).then(|| {
        format!("the call gets {default} from `default`; add a rule that allows these tools")
    })
}

fn check_against_tools(
    rule: &LoadedRule,
    list: &ToolList,
    labels: &[&str],
    messages: &mut BTreeSet<String>,
) {
    let awaited = rule
        .expressions()
        .flat_map(|expression| expression.awaited_successes());
    for pattern in rule.tools.iter().chain(awaited) {
        messages.extend(why_it_names_nothing(pattern, list));
    }
    let mut each: Vec<(&ToolDefinition, Findings)> = Vec::new();
    for tool in &list.tools {
        if rule.tools.iter().any(|pattern| may_name(pattern, tool)) {
            each.push((tool, types::check(rule, Some(&tool.schema), labels)));
        }
    }
    for (tool, findings) in &each {
        for (field, absence) in &findings.absent_fields {
            if each
                .iter()
                .all(|(_, other)| other.absent_fields.contains_key(field))
            {
                messages.insert(format!(
                    "no tool of this rule has `{field}`{}",
                    absence.hint
                ));
            } else if absence.denies && !findings.reads_tool_name {
                let name = &tool.name;
                messages.insert(format!(
                    "`{name}` has no `{field}`, so its calls are denied"
                ));
            }
        }
        // A rule that asks which tool it is may read each field only where it fits.
        let holds_for_all = |message| {
            each.iter()
                .all(|(_, other)| other.messages.contains(message))
        };
        for message in &findings.messages {
            if !findings.reads_tool_name || holds_for_all(message) {
                messages.insert(message.clone());
            }
        }
    }
}

fn why_it_names_nothing(pattern: &Glob, list: &ToolList) -> Option<String> {
    let text = pattern.as_str();
    let mut open_namespaces = list.open_namespaces.iter();
    if list.tools.iter().any(|tool| may_name(pattern, tool))
        || open_namespaces.any(|namespace| text.contains(namespace.as_str()))
    {
        return None;
    }
    let names: Vec<&str> = list.tools.iter().map(|tool| tool.name.as_str()).collect();
    Some(format!(
        "`{text}` matches no tool{}",
        did_you_mean(text, &names)
    ))
}

/// An MCP server's list does not say what its server is called, so any name will do for that.
fn may_name(pattern: &Glob, tool: &ToolDefinition) -> bool {
    let server = match tool.namespace.as_str() {
        "" => Tool::named(pattern.as_str()).server(),
        namespace => Some(namespace),
    };
    Tool::named(&tool.name).matches(pattern)
        || server.is_some_and(|server| {
            let qualified = format!("mcp__{server}__{}", tool.name);
            Tool::named(&qualified).matches(pattern)
        })
}

/// The end of a sentence that suggests one of `known`, or nothing.
fn did_you_mean(given: &str, known: &[&str]) -> String {
    match most_alike(given, known) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None => String::new(),
    }
}
