//! Signing in with a token, and out again.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use serde::Deserialize;

use super::{Frame, Page, render};
use crate::console::App;
use crate::failure::Failure;
use crate::session;
use crate::site::Base;

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    frame: Frame,
    next: String,
    is_refused: bool,
    /// A link with someone else's token must not replace a session unasked.
    has_session: bool,
}

#[derive(Deserialize)]
pub(super) struct Destination {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

/// Sends a visitor to the login, and from there back to the page that they were on.
pub(crate) fn send_to_login(base: &Base, wanted: &Uri) -> Response {
    let page = wanted.path_and_query().map_or("/", |page| page.as_str());
    let page = page
        .trim_end_matches("/approve")
        .trim_end_matches("/reject")
        .trim_end_matches("/withdraw");
    let query = serde_urlencoded::to_string([("next", page)]).unwrap_or_default();
    Redirect::to(&base.to(&format!("/login?{query}"))).into_response()
}

pub(super) async fn form(
    State(app): State<Arc<App>>,
    Extension(base): Extension<Base>,
    Query(destination): Query<Destination>,
    headers: HeaderMap,
) -> Page {
    render(&LoginPage {
        frame: Frame::anonymous(base, "Sign in"),
        next: destination.next,
        is_refused: false,
        has_session: session::owner(&app, &headers).await?.is_some(),
    })
}

pub(super) async fn sign_in(
    State(app): State<Arc<App>>,
    Extension(base): Extension<Base>,
    Form(Credentials { token, next }): Form<Credentials>,
) -> Result<Response, Failure> {
    if app.approvals.approver_with(&token).await?.is_none() {
        let page = render(&LoginPage {
            frame: Frame::anonymous(base, "Sign in"),
            next,
            is_refused: true,
            has_session: false,
        })?;
        return Ok((StatusCode::FORBIDDEN, page).into_response());
    }
    let cookie = session::start(&app, &base, token.trim()).await?;
    let page = base.to(if is_own_page(&next) { &next } else { "/" });
    Ok(([(SET_COOKIE, cookie)], Redirect::to(&page)).into_response())
}

pub(super) async fn sign_out(
    State(app): State<Arc<App>>,
    Extension(base): Extension<Base>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let cookie = session::end(&app, &base, &headers).await?;
    Ok(([(SET_COOKIE, cookie)], Redirect::to(&base.to("/login"))).into_response())
}

/// Whether a browser that is sent to `page` stays within the console.
fn is_own_page(page: &str) -> bool {
    let (path, query) = page.split_once('?').unwrap_or((page, ""));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'/';
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(is_plain)
        && query.bytes().all(|byte| byte.is_ascii_graphic())
}
