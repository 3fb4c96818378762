//! What the gate counts and remembers for a policy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::store::{
    Charge, Commit, Committed, Documents, MemoryStore, Query, Selection, Snapshot, Store,
    StoreError,
};
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{
    Action, Approval, Cause, Ending, Error, Gate, GateBuilder, Glob, Policy, Verdict,
};
use safenode_tests::Counter;

/// A store that never answers at once, as one over a network, and that can be taken down.
#[derive(Clone, Default)]
pub struct DistantStore {
    memory: MemoryStore,
    is_down: Arc<AtomicBool>,
    loses_next_answer: Arc<AtomicBool>,
}

impl DistantStore {
    pub fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::SeqCst);
    }

    async fn travel(&self) -> Result<(), StoreError> {
        tokio::task::yield_now().await;
        if self.is_down.load(Ordering::SeqCst) {
            return Err(StoreError::new("postgres://app:hunter22@db is down"));
        }
        Ok(())
    }
}

impl Store for DistantStore {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        self.travel().await?;
        self.memory.read(query).await
    }

    /// The change is made before the answer travels back, so an answer can be lost.
    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        if self.is_down.load(Ordering::SeqCst) {
            self.travel().await?;
        }
        let committed = self.memory.commit(commit).await;
        if self.loses_next_answer.swap(false, Ordering::SeqCst) {
            std::future::pending::<()>().await;
        }
        self.travel().await?;
        committed
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        self.travel().await?;
        self.memory.end_run(run).await
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        self.travel().await?;
        self.memory.documents(selection).await
    }
}

/// A store that never answers.
pub struct Hung;

impl Store for Hung {
    async fn read(&self, _: &Query<'_>) -> Result<Snapshot, StoreError> {
        std::future::pending().await
    }

    async fn commit(&self, _: &Commit) -> Result<Committed, StoreError> {
        std::future::pending().await
    }

    async fn end_run(&self, _: &str) -> Result<(), StoreError> {
        std::future::pending().await
    }
}

/// 100 for each user and 3 payments in all. Other actions need no state.
fn budget(action: &Action) -> Verdict {
    let Some(amount) = action.get_payload()["amount"].as_u64() else {
        return Verdict::allow();
    };
    let user = action.get_user().unwrap();
    Verdict::allow()
        .with_charge(Charge::new("payments", 1).at_most(3))
        .with_charge(Charge::new("budget", amount).per(user).at_most(100))
}

fn budgeted() -> GateBuilder {
    Gate::builder(budget).store(MemoryStore::new())
}

fn pay(user: &str, amount: u64) -> Action {
    Action::new("pay")
        .user_id(user)
        .payload(serde_json::json!({ "amount": amount }))
}

/// The id of the limit that stops the action, if one does.
async fn stopped_by(gate: &Gate, action: Action) -> Option<String> {
    let blocked = gate.check(&action).await.err()?;
    Some(blocked.rules().collect())
}

#[tokio::test]
async fn an_action_takes_all_of_its_amounts_or_none() {
    let gate = budgeted().build();
    assert_eq!(stopped_by(&gate, pay("ana", 70)).await, None);
    for _ in 0..5 {
        assert_eq!(stopped_by(&gate, pay("ana", 31)).await.unwrap(), "budget");
    }
    assert_eq!(stopped_by(&gate, pay("ana", 30)).await, None);
    assert_eq!(stopped_by(&gate, pay("bo", 100)).await, None);
    assert_eq!(stopped_by(&gate, pay("cy", 1)).await.unwrap(), "payments");
}

#[tokio::test]
async fn two_charges_to_one_count_are_added_up() {
    let twice = |_: &Action| {
        let charge = Charge::new("budget", 60).at_most(100);
        Verdict::allow()
            .with_charge(charge.clone())
            .with_charge(charge)
    };
    let gate = Gate::builder(twice).store(MemoryStore::new()).build();
    assert_eq!(
        stopped_by(&gate, Action::new("pay")).await.unwrap(),
        "budget"
    );
}

#[tokio::test]
async fn concurrent_calls_through_two_gates_share_one_count_exactly() {
    let store = DistantStore::default();
    let gates = [(); 2].map(|()| Gate::builder(budget).store(store.clone()).build());
    let action = pay("ana", 40);
    let results = join_all(
        gates
            .iter()
            .cycle()
            .take(50)
            .map(|gate| gate.check(&action)),
    )
    .await;
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 2);
}

#[tokio::test]
async fn a_call_that_cannot_fit_costs_no_quota_and_no_persons_time() {
    let service = ScriptedPolicy::always(Verdict::allow());
    let gate = budgeted().then(service.clone()).build();
    assert!(gate.check(&pay("ana", 101)).await.is_err());
    assert!(service.seen().is_empty());

    let gate = budgeted()
        .first(|_: &Action| Verdict::review("Large."))
        .approver(async |_| panic!("a person was asked"))
        .build();
    assert_eq!(
        gate.check(&pay("ana", 101)).await.unwrap_err().cause(),
        Cause::Denied
    );
}

#[tokio::test]
async fn a_person_can_approve_going_over_a_limit_and_it_still_counts() {
    let policy = |action: &Action| {
        let amount = action.get_payload()["amount"].as_u64().unwrap();
        Verdict::allow()
            .with_charge(Charge::new("soft", amount).at_most(10).or_review())
            .with_charge(Charge::new("hard", amount).at_most(25))
    };
    let asked = Counter::default();
    let questions = asked.clone();
    let gate = Gate::builder(policy)
        .store(MemoryStore::new())
        .approver(move |_| {
            questions.add();
            std::future::ready(Approval::Approve)
        })
        .build();
    assert!(!gate.check(&pay("ana", 10)).await.unwrap().is_approved());
    assert!(gate.check(&pay("ana", 10)).await.unwrap().is_approved());
    assert_eq!(
        gate.check(&pay("ana", 10)).await.unwrap_err().cause(),
        Cause::Denied
    );
    assert_eq!(asked.get(), 1);
}

#[tokio::test]
async fn an_action_that_did_not_run_gives_its_amounts_back_once() {
    let gate = budgeted().build();
    gate.check(&pay("ana", 40))
        .await
        .unwrap()
        .finish(Ending::Failed);
    let permit = gate.check(&pay("ana", 60)).await.unwrap();
    permit.finish(Ending::NotRun);
    permit.clone().finish(Ending::NotRun);
    assert!(gate.check(&pay("ana", 61)).await.is_err());
    assert!(gate.check(&pay("ana", 60)).await.is_ok());
}

#[tokio::test]
async fn observe_mode_counts_apart() {
    let enforcing = budgeted().build();
    let observing = enforcing.to_builder().observe().build();
    assert_eq!(
        observing
            .check(&pay("ana", 100))
            .await
            .unwrap()
            .would_block(),
        None
    );
    assert_eq!(
        observing.check(&pay("ana", 1)).await.unwrap().would_block(),
        Some(Cause::Denied)
    );
    assert!(enforcing.check(&pay("ana", 100)).await.is_ok());
}

#[tokio::test]
async fn a_missing_or_failing_store_blocks_under_fail_open_and_only_calls_that_need_it() {
    let store = DistantStore::default();
    store.set_down(true);
    for (gate, why) in [
        (Gate::builder(budget), "the gate has none"),
        (Gate::builder(budget).store(store.clone()), "is down"),
    ] {
        let gate = gate.fail_open().also_open_when_limited().build();
        let blocked = gate.check(&pay("ana", 1)).await.unwrap_err();
        let message = blocked.to_string();
        assert!(
            message.contains(why) && !message.contains("hunter22"),
            "{message}"
        );
        assert!(!blocked.for_model().contains("postgres"));
        assert!(gate.check(&Action::new("read")).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_hangs_blocks_at_its_deadline() {
    let gate = Gate::builder(budget).store(Hung).fail_open().build();
    let blocked = gate.check(&pay("ana", 1)).await.unwrap_err();
    assert!(blocked.to_string().contains("did not answer within 5s"));
}

/// No mail after a fetch, and no payment before a look-up.
struct DataFlow;

impl Policy for DataFlow {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        Ok(match action.name() {
            "fetch" => Verdict::allow().with_label("untrusted"),
            "lookup" => Verdict::allow().noting_success(),
            "mail" if action.history()?.has_label("untrusted") => Verdict::deny("Tainted."),
            "pay"
                if !action
                    .history()?
                    .succeeded_before(&Glob::new("lookup"), None) =>
            {
                Verdict::deny("Look it up first.")
            }
            _ => Verdict::allow(),
        })
    }

    fn reads_history(&self, action: &Action) -> bool {
        matches!(action.name(), "mail" | "pay")
    }
}

fn in_run(name: &str, run: &str) -> Action {
    Action::new(name).session_id(run)
}

#[tokio::test]
async fn a_label_stays_in_its_run_and_a_call_with_no_run_cannot_escape_it() {
    let gate = Gate::builder(DataFlow).store(MemoryStore::new()).build();
    assert!(gate.check(&in_run("mail", "a")).await.is_ok());
    assert!(gate.check(&in_run("fetch", "a")).await.is_ok());
    assert!(gate.check(&in_run("mail", "a")).await.is_err());
    assert!(gate.check(&in_run("mail", "b")).await.is_ok());
    for action in [
        Action::new("mail"),
        Action::new("fetch"),
        in_run("mail", " "),
    ] {
        assert_eq!(stopped_by(&gate, action).await.unwrap(), "no_run");
    }
    gate.end_run("a").await.unwrap();
    assert!(gate.check(&in_run("mail", "a")).await.is_ok());
}

#[tokio::test]
async fn a_policy_learns_of_a_success_and_of_nothing_else() {
    let gate = Gate::builder(DataFlow).store(MemoryStore::new()).build();
    let lookup = async || gate.check(&in_run("lookup", "a")).await.unwrap();
    lookup().await.finish(Ending::Failed);
    let _ = lookup().await.withhold("It holds an instruction.");
    assert!(gate.check(&in_run("pay", "a")).await.is_err());
    lookup().await.finish(Ending::Succeeded);
    assert!(gate.check(&in_run("pay", "a")).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_call_is_judged_again_if_its_run_gains_a_label_while_a_service_is_asked() {
    let service = ScriptedPolicy::always(Verdict::allow()).delay(Duration::from_secs(2));
    let local = Gate::builder(DataFlow).store(MemoryStore::new()).build();
    let with_service = local.to_builder().then(service.clone()).build();
    let fetch = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        local.check(&in_run("fetch", "a")).await
    };
    let mail = in_run("mail", "a");
    let (mailed, fetched) = tokio::join!(with_service.check(&mail), fetch);
    assert!(fetched.is_ok());
    assert_eq!(mailed.unwrap_err().cause(), Cause::Denied);
    assert_eq!(service.seen().len(), 1);
}

#[tokio::test]
async fn a_policy_that_did_not_ask_for_the_history_cannot_take_it_for_empty() {
    let error = DataFlow.judge(&in_run("mail", "a")).await.unwrap_err();
    assert_eq!(error.name(), "policy");
}

#[tokio::test]
async fn a_run_whose_spending_was_lost_in_a_long_outage_is_blocked_until_it_ends() {
    let store = DistantStore::default();
    let gate = Gate::builder(budget).store(store.clone()).build();
    store.set_down(true);
    for _ in 0..10_000 {
        gate.add_to_run_soon("other".into(), "cost", 1.into());
    }
    gate.add_to_run_soon("mine".into(), "cost", 1.into());
    store.set_down(false);

    let payment = pay("ana", 1).session_id("mine");
    let blocked = gate.check(&payment).await.unwrap_err();
    assert!(blocked.to_string().contains("spending was lost"));
    gate.end_run("mine").await.unwrap();
    assert!(gate.check(&payment).await.is_ok());
}

#[test]
fn a_guard_over_a_distant_store_can_be_read_and_dropped_outside_a_runtime() {
    let gate = Gate::builder(budget).store(DistantStore::default()).build();
    let guard = safenode_guard::Guard::builder(gate).max_cost(5.0).build();
    let run = guard.start("a");
    run.spend(2.0);
    assert_eq!(run.usage().cost, 2.0);
}

#[tokio::test]
async fn a_check_that_is_dropped_during_its_commit_gives_its_amounts_back() {
    let store = DistantStore::default();
    store.loses_next_answer.store(true, Ordering::SeqCst);
    let gate = Gate::builder(budget).store(store).build();
    let dropped = futures_util::FutureExt::now_or_never(gate.check(&pay("ana", 100)));
    assert!(dropped.is_none());
    assert!(gate.check(&pay("ana", 100)).await.is_ok());
}
