//! What the tests of the tower layers share.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::response::{IntoResponse, Redirect};
use http::request::Parts;
use http::{Request, Response, StatusCode};
use safenode_tests::serve;

/// Records each request as `METHOD /path key body`. It redirects to `?to=`, and fails on `/flaky`.
pub struct Upstream {
    pub url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Upstream {
    pub async fn start() -> Self {
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&seen);
        let handler = async move |parts: Parts, body: String| {
            let headers = &parts.headers;
            let key = headers.get("x-api-key").or(headers.get("authorization"));
            let key = key.map_or("-", |key| key.to_str().unwrap());
            let path = parts.uri.path();
            let line = format!("{} {path} {key} {body}", parts.method);
            log.lock().unwrap().push(line);

            let query = parts.uri.query().unwrap_or_default();
            match (path, query.strip_prefix("to=")) {
                ("/see", Some(to)) => Redirect::to(to).into_response(),
                (_, Some(to)) => Redirect::temporary(to).into_response(),
                ("/flaky", _) => StatusCode::BAD_GATEWAY.into_response(),
                _ => ().into_response(),
            }
        };
        let url = serve(Router::new().fallback(handler)).await;
        Self { url, seen }
    }

    pub fn by_name(&self) -> String {
        self.url.replace("127.0.0.1", "localhost")
    }

    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

/// An inner service that answers every request itself, so that nothing is sent anywhere.
pub async fn answer<B>(_: Request<B>) -> Result<Response<()>, Infallible> {
    Ok(Response::new(()))
}
