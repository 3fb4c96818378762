//! Sorts the HTTP client's errors. Only the kinds listed here are outages, and any other blocks.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};

use super::Failure;
use super::health::HealthSignal;
use super::reply::unreadable;
use crate::{Detail, Error};

/// The system's codes for a lack of descriptors or buffers, which have no `ErrorKind`.
#[cfg(unix)]
const EXHAUSTION_CODES: &[i32] = &[libc::EMFILE, libc::ENFILE, libc::ENOBUFS];
/// `WSAEMFILE` and `WSAENOBUFS`.
#[cfg(not(unix))]
const EXHAUSTION_CODES: &[i32] = &[10024, 10055];

// TLS libraries and proxy tunnels have no public error type in common, only their words.
const TLS_WORDS: &[&str] = &[
    "certificate",
    "fatal alert",
    "alert handshake",
    "wrong version number",
];
const PROXY_LOGIN_WORDS: &[&str] = &[
    "proxy authorization required",
    "proxy authentication required",
];
const PROXY_WORDS: &[&str] = &["tunnel error", "socks"];
/// How OpenSSL, which gives no `io::Error` for it, says that the peer closed during the handshake.
const HANDSHAKE_EOF_WORDS: &[&str] = &["unexpected eof"];

pub(super) enum Fault {
    /// The connection was refused, or there is no such host.
    Unreachable(Detail),
    /// The connection was closed or reset during the TLS handshake.
    HandshakeCut(Detail),
    /// Connecting took longer than its limit.
    ConnectTimeout,
    /// The connection was closed or reset before the reply was complete.
    HungUp(Detail),
    /// The server is retiring an HTTP/2 connection, and did not take the request.
    GoAway(Detail),
    /// The server refused the HTTP/2 stream before it processed any of it.
    RefusedStream(Detail),
    Other(Error),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unreachable(detail) | Fault::HandshakeCut(detail) | Fault::HungUp(detail) => {
                Self::Unavailable(detail)
            }
            Fault::ConnectTimeout => Self::Timeout(Detail::new("connecting took too long")),
            Fault::GoAway(detail) | Fault::RefusedStream(detail) => Self::Network(detail),
            Fault::Other(error) => error,
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        // Only a failure to connect cannot have been caused by the request.
        let signal = match fault {
            Fault::Unreachable(_) => HealthSignal::Unreachable,
            Fault::HandshakeCut(_) | Fault::ConnectTimeout => HealthSignal::Down,
            _ => HealthSignal::Unknown,
        };
        Self {
            error: fault.into(),
            signal,
        }
    }
}

pub(super) fn classify(error: reqwest::Error) -> Fault {
    // The URL may hold a query with a secret.
    let error = error.without_url();
    let causes = Causes::of(&error);
    if let Some(error) = not_an_outage(&error, &causes) {
        return Fault::Other(error);
    }
    let detail = Detail::new(causes.root());
    if error.is_connect() {
        if error.is_timeout() {
            return Fault::ConnectTimeout;
        }
        let no_listener = [ErrorKind::ConnectionRefused, ErrorKind::HostUnreachable];
        if error.is_dns() || causes.has_io_kind(&no_listener) {
            return Fault::Unreachable(detail);
        }
        if causes.show_a_hang_up() || causes.say(HANDSHAKE_EOF_WORDS) {
            return Fault::HandshakeCut(detail);
        }
    } else if error.is_timeout() {
        return Fault::Other(Error::Timeout(detail));
    } else if let Some(http2) = causes.all::<h2::Error>().find(|http2| http2.is_remote()) {
        if http2.is_go_away() {
            return Fault::GoAway(detail);
        }
        if http2.reason() == Some(h2::Reason::REFUSED_STREAM) {
            return Fault::RefusedStream(detail);
        }
    } else if causes.show_a_hang_up() {
        return Fault::HungUp(detail);
    }
    Fault::Other(Error::Network(detail))
}

/// The known faults of this machine, of a proxy or of a setting. They are looked for first, since
/// an error that looks like an outage can be among their causes.
fn not_an_outage(error: &reqwest::Error, causes: &Causes<'_>) -> Option<Error> {
    let root = causes.root();
    let is_bad_data = causes.has_io_kind(&[ErrorKind::InvalidData, ErrorKind::InvalidInput]);
    if causes.all::<io::Error>().any(is_exhaustion) {
        return Some(Error::OutOfResources(Detail::new(root)));
    }
    if causes.say(PROXY_LOGIN_WORDS) {
        return Some(Error::Auth(Detail::new(root)));
    }
    if causes.say(TLS_WORDS) || (error.is_connect() && is_bad_data) {
        return Some(Error::Certificate(Detail::new(root)));
    }
    if error.proxy_url().is_some() || causes.say(PROXY_WORDS) {
        let why = format!("the proxy did not open a tunnel: {root}");
        return Some(Error::Network(Detail::new(why)));
    }
    if is_bad_data || causes.all::<hyper::Error>().any(hyper::Error::is_parse) {
        return Some(unreadable(format!("it is not valid HTTP: {root}")));
    }
    if error.is_builder() || causes.say(&["scheme is not http"]) {
        let why = format!("its request cannot be built: {root}");
        return Some(Error::InvalidAction(Detail::new(why)));
    }
    None
}

/// Whether this machine has run out of descriptors, memory, threads or local ports.
pub(super) fn is_exhaustion(error: &io::Error) -> bool {
    let has_code = error
        .raw_os_error()
        .is_some_and(|code| EXHAUSTION_CODES.contains(&code));
    has_code
        || matches!(
            error.kind(),
            ErrorKind::OutOfMemory
                // No local port is free.
                | ErrorKind::AddrNotAvailable
                | ErrorKind::AddrInUse
                // No thread can be started.
                | ErrorKind::WouldBlock
                // No more sockets can be watched.
                | ErrorKind::StorageFull
        )
}

/// An error and all that led to it, outermost first.
struct Causes<'a>(Vec<&'a (dyn StdError + 'static)>);

impl<'a> Causes<'a> {
    fn of(error: &'a (dyn StdError + 'static)) -> Self {
        Self(std::iter::successors(Some(error), |cause| cause_of(*cause)).collect())
    }

    fn root(&self) -> String {
        self.0.last().map(ToString::to_string).unwrap_or_default()
    }

    fn all<E: StdError + 'static>(&self) -> impl Iterator<Item = &E> {
        self.0.iter().filter_map(|cause| cause.downcast_ref())
    }

    fn has_io_kind(&self, kinds: &[ErrorKind]) -> bool {
        self.all::<io::Error>()
            .any(|error| kinds.contains(&error.kind()))
    }

    fn say(&self, phrases: &[&str]) -> bool {
        self.0.iter().any(|cause| {
            let text = cause.to_string().to_lowercase();
            phrases.iter().any(|phrase| text.contains(phrase))
        })
    }

    fn show_a_hang_up(&self) -> bool {
        let is_closed = |error: &hyper::Error| {
            error.is_incomplete_message() || error.is_canceled() || error.is_closed()
        };
        self.all::<hyper::Error>().any(is_closed)
            || self.has_io_kind(&[
                ErrorKind::ConnectionReset,
                ErrorKind::ConnectionAborted,
                ErrorKind::BrokenPipe,
                ErrorKind::NotConnected,
                ErrorKind::UnexpectedEof,
            ])
    }
}

/// An `io::Error`'s `source` skips the error that it wraps.
fn cause_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}
