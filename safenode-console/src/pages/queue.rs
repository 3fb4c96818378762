//! The requests that wait, and a person's answer to one.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use safenode_sdk::approvals::{self, DecideError, Request};
use serde::Deserialize;

use super::card::Card;
use super::standing::Standing;
use super::{Frame, Page, render};
use crate::api::{Approval, Paging, Rejection, RequestId};
use crate::console::App;
use crate::decisions::{Filter, Line};
use crate::failure::Failure;
use crate::site::Base;
use crate::visitor::Visitor;

const CARDS_ON_A_PAGE: usize = 25;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    frame: Frame,
    cards: Vec<Card>,
    waiting: usize,
    skip: usize,
    /// How many requests the next page skips, if there is one.
    next_page: Option<usize>,
}

#[derive(Template)]
#[template(path = "request.html")]
struct RequestPage {
    frame: Frame,
    card: Card,
    /// Why the visitor's answer was not taken.
    refusal: Option<String>,
    /// The latest decisions of its run.
    lines: Vec<Line>,
}

/// What an open page asks for every few seconds. It holds no arguments.
#[derive(Template)]
#[template(path = "standings.html")]
struct Standings {
    base: Base,
    standings: Vec<Standing>,
    waiting: usize,
}

#[derive(Deserialize)]
pub(super) struct OpenPage {
    /// The ids of the waiting requests on it, between spaces.
    #[serde(default)]
    shown: String,
    /// Where it starts, if it is a page of the queue.
    skip: Option<usize>,
}

pub(super) async fn list(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Query(Paging { skip }): Query<Paging>,
) -> Page {
    let summaries = app.approvals.summaries().await?;
    let waiting = summaries.len();
    let page = page_of(skip, waiting);
    let on_page = summaries.get(page.clone()).unwrap_or_default();
    let mut cards = Vec::new();
    for request in app.approvals.still_waiting(on_page).await? {
        cards.push(Card::new(request, &visitor.name));
    }
    render(&QueuePage {
        frame: Frame::new(visitor, "Approvals"),
        cards,
        waiting,
        skip: page.start,
        next_page: (page.end < waiting).then_some(page.end),
    })
}

pub(super) async fn standings(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Query(open): Query<OpenPage>,
) -> Page {
    let summaries = app.approvals.summaries().await?;
    let waiting = summaries.len();
    let page = open.skip.map_or(0..0, |skip| page_of(skip, waiting));
    let shown: HashSet<&str> = open.shown.split(' ').collect();
    let mut standings = Vec::new();
    for (place, summary) in summaries.into_iter().enumerate() {
        if page.contains(&place) || shown.contains(summary.id.as_str()) {
            let state = approvals::State::Waiting;
            standings.push(Standing { state, summary });
        }
    }
    render(&Standings {
        base: visitor.base,
        standings,
        waiting,
    })
}

/// The places of a page's requests. A page past the end becomes the first.
fn page_of(skip: usize, waiting: usize) -> Range<usize> {
    let start = if skip < waiting { skip } else { 0 };
    start..waiting.min(start + CARDS_ON_A_PAGE)
}

pub(super) async fn one(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
) -> Page {
    request_page(visitor, &app, &id.request, None).await
}

pub(super) async fn approve(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
    Form(Approval { revision }): Form<Approval>,
) -> Result<Response, Failure> {
    let answer = app
        .approvals
        .approve_revision(&id.request, &visitor.name, revision)
        .await;
    show_answer(visitor, &app, &id.request, answer).await
}

pub(super) async fn reject(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
    Form(Rejection { message }): Form<Rejection>,
) -> Result<Response, Failure> {
    let answer = app.approvals.reject(&id.request, &visitor.name, &message);
    let answer = answer.await;
    show_answer(visitor, &app, &id.request, answer).await
}

pub(super) async fn withdraw(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Path(id): Path<RequestId>,
) -> Result<Response, Failure> {
    let answer = app.approvals.withdraw(&id.request, &visitor.name, "").await;
    show_answer(visitor, &app, &id.request, answer).await
}

async fn show_answer(
    visitor: Visitor,
    app: &App,
    id: &str,
    answer: Result<Request, DecideError>,
) -> Result<Response, Failure> {
    let failure = match answer {
        Ok(request) => {
            let page = visitor.base.to(&format!("/requests/{}", request.id));
            return Ok(Redirect::to(&page).into_response());
        }
        Err(error) => Failure::from(error),
    };
    if !matches!(failure.status, StatusCode::CONFLICT | StatusCode::FORBIDDEN) {
        return Err(failure);
    }
    let page = request_page(visitor, app, id, Some(failure.message)).await?;
    Ok((failure.status, page).into_response())
}

async fn request_page(visitor: Visitor, app: &App, id: &str, refusal: Option<String>) -> Page {
    let request = app.approvals.get(id).await?.ok_or(DecideError::Unknown)?;
    let mut lines = Vec::new();
    if let Some(run) = request.run.clone().filter(|run| !run.is_empty()) {
        let filter = Filter {
            run,
            ..Filter::default()
        };
        lines = app.decisions.report(filter).await?.decisions;
        lines.reverse();
    }
    render(&RequestPage {
        card: Card::new(request, &visitor.name),
        frame: Frame::new(visitor, "Approvals"),
        refusal,
        lines,
    })
}
