//! Puts one verdict together from `[tools]`, the rules and the default. The strictest wins.

use std::cmp::Reverse;

use safenode_sdk::approvals::Quorum;
use safenode_sdk::store::Charge;
use safenode_sdk::{Action, Decision, Error, Verdict};
use serde_json::{Value, json};

use super::load::DEFAULT_ID;
use super::{LoadedRule, TomlPolicy};
use crate::condition::{Fault, Scope};
use crate::report::Report;
use crate::tools::Reader;
use crate::workspace::Judge;

/// A rule whose condition is true, or cannot be evaluated.
struct Fired<'a> {
    rule: &'a LoadedRule,
    fault: Option<Fault<'a>>,
}

impl Fired<'_> {
    fn decision(&self) -> Option<Decision> {
        match self.fault {
            Some(_) => Some(Decision::Deny),
            None => self.rule.effect.then,
        }
    }

    fn reason(&self) -> String {
        let id = &self.rule.id;
        match (&self.fault, &self.rule.effect.message) {
            (Some(fault), _) => format!(
                "The {} `{id}` cannot be evaluated. {fault}",
                self.rule.kind()
            ),
            (None, Some(message)) => message.clone(),
            (None, None) => format!("The call matches the rule `{id}`."),
        }
    }
}

pub(super) fn judge(
    policy: &TomlPolicy,
    action: &Action,
    report: &Report,
) -> Result<Verdict, Error> {
    let loaded = &*policy.loaded;
    let tool = action.get_tool();
    let mut scope = Scope::new(action, report, policy.now);
    let mut verdict = judge_tool(policy, action, report)?;
    let by_tools = verdict.decision();
    let mut fired = Vec::new();
    for rule in loaded.rules_for(tool) {
        match apply(policy, rule, &mut scope) {
            Ok(Applied::No) => {}
            Ok(Applied::Fires) => fired.push(Fired { rule, fault: None }),
            Ok(Applied::Counts(charge)) => verdict = verdict.with_charge(charge),
            Err(fault) => fired.push(Fired {
                rule,
                fault: Some(fault),
            }),
        }
    }
    let is_allowed = fired
        .iter()
        .any(|fired| fired.decision() == Some(Decision::Allow));
    let default = if is_allowed {
        Decision::Allow
    } else {
        loaded.default
    };

    if policy.explains {
        let explanation = explain(policy, action, &fired, verdict.charges(), by_tools, default);
        verdict = verdict.with_evidence(json!({ "explanation": explanation }));
    }
    verdict = add_rules(verdict, &mut fired, default);
    // Even on an allow, since a limit or another policy may send the call to review.
    if let Some(lifetime) = loaded.approval_lifetime {
        verdict = verdict.with_approval_lifetime(lifetime);
    }
    if safenode_sdk::Policy::notes_success(policy, action) {
        verdict = verdict.noting_success();
    }
    Ok(verdict
        .with_source("policy")
        .with_policy_digest(loaded.digest))
}

/// The verdict of `[tools]` and `[workspace]`.
fn judge_tool(policy: &TomlPolicy, action: &Action, report: &Report) -> Result<Verdict, Error> {
    let tools = &policy.loaded.tools;
    let Some(settings) = &policy.loaded.workspace else {
        return tools.judge(action, report, Reader::BuiltIn);
    };
    let mut judge = Judge::new(settings, &policy.surroundings, action);
    let verdict = tools.judge(
        action,
        report,
        Reader::Other(&mut |source| judge.read(source)),
    )?;
    Ok(judge.finish(verdict))
}

/// What a rule or a limit comes to for one call.
enum Applied {
    No,
    Fires,
    Counts(Charge),
}

fn apply<'a>(
    policy: &TomlPolicy,
    rule: &'a LoadedRule,
    scope: &mut Scope<'a>,
) -> Result<Applied, Fault<'a>> {
    if let Some(when) = &rule.when
        && !when.is_true(scope)?
    {
        return Ok(Applied::No);
    }
    let Some(counter) = &rule.effect.counter else {
        return Ok(Applied::Fires);
    };
    let id = match &policy.tenant {
        Some(tenant) => format!("{tenant}/{}", rule.id),
        None => rule.id.to_string(),
    };
    counter.charge(id, scope).map(Applied::Counts)
}

fn add_rules(mut verdict: Verdict, fired: &mut [Fired<'_>], default: Decision) -> Verdict {
    fired.sort_by_key(|fired| Reverse(fired.decision()));
    let strictest = fired.first().and_then(Fired::decision);
    verdict = verdict
        .at_least(strictest.unwrap_or(Decision::Allow))
        .at_least(default);
    // Beside a deny, "a person must approve this" would mislead.
    let mildest_told = match verdict.decision() {
        Decision::Deny => Decision::Deny,
        _ => Decision::Warn,
    };
    for fired in fired.iter() {
        verdict = verdict.with_rule(&fired.rule.id);
        if fired.decision() >= Some(mildest_told) {
            verdict = verdict.with_reason(fired.reason());
        }
        if fired.rule.effect.quorum != Quorum::ANYONE {
            verdict = verdict.with_quorum(fired.rule.effect.quorum);
        }
        if let Some(label) = &fired.rule.effect.label {
            verdict = verdict.with_label(label);
        }
    }
    if default >= mildest_told {
        verdict = verdict
            .with_rule(DEFAULT_ID)
            .with_reason("No rule allows this call.");
    }
    verdict
}

fn explain(
    policy: &TomlPolicy,
    action: &Action,
    fired: &[Fired<'_>],
    charges: &[Charge],
    by_tools: Decision,
    default: Decision,
) -> Vec<Value> {
    let step = |rule: &str, result: String| json!({ "rule": rule, "result": result });
    let tables = match policy.loaded.workspace {
        Some(_) => "[tools] and [workspace]",
        None => "[tools]",
    };
    let mut steps = vec![step(tables, by_tools.to_string())];
    for rule in policy.loaded.rules_for(action.get_tool()) {
        let result = match fired.iter().find(|fired| fired.rule.id == rule.id) {
            None => match charges.iter().find(|charge| charge.limit() == rule.id) {
                Some(_) => "counts the call".into(),
                None => "its condition is false".into(),
            },
            Some(Fired {
                fault: Some(fault), ..
            }) => format!("deny, since it cannot be evaluated. {fault}"),
            Some(_) => describe_effect(rule),
        };
        steps.push(step(&rule.id, result));
    }
    let result = if default == policy.loaded.default {
        default.to_string()
    } else {
        "lifted by a rule that allows".into()
    };
    steps.push(step(DEFAULT_ID, result));
    steps
}

fn describe_effect(rule: &LoadedRule) -> String {
    let mut parts = Vec::from_iter(rule.effect.then.map(|then| then.to_string()));
    if let Some(label) = &rule.effect.label {
        parts.push(format!("labels the run `{label}`"));
    }
    parts.join(", and ")
}
