//! Why a request was not served.

use std::fmt;

use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use safenode_sdk::Error;
use safenode_sdk::approvals::DecideError;
use safenode_sdk::store::StoreError;

/// Travels on its response to [`guard`](crate::site::guard), which writes it as a page or as JSON.
#[derive(Clone)]
pub(crate) struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { status, message }
    }

    pub fn internal(error: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<JsonRejection> for Failure {
    fn from(error: JsonRejection) -> Self {
        Self::new(error.status(), error.body_text())
    }
}

impl From<DecideError> for Failure {
    fn from(error: DecideError) -> Self {
        let status = match error {
            DecideError::Unknown => StatusCode::NOT_FOUND,
            DecideError::Closed(_) | DecideError::Changed(_) => StatusCode::CONFLICT,
            DecideError::NoName | DecideError::OwnCall => StatusCode::FORBIDDEN,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}
