//! What `benches/run` prepares: programs to start, and sets of payloads such as `prose_small`.

use anyhow::Result;
use serde_json::Value;

pub const BINARY: &str = "target/release/safenode";
pub const PYTHON: &str = "target/interop/venv/bin/python";
pub const SAFETY_NET: &str = "target/interop/node_modules/cc-safety-net/dist/bin/cc-safety-net.js";
pub const FILESYSTEM_SERVER: &str =
    "target/interop/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";

pub fn payload_file(set: &str) -> String {
    format!("target/payloads/{set}.jsonl")
}

pub fn payloads(set: &str) -> Result<Vec<Value>> {
    let mut payloads = Vec::new();
    for line in std::fs::read_to_string(payload_file(set))?.lines() {
        payloads.push(serde_json::from_str(line)?);
    }
    Ok(payloads)
}
