//! The queue of approvals, through the gate.

use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use safenode_local::server::Server;
use safenode_sdk::approvals::{DecideError, EventKind, Queue, Quorum, State};
use safenode_sdk::log::{DecisionLog, Reader};
use safenode_sdk::redact::Redactor;
use safenode_sdk::store::{Commit, MemoryStore, Store, Write};
use safenode_sdk::{Action, Approval, Cause, Gate, Review, Verdict};
use serde_json::json;

use crate::limits::DistantStore;
use crate::policy_file::policy;

const PERSON: &str = "[[rule]]\nid = 'person'\nwhen = 'args.amount >= 50'\nthen = 'review'\n";
const TWO: &str = "[[rule]]\nid = 'two'\nthen = 'review'\napprovers = 2\nothers_only = true\n";
const BUDGET: &str = "[[limit]]\nid = 'all'\nsum = 'args.amount'\nmax = 150\n";

/// A replica with this policy.
fn replica(store: &(impl Store + Clone), tables: &str) -> Gate {
    let gate = Gate::builder(policy(tables)).store(store.clone());
    gate.queue(Queue::new()).build()
}

fn refund(amount: u32) -> Action {
    let action = Action::new("refund").user_id("uma").session_id("r1");
    action.payload(json!({ "amount": amount, "to": "ana@example.org" }))
}

/// The id of the request that `action` waits on.
async fn pending(gate: &Gate, action: &Action) -> String {
    let blocked = gate.check(action).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Pending, "{blocked}");
    blocked.approval_id().unwrap().to_owned()
}

async fn approve(gate: &Gate, action: &Action, name: &str) -> String {
    let id = pending(gate, action).await;
    gate.approvals().approve(&id, name).await.unwrap();
    id
}

#[tokio::test]
async fn racing_replicas_make_one_request_and_use_its_approval_once() {
    let store = DistantStore::default();
    let replicas: Vec<Gate> = (0..8).map(|_| replica(&store, PERSON)).collect();
    let action = refund(60);
    let ids = join_all(replicas.iter().map(|gate| pending(gate, &action))).await;
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");

    let approvals = replicas[0].approvals();
    approvals.approve(&ids[0], "ana").await.unwrap();
    let results = join_all(replicas.iter().map(|gate| gate.check(&action))).await;
    let permits: Vec<_> = results.iter().flatten().collect();
    assert_eq!(permits.len(), 1);
    assert_eq!(permits[0].approved_by(), ["ana"]);
    assert_eq!(
        approvals.get(&ids[0]).await.unwrap().unwrap().state,
        State::Used
    );
    assert_ne!(pending(&replicas[0], &action).await, ids[0]);
}

#[tokio::test]
async fn an_approval_covers_only_the_same_call() {
    let gate = replica(&MemoryStore::new(), PERSON);
    let id = approve(&gate, &refund(60), "ana").await;
    for other in [
        refund(61),
        refund(60).user_id("ulf"),
        refund(60).session_id("r2"),
        refund(60).in_run("r2"),
        refund(60).tenant("acme"),
        refund(60).server("bank"),
        refund(60).tool("wire"),
        refund(60).bound_to("another body"),
        refund(60).with_made_up_run(),
    ] {
        assert_ne!(pending(&gate, &other).await, id);
    }
    let again = refund(60)
        .call_id("second-try")
        .correlation_id("c2")
        .in_turn(9);
    assert!(gate.check(&again).await.is_ok());

    approve(&gate, &refund(70).with_made_up_run(), "ana").await;
    let after_restart = refund(70).session_id("r9").with_made_up_run();
    assert!(gate.check(&after_restart).await.is_ok());
}

#[tokio::test]
async fn the_model_is_told_to_wait_and_then_why_it_was_rejected() {
    let gate = replica(&MemoryStore::new(), PERSON);
    let blocked = gate.check(&refund(60)).await.unwrap_err();
    let id = blocked.approval_id().unwrap();
    let told = blocked.for_model();
    assert!(
        told.contains("in another way") && told.ends_with(id),
        "{told}"
    );
    assert!(blocked.can_retry());

    let approvals = gate.approvals();
    approvals
        .reject(id, "ana", "Offer a voucher.")
        .await
        .unwrap();
    let late = approvals.approve(id, "bo").await.unwrap_err();
    assert_eq!(late.to_string(), "the request is already rejected");
    let blocked = gate.check(&refund(60)).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::Rejected);
    assert_eq!(blocked.rejected_by(), Some("ana"));
    assert!(blocked.for_model().contains("Offer a voucher."));
}

#[tokio::test]
async fn of_two_answers_at_once_one_is_taken() {
    let gate = replica(&DistantStore::default(), PERSON);
    let id = pending(&gate, &refund(60)).await;
    let approvals = gate.approvals();
    let (yes, no) = tokio::join!(
        approvals.approve(&id, "ana"),
        approvals.reject(&id, "bo", "")
    );
    assert_ne!(yes.is_ok(), no.is_ok());
    assert_eq!(gate.check(&refund(60)).await.is_ok(), yes.is_ok());
}

#[tokio::test]
async fn a_call_that_needs_more_people_by_now_waits_for_them_and_all_are_on_the_record() {
    let store = MemoryStore::new();
    let id = approve(&replica(&store, PERSON), &refund(60), "ana").await;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let gate = replica(&store, &format!("{PERSON}{TWO}")).to_builder();
    let gate = gate.recorder(DecisionLog::open(&path).unwrap()).build();
    assert_eq!(pending(&gate, &refund(60)).await, id);
    let approvals = gate.approvals();
    assert_eq!(
        approvals.approve(&id, "UMA ").await,
        Err(DecideError::OwnCall)
    );
    assert_eq!(approvals.approve(&id, " ").await, Err(DecideError::NoName));
    assert_eq!(
        approvals
            .approve(&id, "Ana")
            .await
            .unwrap()
            .approvals_needed(),
        1
    );
    assert_eq!(
        approvals.approve(&id, "bo").await.unwrap().state,
        State::Approved
    );
    assert!(gate.check(&refund(60)).await.is_ok());

    let log = std::fs::read(&path).unwrap();
    let record = Reader::new(log.as_slice()).last().unwrap().unwrap();
    assert_eq!(record.approved_by, ["ana", "bo"]);
    assert_eq!(record.approved_at.len(), 2);
    assert_eq!(record.approval, Some(id));
}

#[tokio::test]
async fn an_approved_call_is_judged_again_and_keeps_its_approval_if_it_cannot_run() {
    let store = MemoryStore::new();
    let gate = replica(&store, &format!("{PERSON}{BUDGET}"));
    approve(&gate, &refund(100), "ana").await;
    approve(&gate, &refund(90), "ana").await;
    assert!(gate.check(&refund(100)).await.is_ok());
    assert_eq!(
        gate.check(&refund(90)).await.unwrap_err().cause(),
        Cause::Denied
    );

    // Nobody approved going over the limit, so that is asked.
    let asks_when_over = replica(&store, &format!("{PERSON}{BUDGET}then = 'review'"));
    approve(&asks_when_over, &refund(90), "ana").await;
    assert_eq!(
        asks_when_over
            .check(&refund(90))
            .await
            .unwrap()
            .approved_by(),
        ["ana"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_expires_whether_or_not_it_was_decided_and_its_view_goes_later() {
    let gate = replica(
        &MemoryStore::new(),
        &format!("{PERSON}[approvals]\nexpires = '1h'"),
    );
    let approvals = gate.approvals();
    let approved = approve(&gate, &refund(60), "ana").await;
    let unanswered = pending(&gate, &refund(61)).await;
    let rejected = pending(&gate, &refund(62)).await;
    approvals.reject(&rejected, "ana", "").await.unwrap();

    tokio::time::advance(Duration::from_secs(3601)).await;
    assert!(approvals.waiting().await.unwrap().is_empty());
    let late = approvals.approve(&unanswered, "ana").await.unwrap_err();
    assert_eq!(late.to_string(), "the request is already expired");
    assert_ne!(pending(&gate, &refund(60)).await, approved);
    assert_ne!(pending(&gate, &refund(62)).await, rejected);

    tokio::time::advance(Duration::from_secs(7 * 24 * 3600)).await;
    assert_eq!(approvals.get(&approved).await.unwrap(), None);
}

#[tokio::test]
async fn a_loop_cannot_flood_people_even_all_at_once() {
    let queue = Queue::new().most_per_run(3).most_in_all(5);
    let gate = replica(&DistantStore::default(), PERSON);
    let gate = gate.to_builder().queue(queue).build();
    for (run, expected) in [("r1", 3), ("r2", 2)] {
        let actions: Vec<_> = (60..90)
            .map(|amount| refund(amount).session_id(run))
            .collect();
        let results = join_all(actions.iter().map(|action| gate.check(action))).await;
        let causes: Vec<_> = results
            .into_iter()
            .map(|result| result.unwrap_err().cause())
            .collect();
        let count = |cause| causes.iter().filter(|found| **found == cause).count();
        assert_eq!(
            [count(Cause::Pending), count(Cause::Denied)],
            [expected, 30 - expected]
        );
    }
    let waiting = gate.approvals().waiting().await.unwrap();
    gate.approvals()
        .reject(&waiting[0].id, "ana", "")
        .await
        .unwrap();
    pending(&gate, &refund(99).session_id("r3")).await;
}

#[tokio::test]
async fn an_approver_sees_recipients_and_history_but_no_credential_or_card() {
    let label = "[[rule]]\nid = 'web'\ntools = ['fetch']\nlabel = 'untrusted'\n";
    let gate = replica(&MemoryStore::new(), &format!("{PERSON}{label}"));
    let fetch = Action::new("fetch")
        .session_id("r1")
        .payload(json!({ "amount": 0 }));
    assert!(gate.check(&fetch).await.is_ok());

    let iban = "DE89 3704 0044 0532 0130 00";
    let arguments = json!({
        "amount": 60, "to": "ana@example.org", "iban": iban,
        "card": "4111 1111 1111 1111", "api_key": safenode_tests::key(),
    });
    let id = pending(&gate, &refund(0).payload(arguments)).await;
    let request = gate.approvals().get(&id).await.unwrap().unwrap();
    let expected = json!({
        "amount": 60, "to": "ana@example.org", "iban": iban,
        "card": "[REDACTED:credit_card]", "api_key": "[REDACTED:password]",
    });
    assert_eq!(request.arguments, expected);
    assert_eq!(request.labels, ["untrusted"]);

    let huge = refund(0).payload(json!({ "amount": 60, "text": "a ".repeat(1 << 20) }));
    let blocked = gate.check(&huge).await.unwrap_err();
    assert_eq!(blocked.error().unwrap().name(), "payload_too_large");
}

#[tokio::test]
async fn a_services_review_is_queued_and_costs_one_evaluation() {
    let server = Server::builder(policy(PERSON)).start().await.unwrap();
    let gate = Gate::builder(server.client().build().unwrap()).store(MemoryStore::new());
    let gate = gate.queue(Queue::new()).build();
    let id = pending(&gate, &refund(60)).await;
    assert_eq!(approve(&gate, &refund(60), "ana").await, id);
    assert!(gate.check(&refund(60)).await.unwrap().trace_id().is_some());
    assert_eq!(server.evaluations(), 1);

    // Another service has not given that review, and is asked.
    approve(&gate, &refund(60), "ana").await;
    let stricter = Server::builder(policy("default = 'deny'"))
        .start()
        .await
        .unwrap();
    let chain = gate
        .to_builder()
        .then(stricter.client().build().unwrap())
        .build();
    assert_eq!(
        chain.check(&refund(60)).await.unwrap_err().cause(),
        Cause::Denied
    );
}

#[tokio::test(start_paused = true)]
async fn a_program_can_wait_for_an_answer_or_follow_the_events() {
    let gate = replica(&MemoryStore::new(), PERSON);
    let approvals = gate.approvals();
    let mut events = approvals.events(SystemTime::UNIX_EPOCH);
    let id = pending(&gate, &refund(60)).await;
    let state_within = async |seconds| {
        let request = approvals.wait(&id, Duration::from_secs(seconds)).await;
        request.unwrap().unwrap().state
    };
    assert_eq!(state_within(5).await, State::Waiting);
    assert_eq!(events.next().await.unwrap().kind, EventKind::Requested);

    let person = async {
        tokio::time::sleep(Duration::from_secs(60)).await;
        approvals.approve(&id, "ana").await.unwrap();
    };
    let (state, event, ()) = tokio::join!(state_within(3600), events.next(), person);
    assert_eq!(state, State::Approved);
    let event = event.unwrap();
    assert_eq!(event.kind, EventKind::Approved);
    assert_eq!(event.by, ["ana"]);
    assert_eq!(events.try_next().await.unwrap(), None);
}

#[tokio::test]
async fn the_queue_needs_a_store_that_answers_even_under_fail_open() {
    let store = DistantStore::default();
    store.set_down(true);
    let without_store = Gate::builder(policy(PERSON)).queue(Queue::new());
    for gate in [replica(&store, PERSON).to_builder(), without_store] {
        let gate = gate.fail_open().build();
        let blocked = gate.check(&refund(60)).await.unwrap_err();
        assert_eq!(blocked.error().unwrap().name(), "store");
        assert!(gate.check(&refund(5)).await.is_ok());
    }
}

#[tokio::test]
async fn without_the_queue_one_click_is_still_one_person() {
    let two = |_: &Action| Verdict::review("Large.").with_quorum(Quorum::of(2).others_only());
    for (names, is_permitted) in [
        (&["ana", "bo"][..], true),
        (&["ana", "ANA", "uma", "bo"], true),
        (&["ana", "ana", "ana", "ana"], false),
        (&["", ""], false),
    ] {
        let person = move |review: Review| {
            std::future::ready(Approval::Approve.by(names[review.approved_by.len()]))
        };
        let gate = Gate::builder(two).approver(person).build();
        assert_eq!(
            gate.check(&refund(60)).await.is_ok(),
            is_permitted,
            "{names:?}"
        );
    }
    let host_asks = Gate::builder(two).reviews_elsewhere().build();
    assert_eq!(
        host_asks.check(&refund(60)).await.unwrap_err().cause(),
        Cause::Denied
    );
    let no_user = Gate::new(two)
        .check(&Action::new("refund"))
        .await
        .unwrap_err();
    assert!(no_user.to_string().contains("has no `user_id`"));
}

#[tokio::test]
async fn a_new_token_replaces_a_persons_old_one() {
    let approvals = replica(&MemoryStore::new(), "").approvals();
    let old = approvals.add_approver("ana").await.unwrap();
    let new = approvals.add_approver("Ana").await.unwrap();
    assert_eq!(approvals.approver_with(&old).await.unwrap(), None);
    assert_eq!(approvals.approver_with(&new).await.unwrap().unwrap(), "Ana");
    assert!(approvals.remove_approver("ana").await.unwrap());
    assert!(approvals.approvers().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_request_still_stands_when_its_limit_has_room_again() {
    let limit = format!("{BUDGET}window = '1m'\nthen = 'review'");
    let gate = replica(&MemoryStore::new(), &limit);
    assert!(gate.check(&refund(150)).await.is_ok());
    approve(&gate, &refund(80), "ana").await;
    let rejected = pending(&gate, &refund(15)).await;
    gate.approvals().reject(&rejected, "ana", "").await.unwrap();

    tokio::time::advance(Duration::from_secs(61)).await;
    assert_eq!(
        gate.check(&refund(15)).await.unwrap_err().cause(),
        Cause::Rejected
    );
    assert_eq!(
        gate.check(&refund(80)).await.unwrap().approved_by(),
        ["ana"]
    );
    pending(&gate, &refund(80)).await;
}

#[tokio::test]
async fn neither_an_older_policy_nor_an_invisible_character_makes_one_person_enough() {
    let store = MemoryStore::new();
    let id = approve(
        &replica(&store, &format!("{PERSON}{TWO}")),
        &refund(60),
        "ana",
    )
    .await;
    let older = replica(&store, PERSON);
    assert_eq!(approve(&older, &refund(60), "a\u{200b}na").await, id);
    assert_eq!(pending(&older, &refund(60)).await, id);
}

#[tokio::test]
async fn one_services_approval_does_not_settle_anothers_review() {
    let store = MemoryStore::new();
    let staging = Server::builder(policy(PERSON)).start().await.unwrap();
    let live = Server::builder(policy(PERSON)).start().await.unwrap();
    let gate = |server: &Server| {
        let gate = Gate::builder(server.client().build().unwrap());
        gate.store(store.clone()).queue(Queue::new()).build()
    };
    approve(&gate(&staging), &refund(60), "ana").await;
    pending(&gate(&live), &refund(60)).await;
}

#[tokio::test]
async fn a_reason_that_was_added_after_the_person_looked_is_not_approved_unseen() {
    let store = MemoryStore::new();
    let gate = replica(&store, PERSON);
    let approvals = gate.approvals();
    let id = pending(&gate, &refund(60)).await;
    let seen = approvals.get(&id).await.unwrap().unwrap().revision;

    let fraud = "[[rule]]\nid = 'fraud'\nthen = 'review'\n";
    let stricter = replica(&store, &format!("{PERSON}{fraud}"));
    pending(&stricter, &refund(60)).await;
    let stale = approvals.approve_revision(&id, "ana", seen).await;
    let Err(DecideError::Changed(request)) = stale else {
        panic!("{stale:?}");
    };
    assert_eq!(request.rules, ["person", "fraud"]);

    // Asking again changes nothing, so the second look holds.
    pending(&stricter, &refund(60)).await;
    let fresh = approvals.approve_revision(&id, "ana", request.revision);
    fresh.await.unwrap();
    assert!(stricter.check(&refund(60)).await.is_ok());
}

#[tokio::test]
async fn an_approval_is_either_withdrawn_or_used() {
    let gate = replica(&DistantStore::default(), PERSON);
    let approvals = gate.approvals();
    let id = approve(&gate, &refund(60), "ana").await;
    approvals.withdraw(&id, "bo", "A mistake.").await.unwrap();
    let blocked = gate.check(&refund(60)).await.unwrap_err();
    assert_eq!(blocked.rejected_by(), Some("bo"));

    // Each round starts the withdrawal at a later step of the check.
    let mut outcomes = Vec::new();
    for delay in 0..10 {
        let action = refund(70 + delay);
        let id = approve(&gate, &action, "ana").await;
        let withdrawal = async {
            for _ in 0..delay {
                tokio::task::yield_now().await;
            }
            approvals.withdraw(&id, "bo", "").await
        };
        let (withdrawn, checked) = tokio::join!(withdrawal, gate.check(&action));
        assert_ne!(withdrawn.is_ok(), checked.is_ok());
        outcomes.push(checked.is_ok());
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[tokio::test]
async fn each_user_and_session_has_a_cap_and_calls_with_neither_share_one() {
    let queue = Queue::new().most_per_run(2).most_anonymous(3);
    let gate = replica(&MemoryStore::new(), PERSON);
    let gate = gate.to_builder().queue(queue).build();
    let anonymous = || Action::new("refund");
    let in_server = || anonymous().in_run("server").with_made_up_run();
    for (asker, room) in [
        (anonymous(), 3),
        (anonymous().user_id("uma"), 2),
        (anonymous().user_id("ulf"), 2),
        (anonymous().user_id("ulf").tenant("acme"), 2),
        (in_server().user_id("ana"), 2),
        (in_server().user_id("bo"), 2),
        (in_server().session_id("s1"), 2),
        (in_server().session_id("s2"), 2),
    ] {
        let call = |number: u32| asker.clone().payload(json!({ "amount": 60 + number }));
        for number in 0..room {
            pending(&gate, &call(number)).await;
        }
        let blocked = gate.check(&call(room)).await.unwrap_err();
        assert_eq!(blocked.cause(), Cause::Denied);
    }
}

#[tokio::test]
async fn a_user_whose_id_is_masked_still_cannot_approve_their_own_call() {
    let store = MemoryStore::new();
    let gate = |tables: &str| {
        let gate = replica(&store, tables).to_builder();
        let gate = gate.context_from("*", "user_id", "/login");
        let redactor = Redactor::builder().strip_fields(["login"]).build();
        gate.redactor(redactor).build()
    };
    let lax = gate(PERSON);
    let strict = gate(&format!("{PERSON}{TWO}"));
    let action = Action::new("refund").payload(json!({ "amount": 60, "login": "uma" }));
    let action = lax.add_context(action);

    let id = approve(&lax, &action, "uma").await;
    pending(&strict, &action).await;
    let approvals = strict.approvals();
    let request = approvals.approve(&id, "ana").await.unwrap();
    assert_ne!(request.user.as_deref(), Some("uma"));
    assert_eq!(request.approvals_needed(), 1);
    let own = approvals.approve(&id, "Uma").await;
    assert_eq!(own, Err(DecideError::OwnCall));
}

#[tokio::test]
async fn a_request_that_cannot_be_read_hides_no_other_and_does_not_run() {
    let store = MemoryStore::new();
    let gate = replica(&store, PERSON);
    let damaged = pending(&gate, &refund(60)).await;
    let sound = pending(&gate, &refund(61)).await;
    let mut commit = Commit::new(None);
    commit.writes.push(Write::put("request", damaged, "{"));
    store.commit(&commit).await.unwrap();

    let waiting = gate.approvals().waiting().await.unwrap();
    assert_eq!(waiting.len(), 1);
    assert_eq!(waiting[0].id, sound);
    assert!(gate.check(&refund(60)).await.is_err());
}

#[tokio::test]
async fn approvals_of_an_unused_request_go_with_their_token() {
    let gate = replica(&MemoryStore::new(), TWO);
    let approvals = gate.approvals();
    for name in ["bo", "cy", "di"] {
        approvals.add_approver(name).await.unwrap();
    }
    let id = approve(&gate, &refund(60), "bo").await;
    assert!(approvals.remove_approver("BO").await.unwrap());
    approve(&gate, &refund(60), "cy").await;
    approve(&gate, &refund(60), "di").await;

    // A new token ends the old one, so the approved request waits again.
    approvals.add_approver("CY").await.unwrap();
    assert_eq!(approvals.summaries().await.unwrap()[0].approvals_needed, 1);
    assert_eq!(approve(&gate, &refund(60), "ed").await, id);
    let permit = gate.check(&refund(60)).await.unwrap();
    assert_eq!(permit.approved_by(), ["di", "ed"]);

    approvals.remove_approver("di").await.unwrap();
    let used = approvals.get(&id).await.unwrap().unwrap();
    assert_eq!((used.state, used.approvals.len()), (State::Used, 2));
}

#[tokio::test]
async fn a_replica_that_loses_the_race_for_an_approval_asks_the_service_again() {
    let server = Server::builder(policy(PERSON)).start().await.unwrap();
    let gate = Gate::builder(server.client().build().unwrap()).store(DistantStore::default());
    let gate = gate.queue(Queue::new()).build();
    let action = refund(60);
    approve(&gate, &action, "ana").await;
    let results = join_all([gate.check(&action), gate.check(&action)]).await;
    assert_eq!(results.iter().flatten().count(), 1);
    assert_eq!(server.evaluations(), 2);
}

#[tokio::test]
async fn a_request_and_a_description_both_warn_of_a_mask_that_may_hide_a_command() {
    let command = json!({ "command": "echo http://u:x;./HID;@a.example" });
    let action = Action::new("Bash").payload(command);
    let gate = Gate::builder(|_: &Action| Verdict::review("Commands need a person."));
    let gate = gate.store(MemoryStore::new()).build();

    let queued = gate.to_builder().queue(Queue::new()).build();
    let id = pending(&queued, &action).await;
    let request = queued.approvals().get(&id).await.unwrap().unwrap();
    let shown = "echo http://u:[REDACTED:password hiding command separators, symbols]@a.example";
    assert_eq!(request.arguments["command"], shown);
    assert_eq!((request.masks.count, request.masks.doubtful), (1, 1));

    let notes = request.masks.notes().join("\n");
    let approver = move |review: Review| {
        let description = review.describe().unwrap();
        assert!(description.contains(shown) && description.contains(&notes));
        std::future::ready(Approval::Approve)
    };
    let asking = gate.to_builder().approver(approver).build();
    assert!(asking.check(&action).await.is_ok());
}
