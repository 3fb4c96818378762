//! Any text gets a verdict, as a command, an argument list, code, a path and a tool's name.
#![no_main]

use std::sync::LazyLock;

use safenode_local::ToolPolicy;
use safenode_sdk::Action;
use serde_json::json;

static POLICY: LazyLock<ToolPolicy> = LazyLock::new(|| ToolPolicy::from_json("{}").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let words: Vec<_> = text.split(' ').collect();
    let payload = json!({ "command": text, "argv": words, "code": text, "path": text });
    let action = Action::new("run").payload_json(payload);

    let _verdict = POLICY.evaluate(&action).unwrap();
    let _tier = POLICY.tier_of(text);
});
