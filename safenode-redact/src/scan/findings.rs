//! Keeps one string's findings in order, and merges those that overlap.

use crate::kind::Kind;
use crate::placeholder;
use crate::span::Span;
use crate::text::Text;

/// No detector's finding starts further than this behind its trigger.
const MAX_REACH_BACK: usize = 512;
/// With more findings than this in hand, those that can no longer change are given out.
const MAX_HELD_SPANS: usize = 256;

#[derive(Default)]
pub(crate) struct Findings {
    /// In order and without overlap.
    spans: Vec<Span>,
    /// Those that may lie anywhere. Putting each in its place at once would take quadratic time.
    unsorted: Vec<Span>,
    /// The end of the last one that was given out.
    emitted_end: usize,
}

impl Findings {
    /// Adds a finding that is near the last trigger.
    pub fn insert(&mut self, text: Text<'_>, mut span: Span) {
        // Detectors read bytes. A range that split a character would cost the text around it.
        span.range = text.whole_characters(span.range);
        span.range.start = span.range.start.max(self.emitted_end);
        let found = text.bytes(span.range.clone());
        if found.is_empty() || placeholder::is_exactly(found) {
            return;
        }

        let spans = &mut self.spans;
        if spans
            .last()
            .is_none_or(|last| last.range.end <= span.range.start)
        {
            spans.push(span);
            return;
        }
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

    /// Adds a finding that may be far from the last trigger.
    pub fn insert_later(&mut self, span: Span) {
        self.unsorted.push(span);
    }

    #[inline]
    pub fn has_many(&self) -> bool {
        self.spans.len() > MAX_HELD_SPANS && self.unsorted.is_empty()
    }

    /// Gives out the findings that no detector can reach any more, so that memory does not grow
    /// with their number.
    pub fn emit_settled(&mut self, position: usize, emit: &mut dyn FnMut(Span)) {
        let is_settled = |span: &Span| span.range.end + MAX_REACH_BACK < position;
        let settled = self.spans.partition_point(is_settled);
        for span in self.spans.drain(..settled) {
            self.emitted_end = span.range.end;
            emit(span);
        }
    }

    #[inline]
    pub fn emit_all(mut self, text: Text<'_>, emit: &mut dyn FnMut(Span)) {
        if !self.unsorted.is_empty() {
            self.sort(text);
        }
        for span in self.spans {
            emit(span);
        }
    }

    fn sort(&mut self, text: Text<'_>) {
        let mut all = std::mem::take(&mut self.spans);
        all.append(&mut self.unsorted);
        // Inserted in order, each span lands at the end of the list and moves no other.
        all.sort_by_key(|span| span.range.start);
        for span in all {
            self.insert(text, span);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Redactor;

    #[test]
    fn findings_stay_in_order_when_there_are_too_many_to_hold() {
        let unit = "ana@example.org ";
        let copies = 4 * MAX_HELD_SPANS;
        let expected: Vec<_> = (0..copies).map(|index| index * unit.len()).collect();

        // A colour at the end has the text read again, after most findings were given out.
        for ending in ["", "\x1b[0m"] {
            let spans = Redactor::new().scan_text(&(unit.repeat(copies) + ending));
            let starts: Vec<_> = spans.iter().map(|span| span.range.start).collect();
            assert_eq!(starts, expected);
        }
    }
}
