//! When a step of an approved call runs on that call's approval.

use std::time::Duration;

use safenode_sdk::approvals::Queue;
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Approval, Caller, Cause, Ending, Gate, Permit, Review, Verdict};
use safenode_tests::Counter;

/// Approves `refund`, and rejects every step that it is asked about.
fn gate(questions: &Counter) -> Gate {
    let questions = questions.clone();
    let policy = |action: &Action| match action.get_tool().name() {
        "export" => Verdict::review("It leaves the company.").with_rule("export"),
        "unlisted" => Verdict::review("No rule allows it.").with_rule("default"),
        "refund" => Verdict::review("It moves money.")
            .with_rule("money")
            .with_rule("default"),
        "purge" => Verdict::deny("Never."),
        _ => Verdict::review("It moves money.").with_rule("money"),
    };
    let approver = move |review: Review| {
        questions.add();
        let answer = match review.action.get_tool().name() {
            "refund" => Approval::Approve,
            _ => Approval::Reject("No.".into()),
        };
        async move { answer.by("ana") }
    };
    Gate::builder(policy).approver(approver).build()
}

fn action(name: &str) -> Action {
    Action::new(name)
        .session_id("run-1")
        .user_id("maya")
        .cost_estimate(100.0)
}

fn step(name: &str, call: &Permit) -> Action {
    action(name).caller(&Caller::new().within(call))
}

#[tokio::test]
async fn one_step_runs_without_a_second_question_and_a_second_step_does_not() {
    let questions = Counter::default();
    let gate = gate(&questions);
    let call = gate.check(&action("refund")).await.unwrap();

    assert!(
        gate.check(&step("post", &call))
            .await
            .unwrap()
            .is_approved()
    );
    assert_eq!(questions.get(), 1);
    assert!(gate.check(&step("post", &call)).await.is_err());
    assert_eq!(questions.get(), 2);
}

#[tokio::test]
async fn a_step_that_asks_for_anything_more_is_blocked_and_leaves_the_approval() {
    let gate = gate(&Counter::default());
    let call = gate.check(&action("refund")).await.unwrap();
    let without_cost = Action::new("post").session_id("run-1").user_id("maya");

    for other in [
        step("post", &call).cost_estimate(100.01),
        step("post", &call).user_id("tom"),
        step("post", &call).session_id("run-2"),
        step("post", &call).tenant("globex"),
        step("post", &call).context("cost_estimate", "$5,000"),
        step("export", &call),
        step("unlisted", &call),
        step("purge", &call),
        without_cost.caller(&Caller::new().within(&call)),
        action("post"),
    ] {
        assert!(gate.check(&other).await.is_err(), "{other:?}");
    }
    assert!(gate.check(&step("post", &call)).await.is_ok());
}

#[tokio::test]
async fn the_approval_ends_with_the_call() {
    let gate = gate(&Counter::default());
    let finished = gate.check(&action("refund")).await.unwrap();
    let after_finish = step("post", &finished);
    finished.finish(Ending::Succeeded);
    let dropped = gate.check(&action("refund")).await.unwrap();
    let after_drop = step("post", &dropped);
    drop(dropped);

    assert!(gate.check(&after_finish).await.is_err());
    assert!(gate.check(&after_drop).await.is_err());
}

#[tokio::test]
async fn a_step_does_not_pass_the_approval_on() {
    let gate = gate(&Counter::default());
    let call = gate.check(&action("refund")).await.unwrap();
    let first = gate.check(&step("post", &call)).await.unwrap();

    assert!(gate.check(&step("post", &first)).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn the_approval_is_for_its_own_gate_and_for_five_minutes() {
    let own = gate(&Counter::default())
        .to_builder()
        .store(MemoryStore::new())
        .build();
    let unrelated = gate(&Counter::default());
    let with_queue = own.to_builder().queue(Queue::new()).build();
    let call = own.check(&action("refund")).await.unwrap();

    assert!(unrelated.check(&step("post", &call)).await.is_err());
    assert!(with_queue.check(&step("post", &call)).await.is_err());
    tokio::time::advance(Duration::from_secs(301)).await;
    assert!(own.check(&step("post", &call)).await.is_err());
}

#[tokio::test]
async fn a_step_that_people_rejected_stays_rejected() {
    let gate = gate(&Counter::default()).to_builder();
    let gate = gate.store(MemoryStore::new()).queue(Queue::new()).build();
    let approvals = gate.approvals();
    let pending = gate.check(&action("post")).await.unwrap_err();
    approvals
        .reject(pending.approval_id().unwrap(), "ben", "")
        .await
        .unwrap();
    let pending = gate.check(&action("refund")).await.unwrap_err();
    approvals
        .approve(pending.approval_id().unwrap(), "ana")
        .await
        .unwrap();
    let call = gate.check(&action("refund")).await.unwrap();

    let blocked = gate.check(&step("post", &call)).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Rejected);
    assert!(gate.check(&step("put", &call)).await.is_ok());
}
