//! A policy is never looser through the local server than in process.

use safenode_local::server::Server;
use safenode_local::{PolicyFile, Rule, TomlPolicy};
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, Client, Decision, Evaluation, PayloadMode, Policy};
use serde_json::{Value, json};

fn hard(kind: &str, params: Value) -> Value {
    json!({ "hard_rules": [{ "id": "r", "type": kind, "params": params }] })
}

fn soft(kind: &str, weight: u8, params: Value) -> Value {
    json!({ "soft_rules": [{ "id": "r", "type": kind, "weight": weight, "params": params }] })
}

fn patterns(pattern: &str) -> Value {
    hard("sensitive_data", json!({ "patterns": [pattern] }))
}

pub fn load(policy: &Value) -> PolicyFile {
    PolicyFile::from_json(policy.to_string()).unwrap()
}

/// A client that strips the field `notes`, as well as redacting as usual.
fn client(server: &Server, mode: PayloadMode) -> Client {
    let redactor = Redactor::builder().strip_fields(["notes"]).build();
    let client = server.client().redactor(redactor).build().unwrap();
    client
        .with_payload_mode(mode)
        .with_timeout(std::time::Duration::from_secs(60))
}

async fn served(policy: &Value, mode: PayloadMode, action: &Action) -> Evaluation {
    let server = Server::builder(load(policy)).start().await.unwrap();
    client(&server, mode).evaluate(action).await.unwrap()
}

fn call(tool: &str, payload: Value) -> Action {
    Action::new(tool).payload(payload)
}

#[tokio::test]
async fn a_hidden_value_that_a_rule_reads_denies_and_says_how_to_fix_it() {
    let mail = json!({ "to": "ana@rival.com" });
    let key = format!("sk-{}", safenode_tests::random(40));
    let quoting = "echo o'x@example.org'; rm -rf x; echo o'y@example.org'";
    for (policy, action) in [
        (patterns(r"@rival\.com$"), call("send", mail.clone())),
        (
            patterns(r"@rival\.com$"),
            call("send", json!({ "to": "+1 415 555 0132@rival.com" })),
        ),
        (
            patterns(r"@rival\.com$"),
            call("send", json!({ "ana@rival.com": 1 })),
        ),
        (
            soft("sensitive_data", 100, json!({ "patterns": ["rival"] })),
            call("send", mail.clone()),
        ),
        (
            hard("sensitive_data", json!({ "forbidden_keys": ["salary"] })),
            call("send", json!({ "notes": { "salary": 1 } })),
        ),
        (
            hard(
                "redaction_metadata",
                json!({ "forbidden_types": ["email"] }),
            ),
            call("send", json!({ "notes": mail })),
        ),
        (
            hard("blocked_vendor", json!({ "blocked_slugs": [key] })),
            Action::new("send").vendor(&key),
        ),
        (
            hard("action_type_match", json!({ "patterns": ["*@rival.com"] })),
            Action::new("mail ana@rival.com"),
        ),
        (
            json!({ "deny": ["*@rival.com"] }),
            Action::new("mail ana@rival.com"),
        ),
        (
            json!({ "pii_egress": {} }),
            call("login", json!({ "password": "or ana@example.org" })),
        ),
        (
            json!({}),
            call("ci", json!({ "credentials": { "command": "rm -rf x" } })),
        ),
        (json!({}), call("Bash", json!({ "command": quoting }))),
    ] {
        let in_process = load(&policy).judge(&action).await.unwrap();
        assert!(in_process.decision() >= Decision::Review, "{policy}");
        let answer = served(&policy, PayloadMode::Redacted, &action).await;
        let reasons = answer.reasons().join(" ");
        assert_eq!(answer.decision(), Decision::Deny, "{policy}");
        assert!(reasons.contains("mode to `full`"), "{policy}: {reasons}");
    }
}

#[tokio::test]
async fn a_hidden_value_that_cannot_matter_does_not_deny() {
    let mail = json!({ "to": "ana@example.org", "subject": "hello" });
    let in_subject = json!({ "patterns": ["rival"], "field_names": ["subject"] });
    let by_key = hard("sensitive_data", json!({ "forbidden_keys": ["salary"] }));
    for (policy, payload) in [
        (
            patterns(r"@rival\.com"),
            json!({ "text": "call +1 415 555 0132" }),
        ),
        (patterns("top secret"), mail.clone()),
        (
            patterns("^INV-"),
            json!({ "text": "write to ana@example.org" }),
        ),
        (
            patterns(r"\bcat\b"),
            json!({ "text": "concatenate 4111111111111111" }),
        ),
        (hard("sensitive_data", in_subject), mail.clone()),
        (
            by_key.clone(),
            json!({ "ana@example.org": "bo@example.org" }),
        ),
        (
            soft("sensitive_data", 5, json!({ "patterns": ["rival"] })),
            mail.clone(),
        ),
        (json!({}), json!({ "password": "hunter22" })),
        (
            json!({}),
            json!({ "command": "git config user.email ana@example.org" }),
        ),
        (
            json!({ "pii_egress": { "send": ["EMAIL_ADDRESS"] } }),
            mail.clone(),
        ),
    ] {
        let answer = served(&policy, PayloadMode::Redacted, &call("send", payload)).await;
        assert_eq!(answer.decision(), Decision::Allow, "{policy}");
    }
    for (policy, payload) in [(by_key, mail), (json!({}), json!({}))] {
        let answer = served(&policy, PayloadMode::MetadataOnly, &call("send", payload)).await;
        assert_eq!(answer.decision(), Decision::Allow, "{policy}");
    }
}

#[tokio::test]
async fn a_full_payload_is_scanned_and_the_reply_names_the_hard_rule() {
    let policy = hard(
        "redaction_metadata",
        json!({ "forbidden_types": ["credit_card"] }),
    );
    let action = call("pay", json!({ "card": "4111111111111111" }));
    let answer = served(&policy, PayloadMode::Full, &action).await;
    assert_eq!(answer.decision(), Decision::Deny);
    assert_eq!(answer.raw()["fired_rules"], json!(["r"]));
    assert_eq!(answer.raw()["matched_policies"], json!([]));
}

pub fn policies() -> Vec<Value> {
    let named = |field| json!({ "patterns": ["rival", "^41"], "field_names": [field] });
    vec![
        patterns(r"(?i)@RIVAL\.com\b"),
        patterns(r"\d{3}-\d{2}-\d{4}"),
        patterns(r"^\+1 415"),
        patterns(r"1111 1111$"),
        patterns(r"sk-\w{40}|hunter"),
        patterns(r"DE\d\d|0132x1"),
        hard("sensitive_data", named("to")),
        hard("sensitive_data", named("ana@rival.com")),
        hard(
            "sensitive_data",
            json!({ "forbidden_keys": ["to", "ana@rival.com"] }),
        ),
        soft("sensitive_data", 50, json!({ "patterns": ["rival"] })),
        hard(
            "redaction_metadata",
            json!({ "forbidden_types": ["credit_card", "api_key"] }),
        ),
        hard(
            "redaction_metadata",
            json!({ "max_counts": { "email": 1, "password": 1 } }),
        ),
        hard(
            "action_type_match",
            json!({ "action_types": ["mail ana@rival.com"] }),
        ),
        hard(
            "context_match",
            json!({ "context_key": "who", "values": ["[REDACTED:email]"] }),
        ),
        hard(
            "blocked_vendor",
            json!({ "blocked_slugs": ["ana@rival.com", "password=hunter22"] }),
        ),
        hard(
            "unapproved_region_geo",
            json!({ "blocked_countries": ["password=hunter22"] }),
        ),
        hard(
            "unapproved_region_cloud",
            json!({ "allowed_regions": ["hello"] }),
        ),
        soft("spend_threshold", 50, json!({ "max_amount": 100 })),
        soft(
            "action_type_context_threshold",
            100,
            json!({ "context_key": "who", "gt": 5 }),
        ),
        soft(
            "action_type_context_threshold",
            100,
            json!({ "context_key": "ana@rival.com", "gt": 5 }),
        ),
        soft(
            "action_type_business_hours",
            50,
            json!({ "patterns": ["*rival*"], "start_hour": 0, "end_hour": 0 }),
        ),
        json!({}),
        json!({ "deny": ["*rival*"], "destructive": "review" }),
        json!({ "pii_egress": { "send": ["EMAIL_ADDRESS"], "ping": ["IP_ADDRESS"] } }),
    ]
}

fn random_text(rng: &mut fastrand::Rng) -> String {
    let key = format!("sk-{}", safenode_tests::random(40));
    let bearer = format!("Bearer {}", safenode_tests::random(32));
    let pieces = [
        "hello",
        "ana@rival.com",
        "bo@example.org",
        "412-73-9058",
        "+1 415 555 0132",
        "415-555-0132x12",
        "4111 1111 1111 1111",
        "DE89370400440532013000",
        "192.0.2.1",
        "password=hunter22",
        "rm -rf x",
        "../../x",
        "PASSWORD=\"a$(sudo ls)\"",
        "é",
        &key,
        &bearer,
    ];
    let mut text = rng.choice(pieces).unwrap().to_owned();
    while rng.u8(..3) == 0 {
        text.push_str(rng.choice([" ", "; ", "\n"]).unwrap());
        text.push_str(rng.choice(pieces).unwrap());
    }
    text
}

fn random_object(rng: &mut fastrand::Rng, depth: u8) -> Value {
    let keys = [
        "to",
        "text",
        "password",
        "token",
        "credentials",
        "notes",
        "command",
        "args",
        "path",
        "first_name",
        "ana@rival.com",
    ];
    let mut object = json!({});
    for _ in 0..rng.u8(1..3) {
        object[rng.choice(keys).unwrap()] = match rng.u8(..8) {
            0 | 1 if depth > 0 => random_object(rng, depth - 1),
            2 => json!([random_text(rng), random_text(rng)]),
            3 => json!(4_111_111_111_111_111_u64),
            _ => json!(random_text(rng)),
        };
    }
    object
}

pub fn random_action(rng: &mut fastrand::Rng) -> Action {
    let names = ["send", "Bash", "exec", "read_file", "mail ana@rival.com"];
    let mut action = call(rng.choice(names).unwrap(), random_object(rng, 2));
    for key in [
        "who",
        "vendor_id",
        "geo_country",
        "region",
        "spend",
        "ana@rival.com",
    ] {
        match rng.u8(..6) {
            0 | 1 => action = action.context(key, random_text(rng)),
            2 => action = action.context(key, 4_111_111_111_111_111_u64),
            _ => {}
        }
    }
    action
}

/// Each reads whatever fields an action has: their texts, their types or their names.
const CONDITIONS: [&str; 5] = [
    "args.exists(k, type(args[k]) == string && args[k].contains('@'))",
    "args.exists(k, type(args[k]) == string && args[k].matches('[0-9]{4}'))",
    "args.exists(k, type(args[k]) == number)",
    "args.exists(k, k.contains('@')) || tool.contains('@')",
    "context.exists(k, type(context[k]) == string && context[k].endsWith('.org'))",
];

#[tokio::test]
async fn no_served_answer_is_looser_and_a_full_one_is_the_same() {
    let mut rng = fastrand::Rng::with_seed(12);
    let mut all: Vec<(String, PolicyFile)> = Vec::new();
    for policy in policies() {
        all.push((policy.to_string(), load(&policy)));
    }
    for condition in CONDITIONS {
        let rule = Rule::new("r").when(condition).then(Decision::Deny);
        all.push((
            condition.into(),
            TomlPolicy::builder().rule(rule).build().unwrap().into(),
        ));
    }
    for (policy, local) in all {
        let server = Server::builder(local.clone()).start().await.unwrap();
        let client = client(&server, PayloadMode::Redacted);
        for _ in 0..60 {
            let action = random_action(&mut rng);
            let expected = local.judge(&action).await.unwrap().decision();
            for &mode in PayloadMode::ALL {
                let answer = client.with_payload_mode(mode).evaluate(&action).await;
                let decision = answer.unwrap().decision();
                let holds = match mode {
                    PayloadMode::Full => decision == expected,
                    _ => decision >= expected,
                };
                assert!(
                    holds,
                    "{policy} gave {decision}, not {expected}, in {mode} for {} {} {:?}",
                    action.name(),
                    action.get_payload(),
                    action.get_context()
                );
            }
        }
    }
}
