//! One request, laid out for the person who decides it.

use safenode_sdk::approvals::{Request, State};
use serde_json::Value;

use super::standing::Standing;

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
        let mut obstacle = None;
        if request.is_approved_by(visitor) {
            obstacle = Some("You have approved");
        } else if request.excludes(visitor) {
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

    pub fn is_approved(&self) -> bool {
        self.request.state == State::Approved
    }

    pub fn standing(&self) -> Standing {
        Standing {
            state: self.request.state,
            summary: self.request.summary(),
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
