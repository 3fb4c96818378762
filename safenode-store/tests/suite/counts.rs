//! What every store does with limits.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::store::count::system_time;
use safenode_sdk::store::{
    Amount, Charge, Committed, LimitUse, Period, Query, Scope, Store, Window,
};

use crate::support::{Place, amount, giving_back, is_done, one, take, taking, used};

on_every_store!(
    a_commit_takes_all_of_its_amounts_or_none,
    sums_are_exact_decimals,
    no_amount_is_small_enough_to_fit_a_full_limit,
    two_charges_to_one_count_add_up,
    a_repeated_commit_counts_once,
    an_amount_is_given_back_once,
    replicas_fill_limits_exactly_in_any_order,
    a_window_slides_and_a_longer_one_still_sees_its_calls,
    a_refusal_says_when_there_will_be_room,
    keys_of_any_content_count_apart,
    usage_lists_each_key_and_observe_mode_apart,
    it_serves_one_runtime_after_another,
);

const HOUR: Duration = Duration::from_secs(3600);

fn budget(amount: u64) -> Charge {
    Charge::new("budget", amount).at_most(100)
}

async fn a_commit_takes_all_of_its_amounts_or_none(place: Place) {
    let store = place.replica();
    let first = store.commit(&taking(None, &[one(), budget(70)])).await;
    let totals = vec![1.into(), 70.into()];
    assert_eq!(first, Ok(Committed::Done { used: totals }));
    let over = Committed::OverLimit {
        charge: 1,
        used: 70.into(),
        room_in: None,
    };
    assert_eq!(
        store.commit(&taking(None, &[one(), budget(31)])).await,
        Ok(over)
    );
    assert_eq!(used(&place.replica(), None, &one()).await, 1);
    assert!(take(&store, &budget(30)).await);
    assert!(!take(&store, &budget(1)).await);
    assert!(take(&store, &budget(1).at_most(101)).await);
}

async fn sums_are_exact_decimals(place: Place) {
    let store = place.replica();
    let dime = Charge::new("dimes", amount("0.10")).at_most(amount("0.3"));
    for fits in [true, true, true, false] {
        assert_eq!(take(&store, &dime).await, fits);
    }
    let huge = Charge::new("huge", Amount::MAX);
    assert!(take(&store, &huge).await);
    assert!(take(&store, &huge).await);
    assert!(!take(&store, &Charge::new("huge", 1).at_most(u64::MAX)).await);
}

async fn no_amount_is_small_enough_to_fit_a_full_limit(place: Place) {
    let store = place.replica();
    let spend = |text| Charge::new("spend", amount(text)).at_most(2000);
    let speck = spend("0.000000000000000000000000001");
    let together = [speck.clone(), spend("1000"), spend("1000")];
    assert!(!is_done(&store, &taking(None, &together)).await);
    assert!(take(&store, &spend("2000")).await);
    assert!(!take(&store, &speck).await);

    assert!(take(&store, &speck.at_most(3000)).await);
    assert!(!take(&store, &spend("1000").at_most(3000)).await);
}

async fn two_charges_to_one_count_add_up(place: Place) {
    let store = place.replica();
    assert!(!is_done(&store, &taking(None, &[budget(60), budget(60)])).await);
    let both = store.commit(&taking(None, &[budget(60), budget(40)])).await;
    let totals = vec![100.into(); 2];
    assert_eq!(both, Ok(Committed::Done { used: totals }));
}

async fn a_repeated_commit_counts_once(place: Place) {
    let replicas = [place.replica(), place.replica()];
    // The first would fit twice, and the second would not.
    for amount in [10, 90] {
        let commit = taking(None, &[budget(amount)]);
        let attempts = replicas.iter().cycle().take(6);
        let answers = join_all(attempts.map(|store| is_done(store, &commit))).await;
        assert_eq!(answers, [true; 6]);
    }
    assert_eq!(used(&replicas[0], None, &budget(0)).await, 100);
}

async fn an_amount_is_given_back_once(place: Place) {
    let store = place.replica();
    let hourly = |amount| budget(amount).within(Window::sliding(HOUR));
    assert!(take(&store, &hourly(30)).await);
    let taken = taking(None, &[hourly(20)]);
    let never_taken = taking(None, &[hourly(5)]);
    assert!(is_done(&store, &taken).await);
    for commit in [&taken, &taken, &never_taken] {
        assert!(is_done(&place.replica(), &giving_back(commit)).await);
        assert_eq!(used(&store, None, &hourly(0)).await, 30);
    }
}

async fn replicas_fill_limits_exactly_in_any_order(place: Place) {
    let replicas = [(); 6].map(|()| place.replica());
    let mut random = fastrand::Rng::with_seed(15);
    let mut charges = ["a", "b", "c"].map(|key| one().per(key).at_most(150));
    let mut commits = Vec::new();
    for _ in 0..400 {
        random.shuffle(&mut charges);
        let mut commit = taking(Some(&random.u8(..12).to_string()), &charges);
        commit.charges.push(one().per_run());
        commits.push(commit);
    }
    let calls = replicas.iter().cycle().zip(&commits);
    let answers = join_all(calls.map(|(store, commit)| is_done(store, commit))).await;
    assert_eq!(answers.iter().filter(|is_done| **is_done).count(), 150);
    let uses = replicas[0].usage().await.unwrap();
    let total: u64 = uses.iter().map(|count| count.used.to_u64()).sum();
    assert_eq!(total, 4 * 150);
}

async fn a_window_slides_and_a_longer_one_still_sees_its_calls(place: Place) {
    let store = place.replica();
    let moment = Duration::from_millis(50);
    let brief = budget(60).within(Window::sliding(moment));
    for _ in 0..3 {
        assert!(take(&store, &brief).await);
        tokio::time::sleep(moment * 2).await;
    }
    assert_eq!(used(&store, None, &brief).await, 0);
    assert_eq!(
        used(&store, None, &brief.within(Window::sliding(HOUR))).await,
        180
    );
    assert_eq!(used(&store, None, &budget(0)).await, 180);
}

async fn a_refusal_says_when_there_will_be_room(place: Place) {
    let store = place.replica();
    let month = Window::calendar(Period::Month, "Asia/Kolkata").unwrap();
    let month_left = month.period_at(system_time()).unwrap().end - system_time();
    let month_left = Duration::from_micros(month_left.unsigned_abs());
    for (key, window, wait) in [("a", Window::sliding(HOUR), HOUR), ("b", month, month_left)] {
        let charges = [60, 101, 40].map(|amount| budget(amount).per(key).within(window.clone()));
        assert!(take(&store, &charges[0]).await);
        let is_right = |room_in: Option<Duration>| room_in.unwrap().abs_diff(wait) < HOUR / 60;

        let refusal = store.commit(&taking(None, &charges[..1])).await.unwrap();
        assert!(matches!(refusal, Committed::OverLimit { room_in, .. } if is_right(room_in)));
        let mut query = Query::default();
        query.charges = &charges;
        let room_in = store.read(&query).await.unwrap().room_in;
        assert!(is_right(room_in[0]));
        assert_eq!(room_in[1..], [None, None]);
    }
}

async fn keys_of_any_content_count_apart(place: Place) {
    let store = place.replica();
    let long = "é".repeat(200_000);
    let longer = format!("{long}!");
    let short = [
        "",
        "a",
        "A",
        "a\0",
        "a\0b",
        "'); drop table counts; --",
        "\\x61",
        "{\"",
        "😀",
    ];
    let once = Charge::new("it's\0", 1).at_most(1);
    assert!(take(&store, &once).await);
    for fits in [true, false] {
        for key in short.into_iter().chain([&*long, &*longer]) {
            assert_eq!(take(&store, &once.clone().per(key)).await, fits);
            let for_run = taking(Some(key), &[once.clone().per_run()]);
            assert_eq!(is_done(&store, &for_run).await, fits);
        }
    }
    let uses = store.usage().await.unwrap();
    assert!(uses.iter().all(|count| count.limit == "it's\0"));
    for key in short {
        assert!(
            uses.iter()
                .any(|count| count.scope == Scope::Key(key.into()))
        );
        assert!(uses.iter().any(|count| count.run.as_deref() == Some(key)));
    }
}

async fn usage_lists_each_key_and_observe_mode_apart(place: Place) {
    let store = place.replica();
    assert_eq!(store.usage().await, Ok(Vec::new()));
    let window = Window::sliding(HOUR * 24);
    let daily = |amount| budget(amount).per("ana").within(window.clone());
    let mut trial = taking(None, &[daily(100)]);
    trial.observed = true;
    assert!(is_done(&store, &trial).await);
    assert!(take(&store, &daily(5)).await);
    assert!(take(&store, &daily(20).at_most(200)).await);
    assert!(!take(&store, &budget(101)).await);

    let mut uses = place.replica().usage().await.unwrap();
    uses.sort_by_key(|count| count.observed);
    let expected = |observed, used: u64, max: u64| LimitUse {
        limit: "budget".into(),
        scope: Scope::Key("ana".into()),
        run: None,
        observed,
        used: used.into(),
        max: Some(max.into()),
        window: Some(window.clone()),
    };
    assert_eq!(uses, [expected(false, 25, 200), expected(true, 100, 100)]);
}

async fn it_serves_one_runtime_after_another(place: Place) {
    let store = place.replica();
    for _ in 0..3 {
        let store = store.clone();
        let thread = std::thread::spawn(move || {
            let bare = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            bare.block_on(take(&store, &one()))
        });
        assert!(thread.join().unwrap());
    }
    assert_eq!(used(&store, None, &one()).await, 3);
}
