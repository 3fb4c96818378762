//! What every store does with runs.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_guard::{Guard, ToolCall};
use safenode_sdk::store::{Committed, Store, Success};
use safenode_sdk::{Action, Gate, Verdict};
use serde_json::json;

use crate::support::{Place, giving_back, history, is_done, labelling, one, taking, used};

on_every_store!(
    history_stays_with_its_run_and_mode,
    of_commits_judged_on_one_history_only_one_adds_to_it,
    a_refused_commit_adds_no_label,
    an_ended_run_starts_afresh,
    an_idle_run_starts_afresh,
    a_guards_ceilings_and_ordering_move_between_gates,
);

async fn history_stays_with_its_run_and_mode(place: Place) {
    let store = place.replica();
    let success = |turn| Success {
        tool: "look\0up".repeat(5000),
        turn: Some(turn),
    };
    for turn in [u64::MAX, 2] {
        let mut commit = labelling("a", "untrusted");
        commit.success = Some(success(turn));
        assert!(is_done(&store, &commit).await);
    }
    let mut trial = labelling("a", "observed");
    trial.observed = true;
    assert!(is_done(&store, &trial).await);

    let seen = history(&place.replica(), "a").await;
    assert_eq!(seen.labels().collect::<Vec<_>>(), ["untrusted"]);
    assert!(seen.successes() == [success(u64::MAX)]);
    assert_eq!(history(&store, "a\0").await.version(), 0);
}

async fn of_commits_judged_on_one_history_only_one_adds_to_it(place: Place) {
    let replicas = [(); 4].map(|()| place.replica());
    for version in 0..10 {
        let race = replicas.iter().enumerate().map(async |(index, store)| {
            let mut commit = labelling("a", &format!("{version} {index}"));
            commit.history_version = Some(version);
            let answer = store.commit(&commit).await.unwrap();
            assert_eq!(store.commit(&commit).await.unwrap(), answer);
            answer
        });
        let mut answers = join_all(race).await;
        answers.retain(|answer| *answer != Committed::HistoryChanged);
        assert_eq!(answers.len(), 1);
    }
    for (judged, is_current) in [(9, false), (10, true)] {
        let mut only_checks = taking(Some("a"), &[]);
        only_checks.history_version = Some(judged);
        assert_eq!(is_done(&replicas[0], &only_checks).await, is_current);
    }
}

async fn a_refused_commit_adds_no_label(place: Place) {
    let store = place.replica();
    let mut commit = labelling("a", "untrusted");
    commit.charges.push(one().at_most(0));
    assert!(!is_done(&store, &commit).await);
    assert_eq!(history(&store, "a").await.version(), 0);
}

async fn an_ended_run_starts_afresh(place: Place) {
    let store = place.replica();
    let mut before = labelling("a", "untrusted");
    before.charges = vec![one(), one().per_run()];
    let mut trial = taking(Some("a"), &[one().per_run()]);
    trial.observed = true;
    let after = taking(Some("a"), &[one().per_run().at_most(1)]);
    assert!(is_done(&store, &trial).await);
    assert!(is_done(&store, &labelling("b", "untrusted")).await);

    // Sent without waiting, so that they may share a transaction.
    let (first, ended, second) = tokio::join!(
        biased;
        is_done(&store, &before),
        store.end_run("a"),
        is_done(&store, &after)
    );
    assert!(first && ended.is_ok() && second);
    assert_eq!(history(&store, "a").await.version(), 0);
    assert_eq!(history(&store, "b").await.version(), 1);
    assert_eq!(used(&store, None, &one()).await, 1);
    assert_eq!(store.usage().await.unwrap().len(), 2);

    // What the first run took is not given to the second.
    assert!(is_done(&store, &giving_back(&before)).await);
    assert_eq!(used(&store, None, &one()).await, 0);
    assert_eq!(used(&store, Some("a"), &one().per_run()).await, 1);
}

async fn an_idle_run_starts_afresh(place: Place) {
    let moment = Duration::from_millis(50);
    let store = place.replica().idle_time(moment);
    for run in ["read", "charged", "listed"] {
        let mut commit = labelling(run, "untrusted");
        commit.charges.push(one().per_run());
        assert!(is_done(&store, &commit).await);
    }
    tokio::time::sleep(moment * 2).await;
    assert_eq!(history(&store, "read").await.version(), 0);
    let again = taking(Some("charged"), &[one().per_run().at_most(1)]);
    assert!(is_done(&store, &again).await);
    let uses = store.usage().await.unwrap();
    assert!(
        uses.iter()
            .all(|count| count.run.as_deref() == Some("charged"))
    );
}

async fn a_guards_ceilings_and_ordering_move_between_gates(place: Place) {
    let gates = [(); 2].map(|()| {
        let gate = Gate::builder(|_: &Action| Verdict::allow());
        gate.store(place.replica()).build()
    });
    let guards = gates.clone().map(|gate| {
        let guard = Guard::builder(gate).only_after("pay", "look_up");
        guard.max_tool_calls(3).build()
    });
    let runs = async |replica: usize, run: &str, tool: &str| {
        let call = ToolCall::new(tool, json!({}));
        let result = guards[replica].start(run).call(call, async |_| ()).await;
        gates[replica].flush().await.unwrap();
        result.is_ok()
    };
    assert!(!runs(1, "a", "pay").await);
    assert!(runs(0, "a", "look_up").await);
    assert!(!runs(1, "b", "pay").await);
    assert!(runs(1, "a", "pay").await);
    assert!(runs(0, "a", "pay").await);
    assert!(!runs(1, "a", "pay").await);
    guards[0].start("a").end().await.unwrap();
    assert!(runs(1, "a", "look_up").await);
}
