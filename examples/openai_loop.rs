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
    let order = json!({
        "type": "object",
        "properties": { "order": { "type": "integer" } },
        "required": ["order"],
    });
    let tool = |name: &str, description: &str| {
        json!({
            "type": "function",
            "function": { "name": name, "description": description, "parameters": order },
        })
    };
    [
        tool("get_order", "Look an order up."),
        tool("refund_order", "Refund an order in full."),
    ]
}

async fn dispatch(call: ToolCall) -> Value {
    let order = call.arguments().get("order");
    match call.name() {
        "get_order" => json!({ "order": order, "total": 40, "customer": "ana@example.org" }),
        _ => json!({ "refunded": order }),
    }
}

async fn converse(base_url: &str, model: &str, task: &str) -> Result<String> {
    let tools = tools();
    let http = reqwest::Client::new();
    let policy = ToolPolicy::builder()
        .approval_tiers([Tier::Payment])
        .build()?;
    let run = Guard::builder(Gate::new(policy))
        .declared_tools(DeclaredTools::new(&tools)?)
        .only_after("refund_order", "get_order")
        .approver(TerminalApprover::new())
        .redact_results(Redactor::new())
        .build()
        .start("example");

    let mut messages = vec![json!({ "role": "user", "content": task })];
    for _ in 0..MOST_TURNS {
        let body = json!({ "model": model, "messages": messages, "tools": tools });
        let request = http
            .post(format!("{base_url}/chat/completions"))
            .bearer_auth(var("OPENAI_API_KEY").unwrap_or_default())
            .json(&body);
        let reply: Value = request.send().await?.error_for_status()?.json().await?;
        let message = reply
            .pointer("/choices/0/message")
            .ok_or("the reply has no message")?;
        let calls = message.get("tool_calls").and_then(Value::as_array);
        let Some(calls) = calls.filter(|calls| !calls.is_empty()) else {
            let answer = message.get("content").and_then(Value::as_str);
            return Ok(answer.unwrap_or_default().into());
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
        let mut tool_calls = Vec::new();
        for ((name, arguments), number) in calls.iter().zip(1..) {
            tool_calls.push(json!({
                "id": format!("c{number}"),
                "function": { "name": name, "arguments": arguments },
            }));
        }
        let message = match told {
            [] => json!({ "role": "assistant", "tool_calls": tool_calls }),
            [_, answers @ ..] => json!({ "content": json!(answers).to_string() }),
        };
        Json(json!({ "choices": [{ "message": message }] }))
    };
    let routes = axum::Router::new().route("/chat/completions", axum::routing::post(model));
    let url = safenode_examples::serve(routes).await.unwrap();
    let reply = converse(&url, "mock", "Refund order 88.").await.unwrap();
    let answers: Vec<Value> = serde_json::from_str(&reply).unwrap();
    let expected = [
        "only run after `get_order`",
        "At `/order`",
        "not valid JSON",
        "[REDACTED:email]",
    ];
    assert_eq!(answers.len(), expected.len());
    for ((answer, expected), number) in answers.iter().zip(expected).zip(1..) {
        assert_eq!(answer["tool_call_id"], format!("c{number}"));
        assert!(
            answer["content"].as_str().unwrap().contains(expected),
            "{answer}"
        );
    }
}
