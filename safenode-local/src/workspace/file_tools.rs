//! Finds the paths and the SQL in the arguments of a tool that is no shell.

use std::collections::BTreeSet;

use safenode_sdk::redact::words;
use safenode_sdk::{Tool, json};
use serde_json::Value;

use super::bounds::Access;
use super::files::Targets;
use crate::patch;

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
const DESTINATION_WORDS: &[&str] = &[
    "destination",
    "dest",
    "dst",
    "to",
    "new",
    "target",
    "output",
];
/// The fields that put a path in a repository or a bucket somewhere else.
const REMOTE_FIELDS: &[&str] = &["owner", "repo", "repository", "bucket", "project_id"];
const DATABASE_WORDS: &[&str] = &[
    "sql", "query", "db", "database", "postgres", "mysql", "sqlite",
];
/// Tools whose `query` is words to look for.
const SEARCHING: &[&str] = &[
    "search", "find", "grep", "fetch", "docs", "ask", "lookup", "web", "validate", "format", "lint",
];

/// The lower-case words of a name. They are a set, since a long name is asked about each value.
struct Name {
    words: BTreeSet<String>,
    last: String,
}

impl Name {
    fn new(name: &str) -> Self {
        Self {
            words: words(name).map(str::to_ascii_lowercase).collect(),
            last: words(name).last().unwrap_or_default().to_ascii_lowercase(),
        }
    }

    fn has(&self, list: &[&str]) -> bool {
        list.iter().any(|word| self.words.contains(*word))
    }

    fn ends_in(&self, list: &[&str]) -> bool {
        list.contains(&self.last.as_str())
    }

    fn is_one_word(&self) -> bool {
        self.words.len() == 1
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
    applies_patches: bool,
    /// JSON text is decoded once, since each further level could be nearly as long as the call.
    is_in_json_text: bool,
    found: Found,
}

pub(super) fn read(tool: Tool<'_>, arguments: &Value) -> Found {
    let mut name = Name::new(tool.name());
    let is_hosts_own =
        tool.server().is_none() && (name.is_one_word() || name.has(&["edit", "replace", "write"]));
    let is_file_server = tool
        .server()
        .is_some_and(|server| Name::new(server).has(FILE_WORDS));
    let is_file_tool = is_hosts_own || is_file_server || name.has(FILE_WORDS);
    // One tool may do several things, and be told which.
    for field in ["command", "operation", "action"] {
        if is_file_tool
            && let Some(verb) = arguments.get(field).and_then(Value::as_str)
            && !verb.contains(' ')
        {
            let verb = Name::new(verb);
            // An editor can also show a file. A tool that only writes would ignore the field.
            if verb.has(&["view", "read"]) && name.has(&["editor", "tool"]) {
                name.words.clear();
            }
            name.words.extend(verb.words);
            name.last = verb.last;
        }
    }
    let applies_patches = patch::is_applied_by(tool.name()) || name.has(&["patch"]);
    let mut reader = Reader {
        applies_patches,
        tool: name,
        is_file_tool,
        is_in_json_text: false,
        is_remote: tool.server().is_some()
            && !is_file_server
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
            field.words.is_empty() || (field.is_one_word() && field.has(&["input", "value"]));
        if is_whole_input
            && !self.is_in_json_text
            && let Ok(arguments @ Value::Object(_)) = json::parse(text.as_bytes())
        {
            self.is_in_json_text = true;
            self.value(field, &arguments);
            self.is_in_json_text = false;
            return;
        }
        if self.applies_patches && !self.is_remote {
            self.found.targets.add_patch(text);
        }
        let is_query =
            field.ends_in(&["query", "queries", "statement", "statements", "stmt", "ddl"]);
        let is_database_input =
            self.tool.has(&["sql"]) && (is_whole_input || field.has(&["command", "script"]));
        let only_searches = self.tool.has(SEARCHING) && !self.tool.has(DELETING);
        if (field.has(&["sql"]) || is_query || is_database_input) && !only_searches {
            self.found.sql.push(text.to_owned());
        } else if !self.is_remote
            && let Some(access) = self.access(field)
            && let Some(path) = local_path(text.trim())
        {
            self.found.targets.add(access, path);
        }
    }

    /// What the tool does to the path in this field, if it is one.
    fn access(&self, field: &Name) -> Option<Access> {
        let tool = &self.tool;
        // As in `pathInProject`.
        let is_placed_path = field.has(&["path"]) && field.has(&["in"]);
        let is_path = field.ends_in(PATH_WORDS) || is_placed_path;
        let names_file = field.has(FILE_WORDS) && !field.ends_in(&["directory", "folder"]);
        let is_local = self.is_file_tool || names_file || field.has(&["relative", "absolute"]);
        if is_local && (tool.has(MOVING) || tool.has(COPYING)) && (is_path || field.is_one_word()) {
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
        let is_filter = field.has(&["glob", "include"])
            && (field.is_one_word() || field.ends_in(&["pattern"]))
            && tool.has(&["grep", "rg", "read", "content"]);
        let only_lists = tool.has(LISTING) && !tool.has(WRITING) && !tool.has(DELETING);
        let only_makes_folder = tool.has(&["create"]) && tool.ends_in(&["directory", "folder"]);
        if !(is_path || is_filter)
            || only_lists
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

/// The path that a field's text names on this machine, unless it is a URL for somewhere else.
fn local_path(text: &str) -> Option<String> {
    let Some((scheme, rest)) = text.split_once("://") else {
        return Some(text.to_owned());
    };
    if scheme.eq_ignore_ascii_case("file") {
        let path = rest.strip_prefix("localhost").unwrap_or(rest);
        let path = percent_encoding::percent_decode_str(path);
        return Some(path.decode_utf8_lossy().into_owned());
    }
    // To a file system, `a://../b` is a path like any other.
    let may_be_path = scheme.contains(['/', '\\']) || rest.contains("..");
    may_be_path.then(|| text.to_owned())
}
