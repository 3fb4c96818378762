//! Recognises a message to a person, in any language, where a secret could be.

use super::harmless;
use crate::randomness::is_generated;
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

/// Whether `value` is a whole sentence, as under `invalidApiKey` in a file of translations.
pub fn is_sentence(value: &str) -> bool {
    let has_several_words = value.split(' ').count() >= MIN_SENTENCE_WORDS;
    (has_several_words || !value.is_ascii()) && is_written_for_people(value)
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
    let is_shouted = value.contains('!') && !value.contains(' ');
    is_time
        || harmless::is_plain_url(value.as_bytes())
        || (!is_shouted && value.split('_').all(has_only_words))
}

/// Whether `value` starts as a sentence does, and has only words, numbers and their punctuation.
fn is_written_for_people(value: &str) -> bool {
    let first_letter = value.chars().find(|character| character.is_alphanumeric());
    let starts_well =
        first_letter.is_some_and(|first| first.is_alphabetic() && !first.is_lowercase());
    starts_well && value.len() <= MAX_LEN && has_only_words(value)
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
