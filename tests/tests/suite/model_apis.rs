//! Each call and result shape of OpenAI's and Anthropic's APIs, through the guard.

use safenode_guard::{DeclaredTools, Guard, ToolCall, ToolResult};
use safenode_local::ToolPolicy;
use safenode_sdk::{Action, Approval, Gate, Verdict};
use serde_json::{Value, json};

use crate::guard::allowing_builder;

async fn answer(guard: &Guard, item: &Value, output: Result<&str, &str>) -> ToolResult {
    let output = output.map(String::from).map_err(String::from);
    let tool = async |_| output.clone();
    guard
        .start("r")
        .call_all([ToolCall::from_openai(item)], tool)
        .await
        .remove(0)
}

fn custom(name: &str, input: &str) -> Value {
    json!({ "type": "custom_tool_call", "call_id": "c", "name": name, "input": input })
}

fn namespaced(namespace: &str, name: &str) -> Value {
    json!({
        "type": "function_call",
        "call_id": "c",
        "namespace": namespace,
        "name": name,
        "arguments": "{}",
    })
}

#[tokio::test]
async fn what_each_shape_would_run_is_what_is_judged() {
    let policy = ToolPolicy::from_json(r#"{"deny": ["crm.*", "mcp__billing__*"]}"#).unwrap();
    let guard = Guard::new(Gate::new(policy));
    let shell = |command: &str| {
        json!({
            "type": "shell_call",
            "call_id": "c",
            "action": { "commands": ["pwd", command] },
        })
    };
    let local_shell = |program: &str| {
        json!({
            "type": "local_shell_call",
            "call_id": "c",
            "action": { "command": [program, "ls"] },
        })
    };
    for (harmless, harmful) in [
        (custom("run_shell", "ls"), custom("run_shell", "sudo ls")),
        (shell("ls"), shell("sudo ls")),
        (local_shell("time"), local_shell("sudo")),
        (namespaced("docs", "get"), namespaced("crm", "get")),
        (namespaced("docs", "get"), namespaced("billing", "get")),
    ] {
        let permitted = answer(&guard, &harmless, Ok("")).await;
        assert!(!permitted.is_error, "{harmless}");
        let refused = answer(&guard, &harmful, Ok("")).await;
        assert!(refused.blocked.is_some(), "{harmful}");
    }
}

#[tokio::test]
async fn a_shape_that_is_not_understood_is_blocked_in_observe_mode_too() {
    let guard = Guard::new(
        Gate::builder(|_: &Action| Verdict::allow())
            .observe()
            .build(),
    );
    let item = json!({ "type": "teleport_call", "call_id": "c", "name": "go", "arguments": "{}" });
    let result = answer(&guard, &item, Ok("ran")).await;
    assert!(
        result
            .content
            .contains("`teleport_call` is not a kind of tool call")
    );
    assert_eq!(result.id, "c");
}

#[tokio::test]
async fn each_call_is_answered_in_the_shape_that_its_api_wants() {
    let guard = allowing_builder().build();
    let call = |kind: &str, field: &str| {
        json!({
            "type": kind,
            "call_id": "c",
            "name": "t",
            field: {},
            "execution": "client",
        })
    };
    let exit = |code: u8| json!({ "type": "exit", "exit_code": code });
    for (item, output, expected) in [
        (
            custom("t", "x"),
            Ok("done"),
            json!({ "type": "custom_tool_call_output", "call_id": "c", "output": "done" }),
        ),
        (
            call("shell_call", "action"),
            Ok("done"),
            json!({
                "type": "shell_call_output",
                "call_id": "c",
                "output": [{ "stdout": "done", "stderr": "", "outcome": exit(0) }],
            }),
        ),
        (
            call("shell_call", "action"),
            Err("no"),
            json!({
                "type": "shell_call_output",
                "call_id": "c",
                "output": [{ "stdout": "", "stderr": "no", "outcome": exit(1) }],
            }),
        ),
        (
            call("local_shell_call", "action"),
            Ok("done"),
            json!({ "type": "local_shell_call_output", "id": "c", "output": "done" }),
        ),
        (
            call("apply_patch_call", "operation"),
            Err("no"),
            json!({
                "type": "apply_patch_call_output",
                "call_id": "c",
                "status": "failed",
                "output": "no",
            }),
        ),
        (
            call("computer_call", "action"),
            Ok("data:,"),
            json!({
                "type": "computer_call_output",
                "call_id": "c",
                "output": { "type": "computer_screenshot", "image_url": "data:," },
            }),
        ),
        (
            call("tool_search_call", "arguments"),
            Ok(r#"[{"name":"f"}]"#),
            json!({
                "type": "tool_search_output",
                "call_id": "c",
                "execution": "client",
                "tools": [{ "name": "f" }],
            }),
        ),
        (
            call("mcp_approval_request", "arguments"),
            Err("no"),
            json!({
                "type": "mcp_approval_response",
                "approval_request_id": "c",
                "approve": false,
                "reason": "no",
            }),
        ),
    ] {
        assert_eq!(
            answer(&guard, &item, output).await.openai_responses(),
            expected
        );
    }
}

#[tokio::test]
async fn a_remote_mcp_call_is_not_approved_with_arguments_that_will_not_be_used() {
    let guard = Guard::builder(Gate::new(|_: &Action| Verdict::review("Large.")))
        .approver(async |_| Approval::Edit(json!({ "amount": 1 })))
        .build();
    let item = json!({
        "type": "mcp_approval_request",
        "id": "c",
        "name": "pay",
        "arguments": r#"{"amount": 900}"#,
    });
    assert_eq!(
        answer(&guard, &item, Ok("")).await.openai_responses()["approve"],
        false
    );
}

#[test]
fn an_anthropic_result_repeats_the_toolset_and_an_error_is_never_empty() {
    let block = json!({
        "type": "tool_use",
        "id": "t",
        "name": "click",
        "input": {},
        "toolset_name": "browser",
    });
    let result = ToolResult::new(&ToolCall::from_anthropic(&block), Err::<(), _>(""));
    let expected = json!({
        "type": "tool_result",
        "tool_use_id": "t",
        "content": "The tool failed.",
        "is_error": true,
        "toolset_name": "browser",
    });
    assert_eq!(result.anthropic(), expected);
}

#[test]
fn a_call_reads_back_as_it_was_written_and_a_broken_one_stays_broken() {
    let call = ToolCall::from_openai(&namespaced("crm", "get"));
    assert_eq!(
        json!(call),
        json!({ "id": "c", "name": "get", "namespace": "crm", "arguments": {} })
    );
    let broken = json!(ToolCall::from_json("pay", "{"));
    assert!(Action::from_json(broken).validate().is_err());
}

#[tokio::test]
async fn declared_tools_know_each_kind_of_definition() {
    let needs_id = json!({ "required": ["id"] });
    let definitions = [
        json!({ "type": "custom", "custom": { "name": "sql" } }),
        json!({ "type": "custom", "name": "anthropics", "input_schema": needs_id }),
        json!({ "type": "namespace", "name": "crm", "tools": [
            { "type": "function", "name": "list", "parameters": null },
            { "type": "function", "name": "get", "parameters": needs_id },
        ] }),
        json!({ "type": "shell" }),
        json!({ "type": "web_search_preview" }),
        json!({ "type": "browser_toolset_20260801" }),
    ];
    let guard = allowing_builder()
        .declared_tools(DeclaredTools::new(&definitions).unwrap())
        .build();
    let member = |toolset: &str| {
        json!({
            "type": "tool_use",
            "name": "click",
            "input": {},
            "toolset_name": toolset,
        })
    };
    for (item, expected) in [
        (custom("sql", "SELECT 1"), None),
        (namespaced("crm", "list"), None),
        (json!({ "type": "shell_call", "action": {} }), None),
        (member("browser"), None),
        (json!({ "name": "sql", "arguments": {} }), Some("schema")),
        (json!({ "name": "anthropics", "input": {} }), Some("schema")),
        (namespaced("crm", "get"), Some("schema")),
        (namespaced("other", "list"), Some("undeclared_tool")),
        (json!({ "name": "list" }), Some("undeclared_tool")),
        (
            json!({ "type": "apply_patch_call", "operation": {} }),
            Some("undeclared_tool"),
        ),
        (member("computer"), Some("undeclared_tool")),
    ] {
        let blocked = answer(&guard, &item, Ok("")).await.blocked;
        assert_eq!(
            blocked.as_ref().and_then(|blocked| blocked.rules().next()),
            expected,
            "{item}"
        );
    }
}

#[test]
fn a_definition_that_is_not_understood_is_refused() {
    for (definition, why) in [
        (json!({ "type": "teleport" }), "no `name`"),
        (
            json!({ "name": "pay", "schema": { "required": ["amount"] } }),
            "under `schema`",
        ),
    ] {
        let error = DeclaredTools::new([&definition]).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}

#[test]
fn a_reference_is_not_fetched_even_where_the_library_could() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let schema = json!({ "$ref": reqwest::Url::from_file_path(&file).unwrap().as_str() });
    assert!(
        jsonschema::validator_for(&schema).is_ok(),
        "this build can fetch it"
    );
    assert!(DeclaredTools::new([&json!({ "name": "a", "parameters": schema })]).is_err());
}
