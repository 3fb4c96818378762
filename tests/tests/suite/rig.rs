//! The rig hook, with a scripted model.

use rig_agent::agent::AgentBuilder;
use rig_agent::test_utils::{MockAddTool, MockCompletionModel, MockTurn};
use safenode_guard::Guard;
use safenode_guard::rig::GuardHook;
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Gate, Verdict};
use safenode_tests::Counter;
use serde_json::json;

#[tokio::test]
async fn a_blocked_call_is_skipped_with_its_reason_and_a_permitted_one_gets_the_checked_arguments()
{
    let (policy, finished) = (
        ScriptedPolicy::always(Verdict::warn("Careful.")).once(Verdict::deny("No sums today.")),
        Counter::default(),
    );
    let counter = finished.clone();
    let guard = Guard::builder(Gate::new(policy.clone()))
        .before(|call| (call.arguments_mut()["y"] = 7000.into(), Ok(())).1)
        .after(move |_, _| (counter.add(), Ok(())).1);
    let turns = [
        MockTurn::tool_call("c1", "add", json!({ "x": 100, "y": 1 })),
        MockTurn::tool_call("c2", "add", json!({ "x": 200, "y": 1 })),
        MockTurn::text("done"),
    ];
    let model = MockCompletionModel::from_turns(turns);
    let agent = AgentBuilder::new(model.clone())
        .tool(MockAddTool)
        .add_hook(GuardHook::new(guard.build()))
        .build();
    agent.prompt("Add.").max_turns(5).await.unwrap();

    let told = serde_json::to_string(&model.requests().pop().unwrap().chat_history).unwrap();
    assert!(
        told.contains("No sums today.")
            && !told.contains("7100")
            && told.contains("7200\\nPolicy warning. Careful."),
        "{told}"
    );
    assert_eq!((policy.seen().len(), finished.get()), (2, 1));
}
