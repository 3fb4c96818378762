//! Finds the paths that a command reads, writes or deletes.

mod changes;
mod reads;

use super::bounds::Access;
use crate::patch;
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
    pub fn add_patch(&mut self, text: &str) {
        for change in patch::changes(text) {
            let access = if change.removes {
                Access::Delete
            } else {
                Access::Write
            };
            self.add(access, change.path);
        }
    }
}

/// `input` is the text that is piped to the command.
pub(super) fn of_command(program: &str, args: &[Word], input: &str) -> Targets {
    let mut targets = Targets::default();
    if !targets.add_changes(program, args, input) {
        targets.add_reads(program, args);
    }
    targets
}
