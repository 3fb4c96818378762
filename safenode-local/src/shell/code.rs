//! Finds the commands that a program in another language spells out.

use super::Step;
use super::walker::Walker;

/// What hands a string to a shell, or starts a program, in the common languages.
const SPAWNERS: &[&str] = &[
    "system",
    "popen",
    "Popen",
    "run",
    "call",
    "check_call",
    "check_output",
    "getoutput",
    "exec",
    "execSync",
    "spawn",
    "spawnSync",
    "shell_exec",
    "execFile",
    "execFileSync",
    "exec_command",
    "shell_command",
];

impl Walker<'_> {
    pub fn code(&mut self, code: &str) {
        self.report(Step::Code(code));
        // A notebook runs a line that starts with `!` in a shell.
        for line in code.lines() {
            if let Some(script) = line.trim_start().strip_prefix('!') {
                self.script(script);
            }
        }
        if code.starts_with("%%bash") || code.starts_with("%%sh") {
            self.script(code);
            return;
        }
        let mut rest = code;
        while let Some((before, after)) = rest.split_once('(') {
            rest = after;
            if !SPAWNERS.contains(&last_identifier(before)) {
                continue;
            }
            rest = skip_command_key(rest);
            let mut literals = Vec::new();
            while let Some((literal, after)) = split_string_literal(rest) {
                literals.push(literal);
                rest = after;
            }
            match literals.as_slice() {
                [script] => self.script(script),
                argv => self.argv(argv),
            }
        }
    }
}

fn last_identifier(code: &str) -> &str {
    let mut pieces = code.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    pieces.next().unwrap_or_default()
}

/// Skips the start of `{ cmd: "…" }`, which is how code calls an agent's own shell tool.
fn skip_command_key(code: &str) -> &str {
    let Some(object) = code.trim_start().strip_prefix('{') else {
        return code;
    };
    let key = object.trim_start().trim_start_matches(['"', '\'']);
    match key.strip_prefix("cmd").or(key.strip_prefix("command")) {
        Some(rest) => rest
            .trim_start_matches(['"', '\''])
            .trim_start_matches([' ', ':']),
        None => code,
    }
}

/// If a call's next argument is a string literal, its text and the code after it.
fn split_string_literal(code: &str) -> Option<(&str, &str)> {
    // `f` and `r` are Python's string prefixes.
    let code = code.trim_start_matches([' ', '\n', '[', ',', 'f', 'r']);
    let quote = code.chars().next()?;
    if !matches!(quote, '"' | '\'' | '`') {
        return None;
    }
    let inside = code.trim_start_matches(quote);
    Some(inside.split_once(quote).unwrap_or_default())
}
