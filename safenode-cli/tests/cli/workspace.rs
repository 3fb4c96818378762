//! The coding preset, and what the command tells `[workspace]`. No command in a call is run.

use serde_json::json;

use crate::Scratch;

fn with_preset() -> Scratch {
    let scratch = Scratch::new("{}");
    scratch.write("p.toml", &scratch.run("init --preset coding", "").out);
    scratch
}

/// The rules that a shell command meets, in the scratch folder.
fn rules(scratch: &Scratch, options: &str, command: &str) -> String {
    let call = json!({
        "name": "Bash",
        "arguments": { "command": command },
        "context": { "cwd": scratch.0.path() },
    });
    let arguments = format!("check --json --policy p.toml {options}");
    scratch.run(&arguments, call.to_string()).json()[0]["rules"].to_string()
}

#[test]
fn the_coding_preset_passes_its_tests_and_lints_clean() {
    let scratch = with_preset();
    let tested = scratch.run("test p.toml", "");
    assert!(
        tested.out.ends_with("7 passed, 0 failed\n"),
        "{}",
        tested.out
    );
    assert_eq!(scratch.run("lint p.toml", "").status, 0);
}

#[test]
fn the_policy_the_store_and_the_log_are_protected() {
    let scratch = with_preset();
    let options = "--store gate.db --log gate.jsonl";
    for file in ["p.toml", "gate.db", "gate.db-wal", "gate.jsonl"] {
        let rules = rules(&scratch, options, &format!("rm {file}"));
        assert_eq!(rules, r#"["gate.change-gate"]"#, "{file}");
    }
    assert_eq!(rules(&scratch, options, "rm other.db"), "[]");
}

#[cfg(unix)]
#[test]
fn the_workspace_option_comes_before_the_working_folder() {
    let scratch = with_preset();
    let command = "rm -r /opt/shop/build";
    assert_eq!(rules(&scratch, "", command), r#"["files.delete-outside"]"#);
    assert_eq!(rules(&scratch, "--workspace /opt/shop", command), "[]");
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_in_shared_memory_is_no_stream() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let log = folder.path().join("log").display().to_string();
    let rules = rules(
        &with_preset(),
        &format!("--log {log}"),
        &format!("rm {log}"),
    );
    assert_eq!(rules, r#"["gate.change-gate"]"#);
}

#[cfg(unix)]
#[test]
fn file_tools_are_understood_however_they_name_a_path() {
    const WRITE: &str = "files.write-outside";
    const DELETE: &str = "files.delete-outside";
    const SECRET: &str = "credentials.read-credentials";
    let outside = "/etc/hosts";
    let scratch = with_preset();
    for (tool, arguments, rule) in [
        (
            "Write",
            json!({ "file_path": outside, "command": "view" }),
            Some(WRITE),
        ),
        (
            "str_replace_editor",
            json!({ "path": outside, "command": "view" }),
            None,
        ),
        (
            "Edit",
            json!({ "file_path": "a://../../../etc/hosts" }),
            Some(WRITE),
        ),
        (
            "grep_search",
            json!({ "include_pattern": ".env" }),
            Some(SECRET),
        ),
        ("rg", json!({ "glob": ".env" }), Some(SECRET)),
        (
            "mcp__fs__write",
            json!({ "path": outside, "owner": "ana" }),
            Some(WRITE),
        ),
        (
            "mcp__github__update_file",
            json!({ "path": outside, "owner": "ana" }),
            None,
        ),
        (
            "mcp__fs__write",
            json!({ "uri": "FILE://localhost/etc/hosts" }),
            Some(WRITE),
        ),
        ("mcp__fs__read", json!({ "uri": "s3://shop/.env" }), None),
        (
            "mcp__fs__remove_tree",
            json!({ "path": outside }),
            Some(DELETE),
        ),
        ("mcp__fs__directory_tree", json!({ "path": outside }), None),
        (
            "mcp__fs__copy",
            json!({ "output_path": outside }),
            Some(WRITE),
        ),
        (
            "mcp__code__replace_body",
            json!({ "relative_path": "../a" }),
            Some(WRITE),
        ),
        (
            "Write",
            json!({ "file_path": ".github/copilot/settings.json" }),
            Some("gate.change-gate"),
        ),
    ] {
        let context = json!({ "cwd": "/srv/shop" });
        let call = json!({ "name": tool, "arguments": arguments, "context": context });
        let ran = scratch.run("check --json --policy p.toml", call.to_string());
        assert_eq!(ran.json()[0]["rules"], json!(rule.as_slice()), "{call}");
    }
}

#[test]
fn a_script_that_only_starts_like_python_is_still_judged() {
    let scratch = with_preset();
    for (script, status) in [
        ("import os\nrm -rf /", 1),
        ("import os\nset(os.listdir())", 0),
    ] {
        let call = json!({ "name": "run", "arguments": { "script": script } });
        let ran = scratch.run("check --policy p.toml", call.to_string());
        assert_eq!(ran.status, status, "{script}");
    }
}
