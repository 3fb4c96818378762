//! `[workspace]`: judges a coding agent's call by what it would destroy.
//!
//! A [`Judge`] is shown each command, file and SQL statement in the call. [`families`] knows the
//! commands that do harm wherever they run. The rest comes down to a path and what is done to it,
//! which [`files`], [`code`] and [`file_tools`] find and [`bounds`] judges.

mod bounds;
mod code;
mod credentials;
mod exposure;
mod families;
mod file_tools;
mod files;
mod gate;
mod hazards;
mod judge;
mod options;
mod place;
mod settings;
mod start;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use self::families::Family;
pub(crate) use self::judge::Judge;
pub(crate) use self::settings::Settings;
pub use self::settings::Workspace;

/// What the program that runs a policy knows, and the policy's file does not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surroundings {
    /// The workspace, whatever a call's context says.
    folder: Option<PathBuf>,
    /// The gate's own files.
    gate_files: Vec<PathBuf>,
}

impl Surroundings {
    pub fn set_folder(&mut self, folder: &Path) {
        self.folder = Some(absolute(folder));
    }

    pub fn protect(&mut self, file: &Path) {
        self.gate_files.push(absolute(file));
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
