//! `safenode lint`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use safenode_local::PolicyFile;
use safenode_sdk::{ToolList, json};

use crate::{input, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A policy file, in any format
    file: PathBuf,
    /// Also check each rule against these tools: OpenAI's, Anthropic's or MCP's list of them
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8> {
    let policy = PolicyFile::load(&args.file)?;
    let lints = match (&policy, &args.tools) {
        (_, None) => policy.lint(),
        (PolicyFile::Toml(policy), Some(path)) => {
            let tools = read_tools(path).with_context(|| path.display().to_string())?;
            policy.lint_with_tools(&tools)
        }
        (_, Some(_)) => bail!("--tools needs a TOML policy"),
    };
    for lint in &lints {
        writeln!(io::stdout(), "{lint}")?;
    }
    let format = match policy {
        PolicyFile::Rules(_) => "SafeNode policy",
        PolicyFile::Tools(_) => "tool policy",
        _ => "TOML policy",
    };
    let plural = if lints.len() == 1 { "" } else { "s" };
    terminal::note(format_args!(
        "{} is a {format}, with {} finding{plural}",
        args.file.display(),
        lints.len()
    ));
    Ok(u8::from(!lints.is_empty()))
}

/// Reads a list of tools: on its own, in a model's request, or in MCP's answer to `tools/list`.
fn read_tools(path: &Path) -> Result<ToolList> {
    let document = json::parse(&input::read_whole(Some(path))?).context("it is not valid JSON")?;
    let mut places = ["", "/tools", "/result/tools"].into_iter();
    let definitions = places
        .find_map(|place| document.pointer(place)?.as_array())
        .context("it is neither a list of tools, nor an object with `tools`")?;
    Ok(ToolList::read(definitions)?)
}
