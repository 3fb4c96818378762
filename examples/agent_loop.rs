//! A support agent's tool calls, checked by a policy file and then by a service. It needs no
//! account, since the service is a local one.
//!
//! With `-- --live`, it asks the service that `SAFENODE_API_KEY` and `SAFENODE_BASE_URL` name.

use std::io::Write;

use safenode_examples::Result;
use safenode_guard::{Guard, Run, ToolCall};
use safenode_local::server::Server;
use safenode_local::{PolicyFile, RulePolicy};
use safenode_sdk::{Action, Client, Gate, Outcome};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result {
    let is_live = std::env::args().any(|argument| argument == "--live");
    let live = is_live.then(Client::from_env).transpose()?;
    work(live, &mut std::io::stdout()).await
}

async fn work(live: Option<Client>, out: &mut impl Write) -> Result {
    let (client, server) = match live {
        Some(client) => (client, None),
        None => {
            let rules = RulePolicy::from_json(include_str!("policy.json"))?;
            let server = Server::builder(rules).start().await?;
            (server.client().build()?, Some(server))
        }
    };
    let policy = PolicyFile::load(concat!(env!("CARGO_MANIFEST_DIR"), "/policy.toml"))?;
    let gate = Gate::builder(policy)
        .then(client.clone())
        .fail_open_for(["read_*"])
        .build();
    let guard = Guard::builder(gate)
        .context_from("send_email", "count", "/to")
        .build();
    let run = guard.start("ticket-4417");

    writeln!(out, "The agent works on a ticket:")?;
    let recipients = ["ana@example.org", "bo@example.org", "cy@example.org"];
    for (name, arguments) in [
        ("read_ticket", json!({ "id": 4417 })),
        ("send_email", json!({ "to": recipients })),
        ("issue_refund", json!({ "order": 88, "amount": 40 })),
        ("issue_refund", json!({ "order": 89, "amount": 200 })),
        ("issue_refund", json!({ "order": 89, "amount": 900 })),
        ("issue_refund", json!({ "order": 89 })),
        ("delete_customer", json!({ "id": 7 })),
    ] {
        call(&run, out, name, arguments).await?;
    }

    let note = json!({ "note": "ana@example.org paid with 4111 1111 1111 1111" });
    let request = client.preview(&Action::new("add_note").payload(&note))?;
    let request: Value = serde_json::from_str(&request)?;
    let sent = request.get("payload").unwrap_or(&Value::Null);
    writeln!(out, "\nThe tool gets     {note}")?;
    writeln!(out, "The service gets  {sent}")?;

    if let Some(server) = server {
        drop(server);
        writeln!(out, "\nThe policy service goes down:")?;
        call(&run, out, "read_ticket", json!({ "id": 4418 })).await?;
        call(&run, out, "issue_refund", json!({ "amount": 40 })).await?;
    }
    Ok(())
}

async fn call(run: &Run, out: &mut impl Write, name: &str, arguments: Value) -> Result {
    // A real tool would act here. This one reports the permit that let it.
    let tool = async |call: ToolCall| {
        call.permit()
            .map(|permit| describe(permit, "ran"))
            .unwrap_or_default()
    };
    let line = run
        .call(ToolCall::new(name, arguments), tool)
        .await
        .unwrap_or_else(|blocked| describe(&blocked, "blocked"));
    Ok(writeln!(out, "  {}", line.trim_end())?)
}

fn describe(outcome: &Outcome, fate: &str) -> String {
    let why = match outcome.error() {
        Some(_) if outcome.is_degraded() => "No verdict, and reads fail open.".into(),
        Some(error) if error.is_outage() => "No verdict, and everything else fails closed.".into(),
        Some(error) => error.to_string(),
        None => outcome.reasons().last().unwrap_or_default().to_owned(),
    };
    let decision = outcome.decision().map_or("-", |decision| decision.name());
    format!("{decision:7}{:17}{fate:9}{why}", outcome.action())
}

#[tokio::test]
async fn shows_every_decision_a_redaction_and_an_outage() {
    let mut out = Vec::new();
    work(None, &mut out).await.unwrap();
    let out = String::from_utf8(out).unwrap();
    let calls = out.lines().filter(|line| line.starts_with("  "));
    let calls: Vec<_> = calls
        .map(|line| {
            line.split_whitespace()
                .take(3)
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    let expected = [
        "allow read_ticket ran",
        "warn send_email ran",
        "allow issue_refund ran",
        "review issue_refund blocked",
        "deny issue_refund blocked",
        "deny issue_refund blocked",
        "deny delete_customer blocked",
        "- read_ticket ran",
        "- issue_refund blocked",
    ];
    assert_eq!(calls, expected);
    assert!(out.contains("[REDACTED:email] paid with [REDACTED:credit_card]"));
}
