//! `safenode limits`

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use safenode_sdk::redact::{Redactor, printable};
use safenode_sdk::store::{Amount, LimitUse, Scope, Store};
use serde::Serialize;

use crate::store_options::StoreOptions;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON line for each count
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: StoreOptions,
}

/// One count. The fields are in the order that sorts them.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    limit: String,
    observed: bool,
    key: Option<String>,
    run: Option<String>,
    used: Amount,
    max: Option<Amount>,
    window: Option<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let store = args.store.existing()?;
    let usage = crate::runtime()?.block_on(store.usage());
    let usage = usage.context("the store cannot be read")?;
    let mut rows: Vec<Row> = usage.into_iter().map(Row::from).collect();
    rows.sort();
    if rows.is_empty() {
        terminal::note(format_args!("no limit has used anything in {store}"));
    }

    let mut out = BufWriter::new(io::stdout().lock());
    let width = rows.iter().map(|row| row.limit.len()).max();
    for row in &rows {
        if args.json {
            writeln!(out, "{}", serde_json::to_string(row)?)?;
        } else {
            writeln!(out, "{}", printable(&row.for_people(width.unwrap_or(0))))?;
        }
    }
    out.flush()?;
    Ok(0)
}

impl From<LimitUse> for Row {
    fn from(count: LimitUse) -> Self {
        // An operator must be able to tell whose count it is, so only credentials are taken out.
        let shown = |id: String| Redactor::new().redact_id(&id, None).into_owned();
        Self {
            limit: count.limit,
            observed: count.observed,
            key: match count.scope {
                Scope::Key(key) => Some(shown(key)),
                _ => None,
            },
            run: count.run.map(shown),
            used: count.used,
            max: count.max,
            window: count.window.map(|window| window.to_string()),
        }
    }
}

impl Row {
    fn for_people(&self, limit_width: usize) -> String {
        let whose = match (&self.key, &self.run) {
            (Some(key), _) => key.clone(),
            (None, Some(run)) => format!("run {run}"),
            (None, None) => "everyone".into(),
        };
        let mut line = format!("{:limit_width$}  {whose}: {}", self.limit, self.used);
        if let Some(max) = self.max {
            line.push_str(&format!(" of {max}"));
        }
        if let Some(window) = &self.window {
            line.push_str(&format!(" per {window}"));
        }
        if self.observed {
            line.push_str(" (observed)");
        }
        line
    }
}
