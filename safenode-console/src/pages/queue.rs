//! The requests that wait, and a person's answer to one.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use safenode_sdk::approvals::{DecideError, Request};
use serde::Deserialize;

use super::card::Card;
use super::{Frame, Page, render};
use crate::api::{Rejection, RequestId};
use crate::console::App;
use crate::decisions::{Filter, Line};
use crate::failure::Failure;
use crate::visitor::Visitor;

const CARDS_ON_A_PAGE: usize = 25;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage {
    frame: Frame,
    cards: Vec<Card>,
    waiting: usize,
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

#[derive(Deserialize)]
pub(super) struct Paging {
    #[serde(default)]
    skip: usize,
}

pub(super) async fn list(
    visitor: Visitor,
    State(app): State<Arc<App>>,
    Query(Paging { skip }): Query<Paging>,
) -> Page {
    let requests = app.approvals.waiting().await?;
    let waiting = requests.len();
    let skip = if skip < waiting { skip } else { 0 };
    let mut cards = Vec::new();
    for request in requests.into_iter().skip(skip).take(CARDS_ON_A_PAGE) {
        cards.push(Card::new(request, &visitor.name));
    }
    render(&QueuePage {
        frame: Frame::new(visitor, "Approvals"),
        next_page: Some(skip + cards.len()).filter(|shown| *shown < waiting),
        cards,
        waiting,
    })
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
) -> Result<Response, Failure> {
    let answer = app.approvals.approve(&id.request, &visitor.name).await;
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
