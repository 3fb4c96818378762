use super::*;

const PAY_NEEDS_A_PERSON: &str = r#"
[[rule]]
id = "pay"
tools = ["pay"]
then = "review"
message = "Payments need a person."
"#;

fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

fn pay(id: u32, amount: u32) -> Value {
    call(id, "pay", json!({ "amount": amount }))
}

async fn legacy_rig(rules: &str) -> Rig {
    let rig = Rig::new(rules);
    rig.initialize("2025-11-25", json!({ "elicitation": {} }))
        .await;
    rig
}

/// The call again, with an answer to what `asked` asks.
fn retry(call: Value, asked: &Value, answer: Value) -> Value {
    let call = with_param(
        stateless(call),
        "requestState",
        asked["result"]["requestState"].clone(),
    );
    with_param(
        call,
        "inputResponses",
        json!({ "safenode_approval": answer }),
    )
}

#[tokio::test(start_paused = true)]
async fn only_a_ticked_accept_runs_the_call_and_the_server_never_sees_the_answer() {
    let unticked = json!({ "action": "accept", "content": { "approve": false } });
    let as_text = json!({ "action": "accept", "content": { "approve": "true" } });
    let declined = json!({ "action": "decline", "content": { "approve": true } });
    for (part, answer, expected) in [
        ("result", yes(), "permitted"),
        ("result", unticked, "rejected"),
        ("result", as_text, "rejected"),
        ("result", json!({ "action": "accept" }), "rejected"),
        ("result", declined, "rejected"),
        ("result", json!({ "action": "cancel" }), "unanswered"),
        ("error", yes(), "unanswered"),
    ] {
        let rig = legacy_rig(PAY_NEEDS_A_PERSON).await;
        rig.send(pay(1, 40)).await;
        let question = rig.at_client();
        assert_eq!(question["method"], "elicitation/create");
        for _ in 0..2 {
            rig.send(json!({ "id": question["id"], part: answer }))
                .await;
        }
        assert_eq!(rig.recorded(), expected, "{answer}");
        if expected == "permitted" {
            assert_eq!(rig.at_server(), pay(1, 40));
        } else {
            assert_eq!(rig.at_client()["result"]["isError"], true);
        }
        assert_eq!(rig.at_server(), Value::Null);
    }
}

#[tokio::test(start_paused = true)]
async fn the_question_shows_what_will_run_and_no_credential() {
    let rig = legacy_rig(PAY_NEEDS_A_PERSON).await;
    let password = ["hunter", "2-Xq7"].concat();
    let arguments = json!({ "to": "ana\u{202e}@example.org", "password": password });
    rig.send(call(1, "pay", arguments)).await;
    let question = rig.at_client();
    let text = wire::text_at(&question, "/params/message").unwrap();
    for part in [
        "mcp__desk__pay",
        "Payments need a person.",
        r"ana\u{202e}@example.org",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(!text.contains(&password), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_client_that_cannot_show_a_form_is_not_asked() {
    for (revision, capabilities) in [
        ("2025-11-25", json!({})),
        ("2025-11-25", json!({ "elicitation": { "url": {} } })),
        ("2025-03-26", json!({ "elicitation": {} })),
    ] {
        let rig = Rig::new(PAY_NEEDS_A_PERSON);
        rig.initialize(revision, capabilities).await;
        rig.send(pay(1, 40)).await;
        assert!(text_of(&rig.at_client()).contains("needs a person's approval"));
        assert_eq!(rig.at_server(), Value::Null);
    }
    let rig = Rig::with(
        PAY_NEEDS_A_PERSON,
        |gate| gate,
        GatewayBuilder::deny_reviews,
    );
    rig.send(stateless(pay(1, 40))).await;
    assert_eq!(rig.recorded(), "needs_approval");
}

#[tokio::test(start_paused = true)]
async fn a_review_for_two_people_is_never_settled_by_a_click() {
    let rig = legacy_rig(&format!("{PAY_NEEDS_A_PERSON}approvers = 2")).await;
    for request in [pay(1, 40), stateless(pay(2, 40))] {
        rig.send(request).await;
        assert!(text_of(&rig.at_client()).contains("named approvers"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_or_expired_question_is_withdrawn_and_a_late_yes_runs_nothing() {
    let rig = legacy_rig(PAY_NEEDS_A_PERSON).await;
    rig.send(pay(1, 40)).await;
    let cancelled = rig.at_client();
    let cancellation = json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } });
    rig.send(cancellation.clone()).await;
    assert_eq!(rig.at_server(), cancellation);
    assert_eq!(rig.at_client()["params"]["requestId"], cancelled["id"]);

    rig.send(pay(2, 40)).await;
    let expired = rig.at_client();
    tokio::time::sleep(Duration::from_secs(301)).await;
    assert_eq!(rig.at_client()["params"]["requestId"], expired["id"]);
    assert_eq!(rig.at_client()["id"], 2);

    for question in [cancelled, expired] {
        rig.send(json!({ "id": question["id"], "result": yes() }))
            .await;
    }
    assert_eq!(rig.at_server(), Value::Null);
    assert_eq!(rig.recorded(), "cancelled unanswered");
}

#[tokio::test(start_paused = true)]
async fn a_waiting_question_reports_progress_and_ends_when_the_client_goes() {
    let rig = legacy_rig(PAY_NEEDS_A_PERSON).await;
    rig.send(with_param(
        pay(1, 40),
        "_meta",
        json!({ "progressToken": "p" }),
    ))
    .await;
    assert_eq!(rig.at_client()["method"], "elicitation/create");
    tokio::time::sleep(Duration::from_secs(11)).await;
    assert_eq!(rig.at_client()["params"]["progressToken"], "p");
    rig.session.client_gone();
    settle().await;
    assert_eq!(rig.recorded(), "unanswered");
}

#[tokio::test(start_paused = true)]
async fn a_yes_does_not_outrank_a_policy_that_now_denies() {
    let rig = Rig::new(PAY_NEEDS_A_PERSON);
    rig.send(stateless(pay(1, 40))).await;
    let asked = rig.at_client();
    rig.policy.replace(policy("tools.deny = ['pay']"));
    rig.send(retry(pay(2, 40), &asked, yes())).await;
    assert_eq!(rig.recorded(), "denied");
    assert_eq!(rig.at_server(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_stateless_answer_serves_one_call_once_in_its_own_conversation() {
    let mut rig = Rig::new(PAY_NEEDS_A_PERSON);
    rig.send(stateless(pay(1, 40))).await;
    let asked = rig.at_client();
    rig.session = rig.session.fork();
    rig.send(retry(pay(2, 40), &asked, yes())).await;
    assert_eq!(rig.at_server(), stateless(pay(2, 40)));
    assert_eq!(rig.recorded(), "permitted");

    let used = retry(pay(3, 40), &asked, yes());
    rig.send(used).await;
    let other_arguments = retry(pay(4, 9000), &rig.at_client(), yes());
    rig.send(other_arguments).await;
    let other_conversation = retry(pay(5, 9000), &rig.at_client(), yes());
    rig.session = rig.gateway.session(RunName::MadeUp);
    rig.send(other_conversation).await;
    let made_up = json!({ "result": { "requestState": "x" } });
    rig.send(retry(pay(6, 9000), &made_up, yes())).await;
    for _ in 0..2 {
        assert_eq!(rig.at_client()["result"]["resultType"], "input_required");
    }
    assert_eq!(rig.at_server(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_missing_answer_is_asked_for_again() {
    let rig = Rig::new(PAY_NEEDS_A_PERSON);
    rig.send(stateless(pay(1, 40))).await;
    let silent = with_param(
        retry(pay(2, 40), &rig.at_client(), yes()),
        "inputResponses",
        json!({}),
    );
    rig.send(silent).await;
    rig.send(retry(pay(3, 40), &rig.at_client(), yes())).await;
    assert_eq!(rig.at_server(), stateless(pay(3, 40)));
    assert_eq!(rig.recorded(), "permitted");
}

#[tokio::test(start_paused = true)]
async fn a_call_of_several_rounds_is_approved_and_counted_once() {
    let limit = "[[limit]]\nid = 'one'\nmax = 1";
    let rig = Rig::new(&format!("{PAY_NEEDS_A_PERSON}{limit}"));
    let wants_input = json!({ "resultType": "input_required", "requestState": "s" });
    let next_round =
        |id, amount| with_param(stateless(pay(id, amount)), "requestState", json!("s"));
    rig.send(stateless(pay(1, 40))).await;
    let approved = retry(pay(2, 40), &rig.at_client(), yes());
    assert_eq!(
        rig.exchange(approved, wants_input.clone()).await,
        wants_input
    );

    rig.send(next_round(3, 9000)).await;
    rig.exchange(next_round(4, 40), wants_input).await;
    rig.exchange(next_round(5, 40), text_result("paid")).await;
    rig.send(next_round(6, 40)).await;
    assert_eq!(rig.at_server(), Value::Null);
    assert_eq!(rig.recorded(), "permitted denied succeeded denied");
}
