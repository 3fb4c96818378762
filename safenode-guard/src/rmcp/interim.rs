//! Masks what passes between a call and its result: a task's status, and requests for input.

use rmcp::ErrorData;
use safenode_sdk::Action;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Run;

/// Stands for the run where there is no call at hand.
pub(super) fn any_call(run: &Run) -> Action {
    Action::new("mcp").caller(&run.caller)
}

/// Masks a message that is not yet a call's result.
pub(super) async fn mask<T: Serialize + DeserializeOwned>(
    run: &Run,
    message: T,
) -> Result<T, ErrorData> {
    let mut value = serde_json::to_value(&message).map_err(withheld)?;
    let action = any_call(run);
    let masking = run.shared.masking.mask_mcp(&action, &mut value);
    if !masking.await.map_err(withheld)? {
        return Ok(message);
    }
    serde_json::from_value(value).map_err(withheld)
}

/// Refuses the client's input for the server if it holds a placeholder.
pub(super) fn vet_input(run: &Run, input: &impl Serialize) -> Result<(), ErrorData> {
    let input = serde_json::to_value(input).map_err(withheld)?;
    let vetted = run.shared.masking.vet_input(&any_call(run), &input);
    vetted.map_err(|error| ErrorData::invalid_params(error.to_string(), None))
}

/// The cause is left out, since it could quote the message.
fn withheld<Cause>(_: Cause) -> ErrorData {
    ErrorData::internal_error("the message could not be masked, and was withheld", None)
}
