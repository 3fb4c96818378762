//! Looks through a call's arguments for dangerous commands and paths, and for people's names.

use safenode_sdk::json;
use safenode_sdk::redact::Path;
use serde_json::{Map, Value};

use super::danger::{self, Danger, levels_climbed};
use super::egress::names_a_person;
use super::role::{Role, ToolKind};
use crate::shell::Source;

pub(super) enum Finding {
    Danger(Danger),
    PersonsName,
}

/// Tells `on_finding` what the arguments of the tool with this own name hold, and where.
pub(super) fn inspect(
    tool: &str,
    arguments: &Value,
    finds_people: bool,
    on_finding: &mut dyn FnMut(Finding, &Path<'_>),
) {
    let mut inspector = Inspector {
        tool: ToolKind::of_tool(tool),
        finds_people,
        on_finding,
    };
    inspector.value(arguments, Role::Other, &Path::Root);
    // A payload that was given as JSON text arrives as `{"value": "…"}`.
    if let Some(text) = arguments.get("value").and_then(Value::as_str)
        && text.starts_with('{')
        && let Ok(parsed) = json::parse(text.as_bytes())
    {
        inspector.value(&parsed, Role::Other, &Path::Root);
    }
}

struct Inspector<'a> {
    tool: ToolKind,
    finds_people: bool,
    on_finding: &'a mut dyn FnMut(Finding, &Path<'_>),
}

impl Inspector<'_> {
    fn report(&mut self, danger: Danger, path: &Path<'_>) {
        (self.on_finding)(Finding::Danger(danger), path);
    }

    fn check_commands(&mut self, source: Source<'_>, path: &Path<'_>) {
        for danger in danger::find(source) {
            self.report(danger, path);
        }
    }

    fn value(&mut self, value: &Value, role: Role, path: &Path<'_>) {
        match value {
            Value::Object(object) => self.object(object, path),
            Value::Array(items) => self.list(items, role, path),
            Value::String(text) => self.text(text, role, path),
            Value::Number(_) | Value::Bool(_) | Value::Null => {}
        }
    }

    fn list(&mut self, items: &[Value], role: Role, path: &Path<'_>) {
        // `["git", "commit", "-m", "…"]` is one command, and `["cd x", "make"]` is two.
        let first = items.first().and_then(Value::as_str);
        let starts_with_program = first.is_some_and(|first| !first.trim().contains(' '));
        let is_argv = starts_with_program && matches!(role, Role::Command | Role::Args);
        let may_be_argv = starts_with_program && role == Role::Commands;
        if is_argv || may_be_argv {
            let mut argv = strings(items);
            if let ToolKind::Program(program) = self.tool
                && role == Role::Args
            {
                argv.insert(0, program);
            }
            self.check_commands(Source::Argv(&argv), path);
        }
        for (index, item) in items.iter().enumerate() {
            let is_checked = is_argv && item.is_string();
            if !is_checked {
                self.value(item, role, &Path::Index(path, index));
            }
        }
    }

    fn object(&mut self, object: &Map<String, Value>, path: &Path<'_>) {
        let mut program = None;
        let mut args = None;
        for (key, member) in object {
            if matches!(member, Value::Number(_) | Value::Bool(_) | Value::Null) {
                continue;
            }
            let place = Path::Key(path, key);
            if self.finds_people && may_be_a_name(member) && names_a_person(key) {
                (self.on_finding)(Finding::PersonsName, &place);
            }
            let role = self.role_in(object, key);
            if role == Role::Args && !member.is_object() {
                args = Some((key, member));
                continue;
            }
            if role == Role::Command && member.is_string() {
                program = member.as_str();
            }
            self.value(member, role, &place);
        }
        if let Some((key, args)) = args {
            self.program_with_args(program, args, &Path::Key(path, key));
        }
    }

    fn role_in(&self, object: &Map<String, Value>, key: &str) -> Role {
        match Role::of_field(key) {
            Role::Code if names_a_shell_language(object) => Role::Command,
            // What is typed into a terminal runs.
            Role::Content if self.tool == ToolKind::Shell && key == "text" => Role::Command,
            role => role,
        }
    }

    fn program_with_args(&mut self, program: Option<&str>, args: &Value, path: &Path<'_>) {
        match (program, args) {
            (Some(program), Value::String(args)) => {
                self.check_commands(Source::Script(&format!("{program} {args}")), path);
            }
            (Some(program), Value::Array(args)) => {
                let mut argv: Vec<&str> = program.split_whitespace().collect();
                argv.extend(strings(args));
                self.check_commands(Source::Argv(&argv), path);
            }
            _ => self.value(args, Role::Args, path),
        }
    }

    fn text(&mut self, text: &str, role: Role, path: &Path<'_>) {
        match (role, self.tool) {
            (Role::Content, _) | (Role::Commands, ToolKind::WritesFiles) => {}
            (Role::Commands, ToolKind::RunsCode) => {
                let mut dangers = danger::find(Source::Script(text));
                dangers.extend(danger::find(Source::Code(text)));
                for danger in dangers {
                    self.report(danger, path);
                }
            }
            (Role::Command | Role::Commands, _)
            | (Role::Args | Role::Code | Role::Other, ToolKind::Shell)
            | (Role::Args | Role::Other, ToolKind::RunsCode) => {
                self.check_commands(Source::Script(text), path);
            }
            (Role::Code, ToolKind::RunsCode) => self.check_commands(Source::Code(text), path),
            (Role::Code, _) => {}
            (Role::Path, _) => self.check_path(text, path),
            (Role::Args | Role::Other, _) => {
                // Under a name that says nothing, only a single word can be a path.
                if levels_climbed(text) > 0 && !text.contains(char::is_whitespace) && text != ".." {
                    self.report(Danger::Traversal, path);
                }
            }
        }
    }

    fn check_path(&mut self, text: &str, path: &Path<'_>) {
        if levels_climbed(text) > 0 {
            self.report(Danger::Traversal, path);
        }
    }
}

fn strings(items: &[Value]) -> Vec<&str> {
    items.iter().filter_map(Value::as_str).collect()
}

fn may_be_a_name(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        other => other.is_array(),
    }
}

fn names_a_shell_language(object: &Map<String, Value>) -> bool {
    let language = object.get("language").or(object.get("lang"));
    let name = language.and_then(Value::as_str);
    name.is_some_and(|name| ToolKind::of_tool(name) == ToolKind::Shell)
}
