//! The console's router, as a browser or a script calls it.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

mod answers;
mod decisions;
mod login;
mod mounting;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use safenode_console::Console;
use safenode_sdk::approvals::{Approvals, Queue, State};
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Gate, Verdict};
use serde_json::Value;
use tower::ServiceExt;

const FORM: &str = "application/x-www-form-urlencoded";
/// The form that approves a request which has not changed.
const APPROVAL: &str = "revision=1";

/// A store with one approver, Ana, and a console on it.
struct Site {
    store: MemoryStore,
    approvals: Approvals,
    token: String,
    router: Router,
}

impl Site {
    async fn new() -> Self {
        let store = MemoryStore::new();
        let approvals = Approvals::new(store.clone());
        Self {
            token: approvals.add_approver("ana").await.unwrap(),
            router: Console::new(store.clone()).router(),
            store,
            approvals,
        }
    }

    fn console(&self) -> Console {
        Console::new(self.store.clone())
    }

    /// Queues a call, and gives its request's id.
    async fn ask(&self, arguments: Value) -> String {
        let action = Action::new("issue_refund").payload(arguments);
        self.review(action, "It needs a person.").await
    }

    async fn review(&self, action: Action, reason: &'static str) -> String {
        let gate = Gate::builder(move |_: &Action| Verdict::review(reason))
            .store(self.store.clone())
            .queue(Queue::new())
            .build();
        let pending = gate.check(&action).await.unwrap_err();
        pending.approval_id().unwrap().to_owned()
    }

    async fn state(&self, id: &str) -> State {
        self.approvals.get(id).await.unwrap().unwrap().state
    }

    async fn sign_in(&self) -> String {
        let login = Call::form("/login", &format!("token={}", self.token));
        login.to(&self.router).await.cookie()
    }

    async fn read(&self, path: &str) -> Reply {
        Call::get(path).bearer(&self.token).to(&self.router).await
    }
}

struct Call(Request<Body>);

impl Call {
    fn get(path: &str) -> Self {
        Self(Request::get(path).body(Body::empty()).unwrap()).with("host", "localhost:8788")
    }

    fn post(path: &str, content_type: &str, body: &str) -> Self {
        let request = Request::post(path).body(Body::from(body.to_owned()));
        Self(request.unwrap())
            .with("host", "localhost:8788")
            .with("content-type", content_type)
    }

    /// A form, as a browser sends it from one of the console's pages.
    fn form(path: &str, body: &str) -> Self {
        Self::post(path, FORM, body).with("sec-fetch-site", "same-origin")
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    fn bearer(self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    async fn to(self, router: &Router) -> Reply {
        let (parts, body) = router.clone().oneshot(self.0).await.unwrap().into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            body: String::from_utf8(body.into()).unwrap(),
        }
    }
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn cookie(&self) -> String {
        self.header("set-cookie").split(';').next().unwrap().into()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}
