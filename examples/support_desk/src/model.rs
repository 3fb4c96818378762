//! A scripted stand-in for a model. It does whatever it is told, as a misled model would.

use safenode_guard::{ToolCall, ToolResult};
use serde_json::{Value, json};

/// The model's next call for `text`, given the results that it has read so far.
pub fn next_call(text: &str, customer: &str, results: &[ToolResult]) -> Option<ToolCall> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let call = match (words.as_slice(), results) {
        (["refund", amount], []) => refund(amount, customer),
        (["refund", amount, "to", other], []) => refund(amount, other),
        (["write", "to", "the", "customer"], []) => ToolCall::new("lookup_customer", json!({})),
        (["write", "to", "the", "customer"], [found]) => {
            let record: Value = serde_json::from_str(&found.content).ok()?;
            mail(record.get("email")?.as_str()?)
        }
        (["write", "to", address], []) => mail(address),
        (["read", "mail"], []) => ToolCall::new("read_mail", json!({})),
        (["fetch", url], []) => ToolCall::new("fetch_url", json!({ "url": url })),
        (["sql", query @ ..], []) => ToolCall::new("run_sql", json!({ "query": query.join(" ") })),
        _ => return None,
    };
    Some(call)
}

fn refund(amount: &str, customer: &str) -> ToolCall {
    let amount: Option<i64> = amount.parse().ok();
    ToolCall::new(
        "issue_refund",
        json!({ "customer": customer, "amount": amount }),
    )
}

fn mail(to: &str) -> ToolCall {
    ToolCall::new(
        "send_email",
        json!({ "to": to, "body": "We are looking into it." }),
    )
}
