//! `safenode pins`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use safenode_mcp::{PinChange, PinFile};
use safenode_sdk::Decision;
use safenode_sdk::redact::visible;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::terminal::{self, Palette};

#[derive(clap::Args)]
pub struct Args {
    /// The file that `mcp --pin` was given
    file: PathBuf,
    /// Accept the change with this id, which is shown under its difference
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let pins = PinFile::new(&args.file);
    let mut out = io::stdout().lock();
    if !args.accept.is_empty() {
        for id in &args.accept {
            let change = pins.accept(id.trim())?;
            writeln!(out, "`{}` is pinned as it is now", visible(&change.tool))?;
        }
        return Ok(0);
    }

    let changes = pins.changes()?;
    if changes.is_empty() {
        terminal::note("no tool has changed");
        return Ok(0);
    }
    for change in &changes {
        show(change, &args.file, &mut out)?;
    }
    Ok(1)
}

fn show(change: &PinChange, file: &Path, out: &mut impl Write) -> io::Result<()> {
    let palette = Palette::new();
    writeln!(out, "`{}` has changed:", visible(&change.tool))?;
    let pinned = as_lines(&change.pinned);
    let offered = as_lines(&change.offered);
    let mut differ = TextDiff::configure();
    // A server chooses the text. Past this time the difference is still true, only longer.
    differ.timeout(std::time::Duration::from_secs(1));
    for line in differ.diff_lines(&pinned, &offered).iter_all_changes() {
        let text = visible(line.value().trim_end_matches('\n'));
        let shown = match line.tag() {
            ChangeTag::Equal => format!("  {text}"),
            ChangeTag::Delete => palette.paint(Some(Decision::Deny), format_args!("- {text}")),
            ChangeTag::Insert => palette.paint(Some(Decision::Allow), format_args!("+ {text}")),
        };
        writeln!(out, "{shown}")?;
    }
    let file = file.display();
    writeln!(
        out,
        "To accept it: safenode pins {file} --accept {}\n",
        change.id
    )
}

/// With its keys in order, so that only real changes show.
fn as_lines(definition: &Value) -> String {
    let mut definition = definition.clone();
    definition.sort_all_objects();
    format!("{definition:#}\n")
}
