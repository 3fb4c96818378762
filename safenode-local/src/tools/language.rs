//! Tells JavaScript and Python from shell text, where only the text itself can say.

/// How a statement starts in those languages, and no shell command does.
#[rustfmt::skip]
const OPENINGS: &[&str] = &[
    "const ", "var ", "async ", "await ", "def ", "class ", "import ", "from ", "export const ",
    "export default ", "export async ", "export function ", "(async", "(function", "() =>",
    "(() =>", "try {", "for (const ", "for (let ", "for await ", "'use strict'", "\"use strict\"",
    "return ", "document.", "window.", "// ", "/* ", "/**",
];

/// Whether the first statement of `text` is in another language than the shell's.
pub(super) fn is_no_shell_script(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else {
        return false;
    };
    OPENINGS.iter().any(|opening| line.starts_with(opening))
        || starts_with_assignment(line.trim_start_matches("let "))
        || starts_with_call(line.trim_start_matches("function "))
}

/// As in `console.log(1)`. With nothing in the brackets, it could define a shell function.
fn starts_with_call(line: &str) -> bool {
    let Some((callee, arguments)) = line.split_once('(') else {
        return false;
    };
    is_name(callee) && !arguments.trim().starts_with(')')
}

/// As in `page.title = 1`. A shell allows no spaces around the sign.
fn starts_with_assignment(line: &str) -> bool {
    line.split_once(" = ")
        .is_some_and(|(target, _)| is_name(target))
}

fn is_name(text: &str) -> bool {
    let is_name_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    !text.is_empty() && text.chars().all(is_name_part)
}

/// Whether a `language` field names JavaScript or Python.
pub(super) fn is_other_language(name: &str) -> bool {
    let names = [
        "javascript",
        "js",
        "typescript",
        "ts",
        "node",
        "python",
        "python3",
        "py",
    ];
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// `code` with its strings and comments left out. What remains would still run if the text were
/// given to a shell after all.
pub(super) fn without_strings_and_comments(code: &str) -> String {
    let mut bare = String::with_capacity(code.len());
    let mut rest = code;
    while let Some(first) = rest.chars().next() {
        let starts_word = bare.is_empty() || bare.ends_with(char::is_whitespace);
        let (opening, closing) = match first {
            '"' if rest.starts_with(r#"""""#) => (r#"""""#, r#"""""#),
            '\'' if rest.starts_with("'''") => ("'''", "'''"),
            '"' => ("\"", "\""),
            '\'' => ("'", "'"),
            '`' => ("`", "`"),
            '#' if starts_word => ("#", "\n"),
            '/' if starts_word && rest.starts_with("//") => ("//", "\n"),
            '/' if starts_word && rest.starts_with("/*") => ("/*", "*/"),
            _ => {
                bare.push(first);
                rest = rest.get(first.len_utf8()..).unwrap_or_default();
                continue;
            }
        };
        rest = skip_past(rest.get(opening.len()..).unwrap_or_default(), closing);
        bare.push_str(if closing == "\n" { "\n" } else { "_" });
    }
    bare
}

/// What follows the first `closing` that no backslash escapes.
fn skip_past<'a>(text: &'a str, closing: &str) -> &'a str {
    let mut chars = text.chars();
    loop {
        if let Some(rest) = chars.as_str().strip_prefix(closing) {
            return rest;
        }
        match chars.next() {
            Some('\\') => _ = chars.next(),
            Some(_) => {}
            None => return "",
        }
    }
}
