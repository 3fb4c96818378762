//! Tells which commands destroy something, where the command alone shows it.
//!
//! [`table`] holds the data, one file to a family, and [`pattern`] says how to write a row. What
//! depends on a path, such as `rm` or `chmod`, is not judged here.

mod arguments;
mod pattern;
mod programs;
mod sql;
mod table;
#[cfg(test)]
mod tests;

use safenode_sdk::redact::words;

use self::arguments::Arguments;
pub(crate) use self::sql::of_sql;
use super::hazards::UNREADABLE;
use crate::shell::Word;

/// How many launchers in a row are seen through, as in `dotenv -- uv run python manage.py`.
const MAX_LAUNCHERS: usize = 5;
/// How many words after one launcher are tried as the program that it starts.
const MAX_CANDIDATES: usize = 3;

/// A kind of harm, which a policy can allow, review or deny as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    /// Deleting or overwriting files and backups.
    Files,
    /// Losing work or history, in a repository or at its host.
    Git,
    /// Emptying a database, a cache, a queue or a search index.
    Databases,
    /// Removing what runs in a Kubernetes cluster, or the cluster.
    Kubernetes,
    /// Applying or destroying infrastructure as code.
    Infrastructure,
    /// Deleting resources at a cloud or hosting provider.
    Cloud,
    /// Removing containers, volumes and virtual machines.
    Containers,
    /// Erasing disks, partitions and storage pools.
    Disks,
    /// Changing who may use something.
    Permissions,
    /// Changing the machine's power, services, firewall, users or packages.
    System,
    /// Publishing or withdrawing a package.
    Publishing,
    /// Reading, printing or destroying a secret.
    Credentials,
    /// Changing the gate itself.
    Gate,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 13] = [
        Self::Files,
        Self::Git,
        Self::Databases,
        Self::Kubernetes,
        Self::Infrastructure,
        Self::Cloud,
        Self::Containers,
        Self::Disks,
        Self::Permissions,
        Self::System,
        Self::Publishing,
        Self::Credentials,
        Self::Gate,
    ];

    /// Its name in a policy file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Git => "git",
            Self::Databases => "databases",
            Self::Kubernetes => "kubernetes",
            Self::Infrastructure => "infrastructure",
            Self::Cloud => "cloud",
            Self::Containers => "containers",
            Self::Disks => "disks",
            Self::Permissions => "permissions",
            Self::System => "system",
            Self::Publishing => "publishing",
            Self::Credentials => "credentials",
            Self::Gate => "gate",
        }
    }
}

/// One way to do harm, in words for the model that tried it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Hazard {
    pub family: Family,
    pub name: &'static str,
    /// What would be lost.
    pub reason: &'static str,
    /// What to do instead.
    pub safer: &'static str,
    /// Whether it is denied rather than reviewed.
    pub is_catastrophic: bool,
}

/// The harm that a command would do. `stdin` is the text that is piped to it, if that is known.
pub(crate) fn of_command(program: &str, args: &[Word], stdin: &str) -> Option<&'static Hazard> {
    behind_launchers(program, args, stdin, MAX_LAUNCHERS)
}

/// The harm that a tool's name alone shows, as with `drop-database`.
pub(crate) fn of_tool(name: &str) -> Option<&'static Hazard> {
    let words: Vec<Word> = words(name).map(Word::literal).collect();
    in_table(&Arguments::new(pattern::TOOL, &words, ""))
}

fn behind_launchers(
    program: &str,
    args: &[Word],
    stdin: &str,
    launchers_left: usize,
) -> Option<&'static Hazard> {
    let program = programs::usual_name(program);
    let command = Arguments::new(&program, args, stdin);
    if programs::is_rehearsal(&command) {
        return None;
    }
    if let Some(hazard) = in_table(&command).or_else(|| sql::of_client(&command)) {
        return Some(hazard);
    }
    let starts = programs::launched(&command);
    if starts.is_empty() {
        return None;
    }
    let Some(launchers_left) = launchers_left.checked_sub(1) else {
        return Some(&UNREADABLE);
    };
    // The earlier candidates are the likelier to be values of the launcher's own flags.
    for start in starts.into_iter().rev().take(MAX_CANDIDATES) {
        if let Some([program, args @ ..]) = args.get(start..)
            && let Some(hazard) = behind_launchers(&program.text, args, stdin, launchers_left)
        {
            return Some(hazard);
        }
    }
    None
}

fn in_table(command: &Arguments<'_>) -> Option<&'static Hazard> {
    let mut entries = table::FAMILIES.iter().copied().flatten();
    let entry = entries.find(|entry| pattern::any_matches(entry.commands, command))?;
    Some(&entry.hazard)
}
