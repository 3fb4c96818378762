//! What can be learnt from a pattern without compiling it.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

const FIRST_NON_ASCII: char = '\u{80}';

/// The pattern with each class that holds any non-ASCII character made to hold them all.
///
/// The result compiles a hundred times smaller for a class such as `\w`. It matches whatever the
/// pattern does, and on ASCII text nothing else.
pub(super) fn widen(pattern: &Hir) -> Hir {
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => {
            let ascii = class.iter().take_while(|range| range.start().is_ascii());
            let non_ascii = ClassUnicodeRange::new(FIRST_NON_ASCII, char::MAX);
            Hir::class(Class::Unicode(ClassUnicode::new(
                ascii.copied().chain([non_ascii]),
            )))
        }
        HirKind::Repetition(repetition) => Hir::repetition(Repetition {
            sub: Box::new(widen(&repetition.sub)),
            ..*repetition
        }),
        HirKind::Capture(capture) => widen(&capture.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(widen).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(widen).collect()),
        _ => pattern.clone(),
    }
}

/// How many characters the pattern spells out once each repetition is written in full.
pub(super) fn unrolled_len(pattern: &Hir) -> usize {
    let mut len: usize = match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(_) | HirKind::Look(_) => 1,
        _ => 0,
    };
    for part in pattern.kind().subs() {
        len = len.saturating_add(unrolled_len(part));
    }
    if let HirKind::Repetition(repetition) = pattern.kind() {
        let copies = repetition.max.unwrap_or(repetition.min).max(1);
        len = len.saturating_mul(copies as usize);
    }
    len
}

/// The longest text that every match holds, in lower case. It may be empty.
pub(super) fn required_literal(pattern: &Hir) -> Vec<u8> {
    let parts = match pattern.kind() {
        HirKind::Concat(parts) => parts.as_slice(),
        _ => std::slice::from_ref(pattern),
    };
    let mut longest = Vec::new();
    let mut current = Vec::new();
    for part in parts {
        if let HirKind::Literal(literal) = part.kind() {
            current.extend(literal.0.to_ascii_lowercase());
        } else if let Some(letter) = letter_in_either_case(part) {
            current.push(letter);
        } else {
            keep_longer(&mut longest, std::mem::take(&mut current));
        }
    }
    keep_longer(&mut longest, current);
    longest
}

fn keep_longer(longest: &mut Vec<u8>, other: Vec<u8>) {
    if other.len() > longest.len() {
        *longest = other;
    }
}

/// The letter, if the pattern is a class such as `[Aa]`, which is what `(?i)a` becomes.
fn letter_in_either_case(pattern: &Hir) -> Option<u8> {
    let HirKind::Class(Class::Unicode(class)) = pattern.kind() else {
        return None;
    };
    let [upper, lower] = class.ranges() else {
        return None;
    };
    let is_pair =
        upper.len() == 1 && lower.len() == 1 && upper.start().to_ascii_lowercase() == lower.start();
    if !is_pair {
        return None;
    }
    u8::try_from(lower.start()).ok()
}
