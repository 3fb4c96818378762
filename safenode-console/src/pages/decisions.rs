//! What agents did: an overview, and one run's timeline.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Query, State};
use axum::http::StatusCode;

use super::{Frame, Page, render};
use crate::console::App;
use crate::decisions::{Filter, Group, PAGE_LENGTH, Report};
use crate::failure::Failure;
use crate::visitor::Visitor;

const PERIODS: [(u32, &str); 5] = [
    (0, "All time"),
    (1, "Last hour"),
    (24, "Last 24 hours"),
    (7 * 24, "Last 7 days"),
    (30 * 24, "Last 30 days"),
];

#[derive(Template)]
#[template(path = "decisions.html")]
struct Overview {
    frame: Frame,
    filter: Filter,
    report: Report,
}

#[derive(Template)]
#[template(path = "run.html")]
struct Timeline {
    frame: Frame,
    filter: Filter,
    report: Report,
}

pub(super) async fn overview(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Query(filter): Query<Filter>,
) -> Page {
    render(&Overview {
        frame: Frame::new(visitor, "Decisions"),
        report: app.decisions.report(filter.clone()).await?,
        filter,
    })
}

pub(super) async fn timeline(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Query(filter): Query<Filter>,
) -> Page {
    if filter.run.is_empty() {
        return Err(Failure::new(StatusCode::NOT_FOUND, "no run is named"));
    }
    render(&Timeline {
        frame: Frame::new(visitor, "Decisions"),
        report: app.decisions.report(filter.clone()).await?,
        filter,
    })
}

impl Overview {
    fn count_of(&self, group: &Group) -> usize {
        self.report.outcomes.get(group.name()).copied().unwrap_or(0)
    }

    fn with_outcome(&self, group: &Group) -> String {
        self.narrowed(|filter| filter.outcome = group.name().into())
    }

    fn with_rule(&self, rule: &str) -> String {
        self.narrowed(|filter| filter.rule = rule.into())
    }

    fn with_observed_tool(&self, tool: &str) -> String {
        self.narrowed(|filter| {
            filter.tool = tool.into();
            filter.outcome = Group::Observed.name().into();
        })
    }

    fn narrowed(&self, change: impl FnOnce(&mut Filter)) -> String {
        let mut filter = self.filter.clone();
        // On a later page, `until` only holds the pages still.
        if filter.skip > 0 {
            filter.until = None;
        }
        filter.skip = 0;
        change(&mut filter);
        query(&filter)
    }
}

/// The query for the page of older decisions, if there are any.
fn older(filter: &Filter, report: &Report) -> Option<String> {
    let mut next = filter.clone();
    next.skip = filter.skip.saturating_add(PAGE_LENGTH);
    next.until = Some(report.until);
    (next.skip < report.total).then(|| query(&next))
}

fn query(filter: &Filter) -> String {
    let query = serde_urlencoded::to_string(filter).unwrap_or_default();
    format!("?{query}")
}

/// How long a bar is beside the longest, in percent.
fn share(count: &usize, most: &usize) -> f64 {
    crate::text::percent(*count as f64, *most as f64)
}
