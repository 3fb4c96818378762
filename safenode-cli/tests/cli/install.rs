//! `safenode install`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::{Scratch, finish};

const POLICY: &str = r#"{"deny": ["drop_*"]}"#;

#[test]
fn each_hosts_file_is_made_once_and_the_hook_can_be_taken_out() {
    for (host, file, users_file) in [
        ("claude", ".claude/settings.json", ".claude/settings.json"),
        ("codex", ".codex/hooks.json", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
        ("cursor", ".cursor/hooks.json", ".cursor/hooks.json"),
        (
            "copilot",
            ".github/hooks/safenode.json",
            ".copilot/hooks/safenode.json",
        ),
    ] {
        let scratch = Scratch::new(POLICY);
        let install = format!("install {host} --policy policy");
        assert!(
            scratch
                .run(&format!("{install} --dry-run"), "")
                .out
                .contains("hook --host")
        );
        assert!(!scratch.0.path().join(file).exists());
        assert_eq!(scratch.run(&install, "").status, 0);
        let first = scratch.read(file);

        scratch.run(&format!("{install} -- --observe"), "");
        assert!(scratch.read(file).contains("--observe"));
        scratch.run(&install, "");
        assert_eq!(
            scratch.read(file).parse::<Value>().unwrap(),
            first.parse::<Value>().unwrap()
        );
        assert!(scratch.run(&install, "").out.contains("needs no change"));

        let mut for_user = scratch.command(&format!("{install} --user"));
        for_user
            .env_clear()
            .env("HOME", scratch.0.path().join("home"));
        finish(for_user.spawn().unwrap(), b"");
        let users_file = format!("home/{users_file}");
        assert_eq!(scratch.read(&users_file).replace(&users_file, file), first);

        scratch.run(&format!("install {host} --remove"), "");
        assert_eq!(
            scratch.read(file).parse::<Value>().unwrap()["hooks"],
            json!({})
        );
    }
}

#[test]
fn all_else_in_the_file_stays() {
    let old = "{\r\n\t// Mine.\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\
               \"BeforeTool\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"audit\"}]}\r\n\t\t]\r\n\
               \t},\r\n\t\"a\": \"\\u00e9\"\r\n}";
    let scratch = Scratch::new(POLICY);
    let real = scratch.0.path().join("real");
    scratch.write("real", old);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", scratch.0.path().join("link")).unwrap();

    scratch.run("install gemini --policy policy --settings link", "");
    assert_eq!(
        scratch.read("real").matches("hook --host gemini").count(),
        2
    );
    scratch.run("install gemini --remove --settings link", "");
    assert_eq!(scratch.read("real"), old);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_line_with_more_before_the_hook_is_the_users_own() {
    for start in ["audit &&", "SAFENODE_STORE=/srv/gate.db", "'audit';"] {
        let line = format!("{start} /bin/safenode hook --host claude --policy mine");
        let settings = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": line }] }] } });
        let scratch = Scratch::new(POLICY);
        scratch.write("s", &settings.to_string());
        let ran = scratch.run("install claude --policy policy --settings s", "");
        assert!(ran.err.contains("another `safenode hook`"), "{}", ran.err);
        scratch.run("install claude --remove --settings s", "");
        assert_eq!(scratch.read("s").parse::<Value>().unwrap(), settings);
    }
}

#[test]
fn the_installed_hook_protects_its_settings_under_any_name() {
    let scratch = Scratch::new("");
    scratch.write("p.toml", "version = 1\n[workspace]");
    scratch.write("real", "{}");
    symlink("real", scratch.0.path().join("link")).unwrap();
    scratch.run("install claude --policy p.toml --settings link", "");
    let settings: Value = scratch.read("real").parse().unwrap();
    let line = &settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"];
    for (file, is_protected) in [("link", true), ("real", true), ("other", false)] {
        let input = json!({ "file_path": file });
        let event = json!({ "cwd": scratch.0.path(), "tool_name": "Write", "tool_input": input });
        let ran = scratch.shell(line.as_str().unwrap(), event.to_string());
        assert_eq!(ran.out.contains("change-gate"), is_protected, "{file}");
    }
}

#[test]
fn what_could_not_work_is_refused_and_nothing_is_written() {
    for (settings, options, problem) in [
        (
            "{ // Mine.\n}",
            "--policy policy",
            "not JSON that claude reads",
        ),
        ("[]", "--policy policy", "not a JSON object"),
        (r#"{"hooks": []}"#, "--policy policy", "not an object"),
        (r#"{"hooks": {}, "hooks": {}}"#, "--policy policy", "twice"),
        (
            r#"{"hooks": {"PostToolUse": 1}}"#,
            "--policy policy",
            "not a list",
        ),
        ("{}", "--policy missing", "missing"),
        ("{}", "--policy policy -- --nonsense", "--nonsense"),
        (
            "{}",
            "--policy policy -- --store postgres://ana:hunter22@db/x",
            "SAFENODE_STORE",
        ),
    ] {
        let scratch = Scratch::new(POLICY);
        scratch.write("s", settings);
        let ran = scratch.run(&format!("install claude --settings s {options}"), "");
        assert_eq!(ran.status, 2, "{problem}");
        assert!(ran.err.contains(problem), "{}", ran.err);
        assert_eq!(scratch.read("s"), settings);
    }
}

#[test]
fn the_installed_command_works_from_any_folder_whatever_the_policy_is_called() {
    let scratch = Scratch::new("");
    let name = "it's a \"$HOME\" `x`; é";
    scratch.write(name, POLICY);
    let mut install = scratch.command("install codex --policy");
    finish(install.arg(name).spawn().unwrap(), b"");
    let settings: Value = scratch.read(".codex/hooks.json").parse().unwrap();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let event = json!({ "tool_name": "drop_x", "tool_input": {} }).to_string();
    let ran = scratch.shell(&format!("cd / && {line}"), event);
    assert_eq!(
        ran.json()[0]["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}
