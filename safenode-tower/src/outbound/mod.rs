//! The layer for outgoing HTTP requests.

mod call;
#[cfg(feature = "reqwest")]
mod client;
mod describe;
mod host;
mod hyper;
#[cfg(feature = "reqwest-middleware")]
mod middleware;
#[cfg(feature = "reqwest")]
mod redirect;
#[cfg(feature = "reqwest")]
mod request;
#[cfg(feature = "reqwest")]
mod reqwest;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use safenode_sdk::{Action, Gate};
use tower::Layer;

pub use self::call::{Call, Host};
#[cfg(feature = "reqwest")]
pub use self::client::{GatedClient, gated_reqwest};
use self::host::HostPattern;
#[cfg(feature = "reqwest")]
pub use self::request::GatedRequest;
use crate::capture::{Capture, Inspection, capture_options};
use crate::enforcer::{Enforcer, gate_options};
use crate::{BodyLimits, Gated};

type Closure<T> = Arc<dyn Fn(&Call<'_>) -> T + Send + Sync>;

/// Gates outgoing `http::Request`s and `reqwest::Request`s: on hyper-util, a tonic channel or
/// reqwest.
///
/// The action is named like `POST api.stripe.com`. Its context has `method` and `host`, and its
/// payload has `path`. A block is a [`GateError::Blocked`](crate::GateError), and the
/// [`Permit`](safenode_sdk::Permit) is in the response's extensions.
///
/// A [`Caller`](safenode_sdk::Caller) in an `http::Request`'s extensions is added to the context.
///
/// Put retries inside this layer, so that one call is one evaluation, and redirects outside it, so
/// that each hop is checked. A plain `reqwest::Client` follows redirects below any layer: use
/// `gated_reqwest` instead.
///
/// ```
/// use safenode_tower::{Host, OutboundLayer};
///
/// # fn demo(gate: safenode_sdk::Gate) {
/// let layer = OutboundLayer::new(gate)
///     .host("api.stripe.com", Host::new().vendor("stripe").region("us-east-1"))
///     .fail_open_for_hosts(["*.wikipedia.org"]);
/// # }
/// ```
#[derive(Clone)]
pub struct OutboundLayer<Body = Streamed> {
    enforcer: Enforcer,
    capture: Capture,
    settings: Settings,
    body: PhantomData<Body>,
}

#[derive(Clone, Default)]
struct Settings {
    hosts: Vec<(HostPattern, Host)>,
    default_host: Option<String>,
    to_action: Option<Closure<Action>>,
    skip: Option<Closure<bool>>,
    #[cfg(feature = "reqwest")]
    redirects: redirect::RedirectRules,
}

/// Marks an [`OutboundLayer`] that inspects no bodies, and so takes any type of body.
#[derive(Clone, Copy, Debug)]
pub struct Streamed;

impl OutboundLayer {
    /// Checks each request's method, host and path.
    pub fn new(gate: Gate) -> Self {
        Self {
            enforcer: Enforcer::new(gate),
            capture: Capture::default(),
            settings: Settings::default(),
            body: PhantomData,
        }
    }

    /// Puts JSON and form bodies in the payload, under `body`, where they are redacted. One that is
    /// too large, too slow, compressed or unreadable is blocked. Bodies of other types stream
    /// through.
    pub fn inspect_body(mut self, limits: BodyLimits) -> OutboundLayer<BodyLimits> {
        self.capture.inspect(Inspection::JsonAndForms, limits);
        self.with_mode()
    }

    /// [`inspect_body`](Self::inspect_body) for JSON bodies alone.
    pub fn inspect_json(mut self, limits: BodyLimits) -> OutboundLayer<BodyLimits> {
        self.capture.inspect(Inspection::Json, limits);
        self.with_mode()
    }
}

impl<Body> OutboundLayer<Body> {
    fn with_mode<Mode>(self) -> OutboundLayer<Mode> {
        OutboundLayer {
            enforcer: self.enforcer,
            capture: self.capture,
            settings: self.settings,
            body: PhantomData,
        }
    }

    /// Describes the hosts that match a glob, which may end in a port. A URL that gives no port has
    /// its scheme's. The first match applies.
    #[must_use]
    pub fn host(mut self, pattern: impl Into<String>, host: Host) -> Self {
        let pattern = HostPattern::new(&pattern.into());
        self.settings.hosts.push((pattern, host));
        self
    }

    /// The host of requests that name none, as on a tonic channel, which adds its own below the
    /// layer. It may end in a port.
    #[must_use]
    pub fn default_host(mut self, host: impl Into<String>) -> Self {
        self.settings.default_host = Some(host.into());
        self
    }

    /// Starts each action with a closure, to name it or add context. The layer then sets the
    /// payload.
    #[must_use]
    pub fn action(
        mut self,
        to_action: impl Fn(&Call<'_>) -> Action + Send + Sync + 'static,
    ) -> Self {
        self.settings.to_action = Some(Arc::new(to_action));
        self
    }

    /// Lets the requests that `skip` accepts through unchecked.
    #[must_use]
    pub fn skip_if(mut self, skip: impl Fn(&Call<'_>) -> bool + Send + Sync + 'static) -> Self {
        self.settings.skip = Some(Arc::new(skip));
        self
    }

    /// Fails open for the hosts that match, on any port. A pattern with a port matches nothing.
    #[must_use]
    pub fn fail_open_for_hosts(
        mut self,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let names = patterns.into_iter().map(|host| any_method(host.as_ref()));
        self.enforcer.adjust(|gate| gate.fail_open_for(names));
        self
    }

    /// Fails closed for the hosts that match, on any port, whatever else would fail open.
    #[must_use]
    pub fn fail_closed_for_hosts(
        mut self,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        // An action's name has no scheme or port, so a pattern that kept one would close nothing.
        let names = patterns
            .into_iter()
            .map(|pattern| any_method(HostPattern::new(pattern.as_ref()).host()));
        self.enforcer.adjust(|gate| gate.fail_closed_for(names));
        self
    }

    gate_options!();
    capture_options!();
}

/// A pattern for the names of all calls to `host`.
fn any_method(host: &str) -> String {
    format!("* {}", host::escape_ipv6(host))
}

impl<S, Body: Clone> Layer<S> for OutboundLayer<Body> {
    type Service = Gated<S, Self>;

    fn layer(&self, inner: S) -> Self::Service {
        Gated {
            inner,
            layer: Arc::new(self.clone()),
        }
    }
}

impl<Body> fmt::Debug for OutboundLayer<Body> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutboundLayer")
            .field("enforcer", &self.enforcer)
            .field("hosts", &self.settings.hosts)
            .finish_non_exhaustive()
    }
}
