//! Reads shell text to find each command that it would run. It judges none of them.
//!
//! An agent writes the input, so the reader takes one pass, bounds its depth, and never fails
//! outright. [`walk`] says instead how much of the input it could follow. [`trace`] reads in the
//! same way, and also works out each word's value and the folder that each command runs in.

mod code;
mod download;
mod expand;
mod output;
mod parse;
mod runner;
mod scope;
mod search;
mod syntax;
mod tracer;
mod walker;
mod windows;
mod word;
mod wrapper;

use self::scope::Scope;
pub(crate) use self::scope::{Site, Start, join_path};
pub(crate) use self::search::found_by;
pub(crate) use self::syntax::{Command, Direction, Pipe, SOME_NAME, UNKNOWN, Word};
use self::walker::Walker;
pub(crate) use self::wrapper::{ELEVATORS, is_assignment, program_name};

/// The temporary folders of Linux and macOS.
pub(crate) const TEMP_FOLDERS: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/var/folders",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
];

/// Something that may hold commands.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// Text that a shell reads.
    Script(&'a str),
    /// A program and its arguments, which no shell splits or expands.
    Argv(&'a [&'a str]),
    /// A program in another language. Only the commands that it spells out are found.
    Code(&'a str),
}

impl Source<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Script(text) | Self::Code(text) => text.len(),
            Self::Argv(argv) => argv.iter().map(|word| word.len() + 1).sum(),
        }
    }
}

/// One thing that [`walk`] finds.
pub(crate) enum Step<'a> {
    /// A simple command as it is written, with its wrappers and redirections.
    Written(&'a Command),
    /// A program that only starts another, such as `sudo` or `xargs`, with all the words after it.
    Wrapper { program: &'a str, args: &'a [Word] },
    /// The program that really runs, by its name in lower case and without its folder.
    Run { program: &'a str, args: &'a [Word] },
    /// Code that comes straight from a download is run.
    RunDownload,
    /// A program in another language is run.
    Code(&'a str),
}

/// The circumstances of a step that [`trace`] finds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'a> {
    /// The working folder. It starts with [`UNKNOWN`] if it cannot be told.
    pub folder: &'a str,
    pub site: Site,
    /// The text that is spelt out for a program's standard input.
    pub input: &'a str,
}

/// How much of a source the reader could follow, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    /// Every command is known.
    Complete,
    /// Some command cannot be told, as when a variable names the program.
    Uncertain,
    /// It is too long or nested too deeply, so some of it was not read at all.
    Truncated,
}

/// Shows `visit` every command in `source` that could run, whether or not it would.
pub(crate) fn walk(source: Source<'_>, visit: &mut dyn FnMut(Step<'_>)) -> Coverage {
    Walker::new(source.len(), None, &mut |step, _| visit(step)).read(source)
}

/// [`walk`], with each word expanded as far as its value can be known. A command in a loop is shown
/// once for each of the loop's values. Wildcards stay as they are.
pub(crate) fn trace(
    source: Source<'_>,
    start: &Start<'_>,
    visit: &mut dyn FnMut(Step<'_>, Setting<'_>),
) -> Coverage {
    Walker::new(source.len(), Some(Scope::new(start)), visit).read(source)
}
