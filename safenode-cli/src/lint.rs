//! `safenode lint`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use safenode_local::PolicyFile;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A SafeNode policy or a tool policy
    file: PathBuf,
}

pub fn run(args: &Args) -> Result<u8> {
    let policy = PolicyFile::load(&args.file)?;
    let lints = policy.lint();
    for lint in &lints {
        writeln!(io::stdout(), "{lint}")?;
    }
    let format = if matches!(policy, PolicyFile::Rules(_)) {
        "SafeNode policy"
    } else {
        "tool policy"
    };
    let plural = if lints.len() == 1 { "" } else { "s" };
    terminal::note(format_args!(
        "{} is a {format}, with {} finding{plural}",
        args.file.display(),
        lints.len()
    ));
    Ok(u8::from(!lints.is_empty()))
}
