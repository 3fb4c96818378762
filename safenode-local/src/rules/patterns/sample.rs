//! Tries a pattern on a short ASCII sample without compiling it, so that `lint` stays quick.

use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir::{Class, Hir, HirKind, Repetition};

/// A set of offsets into the sample, one to a bit.
type Offsets = u128;

/// Nested repetitions can take very long. Past this many steps, a pattern counts as no match.
const MAX_STEPS: usize = 10_000;

/// Whether the pattern matches anywhere in `sample`. A sample of 128 bytes or more never matches.
pub(super) fn matches(pattern: &Hir, sample: &str) -> bool {
    if sample.len() >= Offsets::BITS as usize {
        return false;
    }
    let mut matcher = Matcher {
        sample: sample.as_bytes(),
        steps: 0,
    };
    let everywhere = Offsets::MAX >> (Offsets::BITS as usize - 1 - sample.len());
    matcher.ends(pattern, everywhere) != 0
}

struct Matcher<'a> {
    sample: &'a [u8],
    steps: usize,
}

impl Matcher<'_> {
    /// Where a match may end if it starts at one of `starts`.
    fn ends(&mut self, pattern: &Hir, starts: Offsets) -> Offsets {
        self.steps += 1;
        if starts == 0 || self.steps > MAX_STEPS {
            return 0;
        }
        match pattern.kind() {
            HirKind::Empty => starts,
            HirKind::Literal(literal) => {
                let is_at = |at| self.sample.get(at..at + literal.0.len()) == Some(&literal.0);
                let found = keep(starts, is_at);
                found.unbounded_shl(literal.0.len() as u32)
            }
            HirKind::Class(class) => (starts & self.offsets_in(class)) << 1,
            HirKind::Look(look) => match Look::from_repr(look.as_repr()) {
                Some(look) => keep(starts, |at| {
                    LookMatcher::new().matches(look, self.sample, at)
                }),
                None => starts,
            },
            HirKind::Repetition(repetition) => self.repeat(repetition, starts),
            HirKind::Capture(capture) => self.ends(&capture.sub, starts),
            HirKind::Concat(parts) => {
                let mut ends = starts;
                for part in parts {
                    ends = self.ends(part, ends);
                }
                ends
            }
            HirKind::Alternation(choices) => {
                let mut ends = 0;
                for choice in choices {
                    ends |= self.ends(choice, starts);
                }
                ends
            }
        }
    }

    fn repeat(&mut self, repetition: &Repetition, starts: Offsets) -> Offsets {
        // A repeated class is the common case, and needs looking up only once.
        let class_offsets = match repetition.sub.kind() {
            HirKind::Class(class) => Some(self.offsets_in(class)),
            _ => None,
        };
        let mut ends = 0;
        let mut current = starts;
        for count in 0..=repetition.max.unwrap_or(u32::MAX) {
            if count >= repetition.min {
                current &= !ends;
                ends |= current;
            }
            if current == 0 {
                break;
            }
            current = match class_offsets {
                Some(offsets) => (current & offsets) << 1,
                None => self.ends(&repetition.sub, current),
            };
        }
        ends
    }

    /// The offsets at which the sample has a character of the class.
    fn offsets_in(&self, class: &Class) -> Offsets {
        let members = ascii_members(class);
        let mut found = 0;
        for (at, byte) in self.sample.iter().enumerate() {
            found |= (members.unbounded_shr(u32::from(*byte)) & 1) << at;
        }
        found
    }
}

/// A bit for each ASCII character in the class.
fn ascii_members(class: &Class) -> u128 {
    let from = |first: u32| u128::MAX.unbounded_shl(first);
    let mut members = 0;
    let mut add = |first: u32, last: u32| members |= from(first) & !from(last + 1);
    match class {
        Class::Unicode(class) => {
            for range in class.ranges() {
                add(range.start().into(), range.end().into());
            }
        }
        Class::Bytes(class) => {
            for range in class.ranges() {
                add(range.start().into(), range.end().into());
            }
        }
    }
    members
}

fn keep(mut offsets: Offsets, holds: impl Fn(usize) -> bool) -> Offsets {
    let mut kept = 0;
    while offsets != 0 {
        let at = offsets.trailing_zeros();
        offsets &= !(1 << at);
        if holds(at as usize) {
            kept |= 1 << at;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use regex_automata::meta::Regex;

    #[test]
    fn it_agrees_with_the_compiled_pattern() {
        let patterns = [
            r"^\d{4}$",
            r"\b(?:\d[ -]*?){13,16}\b",
            r"(?i)SK-[a-z]{3,}",
            "(a*)*b|^$",
            r"a?\s",
        ];
        let samples = [
            "",
            "4111",
            "41111",
            "4111 1111 1111 1111",
            "sk-abc",
            "sk-ab",
            "aaa",
        ];
        for pattern in patterns {
            let parsed = regex_syntax::parse(pattern).unwrap();
            let compiled = Regex::new(pattern).unwrap();
            for sample in samples {
                let expected = compiled.is_match(sample);
                assert_eq!(
                    super::matches(&parsed, sample),
                    expected,
                    "{pattern} on {sample}"
                );
            }
        }
    }
}
