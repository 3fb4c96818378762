//! Calls to a guarded rmcp server that take several rounds, or become tasks.

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use safenode_guard::Guard;
use safenode_guard::rmcp::GuardedServer;
use safenode_sdk::redact::Kind;
use safenode_sdk::{Action, Gate, Results, Verdict};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const ADDRESS: &str = "ana@example.org";

/// `confirm` wants a second round, `summarise` asks the model, and `export` becomes a task.
struct Slow;

impl ServerHandler for Slow {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_tasks()
                .build(),
        )
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match &*request.name {
            "export" => CreateTaskResult::new(task("t")).into(),
            "confirm" if request.request_state.is_none() => {
                InputRequiredResult::from_request_state("s").into()
            }
            "summarise" => {
                let text = json!({ "type": "text", "text": ADDRESS });
                let messages = json!([{ "role": "user", "content": text }]);
                let params = json!({ "messages": messages, "maxTokens": 9 });
                let sampling = json!({ "method": "sampling/createMessage", "params": params });
                let requests = json!({ "s": sampling });
                let result = json!({ "resultType": "input_required", "inputRequests": requests });
                serde_json::from_value::<InputRequiredResult>(result)
                    .unwrap()
                    .into()
            }
            _ => CallToolResult::success(vec![ContentBlock::text("done")]).into(),
        })
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        let result = object(json!({ "content": [{ "type": "text", "text": ADDRESS }] }));
        let payload = TaskPayload::Completed { result };
        Ok(GetTaskResult::new(DetailedTask::new(
            task(&request.task_id),
            payload,
        )))
    }
}

fn task(id: &str) -> Task {
    let time = "2027-01-01T00:00:00Z";
    Task::new(id, TaskStatus::Working, time, time).with_status_message(format!("For {ADDRESS}"))
}

/// Sends one request of 2026-07-28 to a server of its own, as rmcp's HTTP service does.
async fn ask(guard: &Guard, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {
            "sampling": {},
            "extensions": { "io.modelcontextprotocol/tasks": {} },
        },
    });
    let (near, far) = tokio::io::duplex(4096);
    let server = GuardedServer::new(Slow, guard.start("run"));
    let _running = rmcp::service::serve_directly(server, far, None);
    let mut near = BufReader::new(near);
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    near.write_all(format!("{request}\n").as_bytes())
        .await
        .unwrap();
    let mut answer = String::new();
    near.read_line(&mut answer).await.unwrap();
    serde_json::from_str(&answer).unwrap()
}

fn allow_all() -> Gate {
    Gate::new(|_: &Action| Verdict::allow())
}

#[tokio::test]
async fn a_further_round_is_free_once_and_only_for_the_same_call() {
    let guard = Guard::builder(allow_all()).max_tool_calls(1).build();
    let first = json!({ "name": "confirm", "arguments": { "amount": 40 } });
    let asked = ask(&guard, "tools/call", first).await;
    assert_eq!(asked["result"]["requestState"], "s", "{asked}");
    for (amount, is_blocked) in [(9000, true), (40, false), (40, true)] {
        let again =
            json!({ "name": "confirm", "arguments": { "amount": amount }, "requestState": "s" });
        let answer = ask(&guard, "tools/call", again).await;
        assert_eq!(answer["result"]["isError"], is_blocked, "{answer}");
    }
}

#[tokio::test]
async fn a_tasks_result_is_masked_and_counts_for_ordering() {
    let guard = Guard::builder(allow_all())
        .results(Results::new().mask([Kind::Email]))
        .only_after("delete", "export")
        .build();
    let delete = async || ask(&guard, "tools/call", json!({ "name": "delete" })).await;
    ask(&guard, "tools/call", json!({ "name": "export" })).await;
    assert_eq!(delete().await["result"]["isError"], true);
    for _ in 0..2 {
        let status = ask(&guard, "tasks/get", json!({ "taskId": "t" })).await;
        let text = status["result"]["result"]["content"][0]["text"]
            .as_str()
            .unwrap();
        assert!(text.starts_with("[MASKED_EMAIL"), "{text}");
    }
    assert_eq!(delete().await["result"]["isError"], false);

    let unknown = ask(&guard, "tasks/get", json!({ "taskId": "other" })).await;
    assert!(
        unknown["error"]["message"]
            .as_str()
            .unwrap()
            .contains("withheld")
    );
}

#[tokio::test]
async fn a_request_for_sampling_and_a_tasks_status_are_masked() {
    let results = Results::new().mask([Kind::Email]);
    let guard = Guard::builder(allow_all()).results(results).build();
    for tool in ["summarise", "export"] {
        let answer = ask(&guard, "tools/call", json!({ "name": tool })).await;
        assert!(answer.to_string().contains("[MASKED_EMAIL_"), "{answer}");
    }
    let status = ask(&guard, "tasks/get", json!({ "taskId": "t" })).await;
    assert!(!status.to_string().contains(ADDRESS), "{status}");

    let sampled = json!({ "s": { "content": status["result"]["statusMessage"] } });
    for (method, mut params) in [
        ("tools/call", json!({ "name": "summarise" })),
        ("tasks/update", json!({ "taskId": "t" })),
    ] {
        params["inputResponses"] = sampled.clone();
        let answer = ask(&guard, method, params).await;
        assert!(
            answer["error"].to_string().contains("placeholder"),
            "{answer}"
        );
    }
}
