use std::fmt;

use http::{HeaderMap, Method};

/// An outgoing request, as a layer's closures see it. Credentials in its URL are not here.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The method.
    pub method: &'a Method,
    /// In lower case and without a final dot. Empty if the request names none.
    pub host: &'a str,
    /// The port that the URL gives, or else its scheme's.
    pub port: Option<u16>,
    /// The path as it is sent.
    pub path: &'a str,
    /// The query as it is sent.
    pub query: Option<&'a str>,
    /// The headers.
    pub headers: &'a HeaderMap,
    pub(super) scheme: Option<&'a str>,
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("method", self.method)
            .field("host", &self.host)
            .finish_non_exhaustive()
    }
}

/// What is known of a host, for the rules that read the context.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Host {
    pub(super) context: Vec<(&'static str, serde_json::Value)>,
}

impl Host {
    /// A host of which nothing is known yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whose it is, for `blocked_vendor` rules.
    pub fn vendor(self, vendor: impl Into<String>) -> Self {
        self.with("vendor_id", vendor.into())
    }

    /// Its cloud region.
    pub fn region(self, region: impl Into<String>) -> Self {
        self.with("region", region.into())
    }

    /// Its country's code.
    pub fn country(self, country: impl Into<String>) -> Self {
        self.with("geo_country", country.into())
    }

    /// What a call to it costs.
    pub fn cost_estimate(self, cost: f64) -> Self {
        self.with("cost_estimate", cost)
    }

    fn with(mut self, key: &'static str, value: impl Into<serde_json::Value>) -> Self {
        self.context.push((key, value.into()));
        self
    }
}
