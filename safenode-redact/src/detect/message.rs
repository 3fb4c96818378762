//! Recognises a message to a person, in any language, where a secret could be.

use super::harmless;
use crate::names::Field;
use crate::randomness::{is_generated, reads_as_words};
use crate::text::is_one_of;

const MAX_LEN: usize = 512;
const MIN_SENTENCE_WORDS: usize = 3;
const PUNCTUATION: &str = ".,;:!?…-–/'’\"()«»„“”¿¡。、，！？：（）";

#[rustfmt::skip]
const PASSWORD_IN_OTHER_LANGUAGES: &[&str] = &[
    "mot de passe", "passwort", "kennwort", "contraseña", "senha", "palavra-passe", "wachtwoord",
    "hasło", "hasła", "heslo", "lösenord", "adgangskode", "passord", "salasana", "şifre", "parola",
    "jelszó", "kata sandi", "mật khẩu", "парол", "κωδικ", "密码", "密碼", "パスワード", "비밀번호",
    "كلمة المرور", "סיסמ", "पासवर्ड", "รหัสผ่าน",
];

/// Words that a form says about a password, and that people seldom put in one.
#[rustfmt::skip]
const FORM_WORDS: &[&str] = &[
    "required", "must", "should", "cannot", "enter", "please", "invalid", "incorrect", "wrong",
    "least", "forgot", "forgotten", "show", "hide", "confirm", "repeat", "reset", "change", "your",
    "match", "new", "current",
];

/// Whether `value` is a message, and not what a name of this field would hold.
pub fn is_message(value: &str, field: Field) -> bool {
    match field {
        Field::Token => is_sentence(value) || is_about_password(value),
        Field::Password => is_about_password(value),
        _ => false,
    }
}

/// Whether `value` is a sentence, as under `invalidApiKey` in a file of translations. In a script
/// without spaces, that is one word.
fn is_sentence(value: &str) -> bool {
    let has_several_words = value.split(' ').count() >= MIN_SENTENCE_WORDS;
    let is_foreign_phrase =
        !value.is_ascii() && (value.contains(' ') || !value.contains(char::is_lowercase));
    (has_several_words || is_foreign_phrase) && is_written_for_people(value)
}

/// Whether `value` is a form's label or message, such as "Password is required".
pub fn is_about_password(value: &str) -> bool {
    if !is_written_for_people(value) {
        return false;
    }
    let lower_case = value.to_lowercase();
    let has_word = |list: &[&str]| {
        let mut words = lower_case.split(|character: char| !character.is_alphabetic());
        words.any(|word| is_one_of(word.as_bytes(), list))
    };
    if has_word(&["password", "passwords", "passphrase"]) {
        return has_word(FORM_WORDS);
    }
    let mut translations = PASSWORD_IN_OTHER_LANGUAGES.iter();
    translations.any(|word| lower_case.contains(word))
}

/// Whether `value` is words, a number, a time or a URL with nothing generated in it.
pub fn is_plain(value: &str) -> bool {
    let is_time = value.starts_with("20")
        && value.contains(':')
        && value
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"-:.+TZ ".contains(&byte));
    if is_time || harmless::is_plain_url(value.as_bytes()) {
        return true;
    }
    let bytes = value.as_bytes();
    // `admin:swordfish`, `Summer-2024` and `rwadSPxnmqUq`
    let has_inner_capital = bytes
        .windows(2)
        .any(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z']));
    let is_odd_word = value.contains([':', '!'])
        || harmless::mixes_letters_and_digits(bytes)
        || (has_inner_capital && !reads_as_words(bytes));
    (value.contains(' ') || !is_odd_word) && value.split('_').all(has_only_words)
}

/// Whether `value` starts as a sentence does, and has only words, numbers and their punctuation.
fn is_written_for_people(value: &str) -> bool {
    let first_letter = value.chars().find(|character| character.is_alphanumeric());
    let starts_well =
        first_letter.is_some_and(|first| first.is_alphabetic() && !first.is_lowercase());
    // `Senha.123`
    let is_one_word = !value.contains(' ') && value.contains(char::is_lowercase);
    let is_like_password = is_one_word
        && value
            .contains(|character: char| character.is_ascii() && !character.is_ascii_alphabetic());
    starts_well && !is_like_password && value.len() <= MAX_LEN && has_only_words(value)
}

/// Whether `value` has only words, numbers and their punctuation.
fn has_only_words(value: &str) -> bool {
    let mut words =
        value.split(|character: char| character.is_whitespace() || PUNCTUATION.contains(character));
    words.all(|word| is_word_or_number(word) || harmless::is_format(word.as_bytes()))
}

fn is_word_or_number(word: &str) -> bool {
    // Some scripts have no spaces, so a number stands inside the run of letters.
    if !word.is_ascii() {
        let has_cases = word.contains(char::is_lowercase);
        let has_digit = word.contains(|character: char| character.is_ascii_digit());
        let has_symbol = word.contains(|character: char| character.is_ascii_punctuation());
        return !(has_symbol || (has_cases && has_digit));
    }
    let is_word =
        word.bytes().all(|byte| byte.is_ascii_alphabetic()) && !is_generated(word.as_bytes());
    is_word || word.bytes().all(|byte| byte.is_ascii_digit())
}
