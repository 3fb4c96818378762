//! Counts a log's records in bounded memory, and draws them as bars.

use std::collections::BTreeMap;
use std::io::{self, Write};

use safenode_sdk::Decision;
use safenode_sdk::log::Record;
use safenode_sdk::redact::printable;
use serde::Serialize;

use crate::terminal::Palette;

const BAR_WIDTH: u64 = 40;
const MOST_PERIODS: usize = 24;
const MOST_TOOLS: usize = 1000;
const TOOLS_DRAWN: usize = 10;
/// How much of an RFC 3339 time names its minute, hour, day, month, year and century.
const PERIOD_LENGTHS: [usize; 7] = [16, 13, 10, 7, 4, 2, 0];

#[derive(Default, Serialize)]
pub struct Stats {
    total: u64,
    permitted: u64,
    blocked: u64,
    degraded: u64,
    would_have_blocked: u64,
    approved: u64,
    decisions: BTreeMap<&'static str, u64>,
    tools: BTreeMap<String, u64>,
    volume: BTreeMap<String, u64>,
    #[serde(skip)]
    coarseness: usize,
}

fn count(counts: &mut BTreeMap<String, u64>, key: &str, by: u64) {
    match counts.get_mut(key) {
        Some(count) => *count += by,
        None => drop(counts.insert(key.into(), by)),
    }
}

impl Stats {
    pub fn add(&mut self, record: &Record) {
        self.total += 1;
        self.permitted += u64::from(record.permitted);
        self.blocked += u64::from(!record.permitted);
        self.degraded += u64::from(record.degraded);
        self.would_have_blocked += u64::from(record.permitted && record.cause.is_some());
        self.approved += u64::from(record.approved);
        *self
            .decisions
            .entry(record.decision.map_or("error", Decision::name))
            .or_default() += 1;
        let has_room = self.tools.len() < MOST_TOOLS || self.tools.contains_key(&record.tool);
        count(
            &mut self.tools,
            if has_room { &record.tool } else { "(others)" },
            1,
        );
        self.count_period(&record.time, 1);
        while self.volume.len() > MOST_PERIODS {
            self.coarseness += 1;
            std::mem::take(&mut self.volume)
                .iter()
                .for_each(|(time, by)| self.count_period(time, *by));
        }
    }

    fn count_period(&mut self, time: &str, by: u64) {
        let len =
            time.floor_char_boundary(PERIOD_LENGTHS.get(self.coarseness).copied().unwrap_or(0));
        count(&mut self.volume, time.get(..len).unwrap_or_default(), by);
    }

    pub fn draw(&self, out: &mut impl Write, palette: Palette) -> io::Result<()> {
        let Self {
            total,
            permitted,
            blocked,
            degraded,
            would_have_blocked,
            approved,
            ..
        } = self;
        writeln!(
            out,
            "{total} decisions: {permitted} permitted, {blocked} blocked"
        )?;
        writeln!(
            out,
            "{degraded} degraded, {would_have_blocked} would have been blocked, {approved} approved"
        )?;
        let outcomes = Decision::ALL
            .iter()
            .map(|decision| decision.name())
            .chain(["error"]);
        let outcomes: Vec<_> = outcomes
            .map(|name| (name, self.decisions.get(name).copied().unwrap_or(0)))
            .collect();
        bars(out, "Outcomes", &outcomes, |name, bar| {
            palette.paint(Decision::from_name(name), bar)
        })?;
        let rows = |counts: &'_ BTreeMap<String, u64>| {
            counts
                .iter()
                .map(|(name, count)| (name.clone(), *count))
                .collect::<Vec<_>>()
        };
        bars(out, "Volume (UTC)", &rows(&self.volume), |_, bar| bar)?;
        let mut tools = rows(&self.tools);
        tools.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        tools.truncate(TOOLS_DRAWN);
        bars(out, "Busiest tools", &tools, |_, bar| bar)
    }
}

fn bars(
    out: &mut impl Write,
    title: &str,
    rows: &[(impl AsRef<str>, u64)],
    paint: impl Fn(&str, String) -> String,
) -> io::Result<()> {
    let most = rows
        .iter()
        .map(|(_, count)| *count)
        .max()
        .unwrap_or(0)
        .max(1);
    writeln!(out, "\n{title}")?;
    rows.iter().try_for_each(|(name, count)| {
        let bar = "█".repeat((count * BAR_WIDTH).div_ceil(most) as usize);
        writeln!(
            out,
            "  {:28.28} {count:>8} {}",
            printable(name.as_ref()),
            paint(name.as_ref(), bar)
        )
    })
}
