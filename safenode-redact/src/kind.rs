//! The kinds of sensitive value.

use std::fmt;

/// What a sensitive value is. SafeNode's server rules read these names, so they are the vendor's.
///
/// ```
/// use safenode_redact::Kind;
///
/// assert_eq!(Kind::CreditCard.name(), "credit_card");
/// assert!(Kind::ApiKey.is_credential());
/// assert!(!Kind::Email.is_credential());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A PEM, PGP, OpenSSH or age private key.
    PrivateKey,
    /// A key in a provider's known format, or the token in a webhook's URL.
    ApiKey,
    /// A token after `Bearer`, or a JWT.
    BearerToken,
    /// A value that is secret because of its place or its name: a password, a token of unknown
    /// format, a cookie, a PIN.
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
    /// The value of a field listed with [`strip_fields`](crate::RedactorBuilder::strip_fields).
    /// Its name is `key`.
    Stripped,
    /// What one of your own [`Rule`](crate::Rule)s found, under a name made of letters, digits
    /// and `_`.
    Custom(&'static str),
}

impl Kind {
    /// A person's name. The scanner cannot find one, but a rule for a known name can.
    pub const NAME: Self = Self::Custom("name");

    /// Those that the built-in detectors find.
    pub(crate) const DETECTED: [Self; 9] = [
        Self::PrivateKey,
        Self::ApiKey,
        Self::BearerToken,
        Self::Password,
        Self::Email,
        Self::CreditCard,
        Self::UsSsn,
        Self::Iban,
        Self::Phone,
    ];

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
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
