//! A tool-calling loop on any OpenAI-compatible endpoint.
//!
//! ```sh
//! OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_MODEL=llama3.2 \
//!     cargo run --example openai_loop --features schema -- "Refund order 88"
//! ```

use std::env::var;

use safenode_examples::Result;
use safenode_guard::approver::TerminalApprover;
use safenode_guard::{DeclaredTools, Guard, ToolCall, ToolResult};
use safenode_local::ToolPolicy;
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Gate, Tier};
use serde_json::{Value, json};

const MOST_TURNS: u64 = 8;

#[tokio::main]
async fn main() -> Result {
    let base_url = var("OPENAI_BASE_URL")
        .map_err(|_| "set OPENAI_BASE_URL, OPENAI_MODEL and, if needed, OPENAI_API_KEY")?;
    let model = var("OPENAI_MODEL").map_err(|_| "set OPENAI_MODEL")?;
    let task = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "Refund order 88.".into());
    println!("{}", converse(&base_url, &model, &task).await?);
    Ok(())
}

fn tools() -> [Value; 2] {
    let order = json!({ "type": "object", "properties": { "order": { "type": "integer" } }, "required": ["order"] });
    [("get_order", "Look an order up."), ("refund_order", "Refund an order in full.")].map(|(name, description)| {
        json!({ "type": "function", "function": { "name": name, "description": description, "parameters": order } })
    })
}

async fn dispatch(call: ToolCall) -> Value {
    let order = call.arguments().get("order");
    match call.name() {
        "get_order" => json!({ "order": order, "total": 40, "customer": "ana@example.org" }),
        _ => json!({ "refunded": order }),
    }
}

async fn converse(base_url: &str, model: &str, task: &str) -> Result<String> {
    let (tools, http) = (tools(), reqwest::Client::new());
    let run = Guard::builder(Gate::new(
        ToolPolicy::builder()
            .approval_tiers([Tier::Payment])
            .build()?,
    ))
    .declared_tools(DeclaredTools::new(&tools)?)
    .only_after("refund_order", "get_order")
    .approver(TerminalApprover::new())
    .redact_results(Redactor::new())
    .build()
    .start("example");

    let mut messages = vec![json!({ "role": "user", "content": task })];
    for _ in 0..MOST_TURNS {
        let request = http
            .post(format!("{base_url}/chat/completions"))
            .bearer_auth(var("OPENAI_API_KEY").unwrap_or_default());
        let request =
            request.json(&json!({ "model": model, "messages": messages, "tools": tools }));
        let reply: Value = request.send().await?.error_for_status()?.json().await?;
        let message = reply
            .pointer("/choices/0/message")
            .ok_or("the reply has no message")?;
        let Some(calls) = message
            .get("tool_calls")
            .and_then(Value::as_array)
            .filter(|calls| !calls.is_empty())
        else {
            return Ok(message
                .get("content")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .into());
        };
        let results = run
            .call_all(calls.iter().map(ToolCall::from_openai), dispatch)
            .await;
        messages.push(message.clone());
        messages.extend(results.iter().map(ToolResult::openai));
    }
    Err("the model did not finish".into())
}

#[tokio::test]
async fn every_call_gets_its_answer() {
    use axum::Json;

    // A model that makes four calls at once, and then repeats what it was told.
    let model = async |Json(request): Json<Value>| {
        let told = &request["messages"].as_array().unwrap()[1..];
        let calls = [
            ("refund_order", r#"{"order":88}"#),
            ("get_order", r#"{"order":"88"}"#),
            ("get_order", "{"),
            ("get_order", r#"{"order":88}"#),
        ];
        let calls = calls
            .iter()
            .zip(1..)
            .map(|((name, text), n)| json!({ "id": format!("c{n}"), "function": { "name": name, "arguments": text } }));
        let message = match told {
            [] => json!({ "role": "assistant", "tool_calls": calls.collect::<Vec<_>>() }),
            [_, answers @ ..] => json!({ "content": json!(answers).to_string() }),
        };
        Json(json!({ "choices": [{ "message": message }] }))
    };
    let url = safenode_examples::serve(
        axum::Router::new().route("/chat/completions", axum::routing::post(model)),
    )
    .await
    .unwrap();
    let answers: Vec<Value> =
        serde_json::from_str(&converse(&url, "mock", "Refund order 88.").await.unwrap()).unwrap();
    let expected = [
        "only run after `get_order`",
        "At `/order`",
        "not valid JSON",
        "[REDACTED:email]",
    ];
    assert_eq!(answers.len(), expected.len());
    for ((answer, expected), n) in answers.iter().zip(expected).zip(1..) {
        assert_eq!(answer["tool_call_id"], format!("c{n}"));
        assert!(
            answer["content"].as_str().unwrap().contains(expected),
            "{answer}"
        );
    }
}
