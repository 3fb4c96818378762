//! What the index says about the decisions that pass a filter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::http::StatusCode;
use jiff::Timestamp;
use safenode_sdk::log::logged_id;
use safenode_sdk::{Ending, Glob};
use serde::{Deserialize, Serialize};

use super::Group;
use super::chart::Chart;
use super::index::{Index, Kind, Row, TextId};
use crate::failure::Failure;

pub(crate) const PAGE_LENGTH: usize = 50;
const MOST_RANKED: usize = 6;

/// A page's query. An empty field lets everything pass.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Filter {
    /// Only this many of the latest hours.
    #[serde(skip_serializing_if = "is_default")]
    pub hours: u32,
    /// The name of a [`Group`].
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: String,
    /// A glob.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rule: String,
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub run: String,
    /// Only up to this time, which keeps later pages still while records arrive.
    pub until: Option<Timestamp>,
    /// How many of the newest to leave out of the list.
    #[serde(skip_serializing_if = "is_default")]
    pub skip: usize,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub total: usize,
    /// The end of the period, for the filter of the next page.
    pub until: Timestamp,
    pub outcomes: BTreeMap<&'static str, usize>,
    pub chart: Chart,
    /// The rules that fired most.
    pub rules: Vec<Ranked>,
    /// The tools that observe mode would have blocked most.
    pub would_block: Vec<Ranked>,
    /// One page, from the newest.
    pub decisions: Vec<Line>,
    /// How many decisions there are, whatever the filter.
    pub indexed: usize,
    pub unreadable_lines: usize,
    pub has_forgotten: bool,
    pub is_behind: bool,
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Ranked {
    pub name: String,
    pub count: usize,
}

#[derive(Serialize)]
pub(crate) struct Line {
    pub time: Timestamp,
    pub tool: String,
    pub server: Option<String>,
    pub outcome: Group,
    pub label: &'static str,
    pub rules: Vec<String>,
    pub run: Option<String>,
    pub user: Option<String>,
    pub why: Option<String>,
    pub excerpt: Option<String>,
    pub approval: Option<String>,
    /// Set if the tool did not succeed.
    pub ended: Option<Ending>,
}

/// A kind that passes the filter, and how many of its rows do.
struct Tally<'a> {
    kind: &'a Kind,
    count: usize,
}

/// A filter on a run or a user, whose id may be given as it is or as a log writes it.
enum WantedId {
    Any,
    Either(Option<TextId>, Option<TextId>),
}

impl WantedId {
    fn new(index: &Index, id: &str) -> Self {
        if id.is_empty() {
            return Self::Any;
        }
        Self::Either(index.find_text(id), index.find_text(&logged_id(id)))
    }

    fn admits(&self, id: TextId) -> bool {
        match self {
            Self::Any => true,
            Self::Either(given, logged) => *given == Some(id) || *logged == Some(id),
        }
    }
}

impl Filter {
    /// Refuses a misspelt outcome, which would read as "no such calls".
    pub(super) fn validate(&self) -> Result<(), Failure> {
        if self.outcome.is_empty() || Group::ALL.map(Group::name).contains(&&*self.outcome) {
            return Ok(());
        }
        let why = "the outcome must be allowed, review, blocked or observed";
        Err(Failure::new(StatusCode::BAD_REQUEST, why))
    }

    /// One entry for each of the index's kinds, which is `None` if it does not pass.
    fn tallies<'a>(&self, index: &'a Index) -> Vec<Option<Tally<'a>>> {
        let tool = Glob::new(self.tool.trim());
        let mut tallies = Vec::new();
        for kind in &index.kinds {
            let passes = (self.outcome.is_empty() || self.outcome == kind.group.name())
                && (self.tool.is_empty() || self.tool == kind.tool || tool.matches(&kind.tool))
                && (self.rule.is_empty() || kind.rules.contains(&self.rule));
            tallies.push(passes.then_some(Tally { kind, count: 0 }));
        }
        tallies
    }

    /// The end of the filter's period. With no period, it takes in records from a fast clock.
    fn end(&self, index: &Index) -> Timestamp {
        if let Some(until) = self.until {
            return until;
        }
        let now = Timestamp::now();
        match index.rows.last() {
            Some(newest) if self.hours == 0 => {
                now.max(Timestamp::from_millisecond(newest.time).unwrap_or(now))
            }
            _ => now,
        }
    }

    /// The rows of the filter's period, and an empty chart of it.
    fn period<'a>(&self, index: &'a Index, end: Timestamp) -> (&'a [Row], Chart) {
        let end = end.as_millisecond();
        let rows = index.rows.as_slice();
        let (mut rows, _) = rows.split_at(rows.partition_point(|row| row.time <= end));
        let mut first = rows.first().map_or(end, |row| row.time);
        let mut last = rows.last().map_or(end, |row| row.time);
        if self.hours > 0 {
            first = (end - i64::from(self.hours) * 3_600_000).max(0);
            last = end.max(first);
            (_, rows) = rows.split_at(rows.partition_point(|row| row.time < first));
        }
        (rows, Chart::new(first, last))
    }
}

impl Report {
    pub(super) fn new(index: &Index, filter: &Filter, is_behind: bool) -> Self {
        let run = WantedId::new(index, &filter.run);
        let user = WantedId::new(index, &filter.user);
        let mut tallies = filter.tallies(index);
        let until = filter.end(index);
        let (rows, mut chart) = filter.period(index, until);
        let mut total = 0;
        let mut decisions = Vec::new();
        for row in rows.iter().rev() {
            if run.admits(row.run)
                && user.admits(row.user)
                && let Some(Some(tally)) = tallies.get_mut(row.kind as usize)
            {
                tally.count += 1;
                chart.add(row.time, tally.kind.group);
                if total >= filter.skip && decisions.len() < PAGE_LENGTH {
                    decisions.push(Line::new(index, row, tally.kind));
                }
                total += 1;
            }
        }

        let mut outcomes = BTreeMap::from(Group::ALL.map(|group| (group.name(), 0)));
        let mut rules = BTreeMap::new();
        let mut would_block = BTreeMap::new();
        for Tally { kind, count } in tallies.into_iter().flatten() {
            *outcomes.entry(kind.group.name()).or_default() += count;
            for rule in &kind.rules {
                *rules.entry(rule).or_default() += count;
            }
            if kind.group == Group::Observed {
                *would_block.entry(&kind.tool).or_default() += count;
            }
        }
        Self {
            total,
            until,
            outcomes,
            chart,
            rules: ranked(rules),
            would_block: ranked(would_block),
            decisions,
            indexed: index.rows.len(),
            unreadable_lines: index.unreadable_lines,
            has_forgotten: index.has_forgotten,
            is_behind,
            problem: index.problem.clone(),
        }
    }
}

fn ranked(counts: BTreeMap<&String, usize>) -> Vec<Ranked> {
    let mut counts = Vec::from_iter(counts);
    counts.retain(|(_, count)| *count > 0);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut ranked = Vec::new();
    for (name, count) in counts.into_iter().take(MOST_RANKED) {
        let name = name.clone();
        ranked.push(Ranked { name, count });
    }
    ranked
}

impl Line {
    fn new(index: &Index, row: &Row, kind: &Kind) -> Self {
        let text = |id| index.text(id).map(String::from);
        Self {
            time: Timestamp::from_millisecond(row.time).unwrap_or_default(),
            tool: kind.tool.clone(),
            server: kind.server.clone(),
            outcome: kind.group,
            label: kind.label,
            rules: kind.rules.clone(),
            run: text(row.run),
            user: text(row.user),
            why: text(row.why),
            excerpt: text(row.excerpt),
            approval: text(row.approval),
            ended: index.ending(row),
        }
    }
}
