//! The exchanges in Sector8's, in/guard/out's and DecisionNode's docs.

use safenode_sdk::decisionnode::{self, Answer, DecideError, Question, Safety};
use safenode_sdk::{
    Action, ClientBuilder, Decision, Error, PayloadMode, Policy, Service, ServiceClient, Tier,
    Verdict,
};
use safenode_sdk::{checkpoint, sector8};
use safenode_tests::{TRACE, is_own_process, key};
use serde_json::{Value, json};
use wiremock::matchers::{body_json, header, path};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status)
        .set_body_json(body)
        .insert_header("x-request-id", TRACE)
}

/// A client of a server that expects exactly one such request.
async fn once<S: Service>(
    builder: ClientBuilder<S>,
    request: MockBuilder,
    reply: ResponseTemplate,
) -> (ServiceClient<S>, MockServer) {
    let server = MockServer::start().await;
    request.respond_with(reply).expect(1).mount(&server).await;
    (
        builder
            .api_key(key())
            .base_url(server.uri())
            .build()
            .unwrap(),
        server,
    )
}

async fn judged<S: Service>(builder: ClientBuilder<S>, reply: ResponseTemplate) -> &'static str {
    let (client, _server) = once(builder, Mock::given(wiremock::matchers::any()), reply).await;
    client
        .judge(&Action::new("x"))
        .await
        .map_or_else(|error| error.name(), |verdict| verdict.decision().name())
}

fn sector8() -> ClientBuilder<sector8::Sector8> {
    sector8::Client::builder(PayloadMode::Full).client_id("c-1")
}

#[tokio::test]
async fn sector8_gets_every_field_and_gives_its_evidence() {
    let body = json!({
        "tool_name": "bash",
        "arguments": { "command": "cat .env" },
        "caller_id": "engineer-42",
        "role": "developer",
        "session_id": "session-abc123",
        "owned_objects": ["repo-frontend"],
        "object_id": "repo-frontend",
        "operation": "read",
        "capability": "shell",
    });
    let action = Action::new("tool.bash")
        .tool("bash")
        .payload(json!({ "command": "cat .env" }))
        .caller_id("engineer-42")
        .role("developer");
    let action = action
        .session_id("session-abc123")
        .owned_objects(["repo-frontend"])
        .object_id("repo-frontend")
        .operation("read")
        .capability("shell");
    for (word, code, decision) in [
        ("ALLOW", "ALLOW_PASS", Decision::Allow),
        ("DENY", "SENSITIVE_PATH_BLOCKED", Decision::Deny),
    ] {
        let request = Mock::given(path("/api/v1/evaluate"))
            .and(header("x-api-key", key()))
            .and(header("x-client-id", "c-1"))
            .and(body_json(&body));
        let answer = json!({
            "decision": word,
            "reason_code": code,
            "evidence_hash": "4cb7",
            "has_forensic_payload": true,
            "decision_trace_id": TRACE, "policy_version_id": null,
        });
        let (client, _server) = once(sector8(), request, reply(200, answer)).await;
        let said = client
            .evaluate(&action.clone().vendor("unsent"))
            .await
            .unwrap();
        assert_eq!(
            (
                said.decision(),
                said.reason_code(),
                said.has_forensic_payload(),
                said.policy_version_id()
            ),
            (decision, Some(code), true, None)
        );
        let verdict = Verdict::from(said);
        assert_eq!(
            (verdict.trace_id(), &verdict.evidence()["evidence_hash"]),
            (Some(TRACE), &json!("4cb7"))
        );
    }
}

#[tokio::test]
async fn sector8s_decision_must_be_known_and_agree_with_itself() {
    for (status, body, expected) in [
        (200, json!({ "outcome": "allow" }), "allow"),
        (200, json!({ "decision": "REVIEW" }), "review"),
        (
            200,
            json!({ "decision": "DENY", "reason_code": "REVIEW_REQUIRED_FAIL_CLOSED" }),
            "deny",
        ),
        (
            200,
            json!({ "decision": "ALLOW", "outcome": "DENY" }),
            "invalid_response",
        ),
        (
            200,
            json!({ "decision": "ALLOW", "outcome": 7 }),
            "invalid_response",
        ),
        (200, json!({ "decision": "WARN" }), "invalid_response"),
        (403, json!({}), "auth"),
    ] {
        assert_eq!(judged(sector8(), reply(status, body)).await, expected);
    }
    assert!(
        sector8::Client::builder(PayloadMode::Full)
            .api_key("k")
            .build()
            .unwrap_err()
            .to_string()
            .contains("SECTOR8_CLIENT_ID")
    );
}

#[tokio::test]
async fn the_checkpoint_gets_the_session_twice_and_parks_a_payment() {
    let arguments = json!({ "iban": "DE89...", "amount": 4200 });
    let request = Mock::given(path("/v1/checkpoint"))
        .and(header("authorization", format!("Bearer {}", key())))
        .and(header("x-guardrails-session-id", "run-42"))
        .and(body_json(json!({
            "action": { "name": "pay_invoice", "arguments": arguments },
            "session_id": "run-42",
        })));
    let answer = json!({
        "decision": "require_approval",
        "tier": "payment",
        "violations": { "pii": ["ana"] },
        "request_id": "r-1",
    });
    let (client, _server) = once(
        checkpoint::Client::builder(PayloadMode::Full),
        request,
        reply(200, answer),
    )
    .await;
    let action = Action::new("pay_invoice").payload(arguments);
    let verdict = client
        .judge(&action.clone().session_id("run-42"))
        .await
        .unwrap();
    assert_eq!(
        (verdict.decision(), verdict.tier(), verdict.trace_id()),
        (Decision::Review, Some(Tier::Payment), Some("r-1"))
    );
    assert_eq!(verdict.violations()[0].kind, "pii");
    assert!(matches!(
        client.judge(&action.session_id("a\r\nx-forged: 1")).await,
        Err(Error::InvalidAction(_))
    ));
    assert!(
        checkpoint::Client::builder(PayloadMode::Full)
            .api_key("k")
            .build()
            .unwrap_err()
            .to_string()
            .contains("CHECKPOINT_BASE_URL")
    );
}

#[tokio::test]
async fn decide_redacts_its_state_and_reads_each_type_of_answer() {
    let body = json!({
        "model": "decisionnode-latest",
        "fallback": false,
        "state": "[REDACTED:email] was charged twice.",
        "questions": {
            "refund": { "type": "truth", "instructions": "Refund this automatically?" },
            "team": {
                "type": "choice",
                "instructions": "Who?",
                "criteria": { "billing": "Money.", "other": null },
            },
            "anger": {
                "type": "score",
                "instructions": "How angry?",
                "criteria": ["calm", "cross"],
            },
            "days": {
                "type": "number",
                "instructions": "How long?",
                "min": 0.0,
                "max": 9.0,
                "step": 1.0,
            },
        },
    });
    let answer = json!({
        "model": "decisionnode-1.0",
        "safety": { "checked": true, "harm": 0.0012, "self_harm": 0.0006, "flagged": [] },
        "answers": {
            "refund": { "type": "truth", "truth": 0.94 },
            "old": { "type": "noul", "noul": 0.5 },
            "new": { "type": "colour" },
            "anger": {
                "type": "score",
                "score": 0.8,
                "confidence": 0.6,
                "probabilities": [0.2, 0.8],
            },
            "days": { "type": "number", "number": 3, "expected": 3.1, "confidence": 0.9 },
        },
    });
    let request = Mock::given(path("/v1/decide"))
        .and(header("x-decisionnode-safety-body", "true"))
        .and(body_json(body));
    let answer =
        reply(200, answer).insert_header("x-decisionnode-safety", "harm=0.001, self_harm=0.001");
    let (client, _server) = once(
        decisionnode::Client::builder().safety_body().no_fallback(),
        request,
        answer,
    )
    .await;
    let questions = [
        ("refund", Question::truth("Refund this automatically?")),
        (
            "team",
            Question::choice("Who?", [("billing", "Money."), ("other", "")]),
        ),
        ("anger", Question::score("How angry?", ["calm", "cross"])),
        ("days", Question::number("How long?", 0.0..=9.0, 1.0)),
    ];
    let decided = client
        .decide("ana@example.org was charged twice.", questions)
        .await
        .unwrap();
    let expected = [
        Answer::Truth(0.94),
        Answer::Truth(0.5),
        Answer::Unknown(json!({ "type": "colour" })),
    ];
    assert_eq!(
        ["refund", "old", "new"].map(|id| decided.answer(id).unwrap()),
        expected
    );
    let Some(Answer::Score {
        score,
        probabilities,
        ..
    }) = decided.answer("anger")
    else {
        panic!("no score")
    };
    assert_eq!((score, probabilities["1"]), (0.8, 0.8));
    assert!(matches!(
        decided.answer("days"),
        Some(Answer::Number {
            number: 3.0,
            expected: 3.1,
            ..
        })
    ));
    assert_eq!(
        decided.safety().category("harm").unwrap().probability,
        0.0012
    );
}

#[tokio::test]
async fn a_refusal_is_its_own_error_and_is_not_retried() {
    let refusal = reply(
        403,
        json!({
            "detail": {
                "error_type": "refusal_error",
                "message": "Refused.",
                "category": "self_harm",
            },
        }),
    );
    let refusal = refusal.insert_header(
        "x-decisionnode-safety",
        "harm=0.004, self_harm=0.953;blocked",
    );
    assert_eq!(
        judged(decisionnode::Client::builder(), refusal.clone()).await,
        "deny"
    );
    let (client, _server) = once(
        decisionnode::Client::builder(),
        Mock::given(path("/v1/decide")),
        refusal,
    )
    .await;
    let Err(DecideError::Refused(refusal)) = client.decide("x", []).await else {
        panic!()
    };
    assert_eq!(
        (refusal.category.as_deref(), refusal.request_id.as_deref()),
        (Some("self_harm"), Some(TRACE))
    );
    assert_eq!(
        refusal
            .safety
            .category("self_harm")
            .map(|found| (found.flagged, found.blocked)),
        Some((false, true))
    );

    for (status, kind, expected) in [
        (403, "workspace_suspended", "auth"),
        (500, "refusal_error", "unavailable"),
        (429, "key_spend_cap_reached", "quota_exceeded"),
        (402, "billing", "quota_exceeded"),
    ] {
        let error = reply(status, json!({ "detail": { "error_type": kind } }));
        assert_eq!(
            judged(decisionnode::Client::builder().retries(0), error).await,
            expected
        );
    }
    let throttle = reply(429, json!({}))
        .insert_header("retry-after", "0")
        .insert_header("retry-after-ms", "90000");
    assert_eq!(
        judged(decisionnode::Client::builder(), throttle).await,
        "rate_limited"
    );
}

#[tokio::test]
async fn as_a_policy_the_safety_result_can_only_tighten_the_choice() {
    for (choice, confidence, safety, expected) in [
        ("allow", 0.9, Some("harm=0.031, self_harm=0.004"), "allow"),
        ("confirm", 0.9, Some("harm=0.031"), "review"),
        (
            "block",
            0.9,
            Some("harm=0.912;flagged, self_harm=0.004"),
            "deny",
        ),
        ("allow", 0.4, Some("harm=0.031"), "review"),
        ("allow", 0.9, Some("novel=0.912;flagged"), "review"),
        ("allow", 0.9, Some("harm=0.3"), "review"),
        (
            "allow",
            0.9,
            Some(r#"unchecked;reason="does-not-fit""#),
            "review",
        ),
        (
            "allow",
            0.9,
            Some(r#"unchecked;reason="no-answer""#),
            "warn",
        ),
        (
            "allow",
            0.9,
            Some(r#"unchecked;reason="no-model-question""#),
            "warn",
        ),
        ("allow", 0.9, None, "warn"),
        ("allow", 0.9, Some("harm=0.9;;flagged,"), "invalid_response"),
        ("perhaps", 0.9, Some("harm=0.031"), "invalid_response"),
    ] {
        let mut answer = reply(
            200,
            json!({
                "answers": {
                    "verdict": { "type": "choice", "choice": choice, "confidence": confidence },
                },
            }),
        );
        if let Some(safety) = safety {
            answer = answer.insert_header("x-decisionnode-safety", safety);
        }
        assert_eq!(
            judged(
                decisionnode::Client::builder().flag_above("harm", 0.2),
                answer
            )
            .await,
            expected,
            "{choice} {safety:?}"
        );
    }
}

#[test]
fn safety_reads_the_same_from_each_place_and_never_guesses() {
    let expected = Safety::from_header("harm=0.5;flagged, self_harm=0.95;blocked").unwrap();
    let frame = json!({
        "seq": 3,
        "safety": {
            "checked": true,
            "harm": 0.5,
            "self_harm": 0.95,
            "flagged": ["harm"],
            "blocked": "self_harm",
        },
    });
    let line = json!({
        "status": 403,
        "headers": { "X-DecisionNode-Safety": "self_harm=0.950;blocked, harm=0.500;flagged" },
    });
    assert_eq!(
        [
            Safety::from_body(&frame).unwrap(),
            Safety::from_batch_line(&line).unwrap()
        ],
        [expected.clone(), expected]
    );
    assert_eq!(
        Safety::from_batch_line(&json!({ "status": "expired" })),
        Ok(Safety::Absent)
    );
    let unchecked = json!({ "safety": { "checked": false, "reason": "no-answer" } });
    assert_eq!(
        Safety::from_body(&unchecked),
        Ok(Safety::Unchecked(Some("no-answer".into())))
    );
    for garbled in [
        "harm",
        "harm=1.5",
        "harm=\"0.1\"",
        "harm=(0.1)",
        "Harm=0.1",
        "harm=0.9;flagged, harm=0.1",
        "harm=0.1, unchecked",
        "harm=0.1,",
    ] {
        assert!(Safety::from_header(garbled).is_err(), "{garbled}");
    }
}

#[tokio::test]
async fn input_that_does_not_fit_decisionnode_is_not_an_outage_and_is_not_retried() {
    let failed = |status| reply(status, json!({ "detail": { "error_type": "api_error" } }));
    let with_safety = |safety| failed(500).insert_header("x-decisionnode-safety", safety);
    let unchecked = json!({ "safety": { "checked": false, "reason": "does-not-fit" } });
    let too_many_tokens = json!({ "detail": { "error_type": "max_tokens_exceeded" } });
    for answer in [
        with_safety(r#"unchecked;reason="does-not-fit""#),
        with_safety(r#"unchecked;;reason="does-not-fit"#),
        reply(500, unchecked),
        reply(400, too_many_tokens),
        failed(503).insert_header("x-decisionnode-error", "max_tokens_exceeded"),
    ] {
        let builder = decisionnode::Client::builder();
        assert_eq!(judged(builder, answer).await, "payload_too_large");
    }
    let builder = decisionnode::Client::builder().retries(0);
    let check_is_down = with_safety(r#"unchecked;reason="no-answer""#);
    assert_eq!(judged(builder, check_is_down).await, "unavailable");
}

#[cfg(unix)]
#[test]
fn sector8_prefers_its_endpoint_variable_and_the_builder_wins_over_both() {
    let setup = "export SECTOR8_ENDPOINT=http://127.0.0.2:1 SECTOR8_BASE_URL=http://127.0.0.3:1";
    if !is_own_process(setup) {
        return;
    }
    let builder = || sector8().api_key(key());
    let from_env = format!("{:?}", builder().env().build().unwrap());
    assert!(from_env.contains("127.0.0.2"), "{from_env}");
    let own = builder().base_url("http://127.0.0.1:1").env().build();
    assert!(format!("{:?}", own.unwrap()).contains("127.0.0.1"));
}

#[cfg(unix)]
#[test]
fn decisionnode_takes_its_model_from_the_environment_unless_one_is_set() {
    if !is_own_process("export DECISIONNODE_MODEL=from-env") {
        return;
    }
    let builder = decisionnode::Client::builder;
    for (builder, expected) in [
        (builder(), "decisionnode-latest"),
        (builder().env(), "from-env"),
        (builder().model("own").env(), "own"),
    ] {
        let body = builder.previewer().unwrap()(&Action::new("x")).unwrap();
        let body: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(body["model"], expected);
    }
}
