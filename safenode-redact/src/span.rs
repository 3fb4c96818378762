//! A finding in a string.

use std::ops::Range;

use crate::kind::Kind;

/// A sensitive value in a string: its kind and its place, never its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What was found.
    pub kind: Kind,
    /// Where, in bytes.
    pub range: Range<usize>,
}

/// Which of two overlapping spans names them both. The greater one does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// The longer span wins. At equal length a password loses, since any other kind says more.
    Other {
        len: usize,
        is_specific: bool,
    },
    BearerToken,
    ApiKey,
    PrivateKey,
}

impl Span {
    pub(crate) fn new(kind: Kind, range: Range<usize>) -> Self {
        Self { kind, range }
    }

    /// Grows to cover an overlapping span too.
    pub(crate) fn absorb(&mut self, other: &Self) {
        if other.precedence() > self.precedence() {
            self.kind = other.kind;
        }
        self.range.start = self.range.start.min(other.range.start);
        self.range.end = self.range.end.max(other.range.end);
    }

    /// Starts this address after a number that runs into it, as in `+1 415 555 0132@example.org`.
    /// Merged, they would have one kind, and a rule on the other kind would miss them.
    pub(crate) fn yield_to_number(&mut self, other: &Self) {
        let is_number = matches!(
            other.kind,
            Kind::Phone | Kind::CreditCard | Kind::UsSsn | Kind::Iban
        );
        if is_number && other.range.start < self.range.start && other.range.end < self.range.end {
            self.range.start = other.range.end;
        }
    }

    fn precedence(&self) -> Precedence {
        match self.kind {
            Kind::PrivateKey => Precedence::PrivateKey,
            Kind::ApiKey => Precedence::ApiKey,
            Kind::BearerToken => Precedence::BearerToken,
            kind => Precedence::Other {
                len: self.range.len(),
                is_specific: kind != Kind::Password,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password_with(kind: Kind, range: Range<usize>) -> Span {
        let mut password = Span::new(Kind::Password, 0..20);
        password.absorb(&Span::new(kind, range));
        password
    }

    #[test]
    fn a_credentials_known_format_names_an_overlap() {
        let merged = password_with(Kind::ApiKey, 15..25);
        assert_eq!(merged, Span::new(Kind::ApiKey, 0..25));
    }

    #[test]
    fn otherwise_the_longer_span_names_it_and_a_password_loses_a_tie() {
        assert_eq!(password_with(Kind::Email, 5..20).kind, Kind::Password);
        assert_eq!(password_with(Kind::Email, 0..20).kind, Kind::Email);
    }
}
