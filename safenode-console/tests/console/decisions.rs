//! Decisions from a file and from the store, and limits.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use safenode_sdk::log::{Entry, StoreLog, StoreReader};
use safenode_sdk::store::{
    Charge, Commit, Committed, Documents, MemoryStore, Query, Selection, Snapshot, Store,
    StoreError,
};
use safenode_sdk::{Action, Cause, Ending, Gate, Verdict};
use serde_json::{Value, json};

use crate::Site;

async fn report(site: &Site, query: &str) -> Value {
    loop {
        let report = site.read(&format!("/api/decisions?{query}")).await.json();
        if report["is_behind"] == false {
            return report;
        }
    }
}

fn line(version: u32, tool: &str) -> String {
    let record = json!({
        "v": version, "time": "2026-01-01T10:00:00.000Z", "action": tool, "tool": tool,
        "permitted": true, "degraded": false, "observed": false, "approved": false,
        "reasons": [], "elapsed_ms": 1.0,
    });
    format!("{record}\n")
}

#[tokio::test]
async fn a_file_is_followed_through_half_lines_rotation_and_truncation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut site = Site::new().await;
    site.router = site.console().log_file(&path).router();
    assert!(report(&site, "").await["problem"].is_string());

    let file = OpenOptions::new().create(true).append(true).open(&path);
    let mut file = file.unwrap();
    let second = line(2, "second");
    let (start, end) = second.split_at(20);
    write!(file, "{}damaged\n{start}", line(1, "first")).unwrap();
    assert_eq!(report(&site, "").await["total"], 1);

    write!(file, "{end}").unwrap();
    fs::rename(&path, folder.path().join("log.1")).unwrap();
    fs::write(&path, line(2, "third-with-a-long-name")).unwrap();
    assert_eq!(report(&site, "").await["total"], 3);

    fs::write(&path, line(2, "fourth")).unwrap();
    let all = report(&site, "").await;
    assert_eq!(all["total"], 4);
    assert_eq!(all["unreadable_lines"], 1);
    assert_eq!(all["decisions"][0]["tool"], "fourth");
    assert_eq!(report(&site, "hours=1").await["total"], 0);
}

fn policy(action: &Action) -> Verdict {
    match action.tool_name() {
        "drop_table" => Verdict::deny("No.").with_rule("no-drops"),
        _ => Verdict::allow().with_charge(Charge::new("calls", 1).at_most(100)),
    }
}

#[tokio::test]
async fn the_decisions_of_several_writers_are_counted_filtered_and_paged() {
    let site = Site::new().await;
    let logs = [(); 2].map(|()| StoreLog::new(site.store.clone()).unwrap());
    let gate = |log: &StoreLog| {
        let gate = Gate::builder(policy).store(site.store.clone());
        gate.recorder(log.clone())
    };
    let enforcing = gate(&logs[0]).build();
    let observing = gate(&logs[1]).observe().build();
    let drop_table = Action::new("drop_table").user_id("bo@example.com");
    for _ in 0..30 {
        let search = Action::new("search").session_id("run/1");
        let permit = enforcing.check(&search).await.unwrap();
        permit.finish(Ending::Failed);
        observing.check(&drop_table).await.unwrap();
    }
    assert!(enforcing.check(&drop_table).await.is_err());
    for log in &logs {
        log.flush().await.unwrap();
    }

    let all = report(&site, "").await;
    let outcomes = json!({ "allowed": 30, "review": 0, "blocked": 1, "observed": 30 });
    assert_eq!(all["outcomes"], outcomes);
    assert_eq!(all["rules"], json!([{ "name": "no-drops", "count": 31 }]));
    assert_eq!(all["would_block"][0]["count"], 30);
    for (query, total) in [
        ("hours=1", 61),
        ("tool=drop_*", 31),
        ("outcome=blocked", 1),
        ("rule=no-drops&outcome=observed", 30),
        ("user=bo@example.com", 31),
        ("run=other", 0),
    ] {
        assert_eq!(report(&site, query).await["total"], total, "{query}");
    }
    let last_page = report(&site, "skip=50").await;
    assert_eq!(last_page["decisions"].as_array().unwrap().len(), 11);
    assert!(site.read("/decisions").await.body.contains("skip=50"));
    let timeline = site.read("/run?run=run%2F1").await.body;
    assert_eq!(timeline.matches(">failed<").count(), 30);
    let limits = site.read("/limits").await.body;
    assert!(limits.contains("<b>30</b>") && limits.contains("of 100"));
}

/// While it is down, it makes each commit and loses the answer.
#[derive(Clone)]
struct Flaky {
    store: MemoryStore,
    is_down: Arc<AtomicBool>,
}

impl Store for Flaky {
    async fn read(&self, query: &Query<'_>) -> Result<Snapshot, StoreError> {
        self.store.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Committed, StoreError> {
        let answer = self.store.commit(commit).await;
        if self.is_down.load(Ordering::SeqCst) {
            return Err(StoreError::new("the connection was lost"));
        }
        answer
    }

    async fn end_run(&self, run: &str) -> Result<(), StoreError> {
        self.store.end_run(run).await
    }

    async fn documents(&self, selection: &Selection) -> Result<Documents, StoreError> {
        self.store.documents(selection).await
    }
}

#[tokio::test]
async fn an_outage_fills_the_buffer_and_blocks_but_loses_and_repeats_no_record() {
    let store = Flaky {
        store: MemoryStore::new(),
        is_down: Arc::new(AtomicBool::new(true)),
    };
    let log = StoreLog::new(store.clone()).unwrap();
    let gate = Gate::builder(|_: &Action| Verdict::allow());
    let gate = gate.recorder(log.clone()).build();
    let action = Action::new("search");
    let mut permitted = 0;
    while gate.check(&action).await.is_ok() {
        permitted += 1;
        assert!(permitted < 21_000);
    }
    let blocked = gate.check(&action).await.unwrap_err();
    assert_eq!(blocked.cause(), Cause::NoVerdict);
    assert!(log.flush().await.is_err());

    store.is_down.store(false, Ordering::SeqCst);
    // A write that began in the outage may still fail once.
    let _ = log.flush().await;
    log.flush().await.unwrap();
    let mut reader = StoreReader::new(store);
    let mut stored = 0;
    loop {
        let entries = reader.read_more().await.unwrap();
        if entries.is_empty() {
            break;
        }
        for entry in entries {
            stored += usize::from(matches!(entry.unwrap(), Entry::Decision(_)));
        }
    }
    assert_eq!(stored, permitted);
}

#[tokio::test]
async fn a_period_is_the_same_on_every_page_and_ends_now() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut log = String::new();
    // Minutes from now: before the last hour, in it, and from a wrong clock.
    for (minutes, copies) in [(-80, 5), (-30, 60), (600, 1)] {
        let time = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(minutes);
        let record = line(2, "search").replace("2026-01-01T10:00:00.000Z", &time.to_string());
        log.push_str(&record.repeat(copies));
    }
    fs::write(&path, log).unwrap();
    let mut site = Site::new().await;
    site.router = site.console().log_file(&path).router();
    assert_eq!(report(&site, "").await["total"], 66);
    assert_eq!(report(&site, "hours=1").await["total"], 60);

    let page = site.read("/decisions?hours=1").await.body;
    let (before, _) = page.split_once("\">Older calls").unwrap();
    let (_, query) = before.rsplit_once('?').unwrap();
    let older = report(&site, &query.replace("&#38;", "&")).await;
    assert_eq!(older["decisions"].as_array().unwrap().len(), 10);
}

#[tokio::test]
async fn a_filter_that_cannot_be_read_is_refused_in_json() {
    let site = Site::new().await;
    for query in ["outcome=denied", "hours=many", "until=noon"] {
        let reply = site.read(&format!("/api/decisions?{query}")).await;
        assert_eq!(reply.status, 400, "{query}");
        assert!(reply.json()["error"].is_string());
    }
}
