//! The decision log.

use std::path::Path;

use safenode_sdk::log::{DecisionLog, ReadError, Reader, Record};
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Action, Approval, Cause, Decision, Gate, GateBuilder, Verdict};
use serde_json::json;

const VERSION_1: &str = r#"{"v":1,"time":"2027-01-02T03:04:05.678Z","action":"tool.pay","tool":"pay","run":"r","permitted":false,"decision":"deny","cause":"denied","error":null,"message":null,"degraded":false,"observed":false,"approved":false,"trace_id":"t","tier":"payment","reasons":["No."],"violations":[{"kind":"secret","pointer":"/a"}],"elapsed_ms":1.5}"#;

fn gate(path: &Path) -> GateBuilder {
    let policy = ScriptedPolicy::always(Verdict::deny("Not ana@example.org."))
        .on("down", Answer::outage())
        .on("ask", Verdict::review("Big."));
    Gate::builder(policy)
        .fail_open()
        .approver(async |_| Approval::Approve)
        .observer(DecisionLog::open(path).unwrap())
}

fn read(path: &Path) -> Vec<Result<Record, ReadError>> {
    Reader::new(std::fs::read(path).unwrap().as_slice()).collect()
}

#[test]
fn a_version_1_record_opens_whole() {
    let record = Reader::new(VERSION_1.as_bytes()).next().unwrap().unwrap();
    assert_eq!(serde_json::to_string(&record).unwrap(), VERSION_1);
    assert!(matches!(
        Reader::new(&b"{\"v\":2}"[..]).next(),
        Some(Err(ReadError::Newer(1)))
    ));
}

#[test]
fn every_kind_of_decision_is_one_private_record_with_no_value() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    for (gate, name) in [
        (gate(&path), "no"),
        (gate(&path), "down"),
        (gate(&path), "ask"),
        (gate(&path).observe(), "no"),
    ] {
        let _ = gate.build().check_blocking(
            &Action::new(name)
                .payload(json!({ "note": "private words" }))
                .session_id("r-1"),
        );
    }
    let facts = |record: Record| {
        (
            record.permitted,
            record.decision,
            record.cause,
            record.degraded,
            record.approved,
            record.observed,
        )
    };
    assert_eq!(
        read(&path)
            .into_iter()
            .map(|record| facts(record.unwrap()))
            .collect::<Vec<_>>(),
        [
            (
                false,
                Some(Decision::Deny),
                Some(Cause::Denied),
                false,
                false,
                false
            ),
            (true, None, None, true, false, false),
            (true, Some(Decision::Review), None, false, true, false),
            (
                true,
                Some(Decision::Deny),
                Some(Cause::Denied),
                false,
                false,
                true
            ),
        ]
    );
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(
        text.contains(r#""run":"r-1""#)
            && !text.contains("ana@")
            && !text.contains("private words")
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777,
        0o600
    );
}

#[test]
fn a_torn_line_costs_only_itself() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let torn = VERSION_1.get(..90).unwrap();
    // Torn before this log is opened, and then by another process while it is open.
    std::fs::write(&file, torn).unwrap();
    let gate = gate(file.path()).build();
    let _ = gate.check_blocking(&Action::new("first"));
    std::io::Write::write_all(
        &mut std::fs::File::options().append(true).open(&file).unwrap(),
        torn.as_bytes(),
    )
    .unwrap();
    let _ = gate.check_blocking(&Action::new("second"));
    let lines: Vec<_> = read(file.path())
        .into_iter()
        .map(|record| record.map_or("torn".into(), |record| record.action))
        .collect();
    assert_eq!(lines, ["torn", "first", "torn", "second"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_failure_is_reported() {
    let reports = safenode_tests::Counter::default();
    let counter = reports.clone();
    let log = DecisionLog::open("/dev/full")
        .unwrap()
        .on_error(move |_| _ = counter.add());
    Gate::builder(|_: &Action| Verdict::allow())
        .observer(log.clone())
        .build()
        .check_blocking(&Action::new("x"))
        .unwrap();
    assert_eq!((log.failures(), reports.get()), (1, 1));
}
