//! The rig hook, with a scripted model.

use rig_agent::agent::AgentBuilder;
use rig_agent::test_utils::{
    MockAddTool, MockCompletionModel, MockImageOutputTool, MockSubtractTool, MockTurn,
};
use rig_core::message::AssistantContent;
use safenode_guard::rig::GuardHook;
use safenode_guard::{Guard, Run};
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Gate, Verdict};
use safenode_tests::Counter;
use serde_json::json;

use crate::guard::allowing_builder;

/// Plays the turns, and gives all that the model was told, as JSON.
pub async fn play(run: impl Into<Run>, mut turns: Vec<MockTurn>) -> String {
    turns.push(MockTurn::text("done"));
    let model = MockCompletionModel::from_turns(turns);
    let agent = AgentBuilder::new(model.clone())
        .tool(MockAddTool)
        .tool(MockSubtractTool)
        .tool(MockImageOutputTool)
        .add_hook(GuardHook::new(run))
        .build();
    agent.prompt("Go.").max_turns(5).await.unwrap();
    serde_json::to_string(&model.requests().pop().unwrap().chat_history).unwrap()
}

#[tokio::test]
async fn a_blocked_call_is_skipped_with_its_reason_and_a_permitted_one_gets_the_checked_arguments()
{
    let policy =
        ScriptedPolicy::always(Verdict::warn("Careful.")).once(Verdict::deny("No sums today."));
    let finished = Counter::default();
    let counter = finished.clone();
    let guard = Guard::builder(Gate::new(policy.clone()))
        .before(|call| {
            call.arguments_mut()["y"] = 7000.into();
            Ok(())
        })
        .after(move |_, _| {
            counter.add();
            Ok(())
        });
    let turns = vec![
        MockTurn::tool_call("c1", "add", json!({ "x": 100, "y": 1 })),
        MockTurn::tool_call("c2", "add", json!({ "x": 200, "y": 1 })),
    ];
    let told = play(guard.build(), turns).await;
    assert!(
        told.contains("No sums today.") && !told.contains("7100"),
        "{told}"
    );
    assert!(
        told.contains("7200") && told.contains("Policy warning. Careful."),
        "{told}"
    );
    assert_eq!(policy.seen().len(), 2);
    assert_eq!(finished.get(), 1);
}

#[tokio::test]
async fn the_calls_of_one_turn_are_one_step_and_cannot_wait_for_each_other() {
    let run = allowing_builder()
        .only_after("subtract", "add")
        .max_steps(2)
        .build()
        .start("r");
    let call = |id: &str, name: &str, x: u32| {
        let name = name.try_into().unwrap();
        AssistantContent::tool_call(id, name, json!({ "x": x, "y": 1 }))
    };
    let turns = vec![
        MockTurn::from_contents([call("c1", "add", 7000), call("c2", "subtract", 8000)]),
        MockTurn::from_contents([call("c3", "subtract", 9000), call("c4", "add", 6000)]),
    ];
    let told = play(run.clone(), turns).await;
    assert!(
        told.contains("Call `add` first") && !told.contains("7999"),
        "{told}"
    );
    assert!(told.contains("8999") && told.contains("6001"), "{told}");
    assert_eq!(run.usage().steps, 2);
}

#[tokio::test]
async fn a_warning_leaves_an_image_an_image() {
    let guard = Guard::new(Gate::new(ScriptedPolicy::always(Verdict::warn("Careful."))));
    let told = play(
        guard,
        vec![MockTurn::tool_call("c1", "image_output", json!({}))],
    )
    .await;
    // Inside a text, the quotes would be escaped.
    assert!(told.contains(r#"{"type":"image""#), "{told}");
    assert!(told.contains("Policy warning. Careful."), "{told}");
}
