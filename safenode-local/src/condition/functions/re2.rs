//! CEL's patterns are RE2's, in which `\d`, `\s`, `\w` and `\b` know only ASCII. In Rust's,
//! they take the digits, spaces and letters of every script.

/// The pattern, as Rust must be given it to mean the same.
pub(in crate::condition) fn to_rust(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len());
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            translated.push(character);
            continue;
        }
        // A class in brackets may also stand inside another.
        match characters.next() {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('s') => translated.push_str(r"[\t\n\f\r\x20]"),
            Some('S') => translated.push_str(r"[^\t\n\f\r\x20]"),
            Some('w') => translated.push_str("[0-9A-Za-z_]"),
            Some('W') => translated.push_str("[^0-9A-Za-z_]"),
            Some('b') => translated.push_str(r"(?-u:\b)"),
            Some('B') => translated.push_str(r"(?-u:\B)"),
            other => {
                translated.push('\\');
                translated.extend(other);
            }
        }
    }
    translated
}
