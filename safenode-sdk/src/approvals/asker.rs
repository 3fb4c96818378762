//! Whose cap a request counts towards.

use serde_json::json;

use super::shelves::digest_of;
use crate::Action;

/// The calls that share one cap. One run can serve many people, as a guard in a server does, and
/// one of them must not use up the others' room. So the session and the user count beside the run.
pub(super) struct Asker {
    pub digest: String,
    /// It has no run and no user, and so may be any number of agents.
    pub is_anonymous: bool,
}

impl Asker {
    pub fn of(action: &Action) -> Self {
        let run = action.get_run();
        let session = action.id_in_context("session_id");
        let user = action.get_user();
        let ids = json!([run, session, user, action.get_tenant()]);
        Self {
            digest: digest_of(&ids.to_string()),
            is_anonymous: run.is_none() && user.is_none(),
        }
    }
}
