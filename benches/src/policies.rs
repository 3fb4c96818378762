//! One local decision, request building included, beside Cedar's allow or deny.

use std::hint::black_box;
use std::sync::Arc;

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Entities, EntityUid, PolicySet, Request, RestrictedExpression,
};
use safenode_local::{RulePolicy, ToolPolicy};
use safenode_sdk::{Action, Decision, Tier};
use serde_json::{Value, json};

use crate::inputs::payloads;
use crate::measure::{NANOS_PER_MICRO, race};

const CALLS_PER_RUN: usize = 64;

const ALLOWED: [&str; 4] = ["lookup_*", "s*", "update_*", "run_*"];
const DENIED: [&str; 2] = ["*_admin", "drop_*"];

const SHELL_COMMANDS: [&str; 4] = [
    "cargo test --workspace",
    "git log --oneline | head -20",
    "cd src && grep -rn 'TODO' . > /tmp/todo.txt",
    "for f in *.rs; do wc -l \"$f\"; done",
];

pub fn run() -> Result<()> {
    let small_calls = small_calls();
    let shell_calls = SHELL_COMMANDS.map(|line| Call::new("run_shell", json!({ "command": line })));
    let mut large_calls = Vec::new();
    for rows in payloads("rows_large")? {
        large_calls.push(Call::new("update_rows", rows));
    }
    let rules = RulePolicy::from_json(include_str!("../../examples/policy.json"))?;
    let by_rules = |action: &Action| rules.evaluate(action).expect("a verdict").decision();

    for glob_count in [6, 200] {
        let globs = Globs::padded_to(glob_count);
        let cedar = Cedar::new(&globs)?;
        let tools = tool_policy(&globs)?;
        let by_tools = |action: &Action| tools.evaluate(action).expect("a verdict").decision();

        let [cedar_time, small_time, shell_time, large_time, rules_time] = race(
            CALLS_PER_RUN,
            [
                &mut || cedar.allow_each(&small_calls),
                &mut || allow_each(&small_calls, &by_tools),
                &mut || allow_each(&shell_calls, &by_tools),
                &mut || allow_each(&large_calls, &by_tools),
                &mut || allow_each(&small_calls, &by_rules),
            ],
        );
        let speedup = cedar_time / small_time;
        let large_micros = large_time / NANOS_PER_MICRO;
        println!(
            "{glob_count:3} globs: Cedar {cedar_time:.0} ns; \
             tool policy {small_time:.0} ns, {speedup:.1}x faster"
        );
        println!(
            "           with a shell command {shell_time:.0} ns; \
             with 200 KB of rows {large_micros:.0} us; SafeNode rules {rules_time:.0} ns"
        );
    }
    Ok(())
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

fn small_calls() -> [Call; 4] {
    let search = json!({ "query": "late deliveries in March", "limit": 10 });
    let email = json!({ "to": "ana@example.org", "subject": "Your order" });
    [
        Call::new("lookup_order", json!({ "order_id": 4417 })),
        Call::new("search_orders", search),
        Call::new("update_ticket", json!({ "id": "A-17", "status": "open" })),
        Call::new("send_email", email),
    ]
}

/// Decides [`CALLS_PER_RUN`] calls, all of which must be allowed.
fn allow_each(calls: &[Call], decide: &dyn Fn(&Action) -> Decision) {
    for call in calls.iter().cycle().take(CALLS_PER_RUN) {
        let action = Action::new(call.tool).payload_json(call.arguments.clone());
        assert_eq!(decide(black_box(&action)), Decision::Allow);
    }
}

struct Globs {
    allowed: Vec<String>,
    denied: Vec<String>,
}

impl Globs {
    /// The globs that matter, after enough that match nothing to make `count` in all.
    fn padded_to(count: usize) -> Self {
        let padding_per_list = (count - ALLOWED.len() - DENIED.len()) / 2;
        let mut allowed = Vec::new();
        let mut denied = Vec::new();
        for number in 0..padding_per_list {
            allowed.push(format!("team{number}_*"));
            denied.push(format!("*_legacy{number}"));
        }
        allowed.extend(ALLOWED.map(String::from));
        denied.extend(DENIED.map(String::from));
        Self { allowed, denied }
    }
}

fn tool_policy(globs: &Globs) -> Result<ToolPolicy> {
    let policy = ToolPolicy::builder()
        .allow_only(&globs.allowed)
        .deny(&globs.denied)
        .authorized_tier(Tier::Exec)
        .pii_egress("*", [])
        .pii_egress("send_email", ["EMAIL_ADDRESS"])
        .pii_egress("update_rows", ["EMAIL_ADDRESS", "PHONE_NUMBER"])
        .build()?;
    Ok(policy)
}

/// The same globs as Cedar policies.
struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
    agent: EntityUid,
    action: EntityUid,
}

impl Cedar {
    fn new(globs: &Globs) -> Result<Self> {
        let mut source = String::new();
        for (effect, list) in [("permit", &globs.allowed), ("forbid", &globs.denied)] {
            for glob in list {
                let head = format!("{effect}(principal, action, resource)");
                source.push_str(&format!(r#"{head} when {{ context.tool like "{glob}" }};"#));
            }
        }
        Ok(Self {
            authorizer: Authorizer::new(),
            policies: source.parse()?,
            entities: Entities::empty(),
            agent: r#"Agent::"a""#.parse()?,
            action: r#"Action::"call""#.parse()?,
        })
    }

    /// Decides [`CALLS_PER_RUN`] calls, all of which must be allowed.
    fn allow_each(&self, calls: &[Call]) {
        for call in calls.iter().cycle().take(CALLS_PER_RUN) {
            let request = self.request(call.tool);
            let response = self
                .authorizer
                .is_authorized(&request, &self.policies, &self.entities);
            assert_eq!(response.decision(), cedar_policy::Decision::Allow);
        }
    }

    fn request(&self, tool: &str) -> Request {
        let tool = RestrictedExpression::new_string(tool.into());
        let context = Context::from_pairs([("tool".into(), tool)]).expect("a context");
        let principal = self.agent.clone();
        let resource = self.agent.clone();
        Request::new(principal, self.action.clone(), resource, context, None).expect("a request")
    }
}
