//! Puts together a program and its arguments when they are in separate fields, or in a list.

use std::borrow::Cow;
use std::collections::BTreeSet;

use safenode_sdk::json;
use serde_json::Value;

use super::danger::Danger;
use super::reader::Reader;
use crate::shell::Source;

/// The characters that show a text to be meant for a shell, and not a program's name.
const SHELL_SYNTAX: [char; 10] = [';', '&', '|', '$', '`', '(', '\'', '"', '\n', '\t'];

pub(super) fn has_shell_syntax(text: &str) -> bool {
    text.contains(SHELL_SYNTAX)
}

/// A list's items as the words that a program would get.
pub(super) fn words(items: &[Value]) -> Vec<Cow<'_, str>> {
    let mut words = Vec::new();
    for item in items {
        match item {
            Value::String(text) => words.push(Cow::Borrowed(text.as_str())),
            Value::Number(_) | Value::Bool(_) => words.push(Cow::Owned(item.to_string())),
            Value::Null | Value::Array(_) | Value::Object(_) => {}
        }
    }
    words
}

/// The list that `text` holds as JSON. Models send lists so, and MCP servers decode them.
pub(super) fn list_in_text(text: &str) -> Option<Vec<Value>> {
    if !text.trim_start().starts_with('[') {
        return None;
    }
    match json::parse(text.as_bytes()) {
        Ok(Value::Array(items)) => Some(items),
        _ => None,
    }
}

/// One list with the words of each of `lists`, which are lists or texts.
pub(super) fn concat<'a>(lists: impl Iterator<Item = &'a Value>) -> Value {
    let mut all = Vec::new();
    for list in lists {
        match list {
            Value::Array(items) => all.extend_from_slice(items),
            Value::String(text) if let Some(items) = list_in_text(text) => all.extend(items),
            Value::String(text) => all.extend(text.split_whitespace().map(Value::from)),
            _ => {}
        }
    }
    Value::Array(all)
}

pub(super) fn dangers_in_argv(words: &[Cow<'_, str>], reader: &mut Reader<'_>) -> BTreeSet<Danger> {
    let argv: Vec<&str> = words.iter().map(Cow::as_ref).collect();
    reader.find(Source::Argv(&argv))
}

/// The dangers in running `program` with `args`. Each is a text or a list. With `uses_shell`, the
/// tool joins them with spaces and gives the result to a shell.
pub(super) fn dangers(
    program: &Value,
    args: &Value,
    uses_shell: bool,
    reader: &mut Reader<'_>,
) -> BTreeSet<Danger> {
    let mut dangers = BTreeSet::new();
    if let Some(items) = args.as_str().and_then(list_in_text) {
        dangers = self::dangers(program, &Value::Array(items), uses_shell, reader);
    }
    let mut read_script = |program: &str, args: &str| {
        dangers.extend(reader.find(Source::Script(&format!("{program} {args}"))));
    };
    let Value::Array(args) = args else {
        read_script(&as_script(program), &as_script(args));
        return dangers;
    };
    if uses_shell {
        read_script(&as_script(program), &words(args).join(" "));
    }
    let mut argv = match program {
        Value::Array(items) => words(items),
        _ => {
            let line = program.as_str().unwrap_or_default();
            if has_shell_syntax(line) {
                read_script(line, &quoted(args));
            }
            line.split_whitespace().map(Cow::Borrowed).collect()
        }
    };
    argv.extend(words(args));
    dangers.extend(dangers_in_argv(&argv, reader));
    dangers
}

fn as_script(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Array(items) => Cow::Owned(quoted(items)),
        _ => Cow::Borrowed(value.as_str().unwrap_or_default()),
    }
}

/// Shell text in which each item is one word.
fn quoted(items: &[Value]) -> String {
    let mut script = String::new();
    for word in words(items) {
        script.push('\'');
        script.push_str(&word.replace('\'', r"'\''"));
        script.push_str("' ");
    }
    script
}
