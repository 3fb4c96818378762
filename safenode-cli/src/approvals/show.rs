//! Prints requests. Their text is an agent's, so all of it is escaped. Only the list cuts any off.

use std::io::{self, Write};

use anyhow::Result;
use safenode_sdk::approvals::{Approvals, Request, State};
use safenode_sdk::redact::{is_invisible, visible};

use crate::terminal;

/// How many whole requests are held in memory. Each may be 1 MiB.
const READ_AT_ONCE: usize = 25;

pub async fn list(approvals: &Approvals, as_json: bool) -> Result<()> {
    let summaries = approvals.summaries().await?;
    if summaries.is_empty() {
        terminal::note("no request is waiting");
    }
    if !as_json {
        for summary in summaries {
            print_line(&format!("{}  {}", summary.id, summary.headline))?;
        }
        return Ok(());
    }
    for some in summaries.chunks(READ_AT_ONCE) {
        for request in approvals.still_waiting(some).await? {
            print_json(&request)?;
        }
    }
    Ok(())
}

/// One line on where the request stands.
pub fn standing(request: &Request, as_json: bool) -> Result<()> {
    if as_json {
        return print_json(request);
    }
    let mut line = format!("{} is {}", request.id, request.state);
    if request.state == State::Waiting {
        line.push_str(&format!(" for {} more", request.approvals_needed()));
    }
    print_line(&line)
}

pub fn whole(request: &Request, as_json: bool) -> Result<()> {
    standing(request, as_json)?;
    if as_json {
        return Ok(());
    }
    let mut rows = vec![("tool", request.title())];
    rows.extend(request.user.clone().map(|user| ("user", user)));
    rows.extend(request.tenant.clone().map(|tenant| ("tenant", tenant)));
    rows.extend(request.run.clone().map(|run| ("run", run)));
    for (label, texts) in [
        ("reason", &request.reasons),
        ("rule", &request.rules),
        ("label", &request.labels),
        ("succeeded", &request.succeeded),
    ] {
        rows.extend(texts.iter().map(|text| (label, text.clone())));
    }
    rows.push(("revision", request.revision.to_string()));
    rows.push(("expires", format!("{:.0}", request.expires)));
    for vote in &request.approvals {
        rows.push(("approved", format!("by {} at {:.0}", vote.name, vote.time)));
    }
    if let Some(no) = &request.rejection {
        let message = no.message.as_deref().unwrap_or_default();
        rows.push((
            "rejected",
            format!("by {} at {:.0}. {message}", no.name, no.time),
        ));
    }
    rows.push(("context", request.context.to_string()));
    for (label, text) in rows {
        print_line(&format!("{label:10} {text}"))?;
    }
    for line in format!("{:#}", request.arguments).split('\n') {
        print_line(line)?;
    }
    for note in request.masks.notes() {
        print_line(&note)?;
    }
    Ok(())
}

fn print_line(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", visible(line))?)
}

/// The same JSON to a program, with nothing in it that a terminal would hide.
fn print_json(request: &Request) -> Result<()> {
    let mut line = String::new();
    for character in serde_json::to_string(request)?.chars() {
        if !is_invisible(character) {
            line.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            line.push_str(&format!("\\u{unit:04x}"));
        }
    }
    Ok(writeln!(io::stdout(), "{line}")?)
}
