//! Finds the paths and the SQL in the arguments of a tool that is no shell.

use safenode_sdk::redact::words;
use safenode_sdk::{Tool, json};
use serde_json::Value;

use super::bounds::Access;
use super::files::Targets;

const DELETING: &[&str] = &["delete", "remove", "rm", "rmdir", "unlink", "trash"];
const MOVING: &[&str] = &["move", "mv", "rename"];
const COPYING: &[&str] = &["copy", "cp"];
const WRITING: &[&str] = &[
    "write",
    "edit",
    "editor",
    "create",
    "replace",
    "insert",
    "append",
    "save",
    "update",
    "modify",
    "patch",
    "overwrite",
    "truncate",
    "download",
];
/// Tools that show names and sizes, and no content.
const LISTING: &[&str] = &[
    "ls", "list", "glob", "tree", "info", "stat", "exists", "find", "mkdir",
];
/// The words that show a tool, a server or a field to be about this machine's files.
const FILE_WORDS: &[&str] = &[
    "file",
    "files",
    "filename",
    "filepath",
    "filesystem",
    "fs",
    "directory",
    "folder",
    "notebook",
    "editor",
    "commander",
];
const PATH_WORDS: &[&str] = &[
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "filepath",
    "directory",
    "dir",
    "folder",
    "notebook",
    "uri",
];
const SOURCE_WORDS: &[&str] = &["source", "sources", "src", "from", "old"];
const DESTINATION_WORDS: &[&str] = &["destination", "dest", "dst", "to", "new", "target"];
/// The fields that put a path in a repository or a bucket somewhere else.
const REMOTE_FIELDS: &[&str] = &["owner", "repo", "repository", "bucket", "project_id"];
const DATABASE_WORDS: &[&str] = &[
    "sql", "query", "db", "database", "postgres", "mysql", "sqlite",
];
/// Tools whose `query` is words to look for.
const SEARCHING: &[&str] = &[
    "search", "find", "grep", "fetch", "docs", "ask", "lookup", "web", "validate", "format", "lint",
];

/// The lower-case words of a name.
struct Name(Vec<String>);

impl Name {
    fn new(name: &str) -> Self {
        Self(words(name).map(str::to_ascii_lowercase).collect())
    }

    fn has(&self, list: &[&str]) -> bool {
        self.0.iter().any(|word| list.contains(&word.as_str()))
    }

    fn ends_in(&self, list: &[&str]) -> bool {
        self.0
            .last()
            .is_some_and(|word| list.contains(&word.as_str()))
    }
}

/// What one call's arguments name.
#[derive(Default)]
pub(super) struct Found {
    pub targets: Targets,
    pub sql: Vec<String>,
    /// Whether the tool's or its server's name says that it talks to a database.
    pub is_sql_tool: bool,
}

struct Reader {
    tool: Name,
    /// Whether a field that is only called `path` is on this machine.
    is_file_tool: bool,
    is_remote: bool,
    found: Found,
}

pub(super) fn read(tool: Tool<'_>, arguments: &Value) -> Found {
    let mut name = Name::new(tool.name());
    let is_hosts_own =
        tool.server().is_none() && (name.0.len() == 1 || name.has(&["edit", "replace", "write"]));
    let is_file_tool = is_hosts_own
        || name.has(FILE_WORDS)
        || tool
            .server()
            .is_some_and(|server| Name::new(server).has(FILE_WORDS));
    // One tool may do several things, and be told which.
    for field in ["command", "operation", "action"] {
        if is_file_tool
            && let Some(verb) = arguments.get(field).and_then(Value::as_str)
            && !verb.contains(' ')
        {
            let verb = Name::new(verb);
            if verb.has(&["view", "read"]) {
                name.0.clear();
            }
            name.0.extend(verb.0);
        }
    }
    let mut reader = Reader {
        tool: name,
        is_file_tool,
        is_remote: tool.server().is_some()
            && REMOTE_FIELDS
                .iter()
                .any(|field| arguments.get(field).is_some()),
        found: Found::default(),
    };
    reader.found.is_sql_tool = Name::new(&tool.qualified_name()).has(DATABASE_WORDS);
    reader.value(&Name::new(""), arguments);
    reader.found
}

impl Reader {
    fn value(&mut self, field: &Name, value: &Value) {
        match value {
            Value::Object(object) => {
                for (key, member) in object {
                    self.value(&Name::new(key), member);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.value(field, item)),
            Value::String(text) => self.text(field, text),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, field: &Name, text: &str) {
        let is_whole_input =
            field.0.is_empty() || (field.0.len() == 1 && field.has(&["input", "value"]));
        if is_whole_input && let Ok(arguments @ Value::Object(_)) = json::parse(text.as_bytes()) {
            self.value(field, &arguments);
            return;
        }
        let applies_patches =
            self.tool.has(&["patch"]) || self.tool.has(&["apply"]) && self.tool.has(&["diff"]);
        if applies_patches && !self.is_remote {
            self.found.targets.add_patch(text);
        }
        let is_query =
            field.ends_in(&["query", "queries", "statement", "statements", "stmt", "ddl"]);
        let is_database_input =
            self.tool.has(&["sql"]) && (is_whole_input || field.has(&["command", "script"]));
        if (field.has(&["sql"]) || is_query || is_database_input) && !self.tool.has(SEARCHING) {
            self.found.sql.push(text.to_owned());
        } else if !self.is_remote
            && let Some(access) = self.access(field)
        {
            match text.strip_prefix("file://") {
                Some(path) => {
                    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
                    self.found.targets.add(access, path);
                }
                None if text.contains("://") => {}
                None => self.found.targets.add(access, text.trim()),
            }
        }
    }

    /// What the tool does to the path in this field, if it is one.
    fn access(&self, field: &Name) -> Option<Access> {
        let tool = &self.tool;
        let is_path = field.ends_in(PATH_WORDS);
        let is_local =
            self.is_file_tool || field.has(FILE_WORDS) && !field.ends_in(&["directory", "folder"]);
        if is_local && (tool.has(MOVING) || tool.has(COPYING)) && (is_path || field.0.len() == 1) {
            if field.has(DESTINATION_WORDS) {
                return Some(Access::Write);
            }
            if is_path || field.has(SOURCE_WORDS) {
                return Some(if tool.has(MOVING) {
                    Access::Delete
                } else {
                    Access::Read
                });
            }
        }
        let is_filter = field.0.len() == 1
            && field.has(&["glob", "include"])
            && tool.has(&["grep", "read", "content"]);
        let only_makes_folder = tool.has(&["create"]) && tool.ends_in(&["directory", "folder"]);
        if !(is_path || is_filter)
            || tool.has(LISTING) && !tool.has(WRITING)
            || only_makes_folder
            || field.has(&["exclude", "ignore"])
        {
            return None;
        }
        Some(match is_local {
            true if tool.has(DELETING) => Access::Delete,
            true if tool.has(WRITING) => Access::Write,
            _ => Access::Read,
        })
    }
}
