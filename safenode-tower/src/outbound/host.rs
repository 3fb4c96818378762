//! One spelling for each host, and the patterns that match hosts.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use safenode_sdk::Glob;

/// The port of a URL that gives none.
pub(super) fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" | "ws" => Some(80),
        "https" | "wss" => Some(443),
        _ => None,
    }
}

/// In lower case, without a final dot, and with an IPv6 address in its shortest form.
pub(super) fn canonical(host: &str) -> String {
    match ipv6_address(host).map(|address| address.to_canonical()) {
        Some(IpAddr::V4(address)) => address.to_string(),
        Some(IpAddr::V6(address)) => format!("[{address}]"),
        None => host.trim_end_matches('.').to_ascii_lowercase(),
    }
}

fn ipv6_address(host: &str) -> Option<Ipv6Addr> {
    host.strip_prefix('[')?.strip_suffix(']')?.parse().ok()
}

/// Whether a resolver would take the host for an IPv4 address, though it is not written as one:
/// `2130706433` and `0x7f.1` are both `127.0.0.1`.
pub(super) fn is_disguised_address(host: &str) -> bool {
    let last_label = host.rsplit('.').next().unwrap_or_default();
    let is_number = match last_label.strip_prefix("0x") {
        Some(digits) => digits.chars().all(|c| c.is_ascii_hexdigit()),
        None => last_label.parse::<u64>().is_ok(),
    };
    is_number && host.parse::<Ipv4Addr>().is_err()
}

/// The canonical host and the port of text such as `h`, `h:8443` or `https://h/`.
pub(super) fn split(text: &str) -> (String, Option<String>) {
    let (scheme, authority) = text.split_once("://").unwrap_or(("", text));
    let authority = authority.trim_end_matches('/');
    if ipv6_address(authority).is_none()
        && let Some((host, port)) = authority.rsplit_once(':')
    {
        return (canonical(host), Some(port.to_owned()));
    }
    let port = default_port(scheme).map(|port| port.to_string());
    (canonical(authority), port)
}

/// In a glob, the brackets of an IPv6 address would make a set of characters.
pub(super) fn escape_ipv6(pattern: &str) -> String {
    if ipv6_address(pattern).is_some() {
        return canonical(pattern).replace('[', "[[]");
    }
    pattern.to_owned()
}

/// A glob for hosts, which may have a scheme and a port: `https://*.example.org:8443`.
#[derive(Clone, Debug)]
pub(super) struct HostPattern {
    host: Glob,
    port: Option<Glob>,
}

impl HostPattern {
    pub fn new(pattern: &str) -> Self {
        let (host, port) = split(pattern);
        Self {
            host: Glob::new(escape_ipv6(&host)),
            port: port.map(Glob::new),
        }
    }

    /// The glob for the host alone.
    pub fn host(&self) -> &str {
        self.host.as_str()
    }

    /// A port that is not known, as on a tonic channel, may be any.
    pub fn matches(&self, host: &str, port: Option<u16>) -> bool {
        if !self.host.matches(host) {
            return false;
        }
        match (&self.port, port) {
            (Some(wanted), Some(port)) => wanted.matches(&port.to_string()),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_host_and_port() {
        for (pattern, host, port, expected) in [
            ("h", "h", Some(8443), true),
            ("H.:443", "h", Some(443), true),
            ("h:443", "h", Some(80), false),
            ("h:443", "h", None, true),
            ("*.org:8*", "a.org", Some(8080), true),
            ("https://h/", "h", Some(443), true),
            ("https://h", "h", Some(80), false),
            ("[0::1]", "[::1]", Some(80), true),
            ("[::1]:80", "[::1]", Some(80), true),
            ("[::1]", "1", Some(80), false),
        ] {
            assert_eq!(
                HostPattern::new(pattern).matches(host, port),
                expected,
                "{pattern}"
            );
        }
    }
}
