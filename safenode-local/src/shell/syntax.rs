//! The parts of a shell script.

/// Stands in a word for an expansion whose value cannot be known.
pub(crate) const UNKNOWN: char = '\u{fffc}';

#[derive(Debug, Default)]
pub(crate) struct Word {
    /// The text once its quotes are removed.
    pub text: String,
    /// The commands in its `$(…)`, `<(…)` and backticks.
    pub substitutions: Vec<Command>,
    /// Whether the shell makes several words of it, as of `{a,b}` or `{1..3}`.
    pub has_braces: bool,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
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

/// A simple command: one program with its arguments and redirections.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
    /// The files that it reads or writes by redirection.
    pub files: Vec<Word>,
    /// Its here-documents and here-strings.
    pub input: Vec<Word>,
    pub pipe: Pipe,
}

impl Command {
    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().chain(&self.files).chain(&self.input)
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
