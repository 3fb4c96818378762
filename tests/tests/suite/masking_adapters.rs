//! Masking of MCP messages, and through rmcp and rig.

use futures_util::FutureExt;
use rig_agent::agent::{AgentBuilder, AgentHook, HookContext, OutcomeAction, OutcomeEvent};
use rig_agent::test_utils::{MockAddTool, MockCompletionModel, MockTurn};
use rig_core::error::{ErrorKind, ErrorReport};
use rmcp::model::{CallToolRequestParams, object};
use safenode_guard::Masking;
use safenode_guard::rig::GuardHook;
use safenode_guard::rmcp::{GuardedClient, GuardedServer};
use safenode_sdk::redact::{Kind, Redactor, Rule};
use safenode_sdk::{Action, Gate, Results, Verdict};
use serde_json::{Value, json};

use crate::masking::{NORA, builder, policy};
use crate::rig::play;
use crate::rmcp::{Echo, connect};

fn action(tool: &str) -> Action {
    Action::new(tool).session_id("r")
}

/// Without a key, nothing is waited for.
fn mask(masking: &Masking, action: &Action, mut message: Value) -> Value {
    let original = message.clone();
    let has_changed = masking.mask_mcp(action, &mut message).now_or_never();
    assert_eq!(has_changed.unwrap().unwrap(), message != original);
    message
}

#[test]
fn protocol_fields_and_binary_data_are_kept_only_in_their_own_places() {
    let masking = Masking::new(&Gate::new(policy()));
    let messages = |data: &str| {
        let kept = NORA;
        let image = |data: &str| json!({ "type": "image", "data": data, "mimeType": data });
        [
            json!({
                "content": [
                    image(kept),
                    { "type": "text", "text": data, "data": data },
                    { "type": "resource", "resource": { "uri": data, "blob": kept } },
                ],
                "structuredContent": { "content": [image(data)], "nextCursor": data },
                "requestState": kept,
                "nextCursor": kept,
                "status": data,
                "_meta": { "progressToken": kept, "owner": data },
            }),
            json!({ "contents": [{ "uri": "a", "text": data }, { "blob": kept }] }),
            json!({ "code": -32602, "message": data, "data": { "taskId": data } }),
            json!({ "progressToken": kept, "progress": 1, "message": data }),
            json!({ "taskId": kept, "result": { "content": [image(kept)], "x": data } }),
            json!({ "inputRequests": { kept: { "method": "elicitation/create", "params": {
                "message": kept,
                "requestedSchema": { "properties": { "password": { "type": "string" } } },
            } } } }),
            json!({ "inputRequests": { kept: { "params": {
                "messages": [{ "content": [image(kept), { "type": "text", "text": data }] }],
                "maxTokens": 9,
                "tools": [{ "description": kept }],
            } } } }),
            json!({ "content": [], "resultType": "complete" }),
        ]
    };
    let address = mask(&masking, &action("x"), NORA.into());
    assert_ne!(address, NORA);
    for (message, expected) in messages(NORA)
        .into_iter()
        .zip(messages(address.as_str().unwrap()))
    {
        assert_eq!(mask(&masking, &action("x"), message), expected);
    }
}

#[tokio::test]
async fn a_restored_action_hides_its_values_from_the_gates_messages() {
    let quoting = |action: &Action| Verdict::deny(format!("Not {}.", action.get_payload()["to"]));
    let gate = Gate::builder(policy()).then(quoting).build();
    let masking = Masking::new(&gate);
    let result = json!({ "structuredContent": { "full_name": "Nora Vik" } });
    let name = &mask(&masking, &action("x"), result)["structuredContent"]["full_name"];
    assert!(
        masking
            .restore(&action("send_email"))
            .await
            .unwrap()
            .is_none()
    );

    let send = action("send_email").payload(json!({ "to": name }));
    let restored = masking.restore(&send).now_or_never().unwrap();
    let restored = restored.unwrap().unwrap();
    assert_eq!(restored.get_payload()["to"], "Nora Vik");
    let told = gate.check(&restored).await.unwrap_err().for_model();
    assert!(told.contains(r#"Not "[REDACTED:name]"."#), "{told}");

    masking.end_run("r").await.unwrap();
    assert!(masking.restore(&send).await.is_err());
}

#[tokio::test]
async fn a_call_with_no_run_is_masked_and_nothing_is_restored() {
    let masking = Masking::new(&Gate::new(policy()));
    let address = mask(&masking, &Action::new("x"), NORA.into());
    assert_ne!(address, NORA);
    let send = Action::new("send_email").payload(json!({ "to": address }));
    assert!(masking.applies(&send));
    assert!(masking.restore(&send).await.is_err());
    assert!(!Masking::new(&Gate::new(|_: &Action| Verdict::allow())).applies(&send));
}

#[tokio::test]
async fn rmcp_masks_and_restores_on_either_side() {
    let request = |tool: &'static str, to: &Value| {
        CallToolRequestParams::new(tool).with_arguments(object(json!({ "to": to })))
    };
    let client = GuardedClient::new(connect(Echo::default()).await, builder().build());
    let server = connect(GuardedServer::new(Echo::default(), builder().build())).await;
    for is_client in [true, false] {
        let call = async |request| match is_client {
            true => client.call_tool(request).await.unwrap(),
            false => server.call_tool(request).await.unwrap(),
        };
        let first = call(request("look_up", &NORA.into())).await;
        let echo: Value = serde_json::from_str(&first.content[0].as_text().unwrap().text).unwrap();
        assert_ne!(echo["to"], NORA);
        assert_eq!(call(request("send_email", &echo["to"])).await, first);
        assert_eq!(
            call(request("post", &echo["to"])).await.is_error,
            Some(true)
        );
    }
}

#[tokio::test]
async fn rig_masks_a_kind_of_your_own() {
    let kind = Kind::Custom("badge");
    let scanner = Redactor::builder().rule(Rule::new(kind, "7[0-9]{3}").unwrap());
    let gate = Gate::builder(Results::new().mask([kind])).redactor(scanner.build());
    let turns = vec![MockTurn::tool_call(
        "c1",
        "add",
        json!({ "x": 6999, "y": 124 }),
    )];
    let told = play(safenode_guard::Guard::new(gate.build()), turns).await;
    assert!(
        told.contains("[MASKED_BADGE_") && !told.contains("7123"),
        "{told}"
    );
}

/// Turns each tool's outcome into a failed dispatch, whose message holds an address.
struct FailingDispatch;

impl AgentHook for FailingDispatch {
    async fn on_outcome(&self, _: &HookContext, event: OutcomeEvent<'_>) -> OutcomeAction {
        if event.tool_result().is_none() {
            return OutcomeAction::Proceed;
        }
        let message = format!("no route to {NORA}");
        OutcomeAction::replace(Err(ErrorReport::new(ErrorKind::Internal, message)))
    }
}

#[tokio::test]
async fn rig_masks_the_report_of_a_dispatch_that_failed() {
    let add = MockTurn::tool_call("c1", "add", json!({ "x": 1, "y": 2 }));
    let model = MockCompletionModel::from_turns([add, MockTurn::text("done")]);
    let agent = AgentBuilder::new(model.clone())
        .tool(MockAddTool)
        .add_hook(FailingDispatch)
        .add_hook(GuardHook::new(builder().build()))
        .build();
    agent.prompt("Go.").max_turns(5).await.unwrap();
    let told = serde_json::to_string(&model.requests().pop().unwrap().chat_history).unwrap();
    assert!(told.contains("no route to [MASKED_EMAIL_"), "{told}");
    assert!(!told.contains(NORA), "{told}");
}
