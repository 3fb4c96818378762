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
