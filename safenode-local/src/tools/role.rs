//! What the names of a tool and of its fields say about the text in them.

use super::name::words;

#[rustfmt::skip]
const PASSWORD_WORDS: &[&str] = &[
    "password", "passwd", "passphrase", "secret", "authorization", "cookie",
];
#[rustfmt::skip]
const SEARCH_WORDS: &[&str] = &[
    "search", "find", "replace", "needle", "regexp", "patterns", "queries", "keyword", "keywords",
    "term", "terms",
];

/// What a field holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Command,
    /// A list of commands, or a script's lines.
    Commands,
    /// The arguments of a command named beside them, or a whole argument list.
    Args,
    /// A program in a language that the tool's name or a sibling field gives.
    Code,
    /// A script that a sibling field says is JavaScript or Python.
    OtherScript,
    Path,
    /// A file's content, a message or a search: it may mention anything.
    Content,
    /// The client redacted the field's name, so it could have any role.
    Unknown,
    Other,
}

impl Role {
    /// The last word that means anything decides: `command_description` is content, and
    /// `script_path` is a path.
    pub fn of_field(field: &str) -> Self {
        let mut role = Self::Other;
        let mut may_be_anything = false;
        for word in words(field) {
            let word = &*word.lower;
            may_be_anything = PASSWORD_WORDS.contains(&word) || SEARCH_WORDS.contains(&word);
            // These words only give a type, as in `command_string`.
            let is_type = matches!(word, "string" | "str" | "text");
            if is_type && matches!(role, Self::Command | Self::Commands) {
                continue;
            }
            role = Self::of_word(word).unwrap_or(role);
        }
        // A password or a search may look like anything, and is neither run nor opened.
        if role == Self::Other && may_be_anything {
            return Self::Content;
        }
        role
    }

    fn of_word(word: &str) -> Option<Self> {
        match word {
            "command" | "cmd" | "cmdline" | "commandline" | "shell" | "bash" | "sh" | "exec"
            | "run" | "entrypoint" | "argv" | "program" | "executable" => Some(Self::Command),
            "commands" | "cmds" | "script" | "scripts" => Some(Self::Commands),
            "args" | "arguments" => Some(Self::Args),
            "code" | "snippet" | "cell" => Some(Self::Code),
            "path" | "paths" | "file" | "files" | "filename" | "filenames" | "filepath" | "dir"
            | "directory" | "dirname" | "folder" | "cwd" | "workdir" | "src" | "dst" | "dest"
            | "destination" => Some(Self::Path),
            "content" | "contents" | "body" | "text" | "message" | "description"
            | "explanation" | "reason" | "justification" | "title" | "subject" | "comment"
            | "note" | "notes" | "summary" | "prompt" | "query" | "pattern" | "regex"
            | "string" | "str" | "diff" | "patch" | "replacement" | "html" | "markdown" => {
                Some(Self::Content)
            }
            _ => None,
        }
    }
}

/// Whether a field that is no [`Role::Args`] may still hold arguments for a command beside it.
pub(super) fn may_hold_args(field: &str) -> bool {
    let names = ["argv", "flags", "options", "params", "parameters"];
    names.iter().any(|name| name.eq_ignore_ascii_case(field))
}

/// What a tool does with its text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ToolKind {
    Shell,
    RunsCode,
    WritesFiles,
    /// It is one program, whose arguments are no command of their own.
    Program(&'static str),
    Other,
}

impl ToolKind {
    /// The word that lets the tool run the most decides, and of equal ones the last.
    pub fn of_tool(name: &str) -> Self {
        words(name)
            .filter_map(|word| Self::of_word(&word.lower))
            .max_by_key(|kind| kind.rank())
            .unwrap_or(Self::Other)
    }

    fn of_word(word: &str) -> Option<Self> {
        match word {
            "shell" | "bash" | "sh" | "zsh" | "terminal" | "cmd" | "command" | "powershell"
            | "ssh" | "subprocess" | "spawn" | "tmux" | "stdin" => Some(Self::Shell),
            "exec" | "execute" | "run" | "eval" | "python" | "interpreter" | "repl" | "process" => {
                Some(Self::RunsCode)
            }
            "write" | "save" | "edit" => Some(Self::WritesFiles),
            "git" => Some(Self::Program("git")),
            "grep" | "search" => Some(Self::Program("grep")),
            _ => None,
        }
    }

    fn rank(self) -> u8 {
        match self {
            Self::Program(_) | Self::Other => 0,
            Self::WritesFiles => 1,
            Self::RunsCode => 2,
            Self::Shell => 3,
        }
    }
}
