//! What `lint` finds in a TOML policy, with and without the tools' schemas.

use safenode_sdk::ToolList;
use serde_json::json;

use crate::policy_file::policy;

fn tools() -> ToolList {
    let refund = json!({
        "type": "object",
        "required": ["amount", "reason", "items", "note"],
        "properties": {
            "amount": { "type": "number" },
            "reason": { "$ref": "#/$defs/Reason" },
            "force": { "type": "boolean" },
            "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
            "items": {
                "type": "array",
                "items": { "required": ["price"], "properties": { "price": { "type": "number" } } },
            },
            "extra": { "type": "object", "additionalProperties": true },
        },
        "$defs": { "Reason": { "type": "string", "enum": ["late", "broken"] } },
    });
    let definitions = [
        json!({ "type": "function", "function": { "name": "issue_refund", "parameters": refund } }),
        json!({ "name": "issue_voucher", "input_schema": { "properties": {} } }),
        json!({ "name": "ping", "inputSchema": { "$ref": "#" } }),
    ];
    ToolList::read(&definitions).unwrap()
}

fn findings(pattern: &str, condition: &str) -> Vec<String> {
    let rule = format!("id = 'r'\ntools = ['{pattern}']\nwhen = \"{condition}\"\nthen = 'deny'");
    let lints = policy(&format!("[[rule]]\n{rule}")).lint_with_tools(&tools());
    lints.into_iter().map(|lint| lint.message).collect()
}

#[test]
fn a_rule_that_fits_its_tools_has_no_findings() {
    for (pattern, condition) in [
        (
            "issue_refund",
            "args.amount > 5 && args.reason in ['late', 'broken']",
        ),
        ("issue_refund", "has(args.force) && args.force"),
        ("issue_refund", "!has(args.force) || !args.force"),
        ("issue_refund", "args.force != null ? args.force : false"),
        (
            "issue_refund",
            "args.note != null && args.note.contains('x')",
        ),
        (
            "issue_refund",
            "args.items.exists(item, item.price > context.most)",
        ),
        (
            "issue_refund",
            "has(args.extra) && args.extra.anything == 1",
        ),
        (
            "mcp__shop__issue_refund",
            "now - timestamp(context.start) > duration('1h')",
        ),
        ("issue_*", "has(args.amount) && args.amount > 5"),
        ("issue_*", "tool == 'issue_refund' && args.amount > 5"),
        ("ping", "args.anything"),
    ] {
        assert_eq!(findings(pattern, condition), [""; 0], "{condition}");
    }
}

#[test]
fn each_kind_of_misfit_is_found() {
    for (pattern, condition, why) in [
        (
            "issue_refund",
            "args.amout > 5",
            "has `args.amout`; did you mean `amount`?",
        ),
        (
            "issue_refund",
            "has(args.forse)",
            "no tool of this rule has `args.forse`",
        ),
        (
            "issue_refund",
            "args.items.all(i, i.prize > 1)",
            "did you mean `price`?",
        ),
        (
            "issue_*",
            "args.amount > 5",
            "`issue_voucher` has no `args.amount`",
        ),
        ("issue_refund", "args.force", "`has(args.force)`"),
        (
            "issue_refund",
            "has(args.force) || args.force",
            "`has(args.force)`",
        ),
        (
            "issue_refund",
            "has(args.note) && args.note == 'x'",
            "`args.note != null`",
        ),
        (
            "issue_refund",
            "args.amount == '5'",
            "a number on one side and text",
        ),
        (
            "issue_refund",
            "host(args.amount) == 'a'",
            "is a number, not text",
        ),
        ("issue_refund", "args.amount", "not true or false"),
        (
            "issue_refund",
            "args.reason == 'Late'",
            "never has the value 'Late'",
        ),
        (
            "issue_refund",
            "args.reason in ['late', 'lost']",
            "never has the value 'lost'",
        ),
        ("ping", "'hr.pay' in sql_tables(args.q)", "without a schema"),
        (
            "ping",
            "host(args.url) in ['a.org', 'B.org']",
            "never gives 'B.org'",
        ),
        (
            "issue_refunds",
            "true",
            "matches no tool; did you mean `issue_refund`?",
        ),
    ] {
        let found = findings(pattern, condition);
        assert!(
            found.len() == 1 && found[0].contains(why),
            "{condition}: {found:?}"
        );
    }
}

#[test]
fn rules_that_cannot_work_are_found_without_tools() {
    let lints = policy(
        r#"
        default = "deny"
        rule = [
            { id = "web", tools = ["fetch_url"], label = "untrusted" },
            { id = "typo", when = "'untrustd' in labels", then = "deny" },
            { id = "never-asked", tools = ["pay"], then = "review" },
        ]
        limit = [{ id = "words", sum = "'a'", max = 1 }]
        "#,
    )
    .lint();
    let expected = [
        "rule `typo`: no rule of this policy gives the label `untrustd`; did you mean `untrusted`?",
        "rule `never-asked`: the call gets deny from `default`; add a rule that allows these tools",
        "limit `words`: `'a'` is text, not a number, so the rule denies",
    ];
    assert_eq!(
        lints.iter().map(ToString::to_string).collect::<Vec<_>>(),
        expected
    );
}
