//! Why an expression has no value for one call. A fault names a place in the rule, never a value.

use std::fmt;

use super::syntax::Expr;
use super::value::Kind;
use crate::report::HOW_TO_REVEAL;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault<'a> {
    place: &'a Expr,
    problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    Missing,
    /// The arguments have the field under another spelling, which a tool may read instead.
    OtherSpelling,
    WrongKind {
        found: Kind,
        wanted: &'static str,
    },
    /// An operator was given these two.
    Mismatch(Kind, Kind),
    /// The words that follow "is" in a sentence about the place.
    Is(&'static str),
    UnknownWord,
    /// A client redacted or hashed it before the policy was asked.
    Hidden,
    TooMuchWork,
}

impl<'a> Fault<'a> {
    pub(super) fn new(place: &'a Expr, problem: Problem) -> Self {
        Self { place, problem }
    }

    /// Whether evaluation must stop, even if another operand could settle the answer.
    pub(super) fn is_final(&self) -> bool {
        self.problem == Problem::TooMuchWork
    }
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place;
        match self.problem {
            Problem::Missing => write!(f, "`{place}` is missing."),
            Problem::OtherSpelling => write!(
                f,
                "`{place}` is given in another spelling; spell it exactly so, once."
            ),
            Problem::WrongKind { found, wanted } => {
                write!(f, "`{place}` is {found}, not {wanted}.")
            }
            Problem::Mismatch(left, right) => {
                write!(
                    f,
                    "`{place}` has {left} on one side and {right} on the other."
                )
            }
            Problem::Is(what) => write!(f, "`{place}` is {what}."),
            Problem::UnknownWord => write!(
                f,
                "`{place}` reads a word of a command that is not known until it runs, such as a \
                 variable."
            ),
            Problem::Hidden => write!(f, "The client hid what `{place}` reads. {HOW_TO_REVEAL}"),
            Problem::TooMuchWork => f.write_str("The call is too large for it."),
        }
    }
}
