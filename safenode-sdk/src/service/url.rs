//! Checks a base URL when the client is built, so that a slip in it never reads as an outage.

use std::net::IpAddr;

use reqwest::Url;

use crate::ConfigError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PlainHttp {
    LoopbackOnly,
    Anywhere,
}

pub(super) fn endpoint(base: &str, path: &str, plain_http: PlainHttp) -> Result<Url, ConfigError> {
    // The URL is not repeated: it may be a key put in the wrong place.
    let refuse = |why: &str| Err(ConfigError::new(format_args!("the base URL {why}")));
    let mut url = match Url::parse(base.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        Err(error) if base.contains("://") => return refuse(&format!("cannot be read: {error}")),
        _ => return refuse("must start with https://, or with http:// on loopback"),
    };
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return refuse("must have no login, query or fragment; give the key as the API key");
    }
    if url.scheme() == "http" && !is_loopback(&url) && plain_http == PlainHttp::LoopbackOnly {
        return refuse(
            "is plain http, which would expose the key; \
             use https, or call `allow_plain_http()`",
        );
    }
    if url.scheme() == "https" && !cfg!(any(feature = "rustls", feature = "native-tls")) {
        return refuse(
            "is https, but safenode-sdk was built without TLS; \
             enable its `rustls` or `native-tls` feature",
        );
    }
    // People also paste the whole endpoint, or all but its last part.
    let prefix = url.path().trim_end_matches('/');
    let version = path.rsplit_once('/').map_or(path, |(version, _)| version);
    let prefix = prefix
        .strip_suffix(path)
        .or(prefix.strip_suffix(version))
        .unwrap_or(prefix);
    url.set_path(&format!("{prefix}{path}"));
    Ok(url)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|ip| ip.to_canonical().is_loopback())
}
