//! The route that runs the agent's loop for one message.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use safenode_guard::{Guard, ToolResult};
use serde::{Deserialize, Serialize};

use crate::model;
use crate::tools::{self, Tools};

pub struct Agent {
    pub guard: Guard,
    pub tools: Tools,
}

/// A real service takes the tenant and the user from its login, never from the request's body.
#[derive(Deserialize)]
pub struct Message {
    tenant: String,
    user: String,
    conversation: String,
    customer: String,
    text: String,
}

/// One tool's result, as the model read it.
#[derive(Serialize)]
pub struct Step {
    result: String,
    is_error: bool,
    blocked: Option<&'static str>,
    approval: Option<String>,
}

pub async fn answer(
    State(agent): State<Arc<Agent>>,
    headers: HeaderMap,
    Json(message): Json<Message>,
) -> Result<Json<Vec<Step>>, StatusCode> {
    let email = tools::email_of(&message.customer).ok_or(StatusCode::NOT_FOUND)?;
    let mut run = agent
        .guard
        .start(format!("{}/{}", message.tenant, message.conversation))
        .tenant(message.tenant)
        .user(message.user)
        .context("customer", message.customer.as_str())
        .context("customer_email", email);
    if let Some(parent) = headers.get("traceparent") {
        run = run.traceparent(parent);
    }

    let mut results = Vec::new();
    while let Some(call) = model::next_call(&message.text, &message.customer, &results) {
        let turn = run.call_all_typed([call], |tool, call| agent.tools.run(tool, call));
        results.extend(turn.await);
    }
    Ok(Json(results.into_iter().map(Step::of).collect()))
}

impl Step {
    fn of(result: ToolResult) -> Self {
        let blocked = result.blocked.as_ref();
        Self {
            blocked: blocked.map(|blocked| blocked.cause().name()),
            approval: blocked
                .and_then(|blocked| blocked.approval_id())
                .map(String::from),
            is_error: result.is_error,
            result: result.content,
        }
    }
}
