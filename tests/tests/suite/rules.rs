//! SafeNode's rule format, in process.

use jiff::Timestamp;
use safenode_local::{PolicyFile, RulePolicy};
use safenode_sdk::{Action, Decision, PolicyDigest};
use serde_json::{Value, json};

fn policy(kind: &str, params: Value) -> Value {
    let mut rule = json!({ "id": "r", "type": kind, "params": params });
    let soft = kind.ends_with("context_threshold") || kind.ends_with("hours");
    if soft {
        rule["weight"] = 100.into();
    }
    json!({ if soft { "soft_rules" } else { "hard_rules" }: [rule] })
}

fn load(policy: &Value) -> RulePolicy {
    RulePolicy::from_json(policy.to_string()).unwrap()
}

fn at(policy: RulePolicy, time: &str) -> RulePolicy {
    let time: Timestamp = time.parse().unwrap();
    policy.clock(move || time.try_into().unwrap())
}

#[test]
fn a_policy_shaped_like_the_vendors_starter_gives_the_outcomes_it_describes() {
    let starter = load(&json!({
        "version": 1,
        "hard_rules": [{ "id": "deny-deletes", "type": "action_type_match",
            "params": { "patterns": ["delete_*"], "message": "No deletes." } }],
        "soft_rules": [
            { "id": "bulk-task-review", "type": "action_type_context_threshold", "weight": 100,
              "params": { "action_types": ["bulk_create_task"], "context_key": "count", "gt": 5 } },
            { "id": "customer-business-hours", "type": "action_type_business_hours", "weight": 50,
              "params": { "action_types": ["create_customer"],
                  "timezone": "America/Los_Angeles", "start_hour": 9,
              "end_hour": 17, "weekdays_only": true } },
        ],
        "weights": { "privacy": 25, "carbon": 15, "cost": 20, "trust": 20, "policy_fit": 20 },
        "default_decision": "allow",
        "decision_bands": { "allow_max": 30, "warn_max": 50, "review_max": 75 },
    }));
    assert_eq!(starter.lint(), []);
    assert_eq!(
        starter
            .evaluate(&Action::new("delete_task"))
            .unwrap()
            .reasons(),
        ["No deletes."]
    );
    assert_eq!(
        starter
            .evaluate(&Action::new("bulk_create_task").count(5))
            .unwrap()
            .decision(),
        Decision::Allow
    );
    let bulk = starter
        .evaluate(&Action::new("bulk_create_task").count(6))
        .unwrap();
    assert_eq!(bulk.decision(), Decision::Review);
    let evidence = json!({ "risk_score": 75.0, "impact_score": 20.0,
        "matched_policies": [{ "rule_id": "bulk-task-review" }], "alternatives": [] });
    assert_eq!(*bulk.evidence(), evidence);
    for (time, expected) in [
        ("2027-01-04T09:00-08:00", Decision::Allow),
        ("2027-07-05T16:59-07:00", Decision::Allow),
        ("2027-01-04T17:00-08:00", Decision::Warn),
        ("2027-01-02T12:00-08:00", Decision::Warn),
    ] {
        assert_eq!(
            at(starter.clone(), time)
                .evaluate(&Action::new("create_customer"))
                .unwrap()
                .decision(),
            expected,
            "{time}"
        );
    }
}

#[test]
fn each_rule_type_fires_when_it_should() {
    // The type, its parameters, then contexts or payloads that fire it and ones that do not.
    for (kind, params, fire, pass) in [
        (
            "context_match",
            json!({ "context_key": "org_id", "values": ["t1", 7] }),
            json!([{}, { "org_id": "T1" }]),
            json!([{ "org_id": "t1" }, { "org_id": "7" }]),
        ),
        (
            "blocked_vendor",
            json!({ "blocked_slugs": ["acme"] }),
            json!([{ "vendor_id": "ok", "vendor_slug": " ACME" }, { "vendor_id": ["acme"] },
                { "vendor_id": { "slug": "acme" } }]),
            json!([{}]),
        ),
        (
            "unapproved_region_geo",
            json!({ "blocked_countries": ["AQ"] }),
            json!([{ "country_code": "aq" }]),
            json!([{ "geo_country": "DE" }]),
        ),
        (
            "unapproved_region_cloud",
            json!({ "allowed_regions": ["eu-west-1"] }),
            json!([{ "region": "eu-west-1", "cloud_region": "us" }]),
            json!([{}, { "region": "eu-west-1" }]),
        ),
        (
            "spend_threshold",
            json!({ "max_amount": 10 }),
            json!([{ "cost_estimate": 1, "spend": 10.01 }, { "cost_usd": "12.5" },
                { "spend": "lots" }]),
            json!([{}, { "spend": "10" }]),
        ),
        (
            "action_type_context_threshold",
            json!({ "context_key": "n", "gte": 5 }),
            json!([{ "n": 5 }, { "n": true }]),
            json!([{}, { "n": "4.5" }]),
        ),
        (
            "sensitive_data",
            json!({ "forbidden_keys": ["salary"], "patterns": ["/emp-\\d+/i"] }),
            json!([{ "a": [{ "Salary": 1 }] }, { "t": "EMP-7" }]),
            json!([{ "t": "salary" }]),
        ),
        (
            "sensitive_data",
            json!({ "patterns": ["^\\d{4}$"], "field_names": ["code"] }),
            json!([{ "code": [1234] }]),
            json!([{ "year": 1234 }]),
        ),
        (
            "redaction_metadata",
            json!({ "forbidden_types": ["credit_card"],
                "max_counts": { "email": 1 }, "require_full_payload": true }),
            json!([{ "t": "4111111111111111", "safenode_redactions": {} },
                { "t": "a@example.org b@example.org" }]),
            json!([{ "t": "a@example.org", "safenode_redactions": { "credit_card": 1 } }]),
        ),
    ] {
        let policy = load(&policy(kind, params));
        for (cases, fires) in [(fire, true), (pass, false)] {
            for case in cases.as_array().unwrap() {
                let mut action = Action::new("x").payload(case);
                for (key, value) in case.as_object().unwrap() {
                    action = action.context(key, value);
                }
                assert_eq!(
                    policy.evaluate(&action).unwrap().decision() != Decision::Allow,
                    fires,
                    "{kind} on {case}"
                );
            }
        }
    }
}

#[test]
fn night_hours_wrap_and_bands_and_the_default_apply() {
    let mut night = policy(
        "action_type_business_hours",
        json!({ "start_hour": 22, "end_hour": 6 }),
    );
    night["default_decision"] = "Warn".into();
    night["decision_bands"] = json!({ "allow_max": 10, "warn_max": 20, "review_max": 30 });
    let decision = |time| {
        at(load(&night), time)
            .evaluate(&Action::new("x"))
            .unwrap()
            .decision()
    };
    assert_eq!(
        [decision("2027-01-04T23:00Z"), decision("2027-01-04T12:00Z")],
        [Decision::Warn, Decision::Deny]
    );
}

#[test]
fn what_is_not_understood_is_refused_with_its_name_and_place() {
    for (policy, expected) in [
        (
            policy("action_typ_match", json!({})).to_string(),
            "`hard_rules[0].type`, the rule type `action_typ_match` is unknown; did you mean \
             `action_type_match`?",
        ),
        (
            policy("action_type_match", json!({ "pattern": ["x"] })).to_string(),
            "`hard_rules[0].params`, the field `pattern` is unknown",
        ),
        (
            policy("action_type_match", json!({ "patterns": "x" })).to_string(),
            "`hard_rules[0].params.patterns`, expected a list",
        ),
        (
            policy("spend_threshold", json!({})).to_string(),
            "`max_amount` is missing",
        ),
        (
            policy("sensitive_data", json!({ "patterns": ["(?=x)"] })).to_string(),
            "look-around",
        ),
        (
            policy(
                "action_type_business_hours",
                json!({ "timezone": "Mars/Base" }),
            )
            .to_string(),
            "Mars/Base",
        ),
        (
            r#"{"version":1,"hard_rule":[]}"#.into(),
            "did you mean `hard_rules`?",
        ),
        (
            r#"{"hard_rules":[],"hard_rules":[]}"#.into(),
            "`hard_rules` is given twice at line 1",
        ),
        (
            policy("sensitive_data", json!({ "patterns": ["(a{999}){999}"] })).to_string(),
            "too large",
        ),
        (r#"{"decision_bands":{"allow_max":90}}"#.into(), "must rise"),
    ] {
        let error = PolicyFile::from_json(policy).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn lint_finds_rules_that_cannot_work() {
    for (kind, params, expected) in [
        (
            "sensitive_data",
            json!({ "patterns": ["\\d{3}-\\d{2}-\\d{4}"] }),
            "redact as `us_ssn`",
        ),
        (
            "sensitive_data",
            json!({ "patterns": ["@rival\\.com"] }),
            "redact as `email`",
        ),
        (
            "sensitive_data",
            json!({ "field_names": ["ssn"] }),
            "can never fire",
        ),
        (
            "action_type_match",
            json!({ "action_types": ["delete_*"] }),
            "move it to `patterns`",
        ),
        (
            "blocked_vendor",
            json!({ "blocked_slugs": [] }),
            "can never fire",
        ),
        (
            "redaction_metadata",
            json!({ "forbidden_types": ["ssn"] }),
            "us_ssn",
        ),
    ] {
        let lints = load(&policy(kind, params)).lint();
        assert!(
            lints.len() == 1 && lints[0].message.contains(expected),
            "{lints:?}"
        );
    }
}

#[test]
fn a_soft_rule_never_loosens_the_default() {
    let mut file = policy(
        "action_type_context_threshold",
        json!({ "context_key": "count", "gt": 5 }),
    );
    file["soft_rules"][0]["weight"] = 5.into();
    for default in [Decision::Warn, Decision::Review, Decision::Deny] {
        file["default_decision"] = default.name().into();
        let policy = load(&file);
        let verdict = policy.evaluate(&Action::new("x").count(9)).unwrap();
        assert_eq!(verdict.decision(), default);
        assert!(policy.lint()[0].message.contains("changes nothing"));
    }
}

#[test]
fn a_rule_matches_every_spelling_and_the_verdict_names_it() {
    let call = Action::new("mcp_tool_call").tool("mcp__my__gh__delete_file");
    for (params, fires) in [
        (json!({ "action_types": ["Delete_File"] }), true),
        (json!({ "action_types": ["mcp_tool_call"] }), true),
        (json!({ "patterns": ["mcp__my__*"] }), true),
        (json!({ "action_types": ["delete_*"] }), false),
    ] {
        let file = policy("action_type_match", params);
        let verdict = load(&file).evaluate(&call).unwrap();
        assert_eq!(verdict.rules() == ["r"], fires, "{file}");
        assert_eq!(
            verdict.policy_digest(),
            Some(PolicyDigest::of(file.to_string()))
        );
    }
}

fn judge_text(policy: &RulePolicy, text: &str) -> safenode_sdk::Verdict {
    policy
        .evaluate(&Action::new("x").payload(json!({ "#": text })))
        .unwrap()
}

#[test]
fn hundreds_of_long_patterns_load_and_match() {
    let patterns: Vec<_> = (0..300).map(|n| format!(r"sk{n}-\w{{48}}")).collect();
    let policy = load(&policy("sensitive_data", json!({ "patterns": patterns })));
    for (tail, expected) in [
        ("a", Decision::Deny),
        ("é", Decision::Deny),
        ("—", Decision::Allow),
    ] {
        let text = format!("sk299-{}", tail.repeat(48));
        assert_eq!(judge_text(&policy, &text).decision(), expected, "{tail}");
    }
}

#[test]
fn a_pattern_that_cannot_be_compiled_for_a_text_denies_it() {
    let policy = load(&policy(
        "sensitive_data",
        json!({ "patterns": [r"^\w{2000}$"] }),
    ));
    assert_eq!(judge_text(&policy, "é").decision(), Decision::Allow);
    let verdict = judge_text(&policy, &"—".repeat(2000));
    assert_eq!(verdict.decision(), Decision::Deny);
    assert!(verdict.reasons()[0].contains("too large to run"));
}

#[test]
fn patterns_match_exactly_what_the_regex_crate_does() {
    let atoms = [
        "a", "K", "s", "é", r"\w", r"\W", r"\d", r"\s", r"\b", ".", "[^a]", "[Aa]", "(a|sé)", "^",
        "$", "-",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let mut pattern = rng.choice(["", "(?i)"]).unwrap().to_owned();
        for _ in 0..rng.u8(1..4) {
            pattern.push_str(rng.choice(atoms).unwrap());
            pattern.push_str(rng.choice(["", "", "", "?", "+", "{2}"]).unwrap());
        }
        let regex = regex::Regex::new(&pattern).unwrap();
        let params = json!({ "patterns": [pattern], "field_names": ["#"] });
        let policy = load(&policy("sensitive_data", params));
        for _ in 0..30 {
            let letters = [
                'a', 'A', 'k', '\u{212a}', 's', 'ſ', 'é', 'É', '1', '٣', ' ', '-', '—',
            ];
            let text: String = (0..rng.u8(..5))
                .map(|_| rng.choice(letters).unwrap())
                .collect();
            let denied = judge_text(&policy, &text).decision() == Decision::Deny;
            assert_eq!(denied, regex.is_match(&text), "{pattern} on {text}");
        }
    }
}
