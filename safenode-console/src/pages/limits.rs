//! How much of each limit is used.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use safenode_sdk::redact::Redactor;
use safenode_sdk::store::{Amount, LimitUse, Scope};
use serde::Serialize;

use super::{Frame, Page, render};
use crate::console::App;
use crate::failure::Failure;
use crate::text::percent;
use crate::visitor::Visitor;

const MOST_BARS: usize = 20;
const NEARLY_FULL_PERCENT: f64 = 80.0;

#[derive(Template)]
#[template(path = "limits.html")]
struct LimitsPage {
    frame: Frame,
    limits: Vec<Limit>,
}

#[derive(Serialize)]
pub(crate) struct Limit {
    limit: String,
    /// From the fullest, with those of observe mode last.
    counts: Vec<Count>,
}

#[derive(Serialize)]
struct Count {
    key: Option<String>,
    run: Option<String>,
    observed: bool,
    used: Amount,
    max: Option<Amount>,
    window: Option<String>,
}

pub(super) async fn show(visitor: Visitor, State(app): State<Arc<App>>) -> Page {
    render(&LimitsPage {
        frame: Frame::new(visitor, "Limits"),
        limits: read(&app).await?,
    })
}

pub(crate) async fn read(app: &App) -> Result<Vec<Limit>, Failure> {
    let redactor = Redactor::new();
    let mut by_limit: BTreeMap<String, Vec<Count>> = BTreeMap::new();
    for usage in app.store.counts().await? {
        let count = Count::new(&usage, &redactor);
        by_limit.entry(usage.limit).or_default().push(count);
    }
    let mut limits = Vec::new();
    for (limit, mut counts) in by_limit {
        counts.sort_by(|a, b| b.percent().total_cmp(&a.percent()).then(a.key.cmp(&b.key)));
        counts.sort_by_key(|count| count.observed);
        limits.push(Limit { limit, counts });
    }
    Ok(limits)
}

impl Count {
    fn new(usage: &LimitUse, redactor: &Redactor) -> Self {
        // People must be able to tell whose count it is, so only credentials are taken out.
        let shown = |id: &str| redactor.redact_id(id, None).into_owned();
        Self {
            key: match &usage.scope {
                Scope::Key(key) => Some(shown(key)),
                _ => None,
            },
            run: usage.run.as_deref().map(shown),
            observed: usage.observed,
            used: usage.used,
            max: usage.max,
            window: usage.window.as_ref().map(ToString::to_string),
        }
    }

    fn percent(&self) -> f64 {
        match self.max {
            Some(max) => percent(self.used.to_f64(), max.to_f64()),
            None => 0.0,
        }
    }

    /// The class that colours its bar.
    fn tone(&self) -> &'static str {
        match self.percent() {
            _ if self.observed => "observed",
            100.0.. => "blocked",
            NEARLY_FULL_PERCENT.. => "review",
            _ => "allowed",
        }
    }
}
