//! The proxy never passes on, unchecked, a line that a lax reader takes for a tool call.
#![no_main]

#[path = "../../safenode-mcp/src/session/frame.rs"]
#[allow(dead_code, reason = "only the kind of frame is looked at")]
mod frame;

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let passes_unchecked = matches!(frame::read(line), frame::Frame::Unjudged(_));
    if !passes_unchecked {
        return;
    }
    let messages = match serde_json::from_slice(line) {
        Ok(Value::Array(batch)) => batch,
        Ok(message) => vec![message],
        Err(_) => return,
    };
    for message in messages {
        assert_ne!(message["method"], "tools/call");
    }
});
