//! The words that names are made of, all in lower case.

use super::field::Field;
use crate::text::WordList;

/// The nouns that give a name its meaning.
#[rustfmt::skip]
pub(super) static NOUNS: [(Field, WordList); 8] = [
    (Field::Password, WordList::new(&[
        "password", "passwords", "passwd", "passphrase", "passcode", "pwd", "pw", "pswd", "pass",
        "secret", "secrets", "mnemonic", "passwort", "kennwort", "psk",
    ])),
    (Field::Token, WordList::new(&[
        "token", "credential", "credentials", "creds", "authorization", "auth", "jwt", "bearer",
    ])),
    (Field::Cookie, WordList::new(&["cookie", "cookies"])),
    (Field::Code, WordList::new(&["pin", "cvv", "cvc", "otp", "totp"])),
    (Field::QueryToken, WordList::new(&["key", "sig", "signature", "code"])),
    (Field::Card, WordList::new(&[
        "card", "cards", "creditcard", "cardnumber", "ccnumber", "ccnum", "cc", "pan",
    ])),
    (Field::Ssn, WordList::new(&["ssn", "ssns"])),
    (Field::Phone, WordList::new(&[
        "phone", "phones", "phonenumber", "telephone", "tel", "mobile", "cell", "cellphone", "fax",
        "msisdn", "whatsapp", "telefon", "telefono", "telefone",
    ])),
];

/// Nouns that keep their meaning before an unknown word: `password_admin`.
pub(super) const UNMISTAKABLE_NOUNS: &[&str] = &["password", "passwd", "passphrase", "apikey"];

/// Nouns that do so only when another word comes first: `github_token_ci`, but not `token_bucket`.
pub(super) const QUALIFIED_NOUNS: &[&str] = &["token", "secret", "key"];

/// Before `key`, these name a credential.
#[rustfmt::skip]
pub(super) static SECRET_KEYS: WordList = WordList::new(&[
    "api", "secret", "private", "priv", "access", "auth", "signing", "encryption", "decryption",
    "master", "license", "licence", "account", "subscription", "client", "app", "application",
    "consumer", "session", "shared", "ssh", "deploy", "admin", "service", "role", "hmac", "aes",
    "jwt", "webhook", "recovery", "functions", "openai", "anthropic", "stripe", "sendgrid",
    "preshared",
]);

/// Before `key`, these name a public key, or a way to look something up.
#[rustfmt::skip]
pub(super) static HARMLESS_KEYS: WordList = WordList::new(&[
    "public", "pub", "publishable", "host", "site", "verify", "verifying", "gpg", "pgp", "sort",
    "primary", "foreign", "partition", "range", "hash", "row", "index", "unique", "composite",
    "shard", "cache", "idempotency", "idempotent", "dedup", "dedupe", "deduplication", "lock",
    "routing", "lookup", "group", "object", "file", "blob", "bucket", "issue", "item", "entity",
    "record", "resource", "message", "event", "job", "task", "node", "parent", "translation",
    "next", "start", "end", "evaluated", "page", "correlation", "for", "with", "by", "duplicate",
    "missing", "unknown", "p", "f",
]);

/// Objects under these hold facts about a secret too, as a card's authorization has an amount.
pub(super) const RECORD_NOUNS: &[&str] = &["authorization", "auth", "token", "secret"];

/// Objects under these hold nothing but secrets.
#[rustfmt::skip]
pub(super) const COLLECTION_NOUNS: &[&str] = &[
    "credential", "credentials", "creds", "secrets", "passwords",
];

/// A name that starts with one of these may be a message's: `forgotPassword`.
#[rustfmt::skip]
pub(super) static CAPTION_OPENINGS: WordList = WordList::new(&[
    "invalid", "incorrect", "wrong", "missing", "forgot", "show", "hide", "enter", "error", "err",
    "msg", "label", "hint", "btn",
]);

/// A name that starts with one of these is a constant's, whose value is the rest of the name.
#[rustfmt::skip]
pub(super) const CONSTANT_OPENINGS: &[&str] = &[
    "param", "header", "field", "attr", "flag", "claim", "grant", "scope", "column", "kind", "type",
];

/// Before `code`, these name a credential.
#[rustfmt::skip]
pub(super) const SECRET_CODES: &[&str] = &[
    "security", "verification", "auth", "authorization", "access", "recovery", "backup", "mfa",
    "pass",
];

/// Before `pat`, these name a personal access token.
pub(super) const SECRET_PATS: &[&str] = &["github", "gh", "gitlab", "devops", "ado"];

/// Before `tokens`, these name credentials, where other words name a count.
pub(super) const SECRET_TOKEN_LISTS: &[&str] = &["access", "auth", "api", "refresh", "oauth"];

/// Before `phrase`, these name a password.
pub(super) const SECRET_PHRASES: &[&str] = &["pass", "secret", "seed", "recovery"];

/// Glued to `pass`, these name a password: `storepass`.
pub(super) const SECRET_GLUED_PASSES: &[&str] = &["store", "key", "require", "db"];

/// Before `signature` and the like, these name a signed URL's credential: `X-Amz-Signature`.
pub(super) const SIGNED_URL_VENDORS: &[&str] = &["amz", "goog"];

/// Before `secret`, these name a Kubernetes object that holds one: `imagePullSecrets`.
pub(super) const HARMLESS_SECRETS: &[&str] = &["existing", "pull"];

/// Before `token`, these name a cursor, a piece of a model's vocabulary or a currency.
#[rustfmt::skip]
pub(super) static HARMLESS_TOKENS: WordList = WordList::new(&[
    "page", "next", "prev", "previous", "continuation", "pagination", "cursor", "sync", "progress",
    "cancel", "cancellation", "idempotency", "design", "eos", "bos", "pad", "unk", "sep", "cls",
    "mask", "special", "stop", "start", "end", "max", "min", "per", "first", "last", "from", "to",
    "buy", "sell", "base", "quote", "input", "output", "starting",
]);

/// Before `pass`, these name no password.
#[rustfmt::skip]
pub(super) const HARMLESS_PASSES: &[&str] = &[
    "boarding", "day", "season", "bus", "ski", "render", "first", "second", "single", "multi",
    "low", "high", "band", "test", "tests", "must", "should", "to", "proxy",
];

/// After a noun, these still name the value itself: `token_value`, `card_number`.
#[rustfmt::skip]
pub(super) static SAME_VALUE: WordList = WordList::new(&[
    "value", "values", "val", "string", "str", "text", "data", "hash", "raw", "plain", "base", "b",
    "hex", "pem", "json", "header", "number", "numbers", "num", "no", "nr", "old", "new", "current",
    "prod", "production", "dev", "staging", "test", "live", "primary", "secondary", "home", "work",
]);

/// After a noun, these name a fact about the value: `password_policy`, `access_token_url`.
#[rustfmt::skip]
pub(super) static ABOUT_VALUE: WordList = WordList::new(&[
    "id", "ids", "name", "names", "type", "kind", "url", "uri", "endpoint", "path", "file", "dir",
    "arn", "ref", "env", "var", "field", "label", "prompt", "placeholder", "description", "message",
    "error", "status", "state", "required", "enabled", "disabled", "set", "protected", "policy",
    "rules", "strength", "length", "len", "size", "count", "limit", "budget", "usage", "used",
    "cost", "price", "min", "max", "age", "ttl", "timeout", "lifetime", "expiry", "expires",
    "expiration", "expired", "at", "date", "time", "days", "changed", "updated", "created", "reset",
    "rotation", "version", "format", "algorithm", "method", "mode", "provider", "manager", "store",
    "scope", "scopes", "prefix", "index", "address", "symbol", "amount", "balance",
    "authentication", "login", "stdin", "attempts", "regex", "pattern", "input", "form", "user",
    "username", "owner", "host", "port", "region", "issuer", "integrity", "resolved", "title",
    "spec",
]);
