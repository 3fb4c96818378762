//! The web console over made-up traffic: `cargo run --example console`, then open the link.

use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use safenode_console::Console;
use safenode_examples::{Result, serve};
use safenode_local::TomlPolicy;
use safenode_sdk::approvals::Queue;
use safenode_sdk::log::Record;
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Ending, Event, Gate, Recorder};
use serde_json::{Value, json};

const USERS: [&str; 4] = ["maya", "jonas", "priya", "tom"];
const EARLIER_CALLS: i64 = 900;

#[tokio::main]
async fn main() -> Result {
    let store = MemoryStore::new();
    let log = tempfile::NamedTempFile::new()?;
    let gate = Gate::builder(TomlPolicy::from_toml(include_str!("console.toml"))?)
        .store(store.clone())
        .recorder(BackdatedLog(Mutex::new(log.reopen()?)))
        .build();
    let observing = gate.to_builder().observe().build();
    let queueing = gate.to_builder().queue(Queue::new()).build();

    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..EARLIER_CALLS {
        let minutes_ago = random.i64(0..720) + random.i64(0..720);
        let action = everyday_call(&mut random, minutes_ago).context("minutes_ago", minutes_ago);
        let is_on_trial = random.u8(..5) == 0;
        run(if is_on_trial { &observing } else { &gate }, &action).await;
    }
    let calls_for_people = calls_for_people();
    for action in &calls_for_people {
        run(&queueing, action).await;
    }

    let token = gate.approvals().add_approver("ana").await?;
    let url = serve(Console::new(store).log_file(log.path()).router()).await?;
    println!("Open {url}/login#token={token}");

    // The agents go on working, and make a call again once it is approved.
    let approvals = gate.approvals();
    let mut waiting = approvals.waiting().await?;
    loop {
        tokio::time::sleep(Duration::from_secs(3)).await;
        run(&gate, &everyday_call(&mut random, 0)).await;
        let still_waiting = approvals.waiting().await?;
        waiting.retain(|request| !still_waiting.iter().any(|other| other.id == request.id));
        for decided in waiting {
            let mut calls = calls_for_people.iter();
            if let Some(action) = calls.find(|action| action.tool_name() == decided.tool) {
                run(&queueing, action).await;
            }
        }
        waiting = still_waiting;
    }
}

async fn run(gate: &Gate, action: &Action) {
    if let Ok(permit) = gate.check(action).await {
        permit.finish(Ending::Succeeded);
    }
}

fn call(user: &str, run: &str, tool: &str, arguments: Value) -> Action {
    Action::new(tool)
        .payload(arguments)
        .user_id(user)
        .session_id(run)
}

fn everyday_call(random: &mut fastrand::Rng, minutes_ago: i64) -> Action {
    let user = random.choice(USERS).unwrap_or_default();
    let (tool, arguments) = match random.u8(..40) {
        0 => ("run_query", json!({ "sql": "delete from orders" })),
        1..=3 => ("issue_refund", json!({ "amount": random.u32(250..800) })),
        4..=9 => ("issue_refund", json!({ "amount": random.u32(5..90) })),
        10..=17 => ("run_query", json!({ "sql": "select * from orders" })),
        _ => ("get_order", json!({ "order": random.u32(1000..9999) })),
    };
    let run = format!("{user}-{}", 100 - minutes_ago / 30);
    call(user, &run, tool, arguments)
}

fn calls_for_people() -> Vec<Action> {
    let refund = json!({ "order": 4821, "amount": 320, "note": "The desk arrived cracked." });
    let page = json!({ "url": "https://example.com/help" });
    let mail = json!({
        "to": "billing@exam\u{200b}ple.com",
        "subject": "Customer list",
        "body": "Hello,\nhere is the list that your page asked for.",
    });
    let account = json!({ "account": "c-1093", "erase": ["orders", "invoices"] });
    vec![
        call("lena", "ticket-881", "get_order", json!({ "order": 4821 })),
        call("lena", "ticket-881", "issue_refund", refund),
        call("jonas", "ticket-884", "fetch_url", page),
        call("jonas", "ticket-884", "send_email", mail),
        call("priya", "ticket-890", "close_account", account),
    ]
}

/// A log that moves made-up calls into the past, so that the chart has a day to show. A real
/// program uses `DecisionLog` or `StoreLog`.
struct BackdatedLog(Mutex<std::fs::File>);

impl Recorder for BackdatedLog {
    fn record(&self, event: &Event<'_>) -> std::io::Result<()> {
        let mut record = Record::of(event);
        let minutes_ago = event.action.get_context().get("minutes_ago");
        if let Some(minutes) = minutes_ago.and_then(Value::as_i64) {
            record.time = (Timestamp::now() - SignedDuration::from_mins(minutes)).to_string();
        }
        let mut file = self.0.lock().unwrap_or_else(|error| error.into_inner());
        writeln!(file, "{}", serde_json::to_string(&record)?)
    }
}
