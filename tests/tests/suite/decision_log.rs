//! The decision log, and recorders in general.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use safenode_guard::{Guard, Refusal, ToolCall};
use safenode_local::ToolPolicy;
use safenode_sdk::log::{DecisionLog, Entry, ReadError, Reader, logged_id};
use safenode_sdk::store::{Charge, MemoryStore};
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{
    Action, Approval, Cause, Event, Gate, GateBuilder, PolicyDigest, Recorder, Verdict,
};
use safenode_tests::Counter;
use safenode_tower::HttpGateLayer;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Written by the released command, at 3f592d5.
const FORMAT_1: &str = include_str!("../../fixtures/log-format-1.jsonl");

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("log")
    }

    fn log(&self) -> DecisionLog {
        DecisionLog::open(self.path()).unwrap()
    }

    fn gate(&self) -> GateBuilder {
        let policy = ScriptedPolicy::always(Verdict::allow())
            .on("no", Verdict::deny("Not ana@example.org."))
            .on("down", Answer::outage())
            .on("ask", Verdict::review("Big."));
        Gate::builder(policy)
            .fail_open()
            .approver(async |_| Approval::Approve)
            .recorder(self.log())
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.path()).unwrap()
    }

    fn lines(&self) -> Vec<Value> {
        let text = self.text();
        let entries = Reader::new(text.as_bytes()).entries();
        entries.map(|entry| json!(entry.unwrap())).collect()
    }

    /// One field of each line.
    fn column(&self, field: &str) -> Value {
        self.lines()
            .iter()
            .map(|line| line[field].clone())
            .collect()
    }
}

#[test]
fn a_format_1_log_opens_whole_and_goes_on_in_format_2() {
    let mut rewritten = String::new();
    for record in Reader::new(FORMAT_1.as_bytes()) {
        rewritten += &serde_json::to_string(&record.unwrap()).unwrap();
        rewritten.push('\n');
    }
    assert_eq!(rewritten, FORMAT_1);

    let scratch = Scratch::new();
    std::fs::write(scratch.path(), FORMAT_1).unwrap();
    scratch
        .gate()
        .build()
        .check_blocking(&Action::new("new"))
        .unwrap();
    assert_eq!(scratch.column("v"), json!([1, 1, 1, 1, 1, 1, 1, 1, 2]));

    let newer = Reader::new(&b"{\"v\":3}"[..]).next();
    assert!(matches!(newer, Some(Err(ReadError::Newer(1)))));
}

#[test]
fn every_kind_of_decision_is_one_private_record_with_no_value() {
    let scratch = Scratch::new();
    let enforcing = scratch.gate().build();
    let observing = scratch.gate().observe().build();
    for (gate, name) in [
        (&enforcing, "no"),
        (&enforcing, "down"),
        (&enforcing, "ask"),
        (&observing, "no"),
    ] {
        let _ = gate.check_blocking(&Action::new(name).payload(json!({ "note": "private words" })));
    }
    assert_eq!(
        scratch.column("permitted"),
        json!([false, true, true, true])
    );
    assert_eq!(
        scratch.column("decision"),
        json!(["deny", null, "review", "deny"])
    );
    assert_eq!(
        scratch.column("cause"),
        json!(["denied", null, null, "denied"])
    );
    assert_eq!(
        scratch.column("degraded"),
        json!([false, true, false, false])
    );
    assert_eq!(
        scratch.column("approved"),
        json!([false, false, true, false])
    );
    assert_eq!(
        scratch.column("observed"),
        json!([false, false, false, true])
    );
    assert!(!scratch.text().contains("ana@") && !scratch.text().contains("private words"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            scratch.path().metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[tokio::test]
async fn a_record_says_who_did_what_under_which_rules_and_how_it_ended() {
    const POLICY: &str = r#"{"approval_tiers": ["payment"]}"#;
    let scratch = Scratch::new();
    let gate = Gate::builder(ToolPolicy::from_json(POLICY).unwrap())
        .approver(async |_| Approval::Approve.by("bo@example.org"))
        .recorder(scratch.log().excerpts());
    let guard = Guard::builder(gate.build())
        .context_from("pay_*", "cost_estimate", "/amount")
        .max_cost(100.0);
    let run = guard.build().start("conv-1").user("u-7").tenant("acme");
    let call = ToolCall::new(
        "mcp__bank__pay_invoice",
        json!({ "amount": 40.5, "to": "ana@example.org" }),
    );
    run.call(call.with_id("c-1"), async |_| Err::<(), _>("declined"))
        .await
        .unwrap()
        .unwrap_err();

    let lines = scratch.lines();
    let expected = json!({
        "tool": "pay_invoice",
        "server": "bank",
        "run": "conv-1",
        "user": "u-7",
        "tenant": "acme",
        "call_id": "c-1",
        "rules": ["approval_tiers"],
        "policies": [PolicyDigest::of(POLICY).to_string()],
        "amounts": [
            { "limit": "call_ceiling", "amount": "1" },
            { "limit": "cost_ceiling", "amount": "40.5" },
        ],
        "approved_by": ["bo@example.org"],
        "excerpt": r#"{"amount":40.5,"to":"[REDACTED:email]"}"#,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(lines[0][field], *value, "{field}");
    }
    assert_eq!(lines[1]["ended"], "failed");
    assert_eq!(lines[1]["id"].as_str().unwrap(), lines[0]["id"]);
    assert_eq!(Reader::new(scratch.text().as_bytes()).count(), 1);
}

#[tokio::test]
async fn a_layer_records_how_each_request_ended() {
    use axum::http::{Request, StatusCode};
    use axum::routing::get;
    use tower::ServiceExt;

    let scratch = Scratch::new();
    let app = axum::Router::new()
        .route("/fine", get(async || "fine"))
        .route("/broken", get(async || StatusCode::BAD_GATEWAY))
        .route_layer(HttpGateLayer::new(scratch.gate().build()));
    for path in ["/fine", "/broken"] {
        let request = Request::get(path).body(axum::body::Body::empty()).unwrap();
        app.clone().oneshot(request).await.unwrap();
    }
    assert_eq!(
        scratch.column("ended"),
        json!([null, "succeeded", null, "failed"])
    );
}

#[test]
fn ids_that_are_personal_data_stay_distinct_and_a_mapped_secret_stays_out() {
    let scratch = Scratch::new();
    let gate = scratch
        .gate()
        .optional_context_from("*", "user_id", "/credentials/login")
        .build();
    for run in ["ana@example.org", "bo@example.org"] {
        let action = Action::new("x")
            .session_id(run)
            .payload(json!({ "credentials": { "login": "hunter" } }));
        gate.check_blocking(&action).unwrap();
    }
    assert_eq!(
        scratch.column("run"),
        json!([logged_id("ana@example.org"), logged_id("bo@example.org")])
    );
    assert_eq!(
        scratch.column("user"),
        json!(["[REDACTED:password]", "[REDACTED:password]"])
    );
    assert!(!scratch.text().contains("@example"));
}

#[tokio::test(start_paused = true)]
async fn a_withheld_result_and_a_cancelled_review_leave_records() {
    let scratch = Scratch::new();
    let guard = Guard::builder(scratch.gate().build())
        .approver(|_| std::future::pending())
        .after(|_, _| Err(Refusal::new("It holds an instruction.").into()))
        .build();
    let call = |name| guard.call(ToolCall::new(name, json!({})), async |_| ());
    assert!(call("read").await.is_err());
    assert!(
        tokio::time::timeout(Duration::from_secs(1), call("ask"))
            .await
            .is_err()
    );

    assert_eq!(scratch.column("ended"), json!([null, "withheld", null]));
    assert_eq!(
        scratch.column("message"),
        json!([null, "It holds an instruction.", null])
    );
    assert_eq!(scratch.column("cause"), json!([null, null, "cancelled"]));
    assert_eq!(scratch.column("permitted"), json!([true, null, false]));
}

#[derive(Clone, Default)]
struct Flaky {
    is_broken: Arc<AtomicBool>,
}

impl Recorder for Flaky {
    fn record(&self, _: &Event<'_>) -> io::Result<()> {
        if self.is_broken.load(Ordering::SeqCst) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

#[test]
fn a_failed_record_blocks_that_call_gives_its_amount_back_and_the_next_tries_again() {
    let scratch = Scratch::new();
    let flaky = Flaky::default();
    let once = |_: &Action| Verdict::allow().with_charge(Charge::new("once", 1).at_most(1));
    let gate = scratch
        .gate()
        .then(once)
        .store(MemoryStore::new())
        .recorder(flaky.clone())
        .build();

    flaky.is_broken.store(true, Ordering::SeqCst);
    for gate in [gate.clone(), gate.to_builder().observe().build()] {
        let blocked = gate.check_blocking(&Action::new("pay")).unwrap_err();
        assert_eq!(blocked.error().unwrap().name(), "recorder");
    }
    assert_eq!(
        scratch.column("ended"),
        json!([null, "not_run", null, "not_run"])
    );
    assert_eq!(
        gate.check_blocking(&Action::new("no")).unwrap_err().cause(),
        Cause::Denied
    );

    flaky.is_broken.store(false, Ordering::SeqCst);
    assert!(gate.check_blocking(&Action::new("pay")).is_ok());
}

#[cfg(unix)]
#[test]
fn a_rotated_or_deleted_log_goes_on_in_a_new_file() {
    let scratch = Scratch::new();
    let gate = scratch.gate().build();
    let check = |name| gate.check_blocking(&Action::new(name)).map(|_| ());
    check("first").unwrap();
    std::fs::rename(scratch.path(), scratch.0.path().join("log.1")).unwrap();
    check("second").unwrap();
    assert_eq!(scratch.column("action"), json!(["second"]));
    std::fs::remove_file(scratch.path()).unwrap();
    check("third").unwrap();
    assert_eq!(scratch.column("action"), json!(["third"]));

    std::fs::remove_dir_all(scratch.0.path()).unwrap();
    assert!(check("fourth").is_err());
}

#[test]
fn a_file_that_is_no_log_is_left_alone() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path(), "{}").unwrap();
    let error = DecisionLog::open(scratch.path()).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("something other than a decision log")
    );
    assert_eq!(scratch.text(), "{}");
}

#[test]
fn a_torn_line_costs_only_itself() {
    let scratch = Scratch::new();
    let torn = FORMAT_1.get(..90).unwrap();
    // Torn before this log is opened, and then by another process while it is open.
    std::fs::write(scratch.path(), torn).unwrap();
    let gate = scratch.gate().build();
    gate.check_blocking(&Action::new("first")).unwrap();
    let mut file = std::fs::File::options()
        .append(true)
        .open(scratch.path())
        .unwrap();
    file.write_all(torn.as_bytes()).unwrap();
    gate.check_blocking(&Action::new("second")).unwrap();

    let mut lines = Vec::new();
    for entry in Reader::new(scratch.text().as_bytes()).entries() {
        lines.push(match entry {
            Ok(Entry::Decision(record)) => record.action,
            _ => "torn".into(),
        });
    }
    assert_eq!(lines, ["torn", "first", "torn", "second"]);
}

#[cfg(target_os = "linux")]
#[test]
fn as_an_observer_a_log_reports_a_failure_and_blocks_nothing() {
    let reports = Counter::default();
    let counter = reports.clone();
    let log = DecisionLog::open("/dev/full")
        .unwrap()
        .on_error(move |_| _ = counter.add());
    let gate = Gate::builder(|_: &Action| Verdict::allow())
        .observer(log.clone())
        .build();
    assert!(gate.check_blocking(&Action::new("x")).is_ok());
    assert_eq!(log.failures(), 1);
    assert_eq!(reports.get(), 1);
}
