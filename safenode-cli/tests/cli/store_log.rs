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

#[cfg(unix)]
#[tokio::test]
async fn serve_and_check_write_their_records_when_they_are_told_to_stop() {
    use std::io::{BufRead, BufReader, Write};

    use rustix::process::{Pid, Signal, kill_process};

    for (command, signal) in [
        ("serve --listen 127.0.0.1:0", Signal::TERM),
        ("serve --listen 127.0.0.1:0", Signal::INT),
        ("check", Signal::TERM),
        ("check", Signal::INT),
    ] {
        let scratch = scratch();
        let line = format!("{command} --policy p.toml --store s.db --log-to-store");
        let mut child = scratch.command(&line).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "{CALL}").unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut first_line = String::new();
        output.read_line(&mut first_line).unwrap();
        let is_server = command != "check";
        if is_server {
            let mut client = scratch.command("check");
            client.env("SAFENODE_BASE_URL", first_line.trim());
            let ran = crate::finish(client.spawn().unwrap(), CALL.as_bytes());
            assert_eq!(ran.status, 0, "{}", ran.err);
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        // `check` must not report that all was permitted, since it has not read all.
        assert_eq!(child.wait().unwrap().success(), is_server);

        let path = scratch.0.path().join("s.db");
        let store = safenode_store::open(path.to_str().unwrap()).unwrap();
        let entries = StoreReader::new(store).read_more().await.unwrap();
        assert!(matches!(entries.first(), Some(Ok(Entry::Decision(_)))));
    }
}
