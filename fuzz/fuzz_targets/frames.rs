//! The proxy never passes on, unchecked, a line that a lax reader takes for a tool call.
#![no_main]

#[path = "../../safenode-cli/src/mcp/frame.rs"]
mod frame;

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if let (frame::Frame::Other { .. }, Ok(lax)) =
        (frame::read(line), serde_json::from_slice::<Value>(line))
    {
        let messages = lax
            .as_array()
            .map_or(std::slice::from_ref(&lax), Vec::as_slice);
        assert!(
            messages
                .iter()
                .all(|message| message["method"] != "tools/call")
        );
    }
});
