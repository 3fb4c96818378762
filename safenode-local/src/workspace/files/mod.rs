//! Finds the paths that a command reads, writes or deletes.

mod changes;
mod reads;

use super::bounds::Access;
use crate::shell::Word;

/// One thing that is done to one path.
pub(super) struct Target {
    pub access: Access,
    pub path: String,
    /// Whether the path is on another machine, as in `host:folder`.
    pub is_remote: bool,
}

#[derive(Default)]
pub(super) struct Targets(pub Vec<Target>);

impl Targets {
    pub fn add(&mut self, access: Access, path: impl Into<String>) {
        self.0.push(Target {
            access,
            path: path.into(),
            is_remote: false,
        });
    }

    pub fn add_all(&mut self, access: Access, paths: &[&str]) {
        for path in paths {
            self.add(access, *path);
        }
    }

    /// Adds the files that a patch names, in OpenAI's format or a unified diff.
    pub fn add_patch(&mut self, patch: &str) {
        let mut lines = patch.lines().peekable();
        while let Some(line) = lines.next() {
            let next = lines.peek().copied().unwrap_or_default();
            if let Some((header, path)) = line
                .trim()
                .strip_prefix("*** ")
                .and_then(|line| line.split_once(':'))
            {
                let is_moved = next.trim_start().starts_with("*** Move to:");
                match header {
                    "Delete File" => self.add(Access::Delete, path.trim()),
                    "Update File" if is_moved => self.add(Access::Delete, path.trim()),
                    "Add File" | "Update File" | "Move to" => self.add(Access::Write, path.trim()),
                    _ => {}
                }
            } else if let Some(old) = line.strip_prefix("--- ")
                && let Some(new) = next.strip_prefix("+++ ")
            {
                match diff_path(new, "b/") {
                    "/dev/null" => self.add(Access::Delete, diff_path(old, "a/")),
                    path => self.add(Access::Write, path),
                }
            }
        }
    }
}

fn diff_path<'a>(header: &'a str, prefix: &str) -> &'a str {
    let path = header
        .split('\t')
        .next()
        .unwrap_or(header)
        .trim()
        .trim_matches('"');
    path.strip_prefix(prefix).unwrap_or(path)
}

/// `input` is the text that is piped to the command.
pub(super) fn of_command(program: &str, args: &[Word], input: &str) -> Targets {
    let mut targets = Targets::default();
    if !targets.add_changes(program, args, input) {
        targets.add_reads(program, args);
    }
    targets
}
