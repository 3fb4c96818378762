//! `--log-to-store`

use safenode_sdk::log::{Entry, StoreReader};

use crate::Scratch;

const CALL: &str = r#"{"tool_name": "search", "tool_input": {"for": "desks"}}"#;

fn scratch() -> Scratch {
    let scratch = Scratch::new("");
    scratch.write("p.toml", "version = 1");
    scratch
}

#[tokio::test]
async fn check_and_hook_have_written_their_records_when_they_exit() {
    let scratch = scratch();
    for command in ["check", "hook"] {
        let line = format!("{command} --policy p.toml --store s.db --log-to-store --log-excerpts");
        assert_eq!(scratch.run(&line, CALL).status, 0);
    }

    let path = scratch.0.path().join("s.db");
    let store = safenode_store::open(path.to_str().unwrap()).unwrap();
    let mut excerpts = Vec::new();
    for entry in StoreReader::new(store).read_more().await.unwrap() {
        if let Entry::Decision(record) = entry.unwrap() {
            excerpts.extend(record.excerpt);
        }
    }
    assert_eq!(excerpts, [r#"{"for":"desks"}"#; 2]);
}

#[test]
fn a_hook_blocks_if_its_record_cannot_be_stored() {
    let scratch = scratch();
    scratch.write("s.db", &"not a database ".repeat(100));
    let ran = scratch.run("hook --policy p.toml --store s.db --log-to-store", CALL);
    assert_eq!(ran.status, 2);
    assert!(ran.err.contains("could not be logged"), "{}", ran.err);
}
