//! Follows redirects above the gate, where each hop can be checked.

use std::sync::Arc;

use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::{
    Client, ClientBuilder, Method, Request, Response, ResponseBuilderExt, StatusCode, Url,
};
use safenode_sdk::Blocked;
use tokio::time::Instant;

use super::OutboundLayer;
use super::host::{self, HostPattern};

/// After this many, the redirect itself is the response.
const MOST_HOPS: usize = 10;

/// What another origin may be told. Any other header could be a key.
const PORTABLE_HEADERS: [HeaderName; 8] = [
    header::ACCEPT,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::RANGE,
    header::USER_AGENT,
];

const BODY_HEADERS: [HeaderName; 4] = [
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::TRANSFER_ENCODING,
];

impl<Mode> OutboundLayer<Mode> {
    /// Lets the reqwest clients follow redirects to these origins, such as
    /// `https://*.githubusercontent.com`. The scheme is `https` and the port is the scheme's,
    /// unless the pattern gives them. By default a redirect is followed only within its origin.
    ///
    /// A named origin gets none of the request's own headers but harmless ones such as `Accept`.
    /// It does get the client's default headers, whatever an inner middleware adds, and the body
    /// after a 307 or 308, so name only origins that you trust with those.
    #[must_use]
    pub fn follow_redirects_to(
        mut self,
        origins: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        for origin in origins {
            let origin = OriginPattern::new(origin.as_ref());
            self.settings.redirects.other_origins.push(origin);
        }
        self
    }

    /// Makes the reqwest clients return every redirect instead of following it.
    #[must_use]
    pub fn no_redirects(mut self) -> Self {
        self.settings.redirects.is_off = true;
        self
    }
}

/// Builds a client that follows no redirect itself.
pub(super) fn client(builder: ClientBuilder) -> reqwest::Result<Client> {
    builder.redirect(reqwest::redirect::Policy::none()).build()
}

#[derive(Clone, Default)]
pub(super) struct RedirectRules {
    is_off: bool,
    other_origins: Vec<OriginPattern>,
}

#[derive(Clone)]
struct OriginPattern {
    scheme: String,
    host: HostPattern,
}

impl OriginPattern {
    fn new(pattern: &str) -> Self {
        let (scheme, authority) = pattern.split_once("://").unwrap_or(("https", pattern));
        let scheme = scheme.to_ascii_lowercase();
        let host = HostPattern::new(&format!("{scheme}://{authority}"));
        Self { scheme, host }
    }

    fn matches(&self, url: &Url) -> bool {
        let host = host::canonical(url.host_str().unwrap_or_default());
        self.scheme == url.scheme() && self.host.matches(&host, url.port_or_known_default())
    }
}

/// The hops of one request.
pub(super) struct Redirects<'a> {
    rules: &'a RedirectRules,
    hops: usize,
    /// Where the request was first sent, once it has been redirected.
    first_url: Option<Url>,
    /// When the request's own timeout ends.
    deadline: Option<Instant>,
    sent: Option<Request>,
    /// A streamed body can be sent only once.
    lost_body: bool,
    /// The redirect with which a server answered a request that it has acted on.
    acted: Option<Response>,
}

impl<'a> Redirects<'a> {
    pub fn new(rules: &'a RedirectRules) -> Self {
        Self {
            rules,
            hops: 0,
            first_url: None,
            deadline: None,
            sent: None,
            lost_body: false,
            acted: None,
        }
    }

    /// Gives a hop what is left of the timeout, and keeps a copy from which to make the next.
    pub fn before_sending(&mut self, request: &mut Request) {
        if let Some(deadline) = self.deadline {
            *request.timeout_mut() = Some(deadline.saturating_duration_since(Instant::now()));
        } else if let Some(timeout) = request.timeout() {
            self.deadline = Instant::now().checked_add(*timeout);
        }
        if self.rules.is_off || self.hops >= MOST_HOPS {
            return;
        }
        self.sent = request.try_clone();
        self.lost_body = self.sent.is_none();
        if self.lost_body {
            let body = request.body_mut().take();
            self.sent = request.try_clone();
            *request.body_mut() = body;
        }
    }

    /// The request that `response` redirects to, if it should be followed.
    pub fn next(&mut self, response: &Response) -> Option<Request> {
        let mut request = self.sent.take()?;
        let becomes_get = match response.status() {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method() == Method::POST,
            StatusCode::SEE_OTHER => request.method() != Method::HEAD,
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
            _ => return None,
        };
        let url = location(request.url(), response)?;
        let first_url = self.first_url.get_or_insert_with(|| request.url().clone());
        let is_named = self
            .rules
            .other_origins
            .iter()
            .any(|origin| origin.matches(&url));
        if url.origin() != first_url.origin() && !is_named {
            return None;
        }
        if becomes_get {
            if !request.method().is_safe() {
                self.acted = without_body(response);
            }
            *request.method_mut() = Method::GET;
            *request.body_mut() = None;
            for name in BODY_HEADERS {
                request.headers_mut().remove(name);
            }
        } else if self.lost_body {
            return None;
        }
        if url.origin() != request.url().origin() {
            *request.headers_mut() = portable_headers(request.headers());
        }
        *request.url_mut() = url;
        self.hops += 1;
        Some(request)
    }

    /// What the call gives when a hop is blocked. If the server has acted by then, it is that
    /// server's redirect: an error that says "did not run" would invite a second payment.
    pub fn when_blocked(self, blocked: Blocked) -> Result<Response, Blocked> {
        let Some(mut response) = self.acted else {
            return Err(blocked);
        };
        response.extensions_mut().insert(Arc::new(blocked));
        Ok(response)
    }
}

fn without_body(response: &Response) -> Option<Response> {
    let head = http::Response::builder()
        .status(response.status())
        .url(response.url().clone());
    let mut copy = Response::from(head.body("").ok()?);
    copy.headers_mut().clone_from(response.headers());
    copy.extensions_mut().clone_from(response.extensions());
    Some(copy)
}

fn location(base: &Url, response: &Response) -> Option<Url> {
    let header = response.headers().get(header::LOCATION)?;
    let url = base.join(str::from_utf8(header.as_bytes()).ok()?).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn portable_headers(headers: &HeaderMap) -> HeaderMap {
    let mut portable = HeaderMap::new();
    for (name, value) in headers {
        if PORTABLE_HEADERS.contains(name) && !value.is_sensitive() {
            portable.append(name, value.clone());
        }
    }
    portable
}
