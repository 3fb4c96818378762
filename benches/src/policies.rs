//! One local decision, request building included, beside Cedar's allow or deny.

use std::hint::black_box;

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Entities, EntityUid, PolicySet, Request, RestrictedExpression,
};
use safenode_local::{RulePolicy, ToolPolicy};
use safenode_sdk::{Action, Decision, Tier};
use serde_json::{Value, json};

use crate::measure::race;
use crate::payloads;

const REPEATS: usize = 64;

pub fn run() -> Result<()> {
    let arguments = [
        json!({ "order_id": 4417 }),
        json!({ "query": "late deliveries in March", "limit": 10 }),
        json!({ "id": "A-17", "status": "open" }),
        json!({ "to": "ana@example.org", "subject": "Your order" }),
    ];
    let small: Vec<_> = [
        "lookup_order",
        "search_orders",
        "update_ticket",
        "send_email",
    ]
    .into_iter()
    .zip(arguments.map(std::sync::Arc::new))
    .collect();
    let commands = [
        "cargo test --workspace",
        "git log --oneline | head -20",
        "cd src && grep -rn 'TODO' . > /tmp/todo.txt",
        "for f in *.rs; do wc -l \"$f\"; done",
    ];
    let shell: Vec<_> = commands
        .map(|command| ("run_shell", json!({ "command": command }).into()))
        .into();
    let large: Vec<_> = payloads("rows_large")?
        .into_iter()
        .map(|payload| ("update_rows", payload.into()))
        .collect();
    let rules = RulePolicy::from_json(include_str!("../../examples/policy.json"))?;

    for globs in [6, 200] {
        let filler = |pattern: fn(usize) -> String| (0..(globs - 6) / 2).map(pattern);
        let allow: Vec<_> = filler(|n| format!("team{n}_*"))
            .chain(["lookup_*", "s*", "update_*", "run_*"].map(String::from))
            .collect();
        let deny: Vec<_> = filler(|n| format!("*_legacy{n}"))
            .chain(["*_admin", "drop_*"].map(String::from))
            .collect();
        let policy = ToolPolicy::builder()
            .allow_only(&allow)
            .deny(&deny)
            .authorized_tier(Tier::Exec)
            .pii_egress("*", []);
        let policy = policy
            .pii_egress("send_email", ["EMAIL_ADDRESS"])
            .pii_egress("update_rows", ["EMAIL_ADDRESS", "PHONE_NUMBER"])
            .build()?;

        let rule = |effect: &str, glob: &String| {
            format!(
                "{effect}(principal, action, resource) when {{ context.tool like \"{glob}\" }};"
            )
        };
        let cedar: PolicySet = allow
            .iter()
            .map(|glob| rule("permit", glob))
            .chain(deny.iter().map(|glob| rule("forbid", glob)))
            .collect::<String>()
            .parse()?;
        let (who, what, entities): (EntityUid, EntityUid, _) = (
            r#"Agent::"a""#.parse()?,
            r#"Action::"call""#.parse()?,
            Entities::empty(),
        );
        let authorizer = Authorizer::new();
        let by_cedar = |name: &str| {
            let context = Context::from_pairs([(
                "tool".into(),
                RestrictedExpression::new_string(name.into()),
            )])
            .expect("a context");
            let request = Request::new(who.clone(), what.clone(), who.clone(), context, None)
                .expect("a request");
            assert_eq!(
                authorizer
                    .is_authorized(&request, &cedar, &entities)
                    .decision(),
                cedar_policy::Decision::Allow
            );
        };
        let each = |calls: &[(&str, std::sync::Arc<Value>)],
                    decide: &dyn Fn(&Action) -> Decision| {
            for (name, arguments) in calls.iter().cycle().take(REPEATS) {
                assert_eq!(
                    decide(black_box(
                        &Action::new(*name).payload_json(arguments.clone())
                    )),
                    Decision::Allow
                );
            }
        };
        let by_tools = |action: &Action| policy.evaluate(action).expect("a verdict").decision();
        let [peer, ours, command, big, by_rules] = race(
            REPEATS,
            [
                &mut || {
                    small
                        .iter()
                        .cycle()
                        .take(REPEATS)
                        .for_each(|(name, _)| by_cedar(name))
                },
                &mut || each(&small, &by_tools),
                &mut || each(&shell, &by_tools),
                &mut || each(&large, &by_tools),
                &mut || {
                    each(&small, &|action| {
                        rules.evaluate(action).expect("a verdict").decision()
                    })
                },
            ],
        );
        println!(
            "{globs:3} globs: Cedar {peer:.0} ns; tool policy {ours:.0} ns, {:.1}x faster",
            peer / ours
        );
        println!(
            "           with a shell command {command:.0} ns; with 200 KB of rows {:.0} us; SafeNode rules {by_rules:.0} ns",
            big / 1e3
        );
    }
    Ok(())
}
