//! Reads a field's, a variable's or a flag's name as words, to learn what its value is.

use super::text::is_one_of;
use crate::words;

/// What a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    /// Chosen by a person, so it may be any word or phrase.
    Password,
    /// Made by a machine.
    Token,
    Cookie,
    /// A PIN, a card's security code or a one-time code.
    Code,
    /// A name such as `key` or `sig`, which is a credential only as a URL's query parameter.
    QueryToken,
    Card,
    Ssn,
    Phone,
}

impl Field {
    pub fn is_secret(self) -> bool {
        matches!(
            self,
            Self::Password | Self::Token | Self::Cookie | Self::Code
        )
    }
}

/// The nouns that give a name its meaning.
const NOUNS: &[(Field, &[&str])] = &[
    (
        Field::Password,
        &[
            "password",
            "passwords",
            "passwd",
            "passphrase",
            "passcode",
            "pwd",
            "pw",
            "pswd",
            "pass",
        ],
    ),
    (
        Field::Password,
        &[
            "secret", "secrets", "mnemonic", "passwort", "kennwort", "psk",
        ],
    ),
    (
        Field::Token,
        &[
            "token",
            "credential",
            "credentials",
            "creds",
            "authorization",
            "auth",
            "jwt",
            "bearer",
        ],
    ),
    (Field::Cookie, &["cookie", "cookies"]),
    (Field::Code, &["pin", "cvv", "cvc", "otp", "totp"]),
    (Field::QueryToken, &["key", "sig", "signature", "code"]),
    (
        Field::Card,
        &[
            "card",
            "cards",
            "creditcard",
            "cardnumber",
            "ccnumber",
            "ccnum",
            "cc",
            "pan",
        ],
    ),
    (Field::Ssn, &["ssn", "ssns"]),
    (
        Field::Phone,
        &[
            "phone",
            "phones",
            "phonenumber",
            "telephone",
            "tel",
            "mobile",
            "cell",
            "cellphone",
            "fax",
        ],
    ),
    (
        Field::Phone,
        &["msisdn", "whatsapp", "telefon", "telefono", "telefone"],
    ),
];

const SECRET_KEYS: &[&str] = &[
    "api",
    "secret",
    "private",
    "priv",
    "access",
    "auth",
    "signing",
    "encryption",
    "decryption",
    "master",
    "license",
    "licence",
    "account",
    "subscription",
    "client",
    "app",
    "application",
    "consumer",
    "session",
    "shared",
    "ssh",
    "deploy",
    "admin",
    "service",
    "role",
    "hmac",
    "aes",
    "jwt",
    "webhook",
    "recovery",
    "functions",
    "openai",
    "anthropic",
    "stripe",
    "sendgrid",
];
const SECRET_CODES: &[&str] = &[
    "security",
    "verification",
    "auth",
    "authorization",
    "access",
    "recovery",
    "backup",
    "mfa",
    "pass",
];
/// Tokens that are cursors, a model's vocabulary or a currency.
const HARMLESS_TOKENS: &[&str] = &[
    "page",
    "next",
    "prev",
    "previous",
    "continuation",
    "pagination",
    "cursor",
    "sync",
    "progress",
    "cancel",
    "cancellation",
    "idempotency",
    "design",
    "eos",
    "bos",
    "pad",
    "unk",
    "sep",
    "cls",
    "mask",
    "special",
    "stop",
    "start",
    "end",
    "max",
    "min",
    "per",
    "first",
    "last",
    "from",
    "to",
    "buy",
    "sell",
    "base",
    "quote",
    "input",
    "output",
];
const HARMLESS_PASSES: &[&str] = &[
    "boarding", "day", "season", "bus", "ski", "render", "first", "second", "single", "multi",
    "low", "high", "band", "test", "tests", "must", "should", "to", "proxy",
];
/// After a noun, these still name the value itself: `token_value`, `card_number`.
const SAME_VALUE: &[&str] = &[
    "value",
    "values",
    "val",
    "string",
    "str",
    "text",
    "data",
    "hash",
    "raw",
    "plain",
    "base",
    "b",
    "hex",
    "pem",
    "json",
    "header",
    "number",
    "numbers",
    "num",
    "no",
    "nr",
    "old",
    "new",
    "current",
    "prod",
    "production",
    "dev",
    "staging",
    "test",
    "live",
    "primary",
    "secondary",
    "home",
    "work",
];
/// After a noun, these name a fact about the value: `password_policy`, `access_token_url`.
const ABOUT_VALUE: &[&str] = &[
    "id",
    "ids",
    "name",
    "names",
    "type",
    "kind",
    "url",
    "uri",
    "endpoint",
    "path",
    "file",
    "dir",
    "arn",
    "ref",
    "env",
    "var",
    "field",
    "label",
    "prompt",
    "placeholder",
    "description",
    "message",
    "error",
    "status",
    "state",
    "required",
    "enabled",
    "disabled",
    "set",
    "protected",
    "policy",
    "rules",
    "strength",
    "length",
    "len",
    "size",
    "count",
    "limit",
    "budget",
    "usage",
    "used",
    "cost",
    "price",
    "min",
    "max",
    "age",
    "ttl",
    "timeout",
    "lifetime",
    "expiry",
    "expires",
    "expiration",
    "expired",
    "at",
    "date",
    "time",
    "days",
    "changed",
    "updated",
    "created",
    "reset",
    "rotation",
    "version",
    "format",
    "algorithm",
    "method",
    "mode",
    "provider",
    "manager",
    "store",
    "scope",
    "scopes",
    "prefix",
    "index",
    "address",
    "symbol",
    "amount",
    "balance",
    "authentication",
    "login",
    "stdin",
    "attempts",
    "regex",
    "pattern",
    "input",
    "form",
    "user",
    "username",
    "owner",
    "host",
    "port",
    "region",
    "issuer",
];

/// What `name` says about its value: `clientSecret` is secret, `max_tokens` and `password_policy` are not.
#[inline]
pub(super) fn classify(name: &str) -> Option<Field> {
    may_hold_noun(name.as_bytes())
        .then(|| read_words(name))
        .flatten()
}

fn read_words(name: &str) -> Option<Field> {
    let mut previous: &[u8] = b"";
    // The field, and whether it survives a following word that is in neither list.
    let mut found: Option<(Field, bool)> = None;
    for word in words(name)
        .map(str::as_bytes)
        .filter(|word| !word.iter().all(u8::is_ascii_digit))
    {
        found = match (
            may_hold_noun(word).then(|| noun(previous, word)).flatten(),
            found,
        ) {
            (Some(Field::QueryToken), Some((field, _))) if field.is_secret() => {
                Some((field, false))
            }
            (Some(Field::QueryToken), _)
                if !previous.is_empty() && !is_one_of(previous, &["amz", "goog"]) =>
            {
                None
            }
            (Some(field), _) => {
                let unmistakable = is_one_of(word, &["password", "passwd", "passphrase", "apikey"]);
                let qualified =
                    !previous.is_empty() && is_one_of(word, &["token", "secret", "key"]);
                Some((field, field.is_secret() && (unmistakable || qualified)))
            }
            (None, Some(_)) if is_one_of(word, SAME_VALUE) => found,
            (None, Some((_, true))) if !is_one_of(word, ABOUT_VALUE) => found,
            (None, _) => None,
        };
        previous = word;
    }
    found.map(|(field, _)| field)
}

fn noun(previous: &[u8], word: &[u8]) -> Option<Field> {
    let is = |expected: &str| word.eq_ignore_ascii_case(expected.as_bytes());
    let follows = |list: &[&str]| is_one_of(previous, list);
    // Names are also written with no break: `PGPASSWORD`, `apikey`.
    let glued_to = |suffix: &str| {
        let (front, back) = word.split_at_checked(word.len().checked_sub(suffix.len())?)?;
        (!front.is_empty() && back.eq_ignore_ascii_case(suffix.as_bytes())).then_some(front)
    };
    if (is("secret") || is("secrets")) && follows(&["existing", "pull"])
        || is("token") && follows(HARMLESS_TOKENS)
        || is("pass") && follows(HARMLESS_PASSES)
    {
        None
    } else if (is("key") || is("keys")) && follows(SECRET_KEYS)
        || is("pat") && follows(&["github", "gh", "gitlab", "devops", "ado"])
        || is("tokens") && follows(&["access", "auth", "api", "refresh", "oauth"])
        || glued_to("key").is_some_and(|front| {
            is_one_of(front, SECRET_KEYS) || is_one_of(front, &["secretaccess"])
        })
        || glued_to("token").is_some_and(|front| !is_one_of(front, HARMLESS_TOKENS))
    {
        Some(Field::Token)
    } else if (is("code") || is("codes")) && follows(SECRET_CODES) {
        Some(Field::Code)
    } else if is("phrase") && follows(&["pass", "secret", "seed", "recovery"])
        || glued_to("pass")
            .is_some_and(|front| is_one_of(front, &["store", "key", "require", "db"]))
        || ["password", "passwd", "secret"]
            .into_iter()
            .any(|suffix| glued_to(suffix).is_some())
    {
        Some(Field::Password)
    } else if is("security") && follows(&["social"]) {
        Some(Field::Ssn)
    } else {
        NOUNS
            .iter()
            .find(|(_, nouns)| is_one_of(word, nouns))
            .map(|(field, _)| *field)
    }
}

/// Whether the first three letters of any noun occur in `name`. Few names pass, so few are split into words.
#[inline]
fn may_hold_noun(name: &[u8]) -> bool {
    // One entry for each pair of letters, with a bit for each letter that may come next.
    #[expect(clippy::indexing_slicing, reason = "checked at compile time")]
    static STEMS: [u32; 1024] = {
        const fn add(table: &mut [u32; 1024], noun: &[u8]) {
            let pair = (noun[0] as usize & 31) << 5 | noun[1] as usize & 31;
            table[pair] |= if noun.len() > 2 {
                1 << (noun[2] & 31)
            } else {
                u32::MAX
            };
        }
        let mut table = [0; 1024];
        add(&mut table, b"phrase");

        let mut row = 0;
        while row < NOUNS.len() {
            let mut column = 0;
            while column < NOUNS[row].1.len() {
                add(&mut table, NOUNS[row].1[column].as_bytes());
                column += 1;
            }
            row += 1;
        }
        table
    };
    let followers = |pair: usize| STEMS.get(pair & 1023).copied().unwrap_or(0);
    let (mut pair, mut hit) = (0, 0);
    for &byte in name {
        hit |= followers(pair) >> (byte & 31);
        pair = pair << 5 | usize::from(byte & 31);
    }
    // Only at the end, since `path` is in every other name.
    (hit | followers(pair)) & 1 == 1 || matches!(name, [.., b'p' | b'P', b'a' | b'A', b't' | b'T'])
}
