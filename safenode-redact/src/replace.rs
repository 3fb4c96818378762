//! Cuts the findings out of one string.

use std::borrow::Cow;

use crate::config::Config;
use crate::counts::Counts;
use crate::kind::Kind;
use crate::placeholder;
use crate::scan::scan;
use crate::scope::Scope;

/// Spare room in a copy, since a placeholder can be longer than what it replaces.
const SPARE_BYTES: usize = 32;

/// Counts each finding, and calls `on_finding` with the clean text before it and with its kind.
/// Returns the clean text after the last finding.
#[inline]
pub(crate) fn split_at_findings<'a>(
    config: &Config,
    text: &'a str,
    scope: Scope,
    counts: &mut Counts,
    mut on_finding: impl FnMut(&str, Kind),
) -> &'a str {
    let mut clean_start = 0;
    scan(config, text, scope, &mut |span| {
        let clean = text.get(clean_start..span.range.start).unwrap_or_default();
        on_finding(clean, span.kind);
        counts.add(span.kind, 1);
        clean_start = span.range.end;
    });
    text.get(clean_start..).unwrap_or_default()
}

/// `text` with a placeholder for each finding. It is borrowed only if nothing was found.
#[inline]
pub(crate) fn in_text<'a>(
    config: &Config,
    text: &'a str,
    scope: Scope,
    counts: &mut Counts,
) -> Cow<'a, str> {
    let mut copy = String::new();
    let rest = split_at_findings(config, text, scope, counts, |clean, kind| {
        if copy.is_empty() {
            copy.reserve(text.len() + SPARE_BYTES);
        }
        copy.push_str(clean);
        copy.extend(placeholder::parts(kind));
    });
    if copy.is_empty() {
        return Cow::Borrowed(text);
    }
    copy.push_str(rest);
    Cow::Owned(copy)
}
