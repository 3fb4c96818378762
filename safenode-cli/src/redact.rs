//! `safenode redact`

use std::io::{self, BufRead, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use memchr::{memmem, memrchr};
use safenode_sdk::json;
use safenode_sdk::redact::{Counts, Redactor};

use crate::input::{self, Arrays, Input, LARGEST_ITEM, Values};
use crate::terminal;

/// How much printed text is scanned again, for a cue word or a name on an earlier line.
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
    let input = input::open(args.file.as_deref())?;
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let counts = if args.text {
        redact_text(input, &mut out)?
    } else {
        redact_values(input, &mut out)?
    };
    out.flush()?;

    let found: Vec<String> = counts
        .iter()
        .map(|(kind, count)| format!("{count} {kind}"))
        .collect();
    if found.is_empty() {
        terminal::note("redacted nothing");
    } else {
        terminal::note(format_args!("redacted {}", found.join(", ")));
    }
    Ok(0)
}

fn redact_values(input: Input, out: &mut impl Write) -> Result<Counts> {
    let mut values = Values::new(input, Arrays::Whole);
    let mut counts = Counts::default();
    let mut line = Vec::new();
    while let Some(item) = values.next()? {
        let value = match json::parse(item.json) {
            Ok(value) => value,
            Err(error) if error.is_data() => bail!(item.explain(&error)),
            Err(error) => bail!("{}; for plain text, use --text", item.explain(&error)),
        };
        line.clear();
        for (kind, count) in Redactor::new().write_json(&value, &mut line)?.iter() {
            counts.add(kind, count);
        }
        line.push(b'\n');
        out.write_all(&line)?;
        if values.may_wait() {
            out.flush()?;
        }
    }
    Ok(counts)
}

/// The text that has been read and is still needed.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    /// How many of them are printed already, and are there only as context.
    printed: usize,
    counts: Counts,
}

fn redact_text(mut input: Input, out: &mut impl Write) -> Result<Counts> {
    let mut window = Window::default();
    loop {
        let fresh = input.fill_buf()?;
        if fresh.is_empty() {
            window.print_up_to(window.bytes.len(), out)?;
            return Ok(window.counts);
        }
        let lines_end = memrchr(b'\n', fresh).map(|at| window.bytes.len() + at + 1);
        window.bytes.extend_from_slice(fresh);
        input.consume(input.buffer().len());
        if window.bytes.len() > LARGEST_ITEM {
            bail!("a line is over 64 MiB");
        }
        if let Some(end) = lines_end {
            let (lines, _) = window.bytes.split_at(end);
            window.print_up_to(before_open_key(lines), out)?;
        }
    }
}

impl Window {
    fn print_up_to(&mut self, end: usize, out: &mut impl Write) -> Result<()> {
        if end <= self.printed {
            return Ok(());
        }
        let (ready, _) = self.bytes.split_at(end);
        let text = match str::from_utf8(ready) {
            Ok(text) if !text.contains('\0') => text,
            _ => bail!(
                "the input is not UTF-8 text; save it as UTF-8, or as UTF-16 with a byte order mark"
            ),
        };
        let mut printed = self.printed;
        for span in Redactor::new().scan_text(text) {
            if span.range.end <= self.printed {
                continue;
            }
            let before = text.get(printed..span.range.start).unwrap_or_default();
            write!(out, "{before}[REDACTED:{}]", span.kind)?;
            self.counts.add(span.kind, 1);
            printed = span.range.end;
        }
        out.write_all(text.get(printed..).unwrap_or_default().as_bytes())?;
        out.flush()?;

        let dropped = text.floor_char_boundary(end.saturating_sub(OVERLAP));
        self.printed = end - dropped;
        self.bytes.drain(..dropped);
        Ok(())
    }
}

/// How much of `lines` can be printed without cutting a private key in two.
fn before_open_key(lines: &[u8]) -> usize {
    let label_start = match memmem::rfind(lines, b"PRIVATE KEY") {
        Some(start) if lines.len() - start < LONGEST_KEY => start,
        _ => return lines.len(),
    };
    let (before_label, _) = lines.split_at(label_start);
    let line_start = memrchr(b'\n', before_label).map_or(0, |at| at + 1);
    let (_, line) = before_label.split_at(line_start);
    let is_open = memmem::rfind(line, b"BEGIN") > memmem::rfind(line, b"END");
    if is_open { line_start } else { lines.len() }
}
