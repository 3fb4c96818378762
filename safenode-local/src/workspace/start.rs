//! The folders in which a call's relative paths may start.

use safenode_sdk::{Action, Tool};
use serde_json::Value;

use super::bounds::{Bounds, context_folder};
use super::place::MAX_PATH_BYTES;
use crate::shell::{UNKNOWN, join_path};

/// The arguments in which a call says where it runs.
const FOLDER_FIELDS: &[&str] = &[
    "workdir",
    "cwd",
    "working_directory",
    "dir_path",
    "directory",
];

/// A model can add a field that the tool ignores, so a call is judged from each of these.
pub(super) struct StartingFolders {
    /// Where the host is.
    current: String,
    /// Those that the arguments name.
    named: Vec<String>,
    /// Whether a command surely runs in one of `named`.
    leaves_current: bool,
}

impl StartingFolders {
    pub fn of(action: &Action, bounds: &Bounds) -> Self {
        let current = context_folder(action, "cwd").or(bounds.project.as_deref());
        let mut folders = Self {
            current: bounded(current.unwrap_or_default()),
            named: Vec::new(),
            leaves_current: false,
        };
        for field in FOLDER_FIELDS {
            let Some(given) = action.get_payload().get(field).and_then(Value::as_str) else {
                continue;
            };
            let folder = join_path(&folders.current, &bounds.with_home(given));
            folders.named.push(bounded(&folder));
            folders.leaves_current |= is_obeyed(action.get_tool(), field);
        }
        folders
    }

    pub fn for_commands(&self) -> Vec<String> {
        if self.leaves_current {
            return self.named.clone();
        }
        self.for_paths()
    }

    pub fn for_paths(&self) -> Vec<String> {
        let mut folders = self.named.clone();
        folders.push(self.current.clone());
        folders
    }
}

/// Whether the tool runs in the folder that this field names. An unknown tool is taken to.
fn is_obeyed(tool: Tool<'_>, field: &str) -> bool {
    if tool.server().is_some() {
        return true;
    }
    match tool.name() {
        "Bash" | "bash" | "powershell" => false,
        "run_shell_command" => matches!(field, "dir_path" | "directory"),
        "Shell" => matches!(field, "cwd" | "working_directory"),
        _ => true,
    }
}

/// The folder without a closing `/.`, or an unknown one if no system would take it.
fn bounded(folder: &str) -> String {
    if folder.is_empty() || folder.len() > MAX_PATH_BYTES {
        return UNKNOWN.into();
    }
    match folder.strip_suffix("/.") {
        Some(parent) if !parent.is_empty() => parent.to_owned(),
        _ => folder.to_owned(),
    }
}
