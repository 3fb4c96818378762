//! `safenode test`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use safenode_local::PolicyFile;
use safenode_sdk::redact::printable;

#[derive(clap::Args)]
pub struct Args {
    /// TOML policies, each with its own [[test]] tables
    #[arg(required = true, value_name = "POLICY")]
    files: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut has_failed = false;
    for path in &args.files {
        let name = path.to_string_lossy();
        let PolicyFile::Toml(policy) = PolicyFile::load(path)? else {
            bail!("{name} is JSON, and only a TOML policy can hold tests");
        };
        let report = policy.test();
        writeln!(io::stdout(), "{}\n{report}", printable(&name))?;
        has_failed |= !report.has_passed();
    }
    Ok(u8::from(has_failed))
}
