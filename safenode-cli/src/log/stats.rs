//! Counts a log's records in bounded memory, and draws them as bars.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use safenode_sdk::Decision;
use safenode_sdk::log::{Entry, Record};
use safenode_sdk::redact::printable;
use serde::Serialize;

use crate::terminal::Palette;

const BAR_WIDTH: u64 = 40;
const MOST_PERIODS: usize = 24;
const MOST_NAMES: usize = 1000;
const NAMES_DRAWN: usize = 10;
/// How much of an RFC 3339 time names its minute, hour, day, month, year and century.
const PERIOD_LENGTHS: [usize; 7] = [16, 13, 10, 7, 4, 2, 0];

type Counts = BTreeMap<String, u64>;

#[derive(Default, Serialize)]
pub struct Stats {
    total: u64,
    permitted: u64,
    blocked: u64,
    degraded: u64,
    would_have_blocked: u64,
    approved: u64,
    decisions: Counts,
    endings: Counts,
    tools: Counts,
    rules: Counts,
    volume: Counts,
    /// Which of `PERIOD_LENGTHS` the volume is counted by.
    #[serde(skip)]
    coarseness: usize,
}

struct Bar<'a> {
    name: &'a str,
    count: u64,
}

impl Stats {
    pub fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Decision(record) => self.add_decision(record),
            Entry::End(record) => count(&mut self.endings, record.ended.name(), 1),
        }
    }

    fn add_decision(&mut self, record: &Record) {
        self.total += 1;
        self.permitted += u64::from(record.permitted);
        self.blocked += u64::from(!record.permitted);
        self.degraded += u64::from(record.degraded);
        self.would_have_blocked += u64::from(record.permitted && record.cause.is_some());
        self.approved += u64::from(record.approved);
        count(
            &mut self.decisions,
            record.decision.map_or("error", Decision::name),
            1,
        );
        count_name(&mut self.tools, &record.tool);
        for rule in &record.rules {
            count_name(&mut self.rules, rule);
        }
        self.count_period(&record.time, 1);
        while self.volume.len() > MOST_PERIODS {
            self.coarseness += 1;
            for (time, records) in std::mem::take(&mut self.volume) {
                self.count_period(&time, records);
            }
        }
    }

    fn count_period(&mut self, time: &str, records: u64) {
        let len = PERIOD_LENGTHS.get(self.coarseness).copied().unwrap_or(0);
        let (period, _) = time.split_at(time.floor_char_boundary(len));
        count(&mut self.volume, period, records);
    }

    pub fn draw(&self, out: &mut impl Write, palette: Palette) -> io::Result<()> {
        writeln!(
            out,
            "{} decisions: {} permitted, {} blocked",
            self.total, self.permitted, self.blocked
        )?;
        writeln!(
            out,
            "{} degraded, {} would have been blocked, {} approved",
            self.degraded, self.would_have_blocked, self.approved
        )?;
        let mut outcomes = Vec::new();
        for name in Decision::ALL
            .iter()
            .map(|decision| decision.name())
            .chain(["error"])
        {
            let count = self.decisions.get(name).copied().unwrap_or(0);
            outcomes.push(Bar { name, count });
        }
        draw_bars(out, "Outcomes", &outcomes, Some(palette))?;
        draw_bars(out, "Volume (UTC)", &bars(&self.volume), None)?;
        draw_bars(out, "Busiest tools", &largest(&self.tools), None)?;
        draw_bars(out, "Rules that fired most", &largest(&self.rules), None)?;
        draw_bars(out, "How tools ended", &bars(&self.endings), None)
    }
}

fn count(counts: &mut Counts, key: &str, by: u64) {
    // Not `entry`, which would copy the key for every record.
    if let Some(count) = counts.get_mut(key) {
        *count += by;
    } else {
        counts.insert(key.to_owned(), by);
    }
}

fn count_name(counts: &mut Counts, name: &str) {
    let has_room = counts.len() < MOST_NAMES || counts.contains_key(name);
    count(counts, if has_room { name } else { "(others)" }, 1);
}

fn bars(counts: &Counts) -> Vec<Bar<'_>> {
    counts
        .iter()
        .map(|(name, &count)| Bar { name, count })
        .collect()
}

fn largest(counts: &Counts) -> Vec<Bar<'_>> {
    let mut bars = bars(counts);
    bars.sort_by_key(|bar| Reverse(bar.count));
    bars.truncate(NAMES_DRAWN);
    bars
}

/// With a palette, each bar has the colour of the decision that it is named for.
fn draw_bars(
    out: &mut impl Write,
    title: &str,
    bars: &[Bar<'_>],
    palette: Option<Palette>,
) -> io::Result<()> {
    let Some(most) = bars.iter().map(|bar| bar.count).max() else {
        return Ok(());
    };
    writeln!(out, "\n{title}")?;
    for Bar { name, count } in bars {
        let width = (count * BAR_WIDTH).div_ceil(most.max(1));
        let mut bar = "█".repeat(width as usize);
        if let Some(palette) = palette {
            bar = palette.paint(Decision::from_name(name), bar);
        }
        writeln!(out, "  {:28.28} {count:>8} {bar}", printable(name))?;
    }
    Ok(())
}
