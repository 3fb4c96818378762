//! One request, laid out for the person who decides it.

use safenode_sdk::approvals::{Request, State};
use serde_json::Value;

use crate::text;

pub(super) struct Card {
    pub request: Request,
    pub arguments: Vec<Field>,
    pub context: Vec<Field>,
    /// Why this visitor cannot approve, if they cannot.
    pub obstacle: Option<&'static str>,
}

pub(super) struct Field {
    pub name: String,
    pub value: String,
    /// Text is drawn between quotes, so that `"5"` and `5` differ.
    pub is_text: bool,
}

impl Card {
    pub fn new(request: Request, visitor: &str) -> Self {
        let is_visitor = |name: &str| name.trim().to_lowercase() == visitor.trim().to_lowercase();
        let mut votes = request.approvals.iter().skip(request.earlier_approvals);
        let mut obstacle = None;
        if votes.any(|vote| is_visitor(&vote.name)) {
            obstacle = Some("You have approved");
        } else if request.quorum.others_only && request.user.as_deref().is_some_and(is_visitor) {
            obstacle = Some("This is your own call");
        }
        Self {
            arguments: fields(&request.arguments),
            context: fields(&request.context),
            obstacle,
            request,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.request.state == State::Waiting
    }

    pub fn status(&self) -> String {
        let is_simple = self.request.quorum.people == 1;
        match self.request.state {
            State::Waiting if is_simple => "Waiting".into(),
            State::Waiting => format!("Needs {} more", self.request.approvals_needed()),
            State::Approved => "Approved".into(),
            State::Used => "Let through".into(),
            State::Rejected => "Rejected".into(),
            State::Expired => "Expired".into(),
            state => state.to_string(),
        }
    }

    pub fn time_left(&self) -> String {
        match self.request.state {
            State::Waiting | State::Approved => text::time_left(self.request.expires),
            _ => String::new(),
        }
    }

    /// What happens next, for a request that needs no answer.
    pub fn consequence(&self) -> &'static str {
        match self.request.state {
            State::Approved => "It runs once, when the agent makes the same call again.",
            State::Used => "The agent made the call again, and it was let through.",
            State::Rejected => "It will not run. The agent is told so if it makes the call again.",
            _ => "Its time ran out. If the agent makes the call again, that is a new request.",
        }
    }

    /// Changes when the policy finds a new reason for review, which the page does not yet show.
    pub fn revision(&self) -> String {
        let request = &self.request;
        format!("{}.{}", request.earlier_approvals, request.reasons.len())
    }
}

fn fields(value: &Value) -> Vec<Field> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(members) => {
            let members = members.iter();
            members.map(|(name, value)| field(name, value)).collect()
        }
        other => vec![field("(input)", other)],
    }
}

fn field(name: &str, value: &Value) -> Field {
    Field {
        name: name.to_owned(),
        value: match value {
            Value::String(text) => text.clone(),
            other => format!("{other:#}"),
        },
        is_text: value.is_string(),
    }
}
