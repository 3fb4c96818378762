//! What both HTTP layers need to name a request truly.

use http::{HeaderMap, Method};
use safenode_sdk::Action;

/// Many servers run the method in one of these in place of the request's own.
const METHOD_OVERRIDES: [&str; 3] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
];

pub(crate) fn is_grpc(headers: &HeaderMap) -> bool {
    let Some(content_type) = headers.get(http::header::CONTENT_TYPE) else {
        return false;
    };
    content_type.as_bytes().starts_with(b"application/grpc")
}

/// A name such as `gRPC shop.Orders/Cancel`, if both parts are protobuf names.
pub(crate) fn grpc_name(service: &str, method: &str) -> Option<String> {
    let is_valid = service.split('.').all(is_identifier) && is_identifier(method);
    is_valid.then(|| format!("gRPC {service}/{method}"))
}

fn is_identifier(text: &str) -> bool {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_word && text.starts_with(|c: char| !c.is_ascii_digit())
}

/// An action that patterns match by either name. A service is told only the action's type and its
/// first tool name, so each name is one of those.
pub(crate) fn grpc_action(grpc_name: String, http_name: String) -> Action {
    Action::new(&grpc_name).tool(http_name).tool(grpc_name)
}

/// Blocks a request that would be judged as one method and might run as another.
pub(crate) fn refuse_method_override(
    action: Action,
    method: &Method,
    headers: &HeaderMap,
) -> Action {
    for (name, value) in headers {
        let is_override = METHOD_OVERRIDES.contains(&name.as_str());
        if is_override
            && !value
                .as_bytes()
                .eq_ignore_ascii_case(method.as_str().as_bytes())
        {
            return action.invalid(format_args!(
                "its `{name}` header names another method; send it with that method instead"
            ));
        }
    }
    action
}
