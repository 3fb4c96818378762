//! Reviews, and the people who answer them.

use std::io::{BufReader, Cursor, Read, Write};
use std::time::Duration;

use safenode_guard::approver::{self, TerminalApprover};
use safenode_guard::{Guard, GuardBuilder, ToolCall};
use safenode_sdk::{Action, Approval, Cause, Gate, Verdict};
use safenode_tests::Counter;
use serde_json::{Value, json};

use crate::guard::attempt;

/// Reviews any cost up to 1,000, and denies more.
fn guard() -> GuardBuilder {
    let policy = |action: &Action| {
        if action.get_context()["cost_estimate"].as_u64() > Some(1000) {
            Verdict::deny("Too much.")
        } else {
            Verdict::review("Large.")
        }
    };
    Guard::builder(Gate::builder(policy).fail_open().build()).context_from(
        "*",
        "cost_estimate",
        "/amount",
    )
}

async fn pay(guard: &Guard, amount: u64) -> Result<Value, Cause> {
    let paid = attempt(
        guard,
        ToolCall::new(
            "pay",
            json!({ "amount": amount, "password": "hunter", "note": "\u{9b}2J" }),
        ),
    )
    .await;
    paid.map(|arguments| arguments["amount"].clone())
        .map_err(|blocked| blocked.cause())
}

#[tokio::test]
async fn each_answer_has_its_effect_and_the_person_is_asked_once() {
    for (approval, expected) in [
        (Approval::Approve, Ok(json!(900))),
        (Approval::Reject("Not today.".into()), Err(Cause::Rejected)),
        (Approval::Unanswered, Err(Cause::Unanswered)),
        (Approval::Edit(json!({ "amount": 40 })), Ok(json!(40))),
        (Approval::Edit(json!({ "amount": 960 })), Err(Cause::Denied)),
        (
            Approval::Edit(json!({ "amount": 5000 })),
            Err(Cause::Denied),
        ),
        (Approval::Edit(json!([])), Err(Cause::NoVerdict)),
    ] {
        let asked = Counter::default();
        let counter = asked.clone();
        let guard = guard()
            .max_cost(950.0)
            .approver(move |_| std::future::ready((counter.add(), approval.clone()).1))
            .build();
        assert_eq!(pay(&guard, 900).await, expected);
        assert_eq!(asked.get(), 1);
    }
}

#[tokio::test]
async fn an_approval_is_for_one_call_and_a_denied_call_reaches_nobody() {
    let asked = Counter::default();
    let counter = asked.clone();
    let guard = guard()
        .approver(move |_| {
            std::future::ready(if counter.add() == 0 {
                Approval::Approve
            } else {
                Approval::Unanswered
            })
        })
        .build();
    assert_eq!(
        [
            pay(&guard, 5000).await,
            pay(&guard, 9).await,
            pay(&guard, 9).await
        ],
        [Err(Cause::Denied), Ok(json!(9)), Err(Cause::Unanswered)]
    );
    assert_eq!(asked.get(), 2);
}

#[tokio::test(start_paused = true)]
async fn no_approver_a_timeout_or_a_dropped_approver_blocks_under_fail_open_too() {
    assert_eq!(pay(&guard().build(), 9).await, Err(Cause::NeedsApproval));
    let (approver, mut reviews) = approver::channel(4);
    let guard = guard()
        .approver(approver)
        .approval_timeout(Duration::from_secs(60))
        .build();
    assert_eq!(pay(&guard, 9).await, Err(Cause::Unanswered));
    assert!(reviews.recv().await.unwrap().is_expired());

    let person = async {
        let pending = reviews.recv().await.unwrap();
        assert_eq!(pending.review().reasons, ["Large."]);
        pending.edit(json!({ "amount": 1 }));
    };
    assert_eq!(tokio::join!(pay(&guard, 9), person).0, Ok(json!(1)));
    assert_eq!(
        tokio::join!(pay(&guard, 9), async { drop(reviews.recv().await) }).0,
        Err(Cause::Unanswered)
    );
    drop(reviews);
    assert_eq!(pay(&guard, 9).await, Err(Cause::Unanswered));
}

#[tokio::test]
async fn the_terminal_approver_shows_no_credential_and_reads_each_answer() {
    let (mut screen, output) = std::io::pipe().unwrap();
    let typed = Cursor::new("what?\nY\nn too much\ne 5\ne {\"amount\": 1}\n");
    let guard = guard()
        .approver(TerminalApprover::over(typed, output))
        .build();
    let answers = [
        pay(&guard, 9).await,
        pay(&guard, 9).await,
        pay(&guard, 9).await,
        pay(&guard, 9).await,
    ];
    assert_eq!(
        answers,
        [
            Ok(json!(9)),
            Err(Cause::Rejected),
            Ok(json!(1)),
            Err(Cause::Unanswered)
        ]
    );
    drop(guard);
    let mut shown = String::new();
    screen.read_to_string(&mut shown).unwrap();
    assert!(
        shown.contains("\"amount\": 9") && !shown.contains("hunter") && !shown.contains('\u{9b}'),
        "{shown}"
    );
}

#[tokio::test]
async fn a_late_yes_on_the_terminal_does_not_approve_the_next_call() {
    let (input, mut keyboard) = std::io::pipe().unwrap();
    let guard = guard()
        .approver(TerminalApprover::over(
            BufReader::new(input),
            std::io::sink(),
        ))
        .build();
    assert!(
        tokio::time::timeout(Duration::from_millis(50), pay(&guard, 1))
            .await
            .is_err()
    );
    keyboard.write_all(b"y\nn\n").unwrap();
    assert_eq!(pay(&guard, 999).await, Err(Cause::Rejected));
}
