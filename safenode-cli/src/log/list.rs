//! Prints a log's lines, for people or as JSON.

use std::io::{self, Write};

use safenode_sdk::log::{EndRecord, Record};
use safenode_sdk::redact::printable;
use serde::Serialize;

use crate::terminal::{Fate, Palette};

pub fn write_decision(out: &mut impl Write, palette: Palette, record: &Record) -> io::Result<()> {
    let fate = Fate {
        permitted: record.permitted,
        cause: record.cause,
        degraded: record.degraded,
        approved: record.approved,
    };
    let decision = palette.decision(record.decision);
    write!(
        out,
        "{}  {decision} {}{fate}",
        printable(&record.time),
        printable(&record.tool)
    )?;
    if record.action != record.tool {
        write!(out, "  as {}", printable(&record.action))?;
    }
    for (label, values) in [
        ("server", record.server.as_slice()),
        ("run", record.run.as_slice()),
        ("user", record.user.as_slice()),
        ("tenant", record.tenant.as_slice()),
        ("rule", &record.rules),
        ("approved by", &record.approved_by),
        ("rejected by", record.rejected_by.as_slice()),
        ("trace", record.trace_id.as_slice()),
        ("error", record.error.as_slice()),
    ] {
        for value in values {
            write!(out, "  {label} {}", printable(value))?;
        }
    }
    for text in record.reasons.iter().chain(&record.excerpt) {
        write!(out, "  {}", printable(text))?;
    }
    writeln!(out)
}

pub fn write_end(out: &mut impl Write, record: &EndRecord) -> io::Result<()> {
    let time = printable(&record.time);
    let action = printable(&record.action);
    write!(
        out,
        "{time}  ended  {action} ({} after {} ms)",
        record.ended, record.elapsed_ms
    )?;
    if let Some(message) = &record.message {
        write!(out, "  {}", printable(message))?;
    }
    writeln!(out)
}

/// Writes one line of JSON. JSON leaves some characters raw that a terminal obeys, so those are
/// escaped too.
pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(value)?;
    if is_printable(&json) {
        return writeln!(out, "{json}");
    }
    for c in json.chars() {
        if is_printable(c.encode_utf8(&mut [0; 4])) {
            write!(out, "{c}")?;
        } else {
            write!(out, "\\u{:04x}", u32::from(c))?;
        }
    }
    writeln!(out)
}

fn is_printable(text: &str) -> bool {
    printable(text).len() == text.len()
}
