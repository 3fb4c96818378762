//! The pages that people see.

mod card;
mod decisions;
pub(crate) mod limits;
mod login;
mod queue;
mod standing;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};

pub(crate) use self::login::send_to_login;
use crate::console::App;
use crate::failure::Failure;
use crate::site::Base;
use crate::visitor::Visitor;

const STYLE: &str = include_str!("../../assets/console.css");
const SCRIPT: &str = include_str!("../../assets/console.js");
const ICON: &str = include_str!("../../assets/icon.svg");

type Page = Result<Html<String>, Failure>;

pub(crate) fn routes(has_own_login: bool) -> Router<Arc<App>> {
    let router = Router::new()
        .route("/", get(queue::list))
        .route("/standings", get(queue::standings))
        .route("/requests/{request}", get(queue::one))
        .route("/requests/{request}/approve", post(queue::approve))
        .route("/requests/{request}/reject", post(queue::reject))
        .route("/requests/{request}/withdraw", post(queue::withdraw))
        .route("/decisions", get(decisions::overview))
        .route("/run", get(decisions::timeline))
        .route("/limits", get(limits::show))
        .route("/assets/console.css", asset("text/css", STYLE))
        .route("/assets/console.js", asset("text/javascript", SCRIPT))
        .route("/assets/icon.svg", asset("image/svg+xml", ICON));
    if !has_own_login {
        return router;
    }
    router
        .route("/login", get(login::form).post(login::sign_in))
        .route("/logout", post(login::sign_out))
}

fn asset(content_type: &'static str, body: &'static str) -> MethodRouter<Arc<App>> {
    get(async move || ([(CONTENT_TYPE, content_type)], body))
}

/// What surrounds every page.
struct Frame {
    base: Base,
    section: &'static str,
    /// Who is signed in.
    name: Option<String>,
    can_sign_out: bool,
}

impl Frame {
    fn new(visitor: Visitor, section: &'static str) -> Self {
        Self {
            base: visitor.base,
            section,
            name: Some(visitor.name),
            can_sign_out: visitor.can_sign_out,
        }
    }

    fn anonymous(base: Base, section: &'static str) -> Self {
        Self {
            base,
            section,
            name: None,
            can_sign_out: false,
        }
    }
}

fn render(page: &impl Template) -> Page {
    page.render().map(Html).map_err(Failure::internal)
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    frame: Frame,
    message: &'a str,
}

pub(crate) fn show_failure(base: Base, failure: &Failure) -> Response {
    let page = FailurePage {
        frame: Frame::anonymous(base, failure.status.canonical_reason().unwrap_or("Error")),
        message: &failure.message,
    };
    (failure.status, render(&page)).into_response()
}
