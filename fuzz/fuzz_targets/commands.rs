//! Any text gets a verdict, as a command, an argument list, code, a path and a tool's name, from
//! the built-in checks and from `[workspace]`.
#![no_main]

use std::sync::LazyLock;

use safenode_local::{TomlPolicy, ToolPolicy, Workspace};
use safenode_sdk::Action;
use serde_json::json;

static POLICY: LazyLock<ToolPolicy> = LazyLock::new(|| ToolPolicy::from_json("{}").unwrap());
static CODING: LazyLock<TomlPolicy> = LazyLock::new(|| {
    let workspace = Workspace::new()
        .protected(["*.lock", "db/**/old"])
        .allow_paths([".env.test"]);
    let policy = TomlPolicy::builder().workspace(workspace).build().unwrap();
    policy.protecting("/srv/shop/policy.toml")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let words: Vec<_> = text.split(' ').collect();
    let payload = json!({ "command": text, "argv": words, "code": text, "path": text });
    let action = Action::new("run").payload_json(payload);

    let _verdict = POLICY.evaluate(&action).unwrap();
    let _tier = POLICY.tier_of(text);

    let _verdict = CODING
        .evaluate(&action.context("cwd", "/srv/shop"))
        .unwrap();
    let patch = Action::new("apply_patch").payload_json(json!({ "input": text, "sql": text }));
    let _verdict = CODING.evaluate(&patch).unwrap();
});
