//! Sorts a failed exchange into outage or not. Whatever shows that something is listening is not
//! one.

use std::error::Error as StdError;
use std::io;

use super::reply::unreadable;
use crate::{Detail, Error};

/// `EMFILE` and `ENFILE`: this machine, not the service, has run out.
const OUT_OF_FILES: [i32; 2] = [24, 23];

pub(super) fn classify(error: reqwest::Error) -> Error {
    // The URL may hold a query with a secret.
    let error = error.without_url();
    let causes = || {
        std::iter::successors(Some::<&(dyn StdError + 'static)>(&error), |cause| {
            inner(*cause)
        })
    };
    let root = causes().last().map(ToString::to_string).unwrap_or_default();
    let io_errors = || causes().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let bad_data = io_errors().any(|io| {
        matches!(
            io.kind(),
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput
        )
    });
    // TLS libraries and proxy tunnels have no error type in common, only their words.
    let says = |phrases: &[&str]| {
        causes()
            .map(|cause| cause.to_string().to_lowercase())
            .any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
    };
    if error.is_timeout() {
        Error::Timeout(Detail::new(if error.is_connect() {
            "connecting took too long"
        } else {
            &root
        }))
    } else if cfg!(unix)
        && io_errors().any(|io| {
            io.raw_os_error()
                .is_some_and(|code| OUT_OF_FILES.contains(&code))
        })
    {
        Error::RateLimited(Detail::new("this process has too many open files"))
    } else if says(&[
        "certificate",
        "fatal alert",
        "alert handshake",
        "wrong version number",
    ]) || error.is_connect() && bad_data
    {
        Error::Certificate(Detail::new(root))
    } else if says(&[
        "proxy authorization required",
        "proxy authentication required",
    ]) {
        Error::Auth(Detail::new(root))
    } else if bad_data
        || causes().any(|cause| {
            cause
                .downcast_ref::<hyper::Error>()
                .is_some_and(hyper::Error::is_parse)
        })
    {
        unreadable(format_args!("it is not valid HTTP: {root}"))
    } else if error.is_builder() || says(&["scheme is not http"]) {
        Error::InvalidAction(Detail::new(format_args!(
            "its request cannot be built: {root}"
        )))
    } else {
        Error::Unavailable(Detail::new(root))
    }
}

/// An `io::Error`'s `source` skips the error that it wraps.
fn inner<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}
