//! `safenode log`

mod filter;
mod list;
mod stats;

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use safenode_sdk::Ending;
use safenode_sdk::log::{Entry, ReadError, Reader};

use self::filter::Filter;
use self::stats::Stats;
use crate::input;
use crate::terminal::{self, Palette};

/// An ending is shown if it comes within this many selected actions of its decision.
const MOST_AWAITED: usize = 50_000;

#[derive(clap::Args)]
pub struct Args {
    /// A file written by --log or a DecisionLog, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// Draw volume and outcomes, instead of listing decisions
    #[arg(long)]
    stats: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let palette = Palette::new();
    let mut stats = Stats::default();
    let mut awaited = Awaited::default();
    each_entry(&args.file, |entry| {
        if !awaited.selects(&args.filter, &entry) {
            return Ok(());
        }
        match &entry {
            _ if args.stats => stats.add(&entry),
            _ if args.json => list::write_json(&mut out, &entry)?,
            Entry::Decision(record) => list::write_decision(&mut out, palette, record)?,
            Entry::End(record) => list::write_end(&mut out, record)?,
        }
        Ok(())
    })?;
    if args.stats && args.json {
        list::write_json(&mut out, &stats)?;
    } else if args.stats {
        stats.draw(&mut out, palette)?;
    }
    out.flush()?;
    Ok(0)
}

/// The ids of the selected actions that have not ended yet. Many never report an end, so the older
/// half is dropped whenever the newer one is full.
#[derive(Default)]
struct Awaited {
    newer: HashSet<u128>,
    older: HashSet<u128>,
}

impl Awaited {
    fn selects(&mut self, filter: &Filter, entry: &Entry) -> bool {
        let number = |id: &str| u128::from_str_radix(id, 16).ok();
        match entry {
            Entry::Decision(record) if filter.is_about(record) => {
                if record.permitted
                    && let Some(id) = record.id.as_deref().and_then(number)
                {
                    self.insert(id);
                }
                !filter.blocked || record.cause.is_some()
            }
            Entry::Decision(_) => false,
            Entry::End(record) => {
                let is_awaited = number(&record.id).is_some_and(|id| self.remove(id));
                is_awaited && (!filter.blocked || record.ended == Ending::Withheld)
            }
        }
    }

    fn insert(&mut self, id: u128) {
        if self.newer.len() == MOST_AWAITED {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.insert(id);
    }

    fn remove(&mut self, id: u128) -> bool {
        self.newer.remove(&id) || self.older.remove(&id)
    }
}

/// Streams a log's lines. Damaged ones are skipped and reported.
pub fn each_entry(path: &Path, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let mut has_any = false;
    let mut damaged = 0_u64;
    let mut first_damaged = None;
    for entry in Reader::new(input::open(Some(path))?).entries() {
        match entry {
            Ok(entry) => {
                has_any = true;
                visit(entry)?;
            }
            Err(ReadError::Damaged(line)) => {
                damaged += 1;
                first_damaged.get_or_insert(line);
            }
            Err(error) => return Err(error).with_context(|| path.display().to_string()),
        }
    }
    if let Some(line) = first_damaged {
        if !has_any {
            bail!(
                "{} is not a decision log: no line of it is a record",
                path.display()
            );
        }
        terminal::note(format_args!(
            "skipped {damaged} damaged line(s), the first at line {line}"
        ));
    }
    Ok(())
}
