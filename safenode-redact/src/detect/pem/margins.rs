//! Reads the lines of a private key that a tool has printed with something before each: a line
//! number, a file's name, a time or a container's name. Those margins stay.

use std::ops::Range;

use super::base64::{LONG_LINE_LEN, skip_base64};
use crate::randomness::is_random;
use crate::text::{ESC, Text, contains, is_base64};

/// How many lines in a row may hold none of the key: headers, or another program's output.
const MAX_OTHER_LINES: usize = 6;
/// How far a line's margin may differ in length from the last one's, as from `9:` to `10:`.
const MAX_DRIFT: usize = 3;

/// The key's data in the lines from `start` on, up to the next marker.
pub fn key_lines(text: Text<'_>, start: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut column = None;
    let mut other_lines = 0;
    let mut next = Some(start);
    while let Some(line_start) = next.filter(|_| other_lines <= MAX_OTHER_LINES) {
        let line = line_start..line_or_marker_end(text, line_start);
        let runs = base64_runs(text, line.clone());
        let is_long = |run: &&Range<usize>| run.len() >= LONG_LINE_LEN && is_data(text, run);
        if let Some(run) = runs.iter().rfind(is_long) {
            column = Some(run.start - line.start);
            found.push(run.clone());
            other_lines = 0;
        } else {
            let wanted_start = column.map(|column| line.start + column);
            let last = wanted_start.and_then(|start| last_of_key(text, &runs, start));
            found.extend(last);
            other_lines += 1;
        }
        next = text.past_line_break(line.end);
    }
    found
}

/// Stopping at the next marker, whatever it opens or closes, keeps the time linear.
fn line_or_marker_end(text: Text<'_>, start: usize) -> usize {
    let is_marker = |at| text.has(at, "--BEGIN ") || text.has(at, "--END ");
    let mut at = start;
    while at < text.len() && text.past_line_break(at).is_none() && !is_marker(at) {
        at += 1;
    }
    at
}

fn base64_runs(text: Text<'_>, line: Range<usize>) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut at = line.start;
    while at < line.end {
        let start = text.skip(at, line.end - at, |byte| !is_base64(byte));
        let start = text.past_escape(start).min(line.end);
        at = skip_base64(text, start);
        if at > start {
            runs.push(start..at);
        }
    }
    runs
}

/// OpenSSH's keys have long runs of `A`, which are not random.
fn is_data(text: Text<'_>, run: &Range<usize>) -> bool {
    let bytes = text.bytes(run.clone());
    let has_capital = bytes.iter().any(u8::is_ascii_uppercase);
    let is_path = bytes.contains(&b'/') && !is_random(bytes) && !contains(bytes, "AAAA");
    let first_folder = bytes.split(|byte| *byte == b'/').nth(1).unwrap_or_default();
    let is_under_root = bytes.starts_with(b"/")
        && first_folder.len() > 2
        && first_folder.iter().all(u8::is_ascii_lowercase);
    has_capital && !is_path && !is_under_root
}

/// The short line that ends a key, if one starts about where the long lines did.
fn last_of_key(text: Text<'_>, runs: &[Range<usize>], start: usize) -> Option<Range<usize>> {
    let run = runs.iter().min_by_key(|run| run.start.abs_diff(start))?;
    let closes_line =
        text.ends_line(run.end) || matches!(text.at(run.end), b'"' | b'\\' | b'$' | b'^' | ESC);
    let is_aligned = run.start.abs_diff(start) <= MAX_DRIFT;
    // A command's name is in lower case, and a line of a key almost never is.
    let bytes = text.bytes(run.clone());
    let is_like_word = bytes
        .iter()
        .all(|byte| byte.is_ascii_lowercase() || *byte == b'/');
    (is_aligned && closes_line && !is_like_word).then(|| run.clone())
}
