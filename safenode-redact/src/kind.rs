use std::fmt;
use std::ops::Range;

use serde::{Serialize, Serializer};

/// What a sensitive value is. SafeNode's server rules read these names, so they are the vendor's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A PEM, PGP, OpenSSH or age private key.
    PrivateKey,
    /// A key in a provider's known format, or the token in a webhook's URL.
    ApiKey,
    /// A token after `Bearer`, or a JWT.
    BearerToken,
    /// A value that is secret because of its place or its name: a password, a token of unknown format, a cookie, a PIN.
    Password,
    /// An email address.
    Email,
    /// A payment card number.
    CreditCard,
    /// A US Social Security number.
    UsSsn,
    /// An international bank account number.
    Iban,
    /// A phone number.
    Phone,
    /// An IPv4 or IPv6 address. Off by default, because policies need hosts.
    IpAddress,
    /// The value of a field listed with [`RedactorBuilder::strip_fields`](super::RedactorBuilder::strip_fields).
    /// Its name is `key`.
    Stripped,
    /// What one of your own [`Rule`](super::Rule)s found, under a name made of letters, digits and `_`.
    Custom(&'static str),
}

impl Kind {
    /// The name in placeholders and counts, such as `credit_card`.
    pub fn name(self) -> &'static str {
        match self {
            Self::PrivateKey => "private_key",
            Self::ApiKey => "api_key",
            Self::BearerToken => "bearer_token",
            Self::Password => "password",
            Self::Email => "email",
            Self::CreditCard => "credit_card",
            Self::UsSsn => "us_ssn",
            Self::Iban => "iban",
            Self::Phone => "phone",
            Self::IpAddress => "ip_address",
            Self::Stripped => "key",
            Self::Custom(name) => name,
        }
    }

    /// Whether the value grants access to something, as opposed to describing a person.
    pub fn is_credential(self) -> bool {
        matches!(
            self,
            Self::PrivateKey | Self::ApiKey | Self::BearerToken | Self::Password
        )
    }

    pub(super) fn placeholder(self) -> [&'static str; 3] {
        [PLACEHOLDER_START, self.name(), "]"]
    }
}

pub(super) const PLACEHOLDER_START: &str = "[REDACTED:";

/// The length of the placeholder that `text` starts with.
pub(super) fn placeholder_len(text: &[u8]) -> Option<usize> {
    let name = text.strip_prefix(PLACEHOLDER_START.as_bytes())?;
    let len = name
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
        .count();
    (name.get(len) == Some(&b']')).then_some(PLACEHOLDER_START.len() + len + 1)
}

/// Where `text` already has placeholders.
pub(super) fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = text
        .match_indices(PLACEHOLDER_START)
        .map(|(start, _)| start);
    starts.filter_map(|start| Some(start..start + placeholder_len(text.as_bytes().get(start..)?)?))
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How many values of each kind were found. Serialises as `{"email": 2}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts(Vec<(Kind, u64)>);

impl Counts {
    /// The count for one kind.
    pub fn get(&self, kind: Kind) -> u64 {
        self.iter()
            .find(|(found, _)| *found == kind)
            .map_or(0, |(_, count)| count)
    }

    /// Whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The kinds that were found, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (Kind, u64)> {
        self.0.iter().copied()
    }

    /// Adds to the count for one kind.
    pub fn add(&mut self, kind: Kind, count: u64) {
        match self
            .0
            .iter_mut()
            .find(|(found, _)| found.name() == kind.name())
        {
            Some((_, total)) => *total += count,
            None => self.0.insert(
                self.0
                    .partition_point(|(found, _)| found.name() < kind.name()),
                (kind, count),
            ),
        }
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(kind, count)| (kind.name(), count)))
    }
}
