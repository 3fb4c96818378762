//! How a tool ended, by what each host says after it.

use safenode_sdk::Ending;
use serde_json::Value;

use super::host::{Event, Host, Stage};

/// The fields that hold a tool's result. Cursor's hold JSON text.
const RESULT_FIELDS: &[&str] = &[
    "tool_response",
    "toolResult",
    "tool_result",
    "tool_output",
    "result_json",
];

/// The ending, or `None` if the tool did not run or the host does not say.
pub fn of(event: &Event) -> Option<Ending> {
    if event.stage == Stage::AfterFailure {
        let was_refused = event.text("/failure_type") == Some("permission_denied");
        return (!was_refused).then_some(Ending::Failed);
    }
    let mut result = RESULT_FIELDS
        .iter()
        .find_map(|field| event.fields.get(field));
    let parsed: Option<Value>;
    if event.host == Host::Cursor
        && let Some(Value::String(text)) = result
    {
        parsed = serde_json::from_str(text).ok();
        result = parsed.as_ref();
    }
    let result = result.unwrap_or(&Value::Null);
    let exit_status = exit_status(event, result);
    let hides_status = event.name() == "afterShellExecution"
        || (event.host == Host::Codex && event.text("/tool_name") == Some("Bash"));
    if reports_failure(event.host, result) || exit_status.is_some_and(|status| status != 0) {
        return Some(Ending::Failed);
    }
    (exit_status.is_some() || !hides_status).then_some(Ending::Succeeded)
}

fn reports_failure(host: Host, result: &Value) -> bool {
    let is_set = |field: &&str| result.get(field) == Some(&Value::Bool(true));
    let flags = [
        "isError",
        "is_error",
        "interrupted",
        "rejected",
        "permissionDenied",
    ];
    let kind = result.get("resultType").or(result.get("result_type"));
    let has_error = result.get("error").is_some_and(|error| !error.is_null());
    flags.iter().any(is_set)
        || result.get("success") == Some(&Value::Bool(false))
        || (host == Host::Copilot && kind.is_some_and(|kind| kind != "success"))
        || (matches!(host, Host::Gemini | Host::Cursor) && has_error)
}

/// Gemini CLI and Copilot CLI call any finished command a success, and put its status in the text.
fn exit_status(event: &Event, result: &Value) -> Option<i64> {
    if let Some(status) = result.get("exitCode").or(result.get("exit_code")) {
        return status.as_i64();
    }
    let status = match event.host {
        Host::Gemini if event.text("/tool_name") == Some("run_shell_command") => {
            let text = result.get("llmContent")?.as_str()?;
            text.rsplit_once("\nExit Code: ")?.1.lines().next()?
        }
        Host::Copilot => {
            let text = result
                .get("textResultForLlm")
                .or(result.get("text_result_for_llm"))?;
            let last_line = text.as_str()?.lines().next_back()?;
            last_line.strip_suffix('>')?.rsplit_once(" exit code ")?.1
        }
        _ => return None,
    };
    status.trim().parse().ok()
}
