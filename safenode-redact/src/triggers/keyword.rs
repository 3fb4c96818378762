//! The pieces of words that fire a trigger.

use crate::text::Text;

pub const KEYWORD_LEN: usize = 3;

/// The first pass looks a piece up by its second letter's low four bits, so those must differ.
pub const PIECES: [(&[u8; KEYWORD_LEN], Keyword); 7] = [
    (b"ssw", Keyword::Password),
    (b"rer", Keyword::Bearer),
    (b"by ", Keyword::By),
    (b"hoo", Keyword::Hook),
    (b"sql", Keyword::Tool),
    (b"pdp", Keyword::Tool),
    (b"tmq", Keyword::Tool),
];

/// The word that a piece may be in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// "password", or a tool such as `htpasswd`.
    Password,
    Bearer,
    /// SQL's `BY `.
    By,
    Hook,
    /// `sqlplus`, `expdp`, `rabbitmqctl` and their kin.
    Tool,
}

impl Keyword {
    pub fn at(text: Text<'_>, start: usize) -> Option<Self> {
        let found = text.ahead(start, KEYWORD_LEN);
        let mut pieces = PIECES.iter();
        let (_, keyword) = pieces.find(|(piece, _)| piece.eq_ignore_ascii_case(found))?;
        Some(*keyword)
    }
}
