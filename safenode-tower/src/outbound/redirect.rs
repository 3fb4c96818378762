//! Follows redirects above the gate, where each hop can be checked.

use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::{Method, Request, Response, StatusCode};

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

#[derive(Default)]
pub(super) struct Redirects {
    hops: usize,
    sent: Option<Request>,
    /// A streamed body can be sent only once.
    lost_body: bool,
}

impl Redirects {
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
        let mut request = self.sent.take().filter(|_| self.hops < MOST_HOPS)?;
        let becomes_get = match response.status() {
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method() == Method::POST,
            StatusCode::SEE_OTHER => request.method() != Method::HEAD,
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
            _ => return None,
        };
        let location = str::from_utf8(response.headers().get(header::LOCATION)?.as_bytes()).ok()?;
        let url = request.url().join(location).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        if becomes_get {
            (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
            for name in
                [header::CONTENT_ENCODING, header::CONTENT_LENGTH, header::CONTENT_TYPE, header::TRANSFER_ENCODING]
            {
                request.headers_mut().remove(name);
            }
        } else if self.lost_body {
            return None;
        }
        if url.origin() != request.url().origin() {
            let kept = request.headers().iter().filter(|(name, _)| PORTABLE.contains(name));
            *request.headers_mut() = kept.map(|(name, value)| (name.clone(), value.clone())).collect::<HeaderMap>();
        }
        *request.url_mut() = url;
        self.hops += 1;
        Some(request)
    }
}
