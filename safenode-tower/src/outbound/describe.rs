//! Turns an outgoing request into an action.

use http::uri::Authority;
use http::{HeaderMap, Version};
use safenode_sdk::{Action, Caller};

use super::{Call, OutboundLayer, host};
use crate::body::BodyMode;
use crate::capture::Head;
use crate::name::{grpc_action, grpc_name, is_grpc, refuse_method_override};

impl<Mode> OutboundLayer<Mode> {
    /// The body to pass on, and the request's action unless it is skipped. `call` has the host and
    /// the port as its URL gives them. Of several callers, the last has the last word.
    pub(super) async fn describe<Reader: BodyMode<B>, B>(
        &self,
        mut call: Call<'_>,
        version: Version,
        callers: &[&Caller],
        body: B,
    ) -> (B, Option<Action>) {
        let has_own_host = !call.host.is_empty();
        let host = if has_own_host {
            host::canonical(call.host)
        } else {
            let (host, port) = host::split(self.fallback_authority(call.headers));
            call.port = port.and_then(|port| port.parse().ok());
            host
        };
        call.host = &host;
        if self.settings.skip.as_ref().is_some_and(|skip| skip(&call)) {
            return (body, None);
        }

        // A model may choose an HTTP tool's headers, but not its version. So a content type alone
        // never renames a request to a host.
        let is_grpc = is_grpc(call.headers) && (version == Version::HTTP_2 || !has_own_host);
        let mut action = self.name(&call, is_grpc);
        action = refuse_other_destination(action, &call);
        action = refuse_method_override(action, call.method, call.headers);
        for caller in callers {
            action = action.caller(caller);
        }
        action = self.add_context(action, &call);
        if self.enforcer.may_queue()
            && let Some(scheme) = call.scheme
        {
            action = action.bound_to(scheme).showing_approvers("scheme", scheme);
        }

        let head = Head {
            path: call.path,
            query: call.query,
            headers: call.headers,
            params: None,
        };
        let (body, action) = self
            .capture
            .add_request::<Reader, B>(&self.enforcer, action, head, body)
            .await;
        (body, Some(action))
    }

    /// Where a request goes whose URL names no host.
    fn fallback_authority<'a>(&'a self, headers: &'a HeaderMap) -> &'a str {
        if let Some(default_host) = &self.settings.default_host {
            return default_host;
        }
        let header = headers.get(http::header::HOST);
        header
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }

    fn name(&self, call: &Call<'_>, is_grpc: bool) -> Action {
        let http_name = [call.method.as_str(), " ", call.host].concat();
        let grpc_name = if is_grpc {
            grpc_name_of(call.path)
        } else {
            None
        };
        let has_host = !call.host.is_empty();

        if let Some(to_action) = &self.settings.to_action {
            // The default names stay as other spellings, so that fail modes by host still apply.
            let mut action = to_action(call);
            let own_name = action.tool_name().to_owned();
            action = action.tool(own_name);
            if has_host {
                action = action.tool(http_name);
            }
            if let Some(grpc_name) = grpc_name {
                action = action.tool(grpc_name);
            }
            return action;
        }
        match grpc_name {
            Some(grpc_name) if has_host => grpc_action(grpc_name, http_name),
            Some(grpc_name) => Action::new(grpc_name),
            None if is_grpc => Action::new(http_name).invalid("its path names no gRPC method"),
            None if has_host => Action::new(http_name),
            None => Action::new(http_name).invalid(
                "it names no host; give the layer a `default_host` such as `api.example.org`",
            ),
        }
    }

    fn add_context(&self, mut action: Action, call: &Call<'_>) -> Action {
        let mut hosts = self.settings.hosts.iter();
        if let Some((_, known)) = hosts.find(|(pattern, _)| pattern.matches(call.host, call.port)) {
            for (key, value) in &known.context {
                if action.lacks_context(key) {
                    action = action.context(*key, value);
                }
            }
        }
        if let Some(port) = call.port {
            action = action.context("port", port);
        }
        action
            .context("method", call.method.as_str())
            .context("host", call.host)
    }
}

/// The last two segments name the method. An origin may put others before them.
fn grpc_name_of(path: &str) -> Option<String> {
    let mut segments = path.rsplit('/');
    let method = segments.next()?;
    let service = segments.next()?;
    grpc_name(service, method)
}

/// Blocks a request that would be judged as going to one host and might reach another.
fn refuse_other_destination(action: Action, call: &Call<'_>) -> Action {
    if host::is_disguised_address(call.host) {
        return action.invalid("its host is a number; write an IPv4 address as four decimals");
    }
    for header in call.headers.get_all(http::header::HOST) {
        let named = Authority::try_from(header.as_bytes());
        if !named.is_ok_and(|named| host::canonical(named.host()) == call.host) {
            return action.invalid(
                "its `Host` header names another host than its URL; \
                 put that host in the URL, and set its address on the client",
            );
        }
    }
    action
}
