//! Times every interface beside its peer, in one run. Start it with `benches/run`, which prepares
//! what it reads.

mod adapters;
mod clients;
mod commands;
mod growth;
mod hook;
mod inputs;
mod load;
mod measure;
mod policies;
mod proxy;
mod redaction;
mod rules;
mod store;
mod upstream;

use anyhow::Result;

type Section = fn() -> Result<()>;

const SECTIONS: [(&str, Section); 10] = [
    ("redaction", redaction::run),
    ("growth", growth::run),
    ("clients", clients::run),
    ("adapters", adapters::run),
    ("policies", policies::run),
    ("rules", rules::run),
    ("commands", commands::run),
    ("hook", hook::run),
    ("gateway", proxy::run),
    ("store", store::run),
];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments == [upstream::SERVE_ARGUMENT] {
        return upstream::serve();
    }
    for (name, run) in SECTIONS {
        let is_wanted = arguments.is_empty() || arguments.iter().any(|argument| argument == name);
        if is_wanted {
            println!("\n== {name}");
            run()?;
        }
    }
    Ok(())
}
