//! Finds all that one string or number holds.

mod colours;
mod findings;
mod scanner;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Number;

use self::colours::Uncoloured;
use self::scanner::Scanner;
use crate::config::Config;
use crate::inert::is_inert;
use crate::kind::Kind;
use crate::placeholder;
use crate::scope::Scope;
use crate::span::Span;

/// With no name to go by, only a card is known by its digits alone, and it has at least twelve.
const SMALLEST_CARD_NUMBER: f64 = 1e11;

/// Whether `text` can go into JSON as it is, with neither a scan nor an escape.
#[inline]
pub(crate) fn can_skip(config: &Config, text: &str, scope: Scope) -> bool {
    scope.says_nothing() && !config.has_rules() && is_inert(text)
}

/// Calls `emit` with the findings in `source`, in order and without overlap.
pub(crate) fn scan(config: &Config, source: &str, scope: Scope, emit: &mut dyn FnMut(Span)) {
    if scope == Scope::Kept {
        return;
    }
    let mut scanner = Scanner::new(config, source, scope);
    scanner.run(emit);
    if scanner.has_terminal_codes {
        add_uncoloured(config, source, scope, &mut scanner);
    }
    if config.has_rules() {
        add_by_rules(config, source, &mut scanner);
    }
    scanner.finish(emit);
}

/// A code may be inside a secret or its name, or may be all that sets it off from another word.
/// So coloured text is read both with its codes and without.
fn add_uncoloured(config: &Config, source: &str, scope: Scope, scanner: &mut Scanner<'_>) {
    let uncoloured = Uncoloured::of(source);
    let mut add = |span: Span| {
        scanner.insert_later(Span::new(span.kind, uncoloured.in_source(span.range)));
    };
    let mut second = Scanner::new(config, &uncoloured.text, scope);
    second.run(&mut add);
    second.finish(&mut add);
}

fn add_by_rules(config: &Config, source: &str, scanner: &mut Scanner<'_>) {
    let placeholders: Vec<_> = placeholder::find_all(source).collect();
    for rule in &config.rules {
        for span in rule.find(source) {
            if !is_inside_any(&span.range, &placeholders) {
                scanner.insert_later(span);
            }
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
