//! What every store does with documents.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::store::count::system_time;
use safenode_sdk::store::{Committed, Document, Expect, Keys, Selection, Store, Write};
use safenode_store::AnyStore;

use crate::support::{Place, history, is_done, labelling, one, used, writing};

on_every_store!(
    a_write_is_made_only_if_its_document_is_as_expected,
    writes_charges_and_labels_are_made_together_or_not_at_all,
    a_repeated_commit_writes_nothing,
    an_expired_document_is_absent,
    keys_sort_by_bytes_on_their_own_shelf,
    large_bodies_come_back_unchanged,
    thousands_of_documents_are_read_in_pages,
    one_of_many_replicas_creates_a_key,
    replicas_lose_no_update_in_any_order_of_keys,
);

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod refusals {
    use super::*;

    on_durable_stores!(a_commit_past_a_limit_is_refused_alone);

    async fn a_commit_past_a_limit_is_refused_alone(place: Place) {
        let store = place.replica();
        let commits = [
            writing([put(&"k".repeat(256), "")]),
            writing([put("a", ""), put("a", "")]),
            writing([put("a", &"x".repeat(32 << 20))]),
            writing([put(&"k".repeat(255), "")]),
        ];
        let answers = join_all(commits.iter().map(|commit| store.commit(commit))).await;
        let are_made: Vec<_> = answers.iter().map(Result::is_ok).collect();
        assert_eq!(are_made, [false, false, false, true]);
    }
}

const SHELF: &str = "notes";

fn put(key: &str, body: &str) -> Write {
    Write::put(SHELF, key, body)
}

async fn get(store: &AnyStore, key: &str) -> Option<Document> {
    let selection = Selection::one(SHELF, key);
    store.documents(&selection).await.unwrap().found.pop()
}

async fn keys(store: &AnyStore, selection: Selection) -> Vec<String> {
    let found = store.documents(&selection).await.unwrap().found;
    found.into_iter().map(|document| document.key).collect()
}

async fn a_write_is_made_only_if_its_document_is_as_expected(place: Place) {
    let store = place.replica();
    let first = writing([put("a", "one").expecting(Expect::Absent)]);
    assert!(is_done(&store, &first).await);
    assert_eq!(get(&place.replica(), "a").await.unwrap().version, first.id);

    let as_first = Expect::Version(first.id);
    assert!(is_done(&store, &writing([put("a", "").expecting(as_first)])).await);
    for stale in [
        put("a", "three").expecting(as_first),
        put("a", "three").expecting(Expect::Absent),
        put("b", "three").expecting(as_first),
        Write::delete(SHELF, "a").expecting(as_first),
    ] {
        let answer = store.commit(&writing([put("c", "blind"), stale])).await;
        assert_eq!(answer, Ok(Committed::Conflict));
    }
    assert_eq!(keys(&store, Selection::after(SHELF, "", 9)).await, ["a"]);
    assert_eq!(get(&store, "a").await.unwrap().body, "");

    let deleting = writing([Write::delete(SHELF, "a"), Write::delete(SHELF, "never")]);
    let creating = writing([put("a", "again").expecting(Expect::Absent)]);
    let answers = join_all([is_done(&store, &deleting), is_done(&store, &creating)]).await;
    assert_eq!(answers, [true, true]);
    assert_eq!(get(&store, "a").await.unwrap().body, "again");
    assert_eq!(get(&store, "never").await, None);
}

async fn writes_charges_and_labels_are_made_together_or_not_at_all(place: Place) {
    let store = place.replica();
    let commit = |max: u64, expects| {
        let mut commit = labelling("run", "approved");
        commit.charges.push(one().at_most(max));
        commit.writes.push(put("a", "used").expecting(expects));
        commit
    };
    let over = commit(0, Expect::Absent);
    let mut misjudged = commit(1, Expect::Absent);
    misjudged.history_version = Some(7);
    let stale = commit(1, Expect::Version(over.id));
    for (commit, made) in [
        (over, 0),
        (misjudged, 0),
        (stale, 0),
        (commit(1, Expect::Absent), 1),
    ] {
        assert_eq!(is_done(&store, &commit).await, made == 1);
        assert_eq!(get(&store, "a").await.is_some(), made == 1);
        assert_eq!(used(&store, None, &one()).await, made);
        assert_eq!(history(&store, "run").await.version(), made);
    }
}

async fn a_repeated_commit_writes_nothing(place: Place) {
    let store = place.replica();
    for expects in [Expect::Absent, Expect::Anything] {
        let first = writing([put("a", "first").expecting(expects)]);
        assert!(is_done(&store, &first).await);
        assert!(is_done(&store, &writing([put("a", "second")])).await);
        assert!(is_done(&place.replica(), &first).await);
        assert_eq!(get(&store, "a").await.unwrap().body, "second");
    }
}

async fn an_expired_document_is_absent(place: Place) {
    let store = place.replica();
    let commit = writing([
        put("a", "").kept_for(Duration::ZERO),
        put("b", "").kept_for(Duration::from_secs(3600)),
        put("c", "").kept_for(Duration::MAX),
    ]);
    assert!(is_done(&store, &commit).await);
    let answer = store.documents(&Selection::one(SHELF, "a")).await.unwrap();
    assert_eq!(answer.found, []);
    assert!(answer.now.as_microsecond().abs_diff(system_time()) < 600_000_000);
    assert_eq!(
        keys(&store, Selection::after(SHELF, "", 2)).await,
        ["b", "c"]
    );

    let stale = put("a", "").expecting(Expect::Version(commit.id));
    assert!(!is_done(&store, &writing([stale])).await);
    assert!(is_done(&store, &writing([put("a", "").expecting(Expect::Absent)])).await);
    assert!(get(&store, "a").await.is_some());
}

async fn keys_sort_by_bytes_on_their_own_shelf(place: Place) {
    let store = place.replica();
    let sorted = [
        " ", "'", "10", "9", "B", "\\x41", "_", "a", "a b", "ab", "~",
    ];
    let mut commit = writing(sorted.iter().rev().map(|key| put(key, "")));
    commit.writes.push(Write::put("other", "a", ""));
    assert!(is_done(&store, &commit).await);
    assert_eq!(
        keys(&store, Selection::after(SHELF, "", usize::MAX)).await,
        sorted
    );
    assert_eq!(
        keys(&store, Selection::after(SHELF, "_", 2)).await,
        ["a", "a b"]
    );
    assert!(
        keys(&store, Selection::after(SHELF, "", 0))
            .await
            .is_empty()
    );
    assert_eq!(keys(&store, Selection::after("other", "", 9)).await, ["a"]);
    let these = ["a", "missing\0é", "B", "a"].map(String::from);
    let selection = Selection {
        shelf: SHELF,
        keys: Keys::These(these.into()),
    };
    assert_eq!(keys(&store, selection).await, ["B", "a"]);
}

async fn large_bodies_come_back_unchanged(place: Place) {
    let store = place.replica();
    let body = "é\"\\\n🙂'{}\u{1}\t x".repeat(1 << 17);
    assert_eq!(body.len(), 2 << 20);
    let commits = ["a", "b"].map(|key| writing([put(key, &body)]));
    let answers = join_all(commits.iter().map(|commit| is_done(&store, commit))).await;
    assert_eq!(answers, [true, true]);
    assert!(get(&store, "b").await.unwrap().body == body);
}

async fn thousands_of_documents_are_read_in_pages(place: Place) {
    let store = place.replica();
    let all: Vec<_> = (0..3000).map(|index| format!("{index:05}")).collect();
    let thousand = |keys: &[String]| writing(keys.iter().map(|key| put(key, "record")));
    let commits: Vec<_> = all.chunks(1000).map(thousand).collect();
    let answers = join_all(commits.iter().map(|commit| is_done(&store, commit))).await;
    assert_eq!(answers, [true; 3]);
    let mut after = "";
    for page in all.chunks(700) {
        assert_eq!(
            keys(&store, Selection::after(SHELF, after, 700)).await,
            page
        );
        after = page.last().unwrap();
    }
}

async fn one_of_many_replicas_creates_a_key(place: Place) {
    let stores = [(); 4].map(|()| place.replica());
    for round in 0..20 {
        let key = &round.to_string();
        let racers = stores.iter().cycle().take(12).map(async |store| {
            let commit = writing([put(key, "").expecting(Expect::Absent)]);
            is_done(store, &commit).await.then_some(commit.id)
        });
        let winners: Vec<_> = join_all(racers).await.into_iter().flatten().collect();
        assert_eq!(winners, [get(&stores[0], key).await.unwrap().version]);
    }
}

async fn replicas_lose_no_update_in_any_order_of_keys(place: Place) {
    let stores = [(); 4].map(|()| place.replica());
    let racers = stores
        .iter()
        .cycle()
        .take(8)
        .zip(0..)
        .map(async |(store, seed)| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut added = 0;
            while added < 5 {
                let read = get(store, "tally").await;
                let marks = read.as_ref().map_or(0, |document| document.body.len());
                let mut commit = writing([
                    put("tally", &"|".repeat(marks + 1))
                        .expecting(Expect::unchanged(read.as_ref())),
                    put("blind", ""),
                    Write::delete(SHELF, "gone"),
                ]);
                random.shuffle(&mut commit.writes);
                commit.charges.push(one().per(seed.to_string()));
                added += u32::from(is_done(store, &commit).await);
            }
        });
    join_all(racers).await;
    assert_eq!(get(&stores[0], "tally").await.unwrap().body.len(), 40);
    assert_eq!(used(&stores[0], None, &one().per("3")).await, 5);
}
