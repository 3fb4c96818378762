//! The built-in checks on commands and paths.

mod delete;
mod folder;
mod text;
mod traversal;

use std::collections::BTreeSet;

use self::folder::Folder;
pub(super) use self::traversal::levels_climbed;
use super::language;
use crate::patch;
use crate::shell::{self, Command, Coverage, ELEVATORS, Source, Step, UNKNOWN, Word};

/// Besides the elevators, the programs that make a command suspect if it cannot be followed.
const RISKY_PROGRAMS: &[&str] = &[
    "rm",
    "remove-item",
    "rimraf",
    "rd",
    "curl",
    "wget",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
    "base64",
    "xxd",
];
/// How far a path in a command must climb to count. `cd ../lib` is everyday work.
const SUSPECT_LEVELS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Danger {
    RecursiveDelete,
    /// It is not forced, but takes the whole starting folder or something outside it.
    WideDelete,
    Sudo,
    PipedInstaller,
    Traversal,
    /// It names a risky program, and what it does with it cannot be told.
    Unreadable,
    /// Some of it was not read, and could be anything.
    TooLong,
    /// It is JSON text that a tool could read in another way than we would.
    AmbiguousJson,
}

impl Danger {
    /// Whether this is only a doubt, which a person can settle.
    pub fn is_doubt(self) -> bool {
        matches!(self, Self::Unreadable | Self::TooLong | Self::AmbiguousJson)
    }

    /// The kind of violation that this is.
    pub fn kind(self) -> &'static str {
        match self {
            Self::RecursiveDelete | Self::WideDelete => "recursive_delete",
            Self::Sudo => "sudo",
            Self::PipedInstaller => "piped_installer",
            Self::Traversal => "path_traversal",
            Self::Unreadable | Self::TooLong | Self::AmbiguousJson => "unreadable_command",
        }
    }

    /// The rest of a sentence that starts with the argument's place.
    pub fn description(self) -> &'static str {
        match self {
            Self::RecursiveDelete => "deletes recursively and by force.",
            Self::WideDelete => "deletes recursively, and not just a part of its own folder.",
            Self::Sudo => "runs a command as another user.",
            Self::PipedInstaller => "runs code straight from a download.",
            Self::Traversal => "has a path that climbs out of its folder.",
            Self::Unreadable => "names a risky program, and cannot be read for certain.",
            Self::TooLong => "is too long or too deeply nested to be read to its end.",
            Self::AmbiguousJson => {
                "is JSON that cannot be read for certain, as with a repeated key."
            }
        }
    }
}

/// The dangers in the commands that `source` would run.
pub(super) fn find(source: Source<'_>) -> BTreeSet<Danger> {
    let mut checker = Checker {
        has_passing_cd: match source {
            Source::Script(text) | Source::Code(text) => folder::has_dots_after_nested_cd(text),
            Source::Argv(argv) => argv.iter().copied().any(folder::has_dots_after_nested_cd),
        },
        ..Checker::default()
    };
    let coverage = shell::walk(source, &mut |step| checker.check(step));
    if coverage == Coverage::Truncated {
        checker.dangers.insert(Danger::TooLong);
    }
    let is_uncertain = coverage == Coverage::Uncertain || checker.has_unknown_rm_flags;
    if is_uncertain && checker.dangers.is_empty() && names_risky_program(source) {
        checker.dangers.insert(Danger::Unreadable);
    }
    checker.dangers
}

/// The dangers in JavaScript or Python that stands where a shell script could.
pub(super) fn find_in_other_language(code: &str) -> BTreeSet<Danger> {
    let bare = language::without_strings_and_comments(code);
    let mut dangers = find(Source::Script(&bare));
    // Such code is no shell text, so being unreadable as that says nothing.
    dangers.remove(&Danger::Unreadable);
    dangers.extend(find(Source::Code(code)));
    dangers
}

#[derive(Default)]
struct Checker {
    dangers: BTreeSet<Danger>,
    folder: Folder,
    /// Whether some `cd` may have stopped holding by the time that a later path is used.
    has_passing_cd: bool,
    /// Flags that come from a variable or a substitution could be any.
    has_unknown_rm_flags: bool,
}

impl Checker {
    fn check(&mut self, step: Step<'_>) {
        match step {
            Step::Written(command) => {
                if self.has_climbing_path(command) {
                    self.dangers.insert(Danger::Traversal);
                }
            }
            Step::Wrapper { program, .. } => self.check_elevator(program),
            Step::Run { program, args } => {
                self.check_elevator(program);
                if delete::is_recursive_and_forced(program, args) {
                    self.dangers.insert(Danger::RecursiveDelete);
                } else if delete::recursive_targets(program, args)
                    .any(|path| !self.folder.has_part(path))
                {
                    self.dangers.insert(Danger::WideDelete);
                }
                self.follow_folder(program, args);
                if program == "rm" && args.iter().any(is_unknown_flag) {
                    self.has_unknown_rm_flags = true;
                }
            }
            Step::Code(_) => {}
            Step::RunDownload => {
                self.dangers.insert(Danger::PipedInstaller);
            }
        }
    }

    fn follow_folder(&mut self, program: &str, args: &[Word]) {
        if matches!(program, "cd" | "pushd" | "chdir" | "set-location") {
            self.folder.change(args);
        }
        if program == "popd" || self.has_passing_cd {
            self.folder.forget_depth();
        }
    }

    fn has_climbing_path(&self, command: &Command) -> bool {
        let may_climb = |word: &Word| word.text.contains("..") || word.text.contains('%');
        if !command.all_words().any(may_climb) {
            return false;
        }
        let operands = text::possible_paths(&command.words);
        let mut paths = operands.into_iter().chain(&command.files);
        paths.any(|word| {
            if patch::is_patch(&word.text) {
                let changes = patch::changes(&word.text);
                return changes.iter().any(|change| self.climbs(change.path));
            }
            self.climbs(&word.text)
        })
    }

    fn climbs(&self, word: &str) -> bool {
        // A path may also follow `--output=`, curl's `@` or a variable.
        word.split('=').any(|part| {
            let path = part.trim_start_matches(['@', UNKNOWN]);
            levels_climbed(path) >= SUSPECT_LEVELS && !self.folder.holds(part)
        })
    }

    fn check_elevator(&mut self, program: &str) {
        if ELEVATORS.contains(&program) {
            self.dangers.insert(Danger::Sudo);
        }
    }
}

fn is_unknown_flag(arg: &Word) -> bool {
    arg.text.starts_with('-') && arg.text.contains(UNKNOWN)
}

fn names_risky_program(source: Source<'_>) -> bool {
    match source {
        Source::Script(script) => has_risky_word(script),
        Source::Argv(argv) => argv.iter().copied().any(has_risky_word),
        // Other languages use these words for other things.
        Source::Code(_) => false,
    }
}

fn has_risky_word(text: &str) -> bool {
    let unquoted = text.replace(['\'', '"', '\\'], "").to_ascii_lowercase();
    let mut words = unquoted.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.any(|word| {
        // One dash may come from `${name:-rm}`. Two make a flag, as in `docker run --rm`.
        let name = word.strip_prefix('-').unwrap_or(word);
        RISKY_PROGRAMS.contains(&name) || ELEVATORS.contains(&name) || word == "-delete"
    })
}
