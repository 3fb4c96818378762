//! The parts of a shell script.

use std::ops::Range;

/// Stands in a word for an expansion whose value cannot be known.
pub(crate) const UNKNOWN: char = '\u{fffc}';
/// Stands in a traced word for part of one file's name, such as a date or what a search finds.
pub(crate) const SOME_NAME: char = '\u{fffb}';

#[derive(Debug, Default)]
pub(crate) struct Word {
    /// The text once its quotes are removed.
    pub text: String,
    /// The commands in its `$(…)`, `<(…)` and backticks.
    pub substitutions: Vec<Command>,
    /// Whether the shell makes several words of it, as of `{a,b}` or `{1..3}`.
    pub has_braces: bool,
    /// The characters of `text` that the shell replaces, in order.
    pub(super) marks: Vec<Mark>,
    /// Once it is expanded, the variables in it whose values are not known.
    pub unknown_variables: Vec<String>,
    /// Once it is expanded, whether it may hold a download.
    pub(super) has_download: bool,
}

#[derive(Debug)]
pub(super) struct Mark {
    /// The character's offset in the word's text.
    pub offset: usize,
    /// `None` for a tilde, a brace or a comma outside quotes.
    pub hole: Option<Hole>,
}

/// What an [`UNKNOWN`] stands for.
#[derive(Debug)]
pub(super) struct Hole {
    /// A variable's name, with whatever follows it in `${…}`. `None` for a command's output.
    pub variable: Option<Word>,
    /// Its share of the word's substitutions.
    pub commands: Range<usize>,
    pub is_quoted: bool,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Marks the character that is appended next.
    pub(super) fn mark(&mut self, hole: Option<Hole>) {
        let offset = self.text.len();
        self.marks.push(Mark { offset, hole });
    }

    pub fn is_one_of(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    /// Whether this is a reserved word that a command may follow.
    pub fn is_keyword(&self) -> bool {
        matches!(
            self.text.as_str(),
            "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "!" | "{" | "coproc"
        )
    }
}

/// What is piped into a command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Pipe {
    #[default]
    None,
    /// The command before it.
    Previous,
    /// A group or a loop, so any command before it.
    Group,
}

/// What a redirection does with its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Read,
    Write,
    /// Its word names no file, as in `2>&1`.
    Neither,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Paren {
    Open,
    Close,
}

/// A simple command: one program with its arguments and redirections.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
    /// The files that it reads or writes by redirection.
    pub files: Vec<Word>,
    /// The direction of each of `files`.
    pub(super) directions: Vec<Direction>,
    /// Its here-documents and here-strings.
    pub input: Vec<Word>,
    pub pipe: Pipe,
    /// The subshells that start and end between the command before it and this one.
    pub(super) parens: Vec<Paren>,
}

impl Command {
    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().chain(&self.files).chain(&self.input)
    }

    pub(super) fn redirect(&mut self, file: Word, direction: Direction) {
        self.files.push(file);
        self.directions.push(direction);
    }

    pub fn redirections(&self) -> impl Iterator<Item = (&Word, Direction)> {
        self.files.iter().zip(self.directions.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.all_words().next().is_none()
    }
}

/// The words with a space between each two, as `eval` and `ssh` put them together.
pub(super) fn join(words: &[Word]) -> String {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    texts.join(" ")
}
