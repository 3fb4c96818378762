//! Rules on arguments, request building included, beside the same rules in Cedar and regorus.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Arc;

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Entities, EntityUid, PolicySet, Request, RestrictedExpression,
};
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use safenode_local::TomlPolicy;
use safenode_sdk::{Action, Decision};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::measure::race;

const CALLS_PER_RUN: usize = 64;

/// The customer whom the conversation is with.
const CUSTOMER: &str = "c1";

/// One reason to deny a call, in each language.
struct Rule {
    tool: &'static str,
    cel: &'static str,
    cedar: &'static str,
    rego: &'static str,
}

const AMOUNT: Rule = Rule {
    tool: "issue_refund",
    cel: "args.amount > 500",
    cedar: "context.args.amount > 500",
    rego: "input.args.amount > 500",
};
const OTHER_CUSTOMER: Rule = Rule {
    tool: "issue_refund",
    cel: "args.customer != context.customer",
    cedar: "context.args.customer != context.customer",
    rego: "input.args.customer != input.customer",
};
const CURRENCY: Rule = Rule {
    tool: "issue_refund",
    cel: "!(args.currency in ['EUR', 'USD'])",
    cedar: r#"!["EUR", "USD"].contains(context.args.currency)"#,
    rego: r#"not input.args.currency in {"EUR", "USD"}"#,
};
const TEST_ORDER: Rule = Rule {
    tool: "issue_refund",
    cel: "args.order.startsWith('TEST-')",
    cedar: r#"context.args.order like "TEST-*""#,
    rego: r#"startswith(input.args.order, "TEST-")"#,
};
const FORCED: Rule = Rule {
    tool: "issue_refund",
    cel: "has(args.force) && args.force",
    cedar: "context.args has force && context.args.force",
    rego: "input.args.force",
};
const STATUS: Rule = Rule {
    tool: "update_ticket",
    cel: "!(args.status in ['open', 'solved'])",
    cedar: r#"!["open", "solved"].contains(context.args.status)"#,
    rego: r#"not input.args.status in {"open", "solved"}"#,
};
const PAGE_SIZE: Rule = Rule {
    tool: "search_orders",
    cel: "args.limit > 100",
    cedar: "context.args.limit > 100",
    rego: "input.args.limit > 100",
};
const PRIVATE_PAGE: Rule = Rule {
    tool: "get_article",
    cel: "args.slug.startsWith('internal-')",
    cedar: r#"context.args.slug like "internal-*""#,
    rego: r#"startswith(input.args.slug, "internal-")"#,
};

pub fn run() -> Result<()> {
    let for_one_tool = [AMOUNT, OTHER_CUSTOMER, CURRENCY, TEST_ORDER, FORCED];
    compare(
        "five rules for one tool",
        &for_one_tool,
        &[refund(json!({}))],
    )?;

    let for_four_tools = [AMOUNT, OTHER_CUSTOMER, STATUS, PAGE_SIZE, PRIVATE_PAGE];
    let calls = [
        refund(json!({})),
        Call::new("update_ticket", json!({ "id": "A-17", "status": "open" })),
        Call::new("search_orders", json!({ "query": "late", "limit": 10 })),
        Call::new("get_article", json!({ "slug": "returns" })),
    ];
    compare("five rules for four tools", &for_four_tools, &calls)?;
    time_rules_for_other_tools()
}

/// Times `calls`, which the rules allow, once every contender has given the right answers.
fn compare(title: &str, rules: &[Rule], calls: &[Call]) -> Result<()> {
    let policy = TomlPolicy::from_toml(toml_text(rules))?;
    let cedar = Cedar::new(rules)?;
    let mut engine = rego_engine(rules)?;
    let mut machine = rego_machine(rules)?;

    let mut by_policy = |call: &Call| is_allowed(&policy, call);
    let mut by_cedar = |call: &Call| cedar.is_allowed(call);
    let mut by_engine = |call: &Call| {
        engine.set_input(rego_input(call));
        engine.eval_rule(REGO_RULE.into()).expect("an answer") == true.into()
    };
    let mut by_machine = |call: &Call| {
        machine.set_input(rego_input(call));
        machine.execute().expect("an answer") == true.into()
    };
    for (broken_rule, call) in rule_breaking_calls() {
        let expected = !rules.iter().any(|rule| rule.cel == broken_rule.cel);
        let answers = [
            by_policy(&call),
            by_cedar(&call),
            by_engine(&call),
            by_machine(&call),
        ];
        assert_eq!(answers, [expected; 4], "{}", broken_rule.cel);
    }

    let [our_time, cedar_time, engine_time, machine_time] = race(
        CALLS_PER_RUN,
        [
            &mut || allow_each(calls, &mut by_policy),
            &mut || allow_each(calls, &mut by_cedar),
            &mut || allow_each(calls, &mut by_engine),
            &mut || allow_each(calls, &mut by_machine),
        ],
    );
    println!("{title}: {our_time:.0} ns");
    for (peer, time) in [
        ("Cedar", cedar_time),
        ("regorus's interpreter", engine_time),
        ("regorus's virtual machine", machine_time),
    ] {
        let speedup = time / our_time;
        println!("  {speedup:4.1}x faster than {peer}, {time:.0} ns");
    }
    Ok(())
}

fn time_rules_for_other_tools() -> Result<()> {
    let own_rule = toml_text(&[AMOUNT]);
    let few = TomlPolicy::from_toml(format!("{own_rule}{}", rules_for_other_tools(10)))?;
    let many = TomlPolicy::from_toml(format!("{own_rule}{}", rules_for_other_tools(1000)))?;
    let calls = [refund(json!({}))];
    let [few_time, many_time] = race(
        CALLS_PER_RUN,
        [
            &mut || allow_each(&calls, &mut |call| is_allowed(&few, call)),
            &mut || allow_each(&calls, &mut |call| is_allowed(&many, call)),
        ],
    );
    let ratio = many_time / few_time;
    println!(
        "beside rules for other tools: {few_time:.0} ns with 10, \
         {many_time:.0} ns with 1,000, {ratio:.2}x"
    );
    Ok(())
}

/// `[[rule]]` tables with a mix of patterns and conditions, each for a tool of its own.
pub fn rules_for_other_tools(count: usize) -> String {
    let mut text = String::new();
    for number in 0..count {
        let tool = match number % 3 {
            0 => format!("team{number}_*"),
            1 => format!("*_legacy{number}"),
            _ => format!("issue_credit{number}"),
        };
        let when = match number % 4 {
            0 => format!("args.amount > {number} || args.customer != context.customer"),
            1 => format!("!under(args.path, '/srv/team{number}')"),
            2 => format!("addresses(args.to).exists(a, domain(a) != 'team{number}.example')"),
            _ => format!("args.note.matches('(?i)project[ -]?{number}[a-z]+')"),
        };
        text.push_str(&toml_rule(&format!("other-{number}"), &tool, &when));
    }
    text
}

struct Call {
    tool: &'static str,
    arguments: Arc<Value>,
}

impl Call {
    fn new(tool: &'static str, arguments: Value) -> Self {
        let arguments = Arc::new(arguments);
        Self { tool, arguments }
    }
}

/// A refund that breaks no rule, until `changes` replace some of its arguments.
fn refund(changes: Value) -> Call {
    let mut arguments =
        json!({ "order": "A-4417", "amount": 40, "currency": "USD", "customer": CUSTOMER });
    for (name, value) in changes.as_object().into_iter().flatten() {
        arguments[name] = value.clone();
    }
    Call::new("issue_refund", arguments)
}

/// Each rule, with a call that breaks it and no other.
fn rule_breaking_calls() -> [(Rule, Call); 8] {
    let call_for = |rule: Rule, arguments| {
        let call = Call::new(rule.tool, arguments);
        (rule, call)
    };
    [
        (AMOUNT, refund(json!({ "amount": 501 }))),
        (OTHER_CUSTOMER, refund(json!({ "customer": "c2" }))),
        (CURRENCY, refund(json!({ "currency": "GBP" }))),
        (TEST_ORDER, refund(json!({ "order": "TEST-1" }))),
        (FORCED, refund(json!({ "force": true }))),
        call_for(STATUS, json!({ "status": "spam" })),
        call_for(PAGE_SIZE, json!({ "limit": 101 })),
        call_for(PRIVATE_PAGE, json!({ "slug": "internal-pay" })),
    ]
}

/// Decides [`CALLS_PER_RUN`] calls, all of which must be allowed.
fn allow_each(calls: &[Call], is_allowed: &mut dyn FnMut(&Call) -> bool) {
    for call in calls.iter().cycle().take(CALLS_PER_RUN) {
        assert!(is_allowed(black_box(call)), "{}", call.tool);
    }
}

/// The built-in checks stay on, though the peers have none.
fn toml_text(rules: &[Rule]) -> String {
    let mut text = String::from("version = 1\n");
    for (number, rule) in rules.iter().enumerate() {
        text.push_str(&toml_rule(&format!("rule-{number}"), rule.tool, rule.cel));
    }
    text
}

fn toml_rule(id: &str, tool: &str, when: &str) -> String {
    format!("[[rule]]\nid = {id:?}\ntools = [{tool:?}]\nwhen = {when:?}\nthen = \"deny\"\n")
}

fn is_allowed(policy: &TomlPolicy, call: &Call) -> bool {
    let action = Action::new(call.tool)
        .payload_json(call.arguments.clone())
        .context("customer", CUSTOMER);
    policy.evaluate(&action).expect("a verdict").decision() == Decision::Allow
}

struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
    agent: EntityUid,
    /// Each tool is an action, whose id is parsed ahead of the calls.
    actions: BTreeMap<&'static str, EntityUid>,
}

impl Cedar {
    fn new(rules: &[Rule]) -> Result<Self> {
        let mut source = String::from("permit(principal, action, resource);");
        for Rule { tool, cedar, .. } in rules {
            let head = format!("forbid(principal, action == Action::{tool:?}, resource)");
            source.push_str(&format!("{head} when {{ {cedar} }};"));
        }
        let mut actions = BTreeMap::new();
        for (_, call) in rule_breaking_calls() {
            actions.insert(call.tool, format!("Action::{:?}", call.tool).parse()?);
        }
        Ok(Self {
            authorizer: Authorizer::new(),
            policies: source.parse()?,
            entities: Entities::empty(),
            agent: r#"Agent::"a""#.parse()?,
            actions,
        })
    }

    fn is_allowed(&self, call: &Call) -> bool {
        let customer = RestrictedExpression::new_string(CUSTOMER.into());
        let context = Context::from_pairs([
            ("args".into(), cedar_value(&call.arguments)),
            ("customer".into(), customer),
        ]);
        let request = Request::new(
            self.agent.clone(),
            self.actions[call.tool].clone(),
            self.agent.clone(),
            context.expect("a context"),
            None,
        );
        let request = request.expect("a request");
        let response = self
            .authorizer
            .is_authorized(&request, &self.policies, &self.entities);
        response.decision() == cedar_policy::Decision::Allow
    }
}

/// Only the types that the calls have.
fn cedar_value(value: &Value) -> RestrictedExpression {
    match value {
        Value::Bool(value) => RestrictedExpression::new_bool(*value),
        Value::String(text) => RestrictedExpression::new_string(text.clone()),
        Value::Object(members) => {
            let members = members.iter();
            let fields = members.map(|(name, member)| (name.clone(), cedar_value(member)));
            RestrictedExpression::new_record(fields).expect("a record")
        }
        other => RestrictedExpression::new_long(other.as_i64().expect("a whole number")),
    }
}

const REGO_RULE: &str = "data.gate.allow";

fn rego_engine(rules: &[Rule]) -> Result<regorus::Engine> {
    let mut source = String::from("package gate\ndefault allow := false\nallow if not deny\n");
    for Rule { tool, rego, .. } in rules {
        source.push_str(&format!("deny if {{\ninput.tool == {tool:?}\n{rego}\n}}\n"));
    }
    let mut engine = regorus::Engine::new();
    engine.add_policy("gate.rego".into(), source)?;
    Ok(engine)
}

fn rego_machine(rules: &[Rule]) -> Result<RegoVM> {
    let policy = rego_engine(rules)?.compile_with_entrypoint(&REGO_RULE.into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&policy, &[REGO_RULE])?);
    Ok(machine)
}

fn rego_input(call: &Call) -> regorus::Value {
    let arguments = regorus::Value::deserialize(&*call.arguments);
    let members = BTreeMap::<regorus::Value, regorus::Value>::from([
        ("tool".into(), call.tool.into()),
        ("args".into(), arguments.expect("arguments")),
        ("customer".into(), CUSTOMER.into()),
    ]);
    members.into()
}
