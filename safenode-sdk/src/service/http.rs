//! How a client's HTTP connections are set up.

use std::time::Duration;

use reqwest::Url;

use super::url;
use crate::transport::{MakeBuilder, Resolver};

/// Shorter than common servers' keep-alive, so that a connection is seldom closed as it is reused.
const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(50);

pub(crate) type AdjustHttp = Box<dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send>;

/// Our defaults, then the owner's adjustments, then the settings that must hold.
pub(crate) fn settings(url: &Url, adjustments: Vec<AdjustHttp>) -> MakeBuilder {
    let is_loopback = url::is_loopback(url);
    #[cfg(any(feature = "rustls", feature = "native-tls"))]
    let needs_no_tls = is_loopback && url.scheme() == "http";
    Box::new(move |connect_timeout| {
        let mut builder = reqwest::Client::builder()
            .connect_timeout(connect_timeout)
            .pool_idle_timeout(IDLE_CONNECTION_TIMEOUT)
            .dns_resolver(Resolver);
        #[cfg(any(feature = "rustls", feature = "native-tls"))]
        if needs_no_tls {
            // Reading the system's certificates takes longer than many calls.
            builder = builder.tls_certs_only([]);
        }
        for adjust in &adjustments {
            builder = adjust(builder);
        }
        // A redirect would carry the key and the body elsewhere. The transport does all resending.
        builder = builder
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if is_loopback {
            builder = builder.no_proxy();
        }
        builder
    })
}
