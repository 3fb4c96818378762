//! What every request goes through: its host, where it came from, and the headers of its response.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{OriginalUri, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use safenode_sdk::ConfigError;
use serde_json::json;

use crate::console::App;
use crate::failure::Failure;
use crate::pages;

const RESPONSE_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send `Origin: null` with our own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The address that people open.
pub(crate) struct PublicUrl {
    pub is_https: bool,
    host: String,
    /// As a browser writes it, without the scheme's default port.
    origin: String,
    prefix: String,
}

impl PublicUrl {
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let refusal = || ConfigError::new("write a URL such as https://example.com/agents");
        let url: Uri = text.parse().map_err(|_| refusal())?;
        let host = url.host().ok_or_else(refusal)?.to_ascii_lowercase();
        let scheme = url.scheme_str().unwrap_or_default();
        if !matches!(scheme, "http" | "https") || text.contains(['?', '#', '@', ';']) {
            return Err(refusal());
        }
        let is_https = scheme == "https";
        let default_port = if is_https { 443 } else { 80 };
        let origin = match url.port_u16() {
            Some(port) if port != default_port => format!("{scheme}://{host}:{port}"),
            _ => format!("{scheme}://{host}"),
        };
        Ok(Self {
            is_https,
            host,
            origin,
            prefix: url.path().to_owned(),
        })
    }
}

/// The path that the console is under, as a browser sees it. It is empty at the root.
#[derive(Clone, Default)]
pub(crate) struct Base(String);

impl Base {
    fn of(request: &Request, public_url: Option<&PublicUrl>) -> Self {
        let own_path = request.uri().path();
        let whole_path = match request.extensions().get::<OriginalUri>() {
            Some(original) => original.path(),
            None => own_path,
        };
        let prefix = match public_url {
            Some(url) if url.prefix != "/" => &url.prefix,
            _ => whole_path.strip_suffix(own_path).unwrap_or(whole_path),
        };
        let prefix = prefix.trim_matches('/');
        if prefix.is_empty() {
            return Self::default();
        }
        // A prefix with a parameter is the visitor's text. It must not name a host or end a cookie.
        let prefix = prefix.replace('\\', "%5C").replace(';', "%3B");
        Self(format!("/{prefix}"))
    }

    /// The link to one of the console's own paths.
    pub fn to(&self, path: &str) -> String {
        match path.strip_prefix('/') {
            // axum serves a nested router's root without a final slash.
            Some(rest) if !self.0.is_empty() && (rest.is_empty() || rest.starts_with('?')) => {
                format!("{}{rest}", self.0)
            }
            _ => format!("{}{path}", self.0),
        }
    }
}

pub(crate) async fn guard(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let base = Base::of(&request, app.public_url.as_ref());
    let uri = request.uri().clone();
    request.extensions_mut().insert(base.clone());
    let mut response = match admit(&request, app.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };

    let mut failure = response.extensions_mut().remove::<Failure>();
    // axum's own extractors refuse in plain text, which is neither a page nor JSON.
    if failure.is_none() && response.status() == StatusCode::BAD_REQUEST {
        let message = "the request has a value that cannot be read";
        failure = Some(Failure::new(StatusCode::BAD_REQUEST, message));
    }
    if let Some(failure) = failure {
        response = if uri.path().starts_with("/api/") {
            (failure.status, Json(json!({ "error": failure.message }))).into_response()
        } else if failure.status == StatusCode::UNAUTHORIZED {
            pages::send_to_login(&base, &uri)
        } else {
            pages::show_failure(base, &failure)
        };
    }
    let headers = response.headers_mut();
    for (name, value) in RESPONSE_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

fn admit(request: &Request, public_url: Option<&PublicUrl>) -> Result<(), Failure> {
    let authority = match header(request.headers(), "host") {
        Some(host) => host.parse::<Authority>().ok(),
        None => request.uri().authority().cloned(),
    };
    let Some(authority) = authority.filter(|given| is_our_host(given.host(), public_url)) else {
        let message = "the console is not served under this host name; set its public URL";
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    };
    if !request.method().is_safe() && !is_same_origin(request.headers(), &authority, public_url) {
        let message = "this request did not come from the console's own pages";
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    Ok(())
}

fn is_our_host(host: &str, public_url: Option<&PublicUrl>) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|address| address.is_loopback())
        || host.eq_ignore_ascii_case("localhost")
        || public_url.is_some_and(|url| host.eq_ignore_ascii_case(&url.host))
}

/// Goes by headers that a page cannot forge, so it needs no state that replicas would share.
fn is_same_origin(headers: &HeaderMap, host: &Authority, public_url: Option<&PublicUrl>) -> bool {
    if let Some(site) = header(headers, "sec-fetch-site") {
        return site == "same-origin";
    }
    if let Some(origin) = header(headers, "origin") {
        return match public_url {
            Some(url) if url.origin == origin => true,
            Some(url) if url.host.eq_ignore_ascii_case(host.host()) => false,
            _ => origin.strip_prefix("http://") == Some(host.as_str()),
        };
    }
    // Another site can send neither of these without a preflight, which is never granted.
    let content_type = header(headers, "content-type").unwrap_or_default();
    bearer_token(headers).is_some() || content_type.starts_with("application/json")
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().unwrap_or_default())
}
