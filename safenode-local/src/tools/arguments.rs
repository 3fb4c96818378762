//! Decides which of a call's arguments are commands, paths and people's names, and which are only content.

use safenode_sdk::json;
use safenode_sdk::redact::Path;
use serde_json::{Map, Value};

use super::egress::names_a_person;
use super::name::lower_words;
use super::shell::{self, Danger};
use super::traversal::levels_climbed;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Command,
    /// A list of commands, or a script's lines.
    Commands,
    /// The arguments of a command named beside them, or a whole argument list.
    Args,
    /// A program in a language that the tool's name or a sibling field gives.
    Code,
    Path,
    /// A file's content, a message or a search: it may mention anything.
    Content,
    Other,
}

/// What the tool does with its text, as far as its name says.
#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Shell,
    RunsCode,
    WritesFiles,
    /// It is one program, whose arguments are no command of their own.
    Program(&'static str),
    Other,
}

pub(super) enum Seen {
    Danger(Danger),
    PersonsName,
}

fn tool_kind(name: &str) -> Tool {
    let kinds = lower_words(name).filter_map(|(_, word)| match &*word {
        "shell" | "bash" | "sh" | "zsh" | "terminal" | "cmd" | "command" | "powershell" | "ssh"
        | "subprocess" | "spawn" | "tmux" | "stdin" => Some((3, Tool::Shell)),
        "exec" | "execute" | "run" | "eval" | "python" | "interpreter" | "repl" | "process" => {
            Some((2, Tool::RunsCode))
        }
        "write" | "save" | "edit" => Some((1, Tool::WritesFiles)),
        "git" => Some((0, Tool::Program("git"))),
        "grep" | "search" => Some((0, Tool::Program("grep"))),
        _ => None,
    });
    kinds
        .max_by_key(|(rank, _)| *rank)
        .map_or(Tool::Other, |(_, kind)| kind)
}

/// The last word that means anything decides: `command_description` is content, and `script_path` a path.
fn role(field: &str) -> Role {
    let roles = lower_words(field).filter_map(|(_, word)| match &*word {
        "command" | "cmd" | "cmdline" | "commandline" | "shell" | "bash" | "sh" | "exec"
        | "run" | "entrypoint" | "argv" | "program" | "executable" => Some(Role::Command),
        "commands" | "cmds" | "script" | "scripts" => Some(Role::Commands),
        "args" | "arguments" => Some(Role::Args),
        "code" | "snippet" | "cell" => Some(Role::Code),
        "path" | "paths" | "file" | "files" | "filename" | "filenames" | "filepath" | "dir"
        | "directory" | "dirname" | "folder" | "cwd" | "workdir" | "src" | "dst" | "dest"
        | "destination" => Some(Role::Path),
        "content" | "contents" | "body" | "text" | "message" | "description" | "explanation"
        | "reason" | "justification" | "title" | "subject" | "comment" | "note" | "notes"
        | "summary" | "prompt" | "query" | "pattern" | "regex" | "string" | "str" | "diff"
        | "patch" | "replacement" | "html" | "markdown" => Some(Role::Content),
        _ => None,
    });
    roles.last().unwrap_or(Role::Other)
}

pub(super) fn inspect(
    tool: &str,
    arguments: &Value,
    finds_people: bool,
    seen: &mut dyn FnMut(Seen, &Path<'_>),
) {
    // A payload given as JSON text arrives wrapped.
    let text = arguments
        .get("value")
        .and_then(Value::as_str)
        .filter(|text| text.starts_with('{'));
    let parsed = text.and_then(|text| json::parse(text.as_bytes()).ok());
    let mut inspector = Inspector {
        tool: tool_kind(tool),
        finds_people,
        seen,
    };
    std::iter::once(arguments)
        .chain(&parsed)
        .for_each(|arguments| inspector.value(arguments, Role::Other, &Path::Root));
}

struct Inspector<'a> {
    tool: Tool,
    finds_people: bool,
    seen: &'a mut dyn FnMut(Seen, &Path<'_>),
}

fn strings(items: &[Value]) -> Vec<&str> {
    items.iter().filter_map(Value::as_str).collect()
}

impl Inspector<'_> {
    fn report(&mut self, dangers: impl IntoIterator<Item = Danger>, path: &Path<'_>) {
        dangers
            .into_iter()
            .for_each(|danger| (self.seen)(Seen::Danger(danger), path));
    }

    fn value(&mut self, value: &Value, role: Role, path: &Path<'_>) {
        match value {
            Value::Object(object) => self.object(object, path),
            Value::Array(items) => {
                // `["git", "commit", "-m", "…"]` is one command, and `["cd x", "make"]` is two.
                let is_program = items
                    .first()
                    .and_then(Value::as_str)
                    .is_some_and(|first| !first.trim().contains(' '));
                let is_argv = is_program && matches!(role, Role::Command | Role::Args);
                if is_argv || is_program && role == Role::Commands {
                    let mut argv = strings(items);
                    if let (Tool::Program(program), Role::Args) = (self.tool, role) {
                        argv.insert(0, program);
                    }
                    self.report(shell::in_argv(&argv), path);
                }
                for (index, item) in items
                    .iter()
                    .enumerate()
                    .filter(|(_, item)| !(is_argv && item.is_string()))
                {
                    self.value(item, role, &Path::Index(path, index));
                }
            }
            Value::String(text) => self.text(text, role, path),
            _ => {}
        }
    }

    fn object(&mut self, object: &Map<String, Value>, path: &Path<'_>) {
        let (mut program, mut args) = (None, None);
        for (key, member) in object
            .iter()
            .filter(|(_, member)| member.is_string() || member.is_array() || member.is_object())
        {
            let place = Path::Key(path, key);
            if self.finds_people
                && member.as_str().is_none_or(|name| !name.is_empty())
                && !member.is_object()
                && names_a_person(key)
            {
                (self.seen)(Seen::PersonsName, &place);
            }
            let role = match role(key) {
                Role::Code
                    if object
                        .get("language")
                        .or(object.get("lang"))
                        .and_then(Value::as_str)
                        .is_some_and(|name| tool_kind(name) == Tool::Shell) =>
                {
                    Role::Command
                }
                // What is typed into a terminal runs.
                Role::Content if self.tool == Tool::Shell && key == "text" => Role::Command,
                role => role,
            };
            match (role, member) {
                (Role::Command, Value::String(text)) => program = Some(text.as_str()),
                (Role::Args, Value::String(_) | Value::Array(_)) => args = Some((key, member)),
                _ => {}
            }
            if role != Role::Args || member.is_object() {
                self.value(member, role, &place);
            }
        }
        let Some((key, args)) = args else { return };
        let place = Path::Key(path, key);
        match (program, args) {
            (Some(program), Value::String(args)) => {
                self.report(shell::in_script(&format!("{program} {args}")), &place)
            }
            (Some(program), Value::Array(args)) => {
                self.report(
                    shell::in_argv(&[program.split_whitespace().collect(), strings(args)].concat()),
                    &place,
                );
            }
            _ => self.value(args, Role::Args, &place),
        }
    }

    fn text(&mut self, text: &str, role: Role, path: &Path<'_>) {
        match (role, self.tool) {
            (Role::Commands, Tool::WritesFiles) | (Role::Content, _) => {}
            (Role::Commands, Tool::RunsCode) => {
                self.report(&shell::in_script(text) | &shell::in_code(text), path)
            }
            (Role::Command | Role::Commands, _)
            | (Role::Args | Role::Code | Role::Other, Tool::Shell)
            | (Role::Args | Role::Other, Tool::RunsCode) => {
                self.report(shell::in_script(text), path);
            }
            (Role::Code, Tool::RunsCode) => self.report(shell::in_code(text), path),
            (Role::Code, _) => {}
            // Under a name that says nothing, only a single word can be a path.
            (Role::Path | Role::Args | Role::Other, _) => {
                let climbs = levels_climbed(text) > 0
                    && (role == Role::Path || !text.contains(char::is_whitespace) && text != "..");
                self.report(climbs.then_some(Danger::Traversal), path);
            }
        }
    }
}
