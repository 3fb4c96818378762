//! The layer for outgoing HTTP requests.

mod call;
#[cfg(feature = "reqwest")]
mod client;
mod hyper;
#[cfg(feature = "reqwest-middleware")]
mod middleware;
#[cfg(feature = "reqwest")]
mod redirect;
#[cfg(feature = "reqwest")]
mod reqwest;

use std::fmt;
use std::sync::Arc;

use safenode_sdk::Glob;
use safenode_sdk::{Action, Gate};
use serde_json::{Map, Value};
use tower::Layer;

pub use self::call::{Call, Host};
#[cfg(feature = "reqwest")]
pub use self::client::{GatedClient, GatedRequest, gated_reqwest};
use crate::capture::{Capture, capture_options, is_grpc};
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
    hosts: Vec<(Glob, Host)>,
    default_host: String,
    to_action: Option<Closure<Action>>,
    skip: Option<Closure<bool>>,
    body: Body,
}

/// Marks an [`OutboundLayer`] that leaves bodies alone, and so takes any type of body.
#[derive(Clone, Copy, Debug)]
pub struct Streamed;

impl OutboundLayer {
    /// Checks each request's method, host and path.
    pub fn new(gate: Gate) -> Self {
        Self {
            enforcer: Enforcer::new(gate),
            capture: Capture::default(),
            hosts: Vec::new(),
            default_host: String::new(),
            to_action: None,
            skip: None,
            body: Streamed,
        }
    }

    /// Puts JSON bodies in the payload, under `body`, where they are redacted. One that is too
    /// large, too slow, compressed, unreadable or has a key twice is blocked. Bodies of other types
    /// stream through.
    pub fn inspect_json(self, limits: BodyLimits) -> OutboundLayer<BodyLimits> {
        let Self {
            enforcer,
            capture,
            hosts,
            default_host,
            to_action,
            skip,
            ..
        } = self;
        OutboundLayer {
            enforcer,
            capture,
            hosts,
            default_host,
            to_action,
            skip,
            body: limits,
        }
    }
}

impl<Body> OutboundLayer<Body> {
    /// Describes the hosts that match a glob, which may end in a port. The first match applies.
    #[must_use]
    pub fn host(mut self, pattern: impl Into<String>, host: Host) -> Self {
        self.hosts.push((Glob::new(pattern), host));
        self
    }

    /// The host of requests that name none, as on a tonic channel, which adds its own below the
    /// layer. Without this, such a call is named by its gRPC method: `gRPC shop.Orders/Cancel`.
    #[must_use]
    pub fn default_host(self, host: impl Into<String>) -> Self {
        Self {
            default_host: host.into(),
            ..self
        }
    }

    /// Starts each action with a closure, to name it or add context. The layer then sets the
    /// payload.
    #[must_use]
    pub fn action(self, to_action: impl Fn(&Call<'_>) -> Action + Send + Sync + 'static) -> Self {
        Self {
            to_action: Some(Arc::new(to_action)),
            ..self
        }
    }

    /// Lets the requests that `skip` accepts through unchecked.
    #[must_use]
    pub fn skip_if(self, skip: impl Fn(&Call<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self {
            skip: Some(Arc::new(skip)),
            ..self
        }
    }

    /// Fails open for the hosts that match.
    #[must_use]
    pub fn fail_open_for_hosts(
        mut self,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.enforcer
            .adjust(|gate| gate.fail_open_for(patterns.into_iter().map(any_method)));
        self
    }

    /// Fails closed for the hosts that match, whatever else would fail open.
    #[must_use]
    pub fn fail_closed_for_hosts(
        mut self,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.enforcer
            .adjust(|gate| gate.fail_closed_for(patterns.into_iter().map(any_method)));
        self
    }

    gate_options!();
    capture_options!();

    /// The action and its payload so far, or nothing if the call is skipped.
    fn describe(&self, call: Call<'_>) -> Option<(Action, Map<String, Value>)> {
        let host = if call.host.is_empty() {
            &self.default_host
        } else {
            call.host
        }
        .trim_end_matches('.')
        .to_ascii_lowercase();
        let call = Call {
            host: &host,
            ..call
        };
        if self.skip.as_ref().is_some_and(|skip| skip(&call)) {
            return None;
        }
        let name = match host.as_str() {
            "" if is_grpc(call.headers) => ["gRPC ", call.path.trim_start_matches('/')].concat(),
            host => [call.method.as_str(), " ", host].concat(),
        };
        let mut action = match &self.to_action {
            // The default name stays as another spelling, so that fail modes by host still apply.
            Some(to_action) => {
                let action = to_action(&call);
                let own_name = action.tool_name().to_owned();
                action.tool(own_name).tool(name)
            }
            None => Action::new(name),
        };
        let host_and_port = call.port.map(|port| format!("{host}:{port}"));
        let is_this_host = |glob: &Glob| {
            let has_port = glob.as_str().contains(':');
            glob.matches(&host)
                || has_port
                    && host_and_port
                        .as_ref()
                        .is_some_and(|name| glob.matches(name))
        };
        if let Some((_, known)) = self.hosts.iter().find(|(glob, _)| is_this_host(glob)) {
            for (key, value) in &known.context {
                if action.lacks_context(key) {
                    action = action.context(*key, value);
                }
            }
        }
        if let Some(port) = call.port {
            action = action.context("port", port);
        }
        let payload = self.capture.payload(call.path, call.query, call.headers);
        Some((
            action
                .context("method", call.method.as_str())
                .context("host", &host),
            payload,
        ))
    }
}

fn any_method(host: impl AsRef<str>) -> String {
    format!("* {}", host.as_ref())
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
            .field("hosts", &self.hosts)
            .finish_non_exhaustive()
    }
}
