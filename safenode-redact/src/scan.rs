//! Runs the detectors over one string and merges what overlaps.

use std::ops::Range;

use serde_json::Number;

use crate::config::Config;
use crate::detect::{assignment, email, flag, iban, key, number, pem, phrase, token, url, webhook};
use crate::inert::is_inert;
use crate::kind::Kind;
use crate::placeholder;
use crate::scope::Scope;
use crate::span::Span;
use crate::text::{ESC, Text};
use crate::triggers::{self, Trigger};

/// No detector's finding starts further than this behind its trigger.
const MAX_REACH_BACK: usize = 512;
/// With more findings than this in hand, those that can no longer change are given out.
const MAX_HELD_SPANS: usize = 256;
/// With no name to go by, only a card is known by its digits alone, and it has at least twelve.
const SMALLEST_CARD_NUMBER: f64 = 1e11;

/// Whether `text` can go into JSON as it is, with neither a scan nor an escape.
#[inline]
pub(crate) fn can_skip(config: &Config, text: &str, scope: Scope) -> bool {
    scope == Scope::Plain && !config.has_rules() && is_inert(text)
}

/// Calls `emit` with the findings in `source`, in order and without overlap.
pub(crate) fn scan(config: &Config, source: &str, scope: Scope, emit: &mut dyn FnMut(Span)) {
    if scope == Scope::Kept {
        return;
    }
    let mut scanner = Scanner::new(config, source, scope);
    if let Some(range) = scope.secret_part(source) {
        scanner.insert(Span::new(Kind::Password, range));
    }
    triggers::for_each(source.as_bytes(), |position, trigger| {
        if position < scanner.known_format_end {
            return;
        }
        match trigger {
            Trigger::Word => scanner.visit_word(position),
            Trigger::Mark => scanner.visit_mark(position),
        }
        // A user's rules run last, and their findings may overlap any other.
        if scanner.spans.len() > MAX_HELD_SPANS && !config.has_rules() {
            scanner.emit_settled(position, emit);
        }
    });
    if config.has_rules() {
        scanner.apply_rules(source);
    }
    for span in scanner.spans {
        emit(span);
    }
}

/// The kind of a JSON number, if it is sensitive. A number is replaced whole or not at all.
#[inline]
pub(crate) fn scan_number(config: &Config, number: &Number, scope: Scope) -> Option<Kind> {
    let is_small = number
        .as_f64()
        .is_some_and(|value| value.abs() < SMALLEST_CARD_NUMBER);
    if is_small && scope.field().is_none() && !config.has_rules() {
        return None;
    }
    let mut kind = None;
    scan(config, &number.to_string(), scope, &mut |span| {
        kind = Some(span.kind);
    });
    kind
}

struct Scanner<'a> {
    config: &'a Config,
    scope: Scope,
    text: Text<'a>,
    /// The findings so far, in order and without overlap.
    spans: Vec<Span>,
    /// The end of the last value of a known format. Nothing inside it needs reading again.
    known_format_end: usize,
    /// The end of the last value found by its name. Known formats are still sought inside it, but
    /// other names are not.
    named_value_end: usize,
    /// The `@` before a URL's host, which is no email's.
    url_at_sign: Option<usize>,
}

impl<'a> Scanner<'a> {
    fn new(config: &'a Config, source: &'a str, scope: Scope) -> Self {
        Self {
            config,
            scope,
            text: Text::new(source),
            spans: Vec::new(),
            known_format_end: 0,
            named_value_end: 0,
            url_at_sign: None,
        }
    }

    fn visit_mark(&mut self, at: usize) {
        let text = self.text;
        match text.at(at) {
            b'@' => self.visit_at_sign(at),
            b':' if text.has(at, "://") => self.visit_url(at + "://".len()),
            b':' | b'=' | b'>' => self.seek_named(at, || assignment::find(text, at..at + 1)),
            b'-' => self.visit_dash(at),
            b'%' | b'\\' | ESC => self.visit_escape(at),
            // The other marks are inside keywords: "pas(sw)ord", "(by )", "bea(rer)", "(hoo)k".
            b's' | b'S' => self.seek_named(at, || phrase::after_password(text, at)),
            b'b' | b'B' => self.seek_named(at, || phrase::after_identified_by(text, at)),
            b'r' | b'R' => self.record(token::after_bearer(text, at)),
            _ => self.record(webhook::find(text, at)),
        }
    }

    fn visit_word(&mut self, start: usize) {
        let text = self.text;
        if text.at(start).is_ascii_digit() {
            let field = self.scope.field();
            number::find(text, start, field, |span| self.record(Some(span)));
        } else {
            let found = key::find(text, start)
                .or_else(|| token::find(text, start))
                .or_else(|| iban::find(text, start));
            self.record(found);
        }
        self.seek_named(start, || phrase::after_name(text, start));
    }

    fn visit_at_sign(&mut self, at: usize) {
        if self.url_at_sign == Some(at) {
            return;
        }
        let text = self.text;
        let found = url::dsn_password(text, at).or_else(|| email::find(text, at..at + 1));
        self.record(found);
    }

    fn visit_dash(&mut self, at: usize) {
        let text = self.text;
        let private_key = pem::find(text, at);
        if private_key.is_some() {
            self.record(private_key);
        } else {
            self.seek_named(at, || flag::find(text, at));
        }
    }

    fn visit_escape(&mut self, start: usize) {
        let text = self.text;
        let Some(len) = text.escape_len(start) else {
            return;
        };
        let end = start + len;
        match text.bytes(start..end) {
            // An escaped `@`.
            b"%40" | b"\\u0040" => self.record(email::find(text, start..end)),
            // An escaped `=` or `:`.
            b"%3D" | b"%3d" | b"%3A" | b"%3a" | b"\\u003d" => {
                self.seek_named(start, || assignment::find(text, start..end));
            }
            _ => {}
        }
        // An escape ends in a letter or digit, which hides the next word from the first pass.
        if end >= self.known_format_end && text.at(end).is_ascii_alphanumeric() {
            self.visit_word(end);
        }
    }

    fn visit_url(&mut self, authority_start: usize) {
        if let Some(login) = url::login(self.text, authority_start) {
            self.url_at_sign = Some(login.at_sign);
            self.record(login.secret);
        }
    }

    /// Runs a detector that finds a secret by its name, unless `at` is inside such a secret.
    fn seek_named(&mut self, at: usize, detect: impl FnOnce() -> Option<Range<usize>>) {
        if at < self.named_value_end {
            return;
        }
        if let Some(range) = detect() {
            self.named_value_end = range.end;
            self.insert(Span::new(Kind::Password, range));
        }
    }

    /// Keeps what a detector found by its format, if it found anything.
    #[inline]
    fn record(&mut self, found: Option<Span>) {
        let Some(span) = found else { return };
        // Reading goes on inside a password or an unwanted value, since either may hold a key.
        if self.wants(span.kind) && span.kind != Kind::Password {
            self.known_format_end = self.known_format_end.max(span.range.end);
        }
        self.insert(span);
    }

    fn wants(&self, kind: Kind) -> bool {
        if self.config.disabled_kinds.contains(&kind) {
            return false;
        }
        self.scope != Scope::Identifier || kind.is_credential()
    }

    /// Puts `span` in its place in the list, merged with the spans that it overlaps.
    fn insert(&mut self, mut span: Span) {
        // Detectors read bytes. A range that split a character would cost the text around it.
        span.range = self.text.whole_characters(span.range);
        let found = self.text.bytes(span.range.clone());
        if !self.wants(span.kind) || found.is_empty() || placeholder::is_exactly(found) {
            return;
        }

        // A detector that looks ahead can leave later spans in the list already.
        let spans = &mut self.spans;
        if span.kind == Kind::Email {
            let first_overlap = spans.partition_point(|other| other.range.end <= span.range.start);
            if let Some(number) = spans.get(first_overlap) {
                span.yield_to_number(number);
            }
        }
        let overlap_start = spans.partition_point(|other| other.range.end <= span.range.start);
        let overlap_end = spans.partition_point(|other| other.range.start < span.range.end);
        for other in spans.drain(overlap_start..overlap_end.max(overlap_start)) {
            span.absorb(&other);
        }
        spans.insert(overlap_start, span);
    }

    /// Gives out the findings that no detector can reach any more, so that memory does not grow
    /// with their number.
    fn emit_settled(&mut self, position: usize, emit: &mut dyn FnMut(Span)) {
        let is_settled = |span: &Span| span.range.end + MAX_REACH_BACK < position;
        let settled = self.spans.partition_point(is_settled);
        for span in self.spans.drain(..settled) {
            emit(span);
        }
    }

    fn apply_rules(&mut self, source: &str) {
        let placeholders: Vec<_> = placeholder::find_all(source).collect();
        let mut spans = std::mem::take(&mut self.spans);
        for rule in &self.config.rules {
            for span in rule.find(source) {
                if !is_inside_any(&span.range, &placeholders) {
                    spans.push(span);
                }
            }
        }
        // Inserted in order, each span lands at the end of the list and moves no other.
        spans.sort_by_key(|span| span.range.start);
        for span in spans {
            self.insert(span);
        }
    }
}

/// Whether `inner` lies within one of `ranges`, which are in order.
fn is_inside_any(inner: &Range<usize>, ranges: &[Range<usize>]) -> bool {
    let candidate = ranges.partition_point(|range| range.end < inner.end);
    ranges
        .get(candidate)
        .is_some_and(|range| range.start <= inner.start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::DEFAULT_CONFIG;

    #[test]
    fn findings_stay_in_order_when_there_are_too_many_to_hold() {
        let unit = "ana@example.org ";
        let copies = 4 * MAX_HELD_SPANS;
        let source = unit.repeat(copies);

        let mut starts = Vec::new();
        scan(&DEFAULT_CONFIG, &source, Scope::Plain, &mut |span| {
            starts.push(span.range.start);
        });

        let expected: Vec<_> = (0..copies).map(|index| index * unit.len()).collect();
        assert_eq!(starts, expected);
    }
}
