//! A streamable HTTP server, as the gateway's client sees it.

use std::error::Error;
use std::fmt;
use std::net::IpAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{Client, RequestBuilder, Response, Url};
use safenode_sdk::ConfigError;

use super::events::Parser;
use super::headers::{self, EVENT_STREAM, JSON, SESSION_ID, VERSION};
use super::upstream::{Failure, Reply, Whole};
use crate::LONGEST_MESSAGE;
use crate::lock;

const TO_CONNECT: Duration = Duration::from_secs(10);
const TO_DELETE: Duration = Duration::from_secs(1);
/// Shorter than Node's servers keep an idle connection, since no request is ever sent twice.
const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(4);
const TOO_LONG: &str = "the server's message is over 16 MiB";

/// A streamable HTTP server. It is sent the credentials given here, and never a client's.
///
/// ```
/// use safenode_mcp::http::RemoteServer;
///
/// # let token = "made-up";
/// let server = RemoteServer::builder("https://mcp.example.com/mcp")
///     .bearer_token(token)
///     .build()?;
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct RemoteServer {
    url: Url,
    client: Client,
}

/// Sets up a [`RemoteServer`].
#[must_use]
pub struct RemoteServerBuilder {
    url: String,
    headers: Vec<(String, String)>,
    allows_plain_http: bool,
}

impl RemoteServer {
    /// Starts from the URL of the server's MCP endpoint.
    pub fn builder(url: impl Into<String>) -> RemoteServerBuilder {
        RemoteServerBuilder {
            url: url.into(),
            headers: Vec::new(),
            allows_plain_http: false,
        }
    }

    pub(crate) fn name(&self) -> String {
        self.url.host_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn identity(&self) -> Vec<u8> {
        self.url.as_str().into()
    }
}

impl RemoteServerBuilder {
    /// Sends `Authorization: Bearer` with this token.
    pub fn bearer_token(self, token: &str) -> Self {
        self.header(AUTHORIZATION.as_str(), &format!("Bearer {}", token.trim()))
    }

    /// Sends a header with every request. Its value is treated as a secret.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.trim().into()));
        self
    }

    /// Accepts an `http://` URL beyond loopback, where anyone on the way can read what is sent.
    pub fn allow_plain_http(mut self) -> Self {
        self.allows_plain_http = true;
        self
    }

    /// Checks the settings. Nothing is sent yet.
    ///
    /// # Errors
    ///
    /// The URL cannot be read, has a login in it, or is plain HTTP beyond loopback; or a header has
    /// a character that no header may have.
    pub fn build(self) -> Result<RemoteServer, ConfigError> {
        let url = self.checked_url()?;
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let refuse = || ConfigError::new("a header for the server is not a valid HTTP header");
            let name = HeaderName::try_from(name).map_err(|_| refuse())?;
            let mut value = HeaderValue::try_from(value).map_err(|_| refuse())?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        // A redirect would carry the credentials and the call elsewhere.
        let mut client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(TO_CONNECT)
            .pool_idle_timeout(IDLE_CONNECTION_TIMEOUT)
            .user_agent(concat!("safenode-mcp/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers);
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" && is_loopback(&url) {
            // Reading the system's certificates takes longer than many calls.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(ConfigError::new)?;
        Ok(RemoteServer { url, client })
    }

    fn checked_url(&self) -> Result<Url, ConfigError> {
        // The URL is not repeated, since it may hold a key.
        let refuse = |why: &str| Err(ConfigError::new(format_args!("the server's URL {why}")));
        let url = match Url::parse(self.url.trim()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return refuse("must look like https://mcp.example.com/mcp"),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("must have no login; give credentials as a token or a header");
        }
        if url.scheme() == "http" && !is_loopback(&url) && !self.allows_plain_http {
            return refuse("is plain http beyond loopback; use https, or allow plain http");
        }
        Ok(url)
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

impl fmt::Debug for RemoteServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteServer")
            .field("host", &self.name())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for RemoteServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteServerBuilder")
            .finish_non_exhaustive()
    }
}

/// One client's dealings with the server.
pub(super) struct RemoteSession {
    server: RemoteServer,
    /// A legacy session's id and revision, once the server has given them.
    legacy_headers: Mutex<HeaderMap>,
    has_ended: AtomicBool,
}

impl RemoteSession {
    pub fn new(server: RemoteServer) -> Self {
        Self {
            server,
            legacy_headers: Mutex::default(),
            has_ended: AtomicBool::new(false),
        }
    }

    pub fn set_version(&self, version: &str) {
        if let Ok(version) = version.try_into() {
            lock(&self.legacy_headers).insert(VERSION, version);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::Relaxed)
    }

    pub async fn post(&self, message: Vec<u8>, headers: HeaderMap) -> Result<Reply, Failure> {
        let request = self
            .request(Method::POST, headers)
            .header(ACCEPT, format!("{JSON}, {EVENT_STREAM}"))
            .header(CONTENT_TYPE, JSON)
            .body(message);
        let response = request.send().await.map_err(failure)?;
        self.note_session(&response);
        read_reply(response).await
    }

    pub async fn get(&self, headers: HeaderMap) -> Result<Reply, Failure> {
        let request = self.request(Method::GET, headers);
        let response = request.header(ACCEPT, EVENT_STREAM).send().await;
        read_reply(response.map_err(failure)?).await
    }

    pub async fn delete(&self) {
        let had_ended = self.has_ended.swap(true, Ordering::Relaxed);
        if !had_ended && lock(&self.legacy_headers).contains_key(SESSION_ID) {
            let request = self.request(Method::DELETE, HeaderMap::new());
            // If this fails, the server is left to expire the session.
            let _ = request.timeout(TO_DELETE).send().await;
        }
    }

    fn request(&self, method: Method, headers: HeaderMap) -> RequestBuilder {
        let request = self.server.client.request(method, self.server.url.clone());
        let legacy_headers = lock(&self.legacy_headers).clone();
        request.headers(legacy_headers).headers(headers)
    }

    fn note_session(&self, response: &Response) {
        let mut legacy_headers = lock(&self.legacy_headers);
        if legacy_headers.contains_key(SESSION_ID) && response.status() == StatusCode::NOT_FOUND {
            self.has_ended.store(true, Ordering::Relaxed);
        }
        if response.status().is_success()
            && let Some(id) = response.headers().get(SESSION_ID)
        {
            legacy_headers.insert(SESSION_ID, id.clone());
        }
    }
}

async fn read_reply(mut response: Response) -> Result<Reply, Failure> {
    let status = response.status();
    if status.is_redirection() {
        let why = format!("the server answered {status}, and no redirect is followed");
        return Err(Failure::broken(why));
    }
    // Passed on, it would tell the client that its own token is wrong.
    if status == StatusCode::UNAUTHORIZED {
        return Err(Failure::broken(
            "the server answered 401: the gateway's credentials for it are missing or wrong",
        ));
    }
    if status.is_success() && headers::has_content_type(response.headers(), EVENT_STREAM) {
        return Ok(read_stream(response));
    }
    let mut whole = Whole::empty(status);
    for name in [CONTENT_TYPE, RETRY_AFTER] {
        if let Some(value) = response.headers().get(&name) {
            whole.headers.insert(name, value.clone());
        }
    }
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if whole.body.len() + chunk.len() > LONGEST_MESSAGE {
            return Err(Failure::broken(TOO_LONG));
        }
        whole.body.extend_from_slice(&chunk);
    }
    Ok(Reply::Whole(whole))
}

/// A connection that breaks only ends the stream, which may then be resumed.
fn read_stream(response: Response) -> Reply {
    let chunks = stream::unfold(response, async |mut response| {
        let chunk = response.chunk().await.ok()??;
        Some((chunk, response))
    });
    let mut parser = Parser::default();
    let events = chunks.map(move |chunk| match parser.feed(&chunk) {
        Some(events) => Ok(stream::iter(events).map(Ok)),
        None => Err(Failure::broken(TOO_LONG)),
    });
    Reply::Stream(events.try_flatten().boxed())
}

fn failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    if error.is_connect() {
        Failure::unsent(format!("the server cannot be reached: {cause}"))
    } else {
        Failure::broken(format!("the connection to the server broke: {cause}"))
    }
}
