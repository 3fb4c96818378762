//! Why a batch got no answer.

use std::error::Error;

use tokio_postgres::error::SqlState;

pub(super) struct Fault {
    pub why: String,
    /// Whether the same batch may go through on a new connection.
    pub is_passing: bool,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(error) = error.as_db_error() {
            let passing = [
                SqlState::ADMIN_SHUTDOWN,
                SqlState::CRASH_SHUTDOWN,
                SqlState::CANNOT_CONNECT_NOW,
                SqlState::IDLE_SESSION_TIMEOUT,
                SqlState::CONNECTION_FAILURE,
                SqlState::T_R_DEADLOCK_DETECTED,
                SqlState::T_R_SERIALIZATION_FAILURE,
            ];
            // Its detail is left out, since that can quote a row.
            return Self {
                why: error.message().to_owned(),
                is_passing: passing.contains(error.code()),
            };
        }
        match error.source() {
            Some(source) => Self {
                why: format!("{error}: {source}"),
                is_passing: source.is::<std::io::Error>(),
            },
            None => Self {
                why: error.to_string(),
                is_passing: error.is_closed(),
            },
        }
    }
}

impl From<String> for Fault {
    fn from(why: String) -> Self {
        Self {
            why,
            is_passing: false,
        }
    }
}

impl Fault {
    pub fn unreadable(error: impl std::fmt::Display) -> Self {
        format!("its answer cannot be read: {error}").into()
    }
}
