//! Names the action of an incoming request.

use axum::extract::MatchedPath;
use http::Method;
use http::request::Parts;
use percent_encoding::percent_decode_str;
use safenode_sdk::Action;

use crate::name::{grpc_action, grpc_name};

/// How tonic ends the one route of each service.
const TONIC_ROUTE_END: &str = "/{*rest}";

/// The action, with `method` and `route` in its context. `own_name` is the one its owner chose.
pub(super) fn action(own_name: Option<&str>, parts: &Parts, path: &str) -> Action {
    // HEAD runs the GET handler, so it must meet the same rules.
    let method = if parts.method == Method::HEAD {
        "GET"
    } else {
        parts.method.as_str()
    };
    let matched = parts.extensions.get::<MatchedPath>();
    let route = match matched {
        // Under `nest_service`, axum gives the root of `/admin/` the route `/admin//`.
        Some(matched) => Some(matched.as_str().replace("//", "/")),
        None => canonical_path(path),
    };
    let mut action = match (own_name, &route) {
        (Some(name), _) => Action::new(name),
        (None, Some(route)) if matched.is_some() => named_by_route(method, route, path),
        (None, Some(path)) => named_by_path(method, path),
        (None, None) => Action::new([method, " (unnamed)"].concat()).invalid(
            "it has no route, and servers read its path in different ways; \
             put the layer on the route, or name the action",
        ),
    };
    if let Some(route) = route {
        action = action.context("route", route);
    }
    action.context("method", method)
}

/// tonic runs a method whatever the request's content type and HTTP method are, so neither may
/// decide whether this is gRPC.
fn named_by_route(method: &str, route: &str, path: &str) -> Action {
    let http_name = [method, " ", route].concat();
    let Some(service) = tonic_service(route) else {
        return Action::new(http_name);
    };
    let slashes = route.matches('/').count();
    let rest = path.splitn(slashes + 1, '/').last().unwrap_or_default();
    let rest = percent_decode_str(rest).decode_utf8_lossy();
    match grpc_name(service, &rest) {
        Some(grpc_name) => grpc_action(grpc_name, http_name),
        // tonic has no such method, so this is a route of another kind or nothing will run.
        None => Action::new(http_name),
    }
}

fn tonic_service(route: &str) -> Option<&str> {
    let (_, service) = route.strip_suffix(TONIC_ROUTE_END)?.rsplit_once('/')?;
    is_service_name(service).then_some(service)
}

fn named_by_path(method: &str, path: &str) -> Action {
    let http_name = [method, " ", path].concat();
    if let Some((service, grpc_method)) = path.trim_start_matches('/').split_once('/')
        && is_service_name(service)
        && let Some(grpc_name) = grpc_name(service, grpc_method)
    {
        return grpc_action(grpc_name, http_name);
    }
    Action::new(http_name)
}

/// A gRPC service has a package or a capital, which sets it apart from a folder such as `files`.
fn is_service_name(name: &str) -> bool {
    name.contains('.') || name.starts_with(|c: char| c.is_ascii_uppercase())
}

/// The one spelling of a path: decoded, and without empty segments. There is none if a server
/// might take it for another path.
fn canonical_path(path: &str) -> Option<String> {
    let mut canonical = String::with_capacity(path.len());
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        let segment = percent_decode_str(segment).decode_utf8().ok()?;
        if is_ambiguous(&segment) {
            return None;
        }
        canonical.push('/');
        canonical.push_str(&segment);
    }
    if canonical.is_empty() {
        canonical.push('/');
    }
    Some(canonical)
}

fn is_ambiguous(segment: &str) -> bool {
    let is_relative = matches!(segment, "." | "..");
    let has_separator = segment.contains(['/', '\\', ';']) || segment.contains(char::is_control);
    let is_encoded_twice = percent_decode_str(segment).decode_utf8_lossy() != segment;
    is_relative || has_separator || is_encoded_twice
}

#[cfg(test)]
mod tests {
    use super::canonical_path;

    #[test]
    fn a_path_has_one_spelling_or_none() {
        for (path, expected) in [
            ("/", Some("/")),
            ("//%61dmin//users/", Some("/admin/users")),
            ("/caf%C3%A9/100%25.txt", Some("/café/100%.txt")),
            ("/a/../admin", None),
            ("/a/%2E/b", None),
            ("/a%2Fb", None),
            ("/a%5Cb", None),
            ("/admin;x/users", None),
            ("/%2561dmin", None),
            ("/admin%00", None),
            ("/%ff", None),
        ] {
            assert_eq!(canonical_path(path).as_deref(), expected, "{path}");
        }
    }
}
