//! The tool policy's fields, tiers and loading.

use safenode_local::{PolicyFile, ToolPolicy};
use safenode_sdk::{Action, Decision, Gate, PolicyDigest, Tier, Verdict};
use serde_json::{Value, json};

fn load(policy: Value) -> ToolPolicy {
    ToolPolicy::from_json(policy.to_string()).unwrap()
}

fn judge(policy: &ToolPolicy, tool: &str, arguments: Value) -> Verdict {
    policy
        .evaluate(&Action::new("mcp_tool_call").tool(tool).payload(arguments))
        .unwrap()
}

/// The decision, then each violation's kind and place.
fn summary(policy: &ToolPolicy, tool: &str, arguments: Value) -> String {
    let verdict = judge(policy, tool, arguments);
    let violations = verdict.violations().iter().map(|found| {
        format!(
            " {}{}",
            found.kind,
            found.pointer.as_deref().unwrap_or_default()
        )
    });
    verdict.decision().to_string() + &violations.collect::<String>()
}

#[test]
fn the_vendors_invoice_agent() {
    let policy = load(json!({
        "mode": "allowlist",
        "allow": ["fetch_invoice", "lookup_vendor", "pay_invoice"], "authorized_tier": "payment",
        "risk_tiers": { "pay_invoice": "payment" }, "approval_tiers": ["payment"],
        "pii_egress": { "*": [] },
    }));
    assert_eq!(
        summary(&policy, "lookup_vendor", json!({ "id": 7 })),
        "allow"
    );
    assert_eq!(
        summary(&policy, "pay_invoice", json!({ "amount": 4200 })),
        "review"
    );
    // Its name holds `invoice`, whatever the vendor's prose suggests.
    assert_eq!(summary(&policy, "fetch_invoice", json!({})), "review");
    assert_eq!(
        summary(
            &policy,
            "pay_invoice",
            json!({ "to": ["DE89370400440532013000"] })
        ),
        "deny pii_egress/to/0"
    );
    assert_eq!(
        summary(&policy, "get_weather", json!({})),
        "deny unlisted_tool"
    );
}

#[test]
fn the_vendors_support_agent() {
    let policy = load(json!({
        "mode": "allowlist",
        "allow": ["search_kb", "get_ticket", "update_ticket", "send_email"],
        "deny": ["*_admin", "delete_*"],
        "authorized_tier": "network",
        "pii_egress": { "send_email": ["EMAIL_ADDRESS", "PERSON"], "*": [] },
    }));
    let contact = json!({ "to": "ana@example.org", "firstName": "Ana" });
    assert_eq!(summary(&policy, "send_email", contact.clone()), "allow");
    assert_eq!(
        summary(&policy, "search_kb", contact),
        "deny pii_egress/to pii_egress/firstName"
    );
    assert_eq!(
        summary(&policy, "Delete_Ticket", json!({})),
        "deny denied_tool escalation"
    );
    let escalation = judge(&policy, "update_ticket", json!({}))
        .reasons()
        .join("");
    assert!(
        escalation.contains("The `update` in its name")
            && escalation.contains(r#"{"update_ticket": "network"}"#),
        "{escalation}"
    );
    assert!(policy.lint().iter().map(ToString::to_string).eq([format!(
        "allow[2]: `update_ticket` can never run. {escalation}"
    )]));
}

#[test]
fn lint_finds_what_the_vendors_first_example_cannot_do() {
    let policy = load(json!({
        "mode": "allowlist",
        "allow": ["lookup_*", "search_orders", "send_email", "pay_invoice", "drop_x*"],
        "deny": ["*_admin", "drop_*"],
        "authorized_tier": "write",
        "risk_tiers": { "pay_invoice": "payment", "send_email": "network" },
        "approval_tiers": ["payment", "delete"],
        "pii_egress": { "send_email": ["EMAIL_ADDRESS", "LOCATION"], "*": [] },
    }));
    let places: Vec<_> = policy.lint().into_iter().map(|lint| lint.place).collect();
    assert_eq!(
        places,
        [
            "allow[3]",
            "allow[4]",
            "approval_tiers[0]",
            "approval_tiers[1]",
            "pii_egress.send_email"
        ]
    );
}

#[test]
fn names_are_read_as_words_above_the_vendors_floor() {
    let words = load(json!({}));
    let table = load(json!({ "tiers": "vendor" }));
    for (tier, names) in [
        (
            Tier::Read,
            "lookup_order get_commit listWorkflowRuns git_status commit_get Grep \
             describe-release get_cost_and_usage",
        ),
        (Tier::Network, "send_email WebFetch get_merge_request"),
        (
            Tier::Write,
            "git_commit apply_migration frobnicate find_and_replace mergePullRequest \
             mark_as_read get_or_make_user log_time check_in open_pull_request",
        ),
        (Tier::Exec, "Bash run_tests get_system_time kubectlRun"),
        (Tier::Delete, "truncate_table git_reset list_clear"),
        (Tier::Payment, "delete_and_pay list_invoices buyStock"),
    ] {
        for name in names.split(' ') {
            assert_eq!(words.tier_of(name), tier, "{name}");
            assert!(table.tier_of(name) <= tier);
        }
    }
    assert_eq!(table.tier_of("git_commit"), Tier::Read);
    assert_eq!(
        load(json!({ "risk_tiers": { "Fetch_Invoice": "READ" } })).tier_of("fetch_invoice"),
        Tier::Read
    );
}

#[test]
fn the_most_specific_egress_pattern_wins_and_absent_differs_from_empty() {
    let mail = || json!({ "password": "or ana@example.org" });
    let policy = load(
        json!({ "pii_egress": { "*": [], "crm_*": ["EMAIL_ADDRESS"], "crm_export*": [],
            "ping": ["IP_ADDRESS"] } }),
    );
    let decisions =
        ["crm_get", "crm_export_all", "other"].map(|tool| judge(&policy, tool, mail()).decision());
    assert_eq!(decisions, [Decision::Allow, Decision::Deny, Decision::Deny]);
    assert_eq!(
        ["ping", "other"].map(|tool| summary(&policy, tool, json!({ "h": "192.0.2.1" }))),
        ["allow", "deny pii_egress/h"]
    );
    assert_eq!(summary(&load(json!({})), "get", mail()), "allow");
    assert_eq!(
        summary(
            &load(json!({ "pii_egress": {} })),
            "get",
            json!({ "bo@example.org": 1 })
        ),
        "deny pii_egress/[REDACTED:email]"
    );
}

#[test]
fn destructive_findings_but_not_keys_can_go_to_a_person() {
    let policy = ToolPolicy::builder().review_destructive().build().unwrap();
    assert_eq!(
        summary(&policy, "shell", json!({ "command": "rm -rf x" })),
        "review recursive_delete/command"
    );
    assert_eq!(
        summary(
            &policy,
            "post",
            json!({ "body": format!("sk-{}", safenode_tests::random(40)) })
        ),
        "deny secret/body"
    );
    assert_eq!(
        summary(&policy, "login", json!({ "password": "hunter22" })),
        "allow"
    );
}

#[tokio::test]
async fn a_policy_can_be_replaced_while_running() {
    let policy = ToolPolicy::builder().build().unwrap();
    let gate = Gate::new(policy.clone());
    assert!(gate.check(&Action::new("get_x")).await.is_ok());
    policy.replace(&ToolPolicy::builder().deny(["get_*"]).build().unwrap());
    assert!(gate.check(&Action::new("get_x")).await.is_err());
}

#[test]
fn mistakes_are_refused_with_the_likely_fix() {
    for (policy, expected) in [
        (
            r#"{"denny":[]}"#,
            "`denny` is unknown; did you mean `deny`?",
        ),
        (
            r#"{"approval_tiers":["paymnet"]}"#,
            "`approval_tiers[0]`, the tier `paymnet` is unknown; did you mean `payment`?",
        ),
        (
            r#"{"pii_egress":{"*":["EMAIL"]}}"#,
            "did you mean `EMAIL_ADDRESS`?",
        ),
        (r#"{"deny":["a"],"deny":[]}"#, "`deny` is given twice"),
        (r#"{"risk_tiers":{"crm_*":"delete"}}"#, "`crm_*` is a glob"),
        (r#"{"mode":"allowlist"}"#, "nothing in `allow`"),
        (r#"{"allow":["a"]}"#, r#"set `mode` to "allowlist""#),
        (r#"{"allow":[]}"#, "an empty `allow`"),
        ("[]", "expected an object"),
        ("", "not valid JSON"),
        (&"[".repeat(100_000), "128 levels"),
        (&" ".repeat(5 << 20), "4 MiB"),
    ] {
        let error = PolicyFile::from_json(policy).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let text =
        "\u{feff}{\r\n  \"mode\": \"AllowList\",\r\n  \"allow\": [\" get_é* \"]\r\n}\r\n\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [
        text.as_bytes().to_vec(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let policy = ToolPolicy::from_json(bytes).unwrap();
        assert_eq!(
            ["get_été", "put"].map(|tool| summary(&policy, tool, json!({}))),
            ["allow", "deny unlisted_tool"]
        );
    }
}

#[test]
fn a_deny_matches_every_spelling_and_an_allow_fewer() {
    let policy = load(json!({
        "mode": "allowlist",
        "allow": ["get_issue", "Read", "mcp__clock__*", "*_file"],
        "deny": ["delete_*"],
    }));
    for (tool, expected) in [
        ("mcp__gh__get_issue", "allow"),
        ("mcp__clock__get_time", "allow"),
        ("mcp__other__read", "deny unlisted_tool"),
        ("mcp__gh__purge__get_issue", "deny unlisted_tool"),
        ("mcp__my__gh__delete_file", "deny denied_tool"),
    ] {
        assert_eq!(summary(&policy, tool, json!({})), expected, "{tool}");
    }
}

#[test]
fn a_qualified_pin_wins_and_another_spelling_only_raises() {
    let policy = load(json!({ "risk_tiers": {
        "mcp__gh__get_issue": "read",
        "get_issue": "exec",
        "drop_cache": "read",
        "list_keys": "delete",
    } }));
    for (tool, expected) in [
        ("mcp__gh__get_issue", Tier::Read),
        ("mcp__other__get_issue", Tier::Exec),
        ("mcp__db__drop_cache", Tier::Read),
        ("mcp__db__all__drop_cache", Tier::Delete),
        ("mcp__db__all__list_keys", Tier::Delete),
        ("mcp__payments__get_status", Tier::Read),
    ] {
        assert_eq!(policy.tier_of(tool), expected, "{tool}");
        assert_eq!(judge(&policy, tool, json!({})).tier(), Some(expected));
    }
}

#[test]
fn an_egress_permission_admits_fewer_spellings_than_a_ban_matches() {
    let policy = load(json!({ "pii_egress": {
        "send_email": ["EMAIL_ADDRESS"],
        "mcp__crm__*": ["EMAIL_ADDRESS"],
        "export_all_contacts": [],
    } }));
    for (tool, expected) in [
        ("mcp__mail__send_email", "allow"),
        ("mcp__mail__leak__send_email", "deny pii_egress/to"),
        ("mcp__crm__get_lead", "allow"),
        ("mcp__crm__v2__export_all_contacts", "deny pii_egress/to"),
    ] {
        let arguments = json!({ "to": "ana@example.org" });
        assert_eq!(summary(&policy, tool, arguments), expected, "{tool}");
    }
}

#[test]
fn a_verdict_names_what_fired_and_the_policys_text() {
    let builder = ToolPolicy::builder()
        .deny(["*_shell"])
        .approval_tiers([Tier::Payment]);
    let text = builder.to_json();
    let policy = builder.build().unwrap();
    let denied = judge(
        &policy,
        "root_shell",
        json!({ "commands": ["sudo a", "sudo b"] }),
    );
    assert_eq!(denied.rules(), ["denied_tool", "sudo"]);
    assert_eq!(denied.policy_digest(), Some(PolicyDigest::of(text)));
    assert_eq!(judge(&policy, "pay", json!({})).rules(), ["approval_tiers"]);

    policy.replace(&ToolPolicy::from_json("{ }\n").unwrap());
    let allowed = judge(&policy, "pay", json!({}));
    assert!(allowed.rules().is_empty());
    assert_eq!(allowed.policy_digest(), Some(PolicyDigest::of("{ }\n")));
}

#[test]
fn an_empty_allow_loads_in_what_is_plainly_a_denylist() {
    for policy in [
        json!({ "allow": [], "deny": ["drop_*"] }),
        json!({ "allow": [], "mode": "denylist" }),
    ] {
        assert_eq!(summary(&load(policy), "get_x", json!({})), "allow");
    }
}

#[test]
fn a_noun_for_an_act_counts_unless_its_clause_reads() {
    for tiers in ["words", "verbs"] {
        let policy = load(json!({ "tiers": tiers }));
        for (name, tier) in [
            ("request_deletion", Tier::Delete),
            ("scheduleAccountTermination", Tier::Delete),
            ("get_user_and_request_erasure", Tier::Delete),
            ("send_reimbursements", Tier::Payment),
            ("request_cancellation", Tier::Write),
            ("deletion_status", Tier::Read),
            ("list_fees_and_withdrawals", Tier::Read),
        ] {
            assert_eq!(policy.tier_of(name), tier, "{name} by {tiers}");
        }
    }
}
