//! Rewrites the paths and variables of PowerShell and cmd, so that the one parser can read them.

/// What only a script for Windows has.
const SIGNS: &[&str] = &[
    "$env:",
    "%USERPROFILE%",
    "%TEMP%",
    "Remove-Item ",
    " C:\\",
    " D:\\",
    " /s /q ",
];

pub(super) fn is_likely(script: &str) -> bool {
    SIGNS.iter().any(|sign| script.contains(sign))
}

/// A backslash that a POSIX shell would take to quote something stays, so no command is hidden.
pub(super) fn to_posix(script: &str) -> String {
    let mut posix = String::new();
    let mut rest = script;
    while let Some(c) = rest.chars().next() {
        if let Some((name, after)) = variable(rest) {
            match name.to_ascii_uppercase().as_str() {
                "TEMP" | "TMP" => posix.push_str("${TMPDIR}"),
                name => posix.push_str(&format!("${{{name}}}")),
            }
            rest = after;
            continue;
        }
        rest = rest.get(c.len_utf8()..).unwrap_or_default();
        let starts_name = rest.starts_with(|c: char| c.is_alphanumeric() || "._*".contains(c));
        let follows_drive = posix.ends_with(':') && !rest.starts_with(['"', '\'']);
        let is_separator =
            c == '\\' && (starts_name || follows_drive) && !posix.ends_with([' ', '\\']);
        posix.push(if is_separator { '/' } else { c });
    }
    posix
}

/// The name in a leading `$env:NAME` or `%NAME%`, and the text after it.
fn variable(text: &str) -> Option<(&str, &str)> {
    if let Some(rest) = text.strip_prefix("$env:").or(text.strip_prefix("$Env:")) {
        return split_name(rest);
    }
    let (name, after) = split_name(text.strip_prefix('%')?)?;
    Some((name, after.strip_prefix('%')?))
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, after) = text.split_at(end.unwrap_or(text.len()));
    (name.len() > 1).then_some((name, after))
}
