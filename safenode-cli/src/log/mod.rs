//! `safenode log`

mod stats;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use safenode_sdk::Decision;
use safenode_sdk::Glob;
use safenode_sdk::log::{ReadError, Reader, Record};
use safenode_sdk::redact::printable;

use self::stats::Stats;
use crate::terminal::{self, Palette};
use crate::{gate, input};

#[derive(clap::Args)]
pub struct Args {
    /// A file written by --log or a DecisionLog, or - for standard input
    file: PathBuf,
    /// Only these decisions; `error` is where no policy gave one
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = ["allow", "warn", "review", "deny", "error"])]
    decision: Vec<String>,
    /// Only what was blocked, or in observe mode would have been
    #[arg(long)]
    blocked: bool,
    /// Only the tools or actions that match
    #[arg(long, value_name = "GLOB", value_parser = |text: &str| Ok::<_, String>(Glob::new(text)))]
    tool: Vec<Glob>,
    /// Only this run, by its session id
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only from this time on: 2027-01-31, 2027-01-31T09:00 (UTC unless it has an offset), or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// Only the decision with this trace id
    #[arg(long, value_name = "ID", visible_alias = "trace")]
    trace_id: Option<String>,
    /// Draw volume and outcomes, instead of listing decisions
    #[arg(long)]
    stats: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn time(text: &str) -> Result<Timestamp> {
    let civil = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    // A bare number may be a year as well as seconds.
    let ago = || {
        Timestamp::now()
            .checked_sub(
                gate::duration(text)
                    .ok()
                    .filter(|_| text.parse::<f64>().is_err())?,
            )
            .ok()
    };
    text.parse()
        .ok()
        .or_else(civil)
        .or_else(ago)
        .context("write a time such as 2027-01-31, 2027-01-31T09:00:00Z or 2h")
}

impl Args {
    fn selects(&self, record: &Record) -> bool {
        let decision = record.decision.map_or("error", Decision::name);
        let in_time = |time: Timestamp| {
            self.since.is_none_or(|since| time >= since)
                && self.until.is_none_or(|until| time < until)
        };
        (self.decision.is_empty()
            || self
                .decision
                .iter()
                .any(|wanted| wanted.eq_ignore_ascii_case(decision)))
            && (!self.blocked || record.cause.is_some())
            && (self.tool.is_empty()
                || self
                    .tool
                    .iter()
                    .any(|glob| glob.matches(&record.tool) || glob.matches(&record.action)))
            && (self.run.is_none() || self.run == record.run)
            && (self.trace_id.is_none() || self.trace_id == record.trace_id)
            && (self.since.or(self.until).is_none() || record.time.parse().is_ok_and(in_time))
    }
}

/// Streams a log's records. Damaged lines are skipped and reported.
pub fn each_record(path: &Path, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let (mut any, mut damaged, mut first_damaged) = (false, 0_u64, None);
    for record in Reader::new(input::open(Some(path))?) {
        match record {
            Ok(record) => {
                any = true;
                visit(record)?;
            }
            Err(ReadError::Damaged(line)) => {
                (damaged, first_damaged) = (damaged + 1, first_damaged.or(Some(line)))
            }
            Err(error) => return Err(error).with_context(|| path.display().to_string()),
        }
    }
    match first_damaged {
        Some(_) if !any => bail!(
            "{} is not a decision log: no line of it is a record",
            path.display()
        ),
        Some(line) => terminal::note(format_args!(
            "skipped {damaged} damaged line(s), the first at line {line}"
        )),
        None => {}
    }
    Ok(())
}

pub fn run(args: &Args) -> Result<u8> {
    let (mut out, palette, mut stats) = (
        BufWriter::with_capacity(64 << 10, io::stdout().lock()),
        Palette::new(),
        Stats::default(),
    );
    each_record(&args.file, |record| {
        match (args.selects(&record), args.stats, args.json) {
            (false, ..) => {}
            (_, true, _) => stats.add(&record),
            (_, _, true) => writeln!(out, "{}", printable_json(&record)?)?,
            _ => list(&mut out, palette, &record)?,
        }
        Ok(())
    })?;
    match (args.stats, args.json) {
        (true, true) => writeln!(out, "{}", printable_json(&stats)?)?,
        (true, false) => stats.draw(&mut out, palette)?,
        _ => {}
    }
    out.flush()?;
    Ok(0)
}

/// JSON leaves some characters raw that a terminal obeys.
fn printable_json(value: &impl serde::Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    if printable(&json).len() == json.len() {
        return Ok(json);
    }
    let escape = |c: char| {
        if printable(c.encode_utf8(&mut [0; 4])).len() == c.len_utf8() {
            c.into()
        } else {
            format!("\\u{:04x}", u32::from(c))
        }
    };
    Ok(json.chars().map(escape).collect())
}

fn list(out: &mut impl Write, palette: Palette, record: &Record) -> io::Result<()> {
    let fate = terminal::fate(
        record.permitted,
        record.cause,
        record.degraded,
        record.approved,
    );
    write!(
        out,
        "{}  {} {}{fate}",
        printable(&record.time),
        palette.decision(record.decision),
        printable(&record.tool)
    )?;
    if record.action != record.tool {
        write!(out, "  as {}", printable(&record.action))?;
    }
    for (label, value) in [
        ("run", &record.run),
        ("trace", &record.trace_id),
        ("error", &record.error),
    ] {
        value
            .iter()
            .try_for_each(|value| write!(out, "  {label} {}", printable(value)))?;
    }
    record
        .reasons
        .iter()
        .try_for_each(|reason| write!(out, "  {}", printable(reason)))?;
    writeln!(out)
}
