//! Any text gets a verdict, as a command, an argument list, code, a path and a tool's name.
#![no_main]

use std::sync::LazyLock;

use safenode_local::ToolPolicy;
use safenode_sdk::Action;

static POLICY: LazyLock<ToolPolicy> = LazyLock::new(|| ToolPolicy::from_json("{}").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let payload = serde_json::json!({ "command": text, "argv": Vec::from_iter(text.split(' ')), "code": text, "path": text });
    let _ = POLICY
        .evaluate(&Action::new("run").payload_json(payload))
        .unwrap();
    POLICY.tier_of(text);
});
