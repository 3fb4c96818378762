//! What is asked again after a person has answered.

use std::sync::{Arc, Mutex};

use safenode_guard::approver;
use safenode_guard::{Guard, ToolCall};
use safenode_local::ToolPolicy;
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{
    Action, Approval, Approver, ByTenant, Cause, Detail, Error, Gate, Replaceable, Review, Tier,
    Verdict,
};
use safenode_tests::Counter;
use serde_json::json;

use crate::guard::attempt;

/// Gives the answers in turn, and keeps each review's reasons.
#[derive(Clone)]
struct Person {
    answers: Vec<Approval>,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Person {
    fn new(answers: impl Into<Vec<Approval>>) -> Self {
        Self {
            answers: answers.into(),
            seen: Arc::default(),
        }
    }

    fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

impl Approver for Person {
    async fn review(&self, review: Review) -> Approval {
        let mut seen = self.seen.lock().unwrap();
        seen.push(review.reasons.join(" "));
        self.answers[seen.len() - 1].clone()
    }
}

#[tokio::test]
async fn an_approved_call_is_blocked_if_its_policy_became_a_deny_while_it_waited() {
    let policy = ToolPolicy::builder()
        .approval_tiers([Tier::Payment])
        .build()
        .unwrap();
    let (approver, mut reviews) = approver::channel(1);
    let guard = Guard::builder(Gate::new(policy.clone()))
        .approver(approver)
        .build();
    let person = async {
        let pending = reviews.recv().await.unwrap();
        policy.replace(&ToolPolicy::builder().deny(["pay_*"]).build().unwrap());
        pending.by("ana").approve();
    };
    let (result, ()) = tokio::join!(
        attempt(&guard, ToolCall::new("pay_invoice", json!({}))),
        person
    );
    let blocked = result.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Denied);
    assert_eq!(blocked.approved_by(), ["ana"]);
}

#[tokio::test]
async fn an_approved_call_is_blocked_if_its_run_passed_the_ceiling_while_it_waited() {
    let (approver, mut reviews) = approver::channel(1);
    let guard = Guard::builder(Gate::new(|_: &Action| Verdict::review("Large.")))
        .context_from("*", "cost_estimate", "/amount")
        .max_cost(100.0)
        .approver(approver)
        .build();
    let person = async {
        let pending = reviews.recv().await.unwrap();
        guard.start("a").spend(50.0);
        pending.approve();
    };
    let run = guard.start("a");
    let (result, ()) = tokio::join!(
        run.admit(ToolCall::new("pay", json!({ "amount": 60 }))),
        person
    );
    assert!(
        result
            .unwrap_err()
            .rules()
            .any(|rule| rule == "cost_ceiling")
    );
    assert_eq!(run.usage().cost, 50.0);
}

#[tokio::test]
async fn a_service_is_not_asked_again_after_an_approval_and_a_local_policy_is() {
    let local = ScriptedPolicy::always(Verdict::allow()).local();
    let service = ScriptedPolicy::always(Verdict::deny("Twice."))
        .once(Verdict::review("Large.").with_trace_id("t-1"));
    let gate = Gate::builder(local.clone())
        .then(service.clone())
        .approver(Person::new([Approval::Approve]))
        .build();
    let permit = gate.check(&Action::new("pay")).await.unwrap();
    assert_eq!(permit.trace_id(), Some("t-1"));
    assert_eq!(local.seen().len(), 2);
    assert_eq!(service.seen().len(), 1);
}

#[tokio::test]
async fn a_review_for_a_new_reason_is_asked_too() {
    let policy = Replaceable::new(|_: &Action| Verdict::review("Large."));
    let (approver, mut reviews) = approver::channel(1);
    let gate = Gate::builder(policy.clone()).approver(approver).build();
    let people = async {
        let first = reviews.recv().await.unwrap();
        policy.replace(|_: &Action| Verdict::review("The vendor is under audit."));
        first.by("ana").approve();
        let second = reviews.recv().await.unwrap();
        assert_eq!(second.review().reasons, ["The vendor is under audit."]);
        second.by("bo@example.org").approve();
    };
    let action = Action::new("pay");
    let (permit, ()) = tokio::join!(gate.check(&action), people);
    assert_eq!(permit.unwrap().approved_by(), ["ana", "bo@example.org"]);
}

#[tokio::test]
async fn a_rule_whose_wording_varies_is_asked_once_and_one_without_an_id_not_for_ever() {
    for (rule, questions, is_permitted) in [(Some("late"), 1, true), (None, 3, false)] {
        let clock = Counter::default();
        let policy = move |_: &Action| {
            let review = Verdict::review(format!("It is {} past.", clock.add()));
            match rule {
                Some(id) => review.with_rule(id),
                None => review,
            }
        };
        let person = Person::new(vec![Approval::Approve; 9]);
        let gate = Gate::builder(policy).approver(person.clone()).build();
        assert_eq!(gate.check(&Action::new("pay")).await.is_ok(), is_permitted);
        assert_eq!(person.seen().len(), questions);
    }
}

#[tokio::test]
async fn an_edit_does_not_approve_a_review_that_only_the_new_arguments_need() {
    let policy = |action: &Action| match action.get_payload()["to"].as_str() {
        Some("abroad") => Verdict::review("Large.").with_reason("Goes abroad."),
        _ => Verdict::review("Large."),
    };
    for (to, expected, questions) in [
        (
            "next door",
            Ok(json!({ "to": "next door" })),
            vec!["Large."],
        ),
        (
            "abroad",
            Err(Cause::Rejected),
            vec!["Large.", "Large. Goes abroad."],
        ),
    ] {
        let person = Person::new([
            Approval::Edit(json!({ "to": to })),
            Approval::Reject("No.".into()),
        ]);
        let guard = Guard::builder(Gate::new(policy))
            .approver(person.clone())
            .build();
        let result = attempt(&guard, ToolCall::new("pay", json!({ "to": "home" }))).await;
        assert_eq!(result.map_err(|blocked| blocked.cause()), expected);
        assert_eq!(person.seen(), questions);
    }
}

#[tokio::test]
async fn a_review_serialises_with_its_action_and_its_rules() {
    let (approver, mut reviews) = approver::channel(1);
    let gate = Gate::builder(|_: &Action| Verdict::review("Large.").with_rule("cap"))
        .approver(approver)
        .build();
    let action = Action::new("pay").payload(json!({ "amount": 9 }));
    let person = async { json!(reviews.recv().await.unwrap().review()) };
    let (_, shown) = tokio::join!(gate.check(&action), person);
    let expected = json!({
        "action": { "action_type": "pay", "payload": { "amount": 9 }, "context": {} },
        "reasons": ["Large."],
        "rules": ["cap"],
        "trace_id": null,
    });
    assert_eq!(shown, expected);
}

#[tokio::test]
async fn an_approved_call_is_judged_by_the_service_that_replaced_its_tenants_policy() {
    let tenants = ByTenant::new();
    tenants.insert("acme", |_: &Action| Verdict::review("Large."));
    let (approver, mut reviews) = approver::channel(1);
    let gate = Gate::builder(tenants.clone()).approver(approver).build();
    let person = async {
        let pending = reviews.recv().await.unwrap();
        tenants.insert("acme", ScriptedPolicy::always(Verdict::deny("No.")));
        pending.approve();
    };
    let action = Action::new("pay").tenant("acme");
    let (result, ()) = tokio::join!(gate.check(&action), person);
    assert_eq!(result.unwrap_err().cause(), Cause::Denied);
}

#[tokio::test]
async fn a_service_that_was_down_before_an_approval_is_asked_after_it() {
    let outage = Error::Unavailable(Detail::new("refused"));
    let service = ScriptedPolicy::always(Verdict::deny("No.")).once(outage);
    let gate = Gate::builder(|_: &Action| Verdict::review("Large."))
        .then(service)
        .fail_open()
        .approver(Person::new([Approval::Approve]))
        .build();
    let blocked = gate.check(&Action::new("pay")).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Denied);
}

#[tokio::test]
async fn an_approval_does_not_lift_a_warning_that_blocks() {
    let person = Person::new([Approval::Approve]);
    let gate = Gate::builder(|_: &Action| Verdict::warn("Odd."))
        .then(|_: &Action| Verdict::review("Large."))
        .block_warnings()
        .approver(person.clone())
        .build();
    let blocked = gate.check(&Action::new("pay")).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Warned);
    assert!(person.seen().is_empty());
}
