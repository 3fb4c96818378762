//! Looks through a call's arguments for dangerous commands and paths, and for people's names.

use std::borrow::Cow;
use std::collections::BTreeSet;

use safenode_sdk::json;
use safenode_sdk::redact::{Path, names_a_person};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::danger::{Danger, levels_climbed};
use super::reader::Reader;
use super::role::{self, Role, ToolKind};
use super::{invocation, language};
use crate::hidden::Shape;
use crate::patch;
use crate::report::Report;
use crate::shell::Source;

/// The fields in which a call's arguments may arrive as JSON text.
const JSON_TEXT_FIELDS: [&str; 2] = ["value", "input"];
/// How many pairs of a program and an argument list in one object are read.
const MAX_INVOCATIONS: usize = 16;

pub(super) enum Finding {
    Danger(Danger),
    PersonsName,
    /// The client redacted text that would have been read as a command or a path.
    Hidden,
}

pub(super) struct Inspector<'a, 'r> {
    tool: ToolKind,
    applies_patches: bool,
    finds_people: bool,
    report: &'a Report,
    reader: Reader<'r>,
    on_finding: &'a mut dyn FnMut(Finding, &Path<'_>),
}

impl<'a, 'r> Inspector<'a, 'r> {
    /// `tool` is the tool's own name. `on_finding` is told what is found, and where.
    pub fn new(
        tool: &str,
        finds_people: bool,
        report: &'a Report,
        reader: Reader<'r>,
        on_finding: &'a mut dyn FnMut(Finding, &Path<'_>),
    ) -> Self {
        Self {
            tool: ToolKind::of_tool(tool),
            applies_patches: patch::is_applied_by(tool),
            finds_people,
            report,
            reader,
            on_finding,
        }
    }

    pub fn inspect(&mut self, arguments: &Value) {
        self.value(arguments, Role::Other, &Path::Root);
        let Value::Object(object) = arguments else {
            return;
        };
        for (key, member) in object {
            if JSON_TEXT_FIELDS.contains(&key.as_str())
                && let Value::String(text) = member
                && text.trim_start().starts_with('{')
            {
                self.json_text(text, &Path::Key(&Path::Root, key));
            }
        }
    }

    fn json_text(&mut self, text: &str, path: &Path<'_>) {
        if let Ok(parsed) = json::parse(text.as_bytes()) {
            self.value(&parsed, Role::Other, &Path::Root);
        } else if self.report.hides(text) {
            // A placeholder in a number's place is what broke it.
            (self.on_finding)(Finding::Hidden, path);
        } else if serde_json::from_str::<IgnoredAny>(text).is_ok() {
            self.report_all([Danger::AmbiguousJson], path);
        }
    }

    fn report_all(&mut self, dangers: impl IntoIterator<Item = Danger>, path: &Path<'_>) {
        for danger in dangers {
            (self.on_finding)(Finding::Danger(danger), path);
        }
    }

    fn report_if_hidden(&mut self, text: &str, path: &Path<'_>) {
        if self.report.hides_shell_syntax(text) {
            (self.on_finding)(Finding::Hidden, path);
        }
    }

    /// [`report_if_hidden`](Self::report_if_hidden) for a text or a list of texts.
    fn report_if_any_hidden(&mut self, value: &Value, path: &Path<'_>) {
        let items = match value {
            Value::Array(items) => items.as_slice(),
            _ => std::slice::from_ref(value),
        };
        for text in items.iter().filter_map(Value::as_str) {
            self.report_if_hidden(text, path);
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
        let reading = match role {
            Role::Command | Role::Args => ListReading::of(items),
            Role::Commands | Role::Unknown => ListReading::of(items).or_lines(),
            _ => ListReading::Lines,
        };
        if reading != ListReading::Lines {
            let mut argv = invocation::words(items);
            if let ToolKind::Program(program) = self.tool
                && role == Role::Args
            {
                argv.insert(0, Cow::Borrowed(program));
            }
            let dangers = invocation::dangers_in_argv(&argv, &mut self.reader);
            self.report_all(dangers, path);
        }
        for (index, item) in items.iter().enumerate() {
            let place = Path::Index(path, index);
            match item {
                Value::String(word) if reading == ListReading::Argv => {
                    self.report_if_hidden(word, &place)
                }
                _ => self.value(item, role, &place),
            }
        }
    }

    fn object(&mut self, object: &Map<String, Value>, path: &Path<'_>) {
        let mut programs = Vec::new();
        let mut arg_lists = Vec::new();
        for (key, member) in object {
            if matches!(member, Value::Number(_) | Value::Bool(_) | Value::Null) {
                continue;
            }
            let place = Path::Key(path, key);
            if self.finds_people && may_be_a_name(member) && names_a_person(key) {
                (self.on_finding)(Finding::PersonsName, &place);
            }
            let role = self.role_in(object, key);
            if member.is_object() {
                self.value(member, role, &place);
                continue;
            }
            let field = Field { key, value: member };
            if role == Role::Args {
                arg_lists.push(field);
                continue;
            }
            if matches!(role, Role::Command | Role::Unknown) {
                programs.push(field);
            }
            self.value(member, role, &place);
        }
        // A `shell` field says how a command runs. With only that, the arguments are the command.
        if programs.iter().all(|program| program.key == "shell") {
            for args in &arg_lists {
                self.value(args.value, Role::Args, &Path::Key(path, args.key));
            }
        }
        if !programs.is_empty() {
            self.invocations(object, &programs, arg_lists, path);
        }
    }

    /// Reads each program with each argument list, since nothing says which belong together.
    fn invocations<'v>(
        &mut self,
        object: &'v Map<String, Value>,
        programs: &[Field<'v>],
        mut arg_lists: Vec<Field<'v>>,
        path: &Path<'_>,
    ) {
        for (key, value) in object {
            if role::may_hold_args(key) && (value.is_array() || value.is_string()) {
                arg_lists.push(Field { key, value });
            }
        }
        if programs.len() * arg_lists.len() > MAX_INVOCATIONS {
            self.report_all([Danger::TooLong], path);
            return;
        }
        let uses_shell = !matches!(
            object.get("shell"),
            None | Some(Value::Null | Value::Bool(false))
        );
        let mut found = BTreeSet::new();
        for args in &arg_lists {
            let place = Path::Key(path, args.key);
            self.report_if_any_hidden(args.value, &place);
            for program in programs.iter().filter(|program| program.key != args.key) {
                let dangers =
                    invocation::dangers(program.value, args.value, uses_shell, &mut self.reader);
                found.extend(&dangers);
                self.report_all(dangers, &place);
            }
        }
        // A tool with both `flags` and `args` passes one after the other, in an unknown order.
        let [_, .., last] = arg_lists[..] else {
            return;
        };
        let lists = arg_lists.iter().map(|args| args.value);
        for args in [
            invocation::concat(lists.clone()),
            invocation::concat(lists.rev()),
        ] {
            for program in programs {
                let mut dangers =
                    invocation::dangers(program.value, &args, uses_shell, &mut self.reader);
                dangers.retain(|danger| found.insert(*danger));
                self.report_all(dangers, &Path::Key(path, last.key));
            }
        }
    }

    fn role_in(&self, object: &Map<String, Value>, key: &str) -> Role {
        if self.report.hides(key) {
            return Role::Unknown;
        }
        match Role::of_field(key) {
            Role::Code if names_a_shell_language(object) => Role::Command,
            Role::Commands
                if self.tool != ToolKind::WritesFiles
                    && languages(object).any(language::is_other_language) =>
            {
                Role::OtherScript
            }
            // What is typed into a terminal runs.
            Role::Content if self.tool == ToolKind::Shell && key == "text" => Role::Command,
            role => role,
        }
    }

    fn text(&mut self, text: &str, role: Role, path: &Path<'_>) {
        let is_run = matches!(self.tool, ToolKind::Shell | ToolKind::RunsCode);
        let is_patch = !is_run && role == Role::Command && patch::is_patch(text);
        if self.applies_patches {
            for change in patch::changes(text) {
                self.path(change.path, path);
            }
            if is_patch {
                return;
            }
        }
        let may_be_code = match self.tool {
            ToolKind::Shell | ToolKind::WritesFiles => false,
            ToolKind::RunsCode => matches!(role, Role::Commands | Role::Args | Role::Other),
            ToolKind::Program(_) | ToolKind::Other => role == Role::Commands,
        };
        let is_code = may_be_code && language::is_no_shell_script(text);
        let role = if is_code { Role::OtherScript } else { role };
        if matches!(role, Role::Command | Role::Commands)
            && let Some(items) = invocation::list_in_text(text)
        {
            self.list(&items, role, path);
        }
        match (role, self.tool) {
            (Role::Content, _) | (Role::Commands, ToolKind::WritesFiles) => {}
            (Role::OtherScript, _) => {
                self.report_if_hidden(text, path);
                let dangers = self.reader.find_in_other_language(text);
                self.report_all(dangers, path);
            }
            (Role::Unknown, _) => {
                self.script_or_code(text, path);
                self.path(text, path);
            }
            (Role::Commands | Role::Args | Role::Other, ToolKind::RunsCode) => {
                self.script_or_code(text, path);
            }
            (Role::Command | Role::Commands, _)
            | (Role::Args | Role::Code | Role::Other, ToolKind::Shell) => {
                self.report_if_hidden(text, path);
                let dangers = self.reader.find(Source::Script(text));
                self.report_all(dangers, path);
            }
            (Role::Code, ToolKind::RunsCode) => {
                self.report_if_hidden(text, path);
                let dangers = self.reader.find(Source::Code(text));
                self.report_all(dangers, path);
            }
            (Role::Code, _) => {}
            // An address may hold an encoded `../`.
            (Role::Path, _) if self.report.holes_of(Shape::Email, text) > 0 => {
                (self.on_finding)(Finding::Hidden, path);
            }
            (Role::Path, _) => self.path(text, path),
            (Role::Args | Role::Other, _) => {
                // Under a name that says nothing, only a single word can be a path.
                if !text.contains(char::is_whitespace) && text != ".." {
                    self.path(text, path);
                }
            }
        }
    }

    /// Reads text whose language nothing gives.
    fn script_or_code(&mut self, text: &str, path: &Path<'_>) {
        self.report_if_hidden(text, path);
        let mut dangers = self.reader.find(Source::Script(text));
        dangers.extend(self.reader.find(Source::Code(text)));
        self.report_all(dangers, path);
    }

    fn path(&mut self, text: &str, path: &Path<'_>) {
        if self.report.holes_of(Shape::FreeText, text) > 0 {
            (self.on_finding)(Finding::Hidden, path);
        }
        if matches!(self.reader, Reader::BuiltIn) && levels_climbed(text) > 0 {
            self.report_all([Danger::Traversal], path);
        }
    }
}

#[derive(Clone, Copy)]
struct Field<'a> {
    key: &'a str,
    value: &'a Value,
}

/// How a list of texts may run.
#[derive(Clone, Copy, PartialEq)]
enum ListReading {
    /// As one command: `["git", "commit", "-m", "…"]`.
    Argv,
    /// As a command each: `["cd x", "make"]`.
    Lines,
    Either,
}

impl ListReading {
    fn of(items: &[Value]) -> Self {
        let text_at = |index: usize| items.get(index).and_then(Value::as_str);
        let Some(first) = text_at(0) else {
            return Self::Lines;
        };
        let is_one_word = !first.trim().contains(' ');
        if is_one_word && !invocation::has_shell_syntax(first) {
            return Self::Argv;
        }
        // A program's path may have a space in it, but no command starts with a flag.
        let has_flag = text_at(1).is_some_and(|second| second.starts_with('-'));
        if is_one_word || has_flag {
            Self::Either
        } else {
            Self::Lines
        }
    }

    fn or_lines(self) -> Self {
        match self {
            Self::Argv => Self::Either,
            other => other,
        }
    }
}

fn may_be_a_name(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        other => other.is_array(),
    }
}

fn languages(object: &Map<String, Value>) -> impl Iterator<Item = &str> {
    ["language", "lang"]
        .iter()
        .filter_map(|key| object.get(*key)?.as_str())
}

fn names_a_shell_language(object: &Map<String, Value>) -> bool {
    languages(object).any(|language| ToolKind::of_tool(language) == ToolKind::Shell)
}
