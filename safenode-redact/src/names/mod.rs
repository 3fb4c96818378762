//! Reads a field's, a variable's or a flag's name as words, to learn what its value is.

mod field;
mod kinds;
mod stems;
mod vocabulary;

pub(crate) use self::field::{Field, MIN_CODE_LEN};
pub(crate) use self::kinds::{
    holds_only_secrets, is_about_value, is_id, is_repeated_by, is_same_value, may_hold_record,
};
use self::stems::may_hold_noun;
use self::vocabulary::{
    ABOUT_VALUE, CAPTION_OPENINGS, HARMLESS_KEYS, HARMLESS_PASSES, HARMLESS_SECRETS,
    HARMLESS_TOKENS, NOUNS, QUALIFIED_NOUNS, SAME_VALUE, SECRET_CODES, SECRET_GLUED_PASSES,
    SECRET_KEYS, SECRET_PATS, SECRET_PHRASES, SECRET_TOKEN_LISTS, SIGNED_URL_VENDORS,
    UNMISTAKABLE_NOUNS,
};
use crate::text::is_one_of;
use crate::words::words;

/// What `name` says about its value: `clientSecret` is secret, and `max_tokens` and
/// `password_policy` are not.
#[inline]
pub(crate) fn classify(name: &str) -> Option<Field> {
    if !may_hold_noun(name.as_bytes()) {
        return None;
    }
    read_words(name)
}

/// What the words so far say.
#[derive(Clone, Copy)]
struct Meaning {
    field: Field,
    /// Whether it still holds after a word that is in no list, as in `password_admin`.
    is_strong: bool,
}

fn read_words(name: &str) -> Option<Field> {
    let mut previous: &[u8] = b"";
    let mut meaning = None;
    for word in words(name) {
        let word = word.as_bytes();
        if word.iter().all(u8::is_ascii_digit) {
            continue;
        }
        meaning = match field_of_noun(previous, word) {
            Some(field) => after_noun(meaning, previous, word, field),
            None => meaning.filter(|meaning| survives(*meaning, word)),
        };
        previous = word;
    }
    let field = meaning?.field;
    // Unlike a password, a token is never a sentence, so this lets a message stay.
    let first_word = words(name).next()?.as_bytes();
    if field == Field::Password && CAPTION_OPENINGS.has(first_word) {
        return Some(Field::Token);
    }
    Some(field)
}

/// The name's meaning once `noun`, which stands for `field`, is added to it.
fn after_noun(
    so_far: Option<Meaning>,
    previous: &[u8],
    noun: &[u8],
    field: Field,
) -> Option<Meaning> {
    let is_qualified = !previous.is_empty();
    if field == Field::QueryToken {
        // `password_key` is still a password.
        if let Some(meaning) = so_far
            && meaning.field.is_secret()
        {
            return Some(Meaning {
                field: meaning.field,
                is_strong: false,
            });
        }
        // `sort_key` and `zip_code` are no credentials, even in a query.
        if is_qualified && !is_one_of(previous, SIGNED_URL_VENDORS) {
            let may_be_key = is_one_of(noun, &["key"]) && !HARMLESS_KEYS.has(previous);
            return may_be_key.then_some(Meaning {
                field: Field::Key,
                is_strong: false,
            });
        }
    }
    let is_clear =
        is_one_of(noun, UNMISTAKABLE_NOUNS) || (is_qualified && is_one_of(noun, QUALIFIED_NOUNS));
    Some(Meaning {
        field,
        is_strong: field.is_secret() && is_clear,
    })
}

/// Whether the meaning still holds after `word`, which is no noun.
fn survives(meaning: Meaning, word: &[u8]) -> bool {
    SAME_VALUE.has(word) || (meaning.is_strong && !ABOUT_VALUE.has(word))
}

/// The field that `word` stands for, when it comes after `previous`.
fn field_of_noun(previous: &[u8], word: &[u8]) -> Option<Field> {
    let pair = WordPair { previous, word };
    if pair.is(&["saml"], &["response"]) {
        return Some(Field::Token);
    }
    if !may_hold_noun(word) {
        return None;
    }
    if pair.is_harmless() {
        return None;
    }
    if pair.names_token() {
        return Some(Field::Token);
    }
    if pair.is(SECRET_CODES, &["code", "codes"]) {
        return Some(Field::Code);
    }
    if pair.names_password() {
        return Some(Field::Password);
    }
    if pair.may_name_key() {
        return Some(Field::Key);
    }
    if pair.is(&["social"], &["security"]) {
        return Some(Field::Ssn);
    }
    let (field, _) = NOUNS.iter().find(|(_, nouns)| nouns.has(word))?;
    Some(*field)
}

/// A word of a name, with the word before it.
#[derive(Clone, Copy)]
struct WordPair<'a> {
    previous: &'a [u8],
    word: &'a [u8],
}

impl<'a> WordPair<'a> {
    /// Whether this is one of `qualifiers` and then one of `nouns`.
    #[inline(always)]
    fn is(self, qualifiers: &[&str], nouns: &[&str]) -> bool {
        is_one_of(self.word, nouns) && is_one_of(self.previous, qualifiers)
    }

    /// What is glued to the front of `noun`, in a word such as `PGPASSWORD` or `apikey`.
    #[inline(always)]
    fn glued_to(self, noun: &str) -> Option<&'a [u8]> {
        let front_len = self.word.len().checked_sub(noun.len())?;
        let (front, back) = self.word.split_at_checked(front_len)?;
        let is_glued = !front.is_empty() && back.eq_ignore_ascii_case(noun.as_bytes());
        is_glued.then_some(front)
    }

    fn is_harmless(self) -> bool {
        self.is(HARMLESS_SECRETS, &["secret", "secrets"])
            || self.is(HARMLESS_TOKENS.words, &["token"])
            || self.is(HARMLESS_PASSES, &["pass"])
            || self.is(&["jobserver"], &["auth"])
    }

    fn names_token(self) -> bool {
        if let Some(front) = self.glued_to("key") {
            return SECRET_KEYS.has(front) || is_one_of(front, &["secretaccess"]);
        }
        if let Some(front) = self.glued_to("token") {
            return !HARMLESS_TOKENS.has(front);
        }
        (is_one_of(self.word, &["key", "keys"]) && SECRET_KEYS.has(self.previous))
            || self.is(SECRET_PATS, &["pat"])
            || self.is(SECRET_TOKEN_LISTS, &["tokens"])
            || self.is(&["code", "pkce"], &["verifier"])
            || self.is(&["client", "saml", "jwt"], &["assertion"])
            || self.is(&["device"], &["code"])
    }

    fn may_name_key(self) -> bool {
        match self.glued_to("key") {
            Some(front) => !HARMLESS_KEYS.has(front),
            None => {
                is_one_of(self.word, &["keys"])
                    && !self.previous.is_empty()
                    && !HARMLESS_KEYS.has(self.previous)
            }
        }
    }

    fn names_password(self) -> bool {
        if let Some(front) = self.glued_to("pass") {
            return is_one_of(front, SECRET_GLUED_PASSES);
        }
        self.is(SECRET_PHRASES, &["phrase"])
            || self.glued_to("password").is_some()
            || self.glued_to("passwd").is_some()
            || self.glued_to("secret").is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_classified_by_its_words() {
        for (name, field) in [
            ("clientSecret", Field::Password),
            ("PGPASSWORD", Field::Password),
            ("password_admin", Field::Password),
            ("x-api-key", Field::Token),
            ("GITHUB_PAT", Field::Token),
            ("code_verifier", Field::Token),
            ("client_assertion", Field::Token),
            ("device_code", Field::Token),
            ("SAMLResponse", Field::Token),
            ("token_value_2", Field::Token),
            ("RAPIDAPI_KEY", Field::Key),
            ("verification_code", Field::Code),
            ("X-Amz-Signature", Field::QueryToken),
            ("social_security_number", Field::Ssn),
        ] {
            assert_eq!(classify(name), Some(field), "{name}");
        }
    }

    #[test]
    fn a_name_that_only_mentions_a_secret_says_nothing() {
        for name in ["password_policy", "nextPageToken", "max_tokens", "sort_key"] {
            assert_eq!(classify(name), None, "{name}");
        }
    }
}
