//! Times every interface beside its peer, in one run. Start it with `benches/run`, which prepares what it reads.

mod adapters;
mod clients;
mod commands;
mod measure;
mod policies;
mod redaction;
mod upstream;

use anyhow::Result;
use serde_json::Value;

const BINARY: &str = "target/release/safenode";
const PYTHON: &str = "target/interop/venv/bin/python";

fn payload_file(cell: &str) -> String {
    format!("target/payloads/{cell}.jsonl")
}

fn payloads(cell: &str) -> Result<Vec<Value>> {
    Ok(std::fs::read_to_string(payload_file(cell))?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

type Section = (&'static str, fn() -> Result<()>);

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if wanted == ["upstream"] {
        return upstream::serve();
    }
    let sections: [Section; 6] = [
        ("redaction", redaction::against_peers),
        ("growth", redaction::growth),
        ("clients", clients::run),
        ("adapters", adapters::run),
        ("policies", policies::run),
        ("commands", commands::run),
    ];
    for (name, run) in sections
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("\n== {name}");
        run()?;
    }
    Ok(())
}
