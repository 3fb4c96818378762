//! Runs patterns over a text with holes in it, to tell whether anything in the holes could match.
//!
//! It follows every state of the patterns' automaton at once. A hole leads to each state that any
//! run of the bytes that it may hold could lead to.

use std::mem;
use std::ops::RangeInclusive;

use regex_automata::nfa::thompson::{NFA, State, WhichCaptures};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

use crate::hidden::{Hole, Shape};

const MAX_AUTOMATON_BYTES: usize = 32 << 20;
/// Enough for a few patterns over the largest payload, in some tens of milliseconds.
const STEPS_FOR_ONE_ACTION: usize = 8_000_000;

/// How much more work one action may cost. Once that is spent, any hole is taken to matter.
pub(crate) struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(STEPS_FOR_ONE_ACTION)
    }

    fn spend(&mut self, steps: usize) {
        self.0 = self.0.saturating_sub(steps);
    }
}

pub(super) fn compile(patterns: &[&Hir]) -> Option<NFA> {
    let config = NFA::config()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    NFA::compiler()
        .configure(config)
        .build_many_from_hir(patterns)
        .ok()
}

pub(super) fn may_match<'a>(
    nfa: &NFA,
    text: &str,
    holes: impl IntoIterator<Item = Hole<'a>>,
    budget: &mut Budget,
) -> bool {
    // Clearing a mark for each state is work too, but far quicker than a step.
    budget.spend(nfa.states().len() / 16);
    let mut search = Search {
        nfa,
        budget,
        pending: vec![nfa.start_unanchored()],
        next: Vec::new(),
        visited_in: vec![0; nfa.states().len()],
        round: 0,
    };
    let text = text.as_bytes();
    let mut holes = holes.into_iter().peekable();
    let mut at = 0;
    let mut follows_hole = false;
    while at <= text.len() {
        let hole = holes.next_if(|hole| hole.range.start == at);
        let passes = |look| match (look, &hole) {
            (Look::Start, _) => at == 0,
            (Look::End, Some(hole)) => hole.range.end == text.len(),
            (Look::End, None) => at == text.len(),
            // A word's or a line's edge depends on characters that are hidden.
            _ if hole.is_some() || follows_hole => true,
            _ => nfa.look_matcher().matches(look, text, at),
        };
        let input = match &hole {
            Some(hole) => Input::Hole(hole.shape),
            None => Input::Byte(text.get(at).copied()),
        };
        // A number that runs into an address, spaces and all, is redacted with it.
        if input == Input::Hole(Shape::Email) && search.advance(Input::Hole(Shape::Number), passes)
        {
            return true;
        }
        if search.advance(input, passes) {
            return true;
        }
        follows_hole = hole.is_some();
        at = hole.map_or(at + 1, |hole| hole.range.end);
    }
    false
}

#[derive(Clone, Copy, PartialEq)]
enum Input {
    /// `None` at the end of the text.
    Byte(Option<u8>),
    Hole(Shape),
}

struct Search<'a> {
    nfa: &'a NFA,
    budget: &'a mut Budget,
    /// The states to visit at this place in the text, and those for the place after it.
    pending: Vec<StateID>,
    next: Vec<StateID>,
    /// The last round in which each state was visited.
    visited_in: Vec<u32>,
    round: u32,
}

impl Search<'_> {
    /// Moves past one byte or hole. Returns whether a match is possible, or the budget is spent.
    fn advance(&mut self, input: Input, passes: impl Fn(Look) -> bool) -> bool {
        self.round += 1;
        while let Some(id) = self.pending.pop() {
            let Some(visited_in) = self.visited_in.get_mut(id.as_usize()) else {
                return true;
            };
            if mem::replace(visited_in, self.round) == self.round {
                continue;
            }
            self.budget.spend(1);
            if self.budget.0 == 0 {
                return true;
            }
            if let Input::Hole(_) = input {
                // The hole may end in any state that it reaches.
                self.next.push(id);
            }
            match self.nfa.state(id) {
                // The compiler makes no dense states, so one counts as not knowing.
                State::Match { .. } | State::Dense(_) => return true,
                State::Fail => {}
                State::ByteRange { trans } => {
                    self.follow(input, trans.start..=trans.end, trans.next)
                }
                State::Sparse(sparse) => {
                    for trans in &sparse.transitions {
                        self.follow(input, trans.start..=trans.end, trans.next);
                    }
                }
                State::Look { look, next } => {
                    if passes(*look) {
                        self.pending.push(*next);
                    }
                }
                State::Union { alternates } => self.pending.extend(alternates),
                State::BinaryUnion { alt1, alt2 } => self.pending.extend([alt1, alt2]),
                State::Capture { next, .. } => self.pending.push(*next),
            }
        }
        mem::swap(&mut self.pending, &mut self.next);
        false
    }

    fn follow(&mut self, input: Input, mut bytes: RangeInclusive<u8>, to: StateID) {
        match input {
            Input::Byte(Some(byte)) if bytes.contains(&byte) => self.next.push(to),
            Input::Byte(_) => {}
            Input::Hole(shape) => {
                if bytes.any(|byte| shape.may_hold(byte)) {
                    self.pending.push(to);
                }
            }
        }
    }
}
