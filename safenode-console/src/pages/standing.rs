//! The corner of a card that says where its request stands, which an open page keeps up to date.

use safenode_sdk::approvals::{State, Summary};

use crate::text;

pub(super) struct Standing {
    pub state: State,
    pub summary: Summary,
}

impl Standing {
    pub fn status(&self) -> String {
        let is_simple = self.summary.quorum.people == 1;
        match self.state {
            State::Waiting if is_simple => "Waiting".into(),
            State::Waiting => format!("Needs {} more", self.summary.approvals_needed),
            State::Approved => "Approved".into(),
            State::Used => "Let through".into(),
            State::Rejected => "Rejected".into(),
            State::Expired => "Expired".into(),
            state => state.to_string(),
        }
    }

    pub fn time_left(&self) -> String {
        match self.state {
            State::Waiting | State::Approved => text::time_left(self.summary.expires),
            _ => String::new(),
        }
    }
}
