//! What a name can say about its value.

/// The fewest characters in a [`Field::Code`].
pub(crate) const MIN_CODE_LEN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// Chosen by a person, so it may be any word or phrase.
    Password,
    /// Made by a machine.
    Token,
    Cookie,
    /// A PIN, a card's security code or a one-time code.
    Code,
    /// A name such as `key` or `sig`, which is a credential only as a URL's query parameter.
    QueryToken,
    /// A name such as `acme_key`, which is a credential only if its value could only be a key.
    Key,
    Card,
    Ssn,
    Phone,
}

impl Field {
    /// Whether the name alone makes the value a credential.
    pub fn is_secret(self) -> bool {
        matches!(
            self,
            Self::Password | Self::Token | Self::Cookie | Self::Code
        )
    }

    pub fn may_be_secret(self) -> bool {
        self.is_secret() || self == Self::Key
    }
}
