//! Follows redirects above the gate, where each hop can be checked.

use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Method, Request, Response, StatusCode};

/// After this many, the redirect itself is the response.
const MOST_HOPS: usize = 10;

/// What another origin may be told. Any other header could be a key.
const PORTABLE: [HeaderName; 8] = [
    header::ACCEPT,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::RANGE,
    header::USER_AGENT,
];

/// Builds a client that follows no redirect itself.
pub(super) fn client(builder: ClientBuilder) -> reqwest::Result<(Client, Reach)> {
    // A client adds its default headers to every request, and only its `Debug` form tells what they
    // are. If that form ever changes, the safe answer is the one given.
    let form = format!("{builder:?}");
    let defaults = form
        .split_once("default_headers: {")
        .and_then(|(_, rest)| rest.split_once('}'));
    let mut names = defaults
        .iter()
        .flat_map(|(headers, _)| headers.rsplit("\": ").skip(1))
        .filter_map(|front| front.rsplit('"').next());
    let portable =
        defaults.is_some() && names.all(|name| PORTABLE.iter().any(|portable| portable == name));
    Ok((
        builder.redirect(Policy::none()).build()?,
        if portable {
            Reach::AnyOrigin
        } else {
            Reach::SameOrigin
        },
    ))
}

/// Where a client may follow a redirect to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    AnyOrigin,
    /// Its default headers may hold a key.
    SameOrigin,
}

pub(super) struct Redirects {
    reach: Reach,
    hops: usize,
    sent: Option<Request>,
    /// A streamed body can be sent only once.
    lost_body: bool,
}

impl Redirects {
    pub fn new(reach: Reach) -> Self {
        Self {
            reach,
            hops: 0,
            sent: None,
            lost_body: false,
        }
    }

    pub fn remember(&mut self, request: &mut Request) {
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
        if self.hops >= MOST_HOPS {
            return None;
        }
        let mut request = self.sent.take()?;
        let becomes_get = match response.status() {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method() == Method::POST,
            StatusCode::SEE_OTHER => request.method() != Method::HEAD,
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
            _ => return None,
        };
        let location = str::from_utf8(response.headers().get(header::LOCATION)?.as_bytes()).ok()?;
        let url = request
            .url()
            .join(location)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        if becomes_get {
            *request.method_mut() = Method::GET;
            *request.body_mut() = None;
            for name in [
                header::CONTENT_ENCODING,
                header::CONTENT_LENGTH,
                header::CONTENT_TYPE,
                header::TRANSFER_ENCODING,
            ] {
                request.headers_mut().remove(name);
            }
        } else if self.lost_body {
            return None;
        }
        if url.origin() != request.url().origin() {
            if self.reach == Reach::SameOrigin {
                return None;
            }
            let kept = request
                .headers()
                .iter()
                .filter(|(name, _)| PORTABLE.contains(name));
            *request.headers_mut() = kept
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect::<HeaderMap>();
        }
        *request.url_mut() = url;
        self.hops += 1;
        Some(request)
    }
}
