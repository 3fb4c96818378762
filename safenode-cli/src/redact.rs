//! `safenode redact`

use std::io::{self, BufRead, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use memchr::{memmem, memrchr};
use safenode_sdk::json;
use safenode_sdk::redact::{Counts, Redactor};

use crate::input::{self, Arrays, Input, LARGEST_ITEM, Values};
use crate::terminal;

/// How much text that is already printed is scanned again, for a cue word or a name on an earlier line.
const OVERLAP: usize = 512;
/// How much text is held back while a private key's block is open.
const LONGEST_KEY: usize = 256 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// JSON values, or with --text any text [default: standard input]
    file: Option<PathBuf>,
    /// Read plain text, and change nothing in it but the secrets
    #[arg(long)]
    text: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let (input, mut out) = (
        input::open(args.file.as_deref())?,
        BufWriter::with_capacity(64 << 10, io::stdout().lock()),
    );
    let mut counts = Counts::default();
    if args.text {
        text(input, &mut out, &mut counts)
    } else {
        values(input, &mut out, &mut counts)
    }?;
    out.flush()?;
    let found: Vec<_> = counts
        .iter()
        .map(|(kind, count)| format!("{count} {kind}"))
        .collect();
    terminal::note(format_args!(
        "redacted {}",
        if found.is_empty() {
            "nothing".into()
        } else {
            found.join(", ")
        }
    ));
    Ok(0)
}

fn values(input: Input, out: &mut impl Write, counts: &mut Counts) -> Result<()> {
    let (mut values, mut line) = (Values::new(input, Arrays::Whole), Vec::new());
    while let Some(item) = values.next()? {
        let hint = |error: &serde_json::Error| {
            if error.is_data() {
                ""
            } else {
                "; for plain text, use --text"
            }
        };
        let value = json::parse(item.json)
            .map_err(|error| anyhow!("{}{}", item.explain(&error), hint(&error)))?;
        line.clear();
        Redactor::new()
            .write_json(&value, &mut line)?
            .iter()
            .for_each(|(kind, count)| counts.add(kind, count));
        line.push(b'\n');
        out.write_all(&line)?;
        if values.may_wait() {
            out.flush()?;
        }
    }
    Ok(())
}

fn text(mut input: Input, out: &mut impl Write, counts: &mut Counts) -> Result<()> {
    // `buffer` starts with `printed` bytes that are there only as context.
    let (mut buffer, mut printed) = (Vec::new(), 0);
    loop {
        let fresh = input.fill_buf()?;
        let (at_end, line_end) = (
            fresh.is_empty(),
            memrchr(b'\n', fresh).map(|at| buffer.len() + at + 1),
        );
        buffer.extend_from_slice(fresh);
        input.consume(input.buffer().len());
        if buffer.len() > LARGEST_ITEM {
            bail!("a line is over 64 MiB");
        }
        let ready = if at_end {
            buffer.len()
        } else {
            line_end.map_or(0, |end| {
                before_open_key(buffer.get(..end).unwrap_or_default())
            })
        };
        if ready > printed {
            let text = str::from_utf8(buffer.get(..ready).unwrap_or_default())
                .ok()
                .filter(|text| !text.contains('\0'));
            let text =
                text.context("the input is not UTF-8 text; save it as UTF-8, or as UTF-16 with a byte order mark")?;
            let context = printed;
            for span in Redactor::new()
                .scan_text(text)
                .into_iter()
                .filter(|span| span.range.end > context)
            {
                write!(
                    out,
                    "{}[REDACTED:{}]",
                    text.get(printed..span.range.start).unwrap_or_default(),
                    span.kind
                )?;
                counts.add(span.kind, 1);
                printed = span.range.end;
            }
            out.write_all(text.get(printed..).unwrap_or_default().as_bytes())?;
            out.flush()?;
            let dropped = text.floor_char_boundary(ready.saturating_sub(OVERLAP));
            printed = ready - dropped;
            buffer.drain(..dropped);
        }
        if at_end {
            return Ok(());
        }
    }
}

/// How much of `lines` can be printed without cutting a private key in two.
fn before_open_key(lines: &[u8]) -> usize {
    let Some(label) =
        memmem::rfind(lines, b"PRIVATE KEY").filter(|at| lines.len() - at < LONGEST_KEY)
    else {
        return lines.len();
    };
    let front = lines.get(..label).unwrap_or_default();
    let line = memrchr(b'\n', front).map_or(0, |at| at + 1);
    let last = |word: &[u8]| memmem::rfind(front.get(line..).unwrap_or_default(), word);
    if last(b"BEGIN") > last(b"END") {
        line
    } else {
        lines.len()
    }
}
