//! Keeps web pages away from the listener.

use std::net::IpAddr;

use http::HeaderMap;
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::uri::Authority;

use crate::http::headers;

#[derive(Default)]
pub(super) struct Access {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Access {
    /// Gives the reason if the request is refused.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let host = headers::text(headers, &HOST).unwrap_or_default();
        if !self.allows_host(host) {
            return Err("this Host is not allowed");
        }
        let origin = headers::text(headers, &ORIGIN).unwrap_or_default();
        if headers.contains_key(ORIGIN) && !self.allows_origin(origin, host) {
            return Err("this Origin is not allowed");
        }
        Ok(())
    }

    /// A page can point a name of its own at this machine, but not `localhost` or an address.
    fn allows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.eq_ignore_ascii_case("localhost")
            || is_listed(&self.hosts, name)
            || is_listed(&self.hosts, host)
    }

    fn allows_origin(&self, origin: &str, host: &str) -> bool {
        let is_own = matches!(
            origin.split_once("://"),
            Some(("http" | "https", authority)) if authority.eq_ignore_ascii_case(host)
        );
        is_own || is_listed(&self.origins, origin)
    }
}

fn is_listed(list: &[String], value: &str) -> bool {
    let mut listed = list.iter().map(|listed| listed.trim_end_matches('/'));
    listed.any(|listed| listed.eq_ignore_ascii_case(value))
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers::text(headers, &AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
