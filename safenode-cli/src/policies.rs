//! Loads the files that `--policy` names.

use std::path::Path;

use anyhow::Result;
use safenode_local::{LivePolicy, PolicyFile};

use crate::terminal;

/// How a command uses its policy files.
#[derive(Clone, Copy, PartialEq)]
pub enum Loading {
    Once,
    /// Once, with verdicts that say what each rule came to.
    Explaining,
    /// Again after each edit, for a command that keeps running.
    Live,
}

pub fn load(path: &Path, loading: Loading) -> Result<LivePolicy> {
    if loading == Loading::Live {
        return watch(path);
    }
    Ok(match PolicyFile::load(path)? {
        PolicyFile::Toml(policy) if loading == Loading::Explaining => policy.explaining().into(),
        policy => policy.into(),
    })
}

pub fn print_lints(path: &Path, policy: &PolicyFile) {
    for lint in policy.lint() {
        terminal::note(format_args!("{}: {lint}", path.display()));
    }
}

fn watch(path: &Path) -> Result<LivePolicy> {
    let name = path.to_owned();
    let policy = LivePolicy::watch_with(path, move |edit| match edit {
        Ok(policy) => {
            terminal::note(format_args!(
                "{} was edited, and is in force",
                name.display()
            ));
            print_lints(&name, policy);
        }
        Err(error) => {
            terminal::config_error(&error);
            terminal::note("THE EDIT IS IGNORED, and the last good policy stays in force");
        }
    });
    Ok(policy?)
}
