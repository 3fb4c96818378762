use std::ops::Deref;

use axum::extract::FromRequestParts;
use http::StatusCode;
use http::request::Parts;

/// Proof, for a handler, that its request was permitted.
///
/// If the layer was forgotten, skipped the request or only audits, the answer is 500 and the
/// handler does not run.
#[derive(Clone, Debug)]
pub struct Permit(pub safenode_sdk::Permit);

impl<S: Sync> FromRequestParts<S> for Permit {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let missing = (
            StatusCode::INTERNAL_SERVER_ERROR,
            "This route needs a permit, and no `HttpGateLayer` checked the request.",
        );
        parts.extensions.get().cloned().map(Self).ok_or(missing)
    }
}

impl Deref for Permit {
    type Target = safenode_sdk::Permit;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
