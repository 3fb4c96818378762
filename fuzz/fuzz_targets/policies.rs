//! Any file is refused, or loads and can be linted and used.
#![no_main]

use safenode_local::PolicyFile;
use safenode_sdk::Action;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(policy) = PolicyFile::from_json(bytes) else {
        return;
    };
    let _warnings = policy.lint();

    let action = Action::new("send_email")
        .payload("ana@example.org")
        .count(9)
        .cost_estimate(900.0)
        .vendor("acme");
    let _verdict = policy.evaluate(&action).unwrap();
});
