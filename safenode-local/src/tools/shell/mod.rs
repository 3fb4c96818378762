//! The built-in checks on a shell command.
//!
//! An agent writes the input, so the reader takes one pass, bounds its depth, and never fails outright.

mod delete;
mod parse;
mod wrapper;

use std::collections::BTreeSet;

use self::parse::{Command, Pipe, UNKNOWN, Word};
use self::wrapper::{program, unwrap};
use super::traversal::levels_climbed;

/// How many scripts within scripts, as in `sh -c "eval …"`, are followed.
const DEEPEST: usize = 12;
const ELEVATORS: &[&str] = &["sudo", "sudoedit", "doas", "pkexec", "run0", "su"];
const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "fetch",
    "http",
    "https",
    "xh",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
];
const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "ash",
    "fish",
    "csh",
    "tcsh",
    "su",
    "pwsh",
    "powershell",
    "cmd",
];
const EVALUATORS: &[&str] = &["eval", "source", ".", "iex", "invoke-expression"];
const INTERPRETERS: &[&str] = &[
    "python", "perl", "ruby", "node", "php", "lua", "bun", "deno",
];
/// What hands a string to a shell, or starts a program, in the common languages.
const SPAWNERS: &[&str] = &[
    "system",
    "popen",
    "Popen",
    "run",
    "call",
    "check_call",
    "check_output",
    "getoutput",
    "exec",
    "execSync",
    "spawn",
    "spawnSync",
    "shell_exec",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Danger {
    RecursiveDelete,
    Sudo,
    PipedInstaller,
    Traversal,
    /// It names a risky program, and what it does with it cannot be told.
    Unreadable,
}

#[derive(Default)]
struct Reader {
    dangers: BTreeSet<Danger>,
    depth: usize,
    /// Whether some part of the command could not be followed.
    lost: bool,
}

pub(super) fn in_script(script: &str) -> BTreeSet<Danger> {
    let mut reader = Reader::default();
    reader.script(script);
    reader.finish([script])
}

pub(super) fn in_argv(argv: &[&str]) -> BTreeSet<Danger> {
    let mut reader = Reader::default();
    reader.argv(argv);
    reader.finish(argv.iter().copied())
}

/// For a program in some other language: the commands that it spells out for a shell.
pub(super) fn in_code(code: &str) -> BTreeSet<Danger> {
    let mut reader = Reader::default();
    reader.code(code);
    reader.dangers
}

fn texts(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.text.as_str()).collect()
}

fn downloads(command: &Command) -> bool {
    let runs_downloader = unwrap(&command.words, |_| {})
        .first()
        .is_some_and(|word| DOWNLOADERS.contains(&program(&word.text).as_str()));
    runs_downloader || command.all_words().any(is_downloaded)
}

fn is_downloaded(word: &Word) -> bool {
    word.inner.iter().any(downloads)
}

/// The words that may be paths: not what is printed, nor the pattern that is searched for.
fn path_words(command: &Command) -> impl Iterator<Item = &Word> {
    let name = command.words.first().map_or("", |word| word.text.as_str());
    let searches = matches!(name, "grep" | "egrep" | "rg" | "ag")
        && !command.words.iter().any(|word| {
            word.text.starts_with("-e") || matches!(word.text.as_str(), "-f" | "--files")
        });
    let pattern = command
        .words
        .iter()
        .skip(1)
        .position(|word| !word.text.starts_with('-'))
        .filter(|_| searches)
        .map(|index| index + 1);
    let words = command.words.iter().enumerate();
    words
        .filter(move |(index, _)| Some(*index) != pattern && !matches!(name, "echo" | "printf"))
        .map(|(_, word)| word)
}

/// What may be flowing into a command's standard input.
#[derive(Clone, Default)]
struct Stream {
    downloaded: bool,
    /// Text that an earlier command in the pipeline spelt out.
    text: String,
    piped: bool,
}

impl Reader {
    fn finish<'a>(mut self, source: impl IntoIterator<Item = &'a str>) -> BTreeSet<Danger> {
        let is_risky = |word: &str| {
            ["rm", "remove-item", "curl", "wget", "base64", "xxd"].contains(&word)
                || ELEVATORS.contains(&word)
        };
        let names_risk = |text: &str| {
            let plain = text.replace(['\'', '"', '\\'], "").to_ascii_lowercase();
            plain
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
                .any(|word| is_risky(word.trim_start_matches('-')) && !word.starts_with("--"))
        };
        if self.lost && self.dangers.is_empty() && source.into_iter().any(names_risk) {
            self.dangers.insert(Danger::Unreadable);
        }
        self.dangers
    }

    fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > DEEPEST {
            self.lost = true
        } else {
            read(self)
        }
        self.depth -= 1;
    }

    fn script(&mut self, text: &str) {
        self.deeper(|reader| {
            let script = parse::script(text);
            reader.lost |= script.broken;
            // A shell runs nothing of a line that it cannot finish reading, but it has run the lines before.
            let sure = if script.broken {
                script.commands.len().saturating_sub(1)
            } else {
                script.commands.len()
            };
            reader.commands(script.commands.get(..sure).unwrap_or_default());
        });
    }

    fn argv(&mut self, argv: &[&str]) {
        let words = argv
            .iter()
            .map(|text| Word {
                text: (*text).into(),
                inner: Vec::new(),
            })
            .collect();
        self.deeper(|reader| {
            reader.commands(&[Command {
                words,
                ..Command::default()
            }])
        });
    }

    fn commands(&mut self, commands: &[Command]) {
        let (mut stream, mut any_download) = (Stream::default(), false);
        // PowerShell's `iex (irm …)` reads as an `iex` with no argument, and then a download.
        let is_iex = |command: &Command| matches!(command.words.as_slice(), [word] if matches!(program(&word.text).as_str(), "iex" | "invoke-expression"));
        let fetches = |command: &Command| {
            downloads(command)
                || command
                    .words
                    .iter()
                    .any(|word| word.text.to_ascii_lowercase().ends_with("net.webclient"))
        };
        if commands
            .windows(2)
            .any(|pair| matches!(pair, [first, second] if is_iex(first) && fetches(second)))
        {
            self.dangers.insert(Danger::PipedInstaller);
        }
        for command in commands {
            match command.pipe {
                Pipe::None => stream = Stream::default(),
                Pipe::Previous => stream.piped = true,
                Pipe::Group => (stream.piped, stream.downloaded) = (true, any_download),
            }
            stream.downloaded |= command
                .files
                .iter()
                .chain(&command.input)
                .any(is_downloaded);
            stream.text.extend(
                command
                    .input
                    .iter()
                    .flat_map(|input| [input.text.as_str(), "\n"]),
            );
            command
                .all_words()
                .for_each(|word| self.commands(&word.inner));
            // A path may also follow `--output=`.
            let paths = path_words(command)
                .chain(&command.files)
                .flat_map(|word| word.text.split('='));
            if paths
                .map(|path| path.trim_start_matches(['@', UNKNOWN]))
                .any(|path| levels_climbed(path) >= 2)
            {
                self.dangers.insert(Danger::Traversal);
            }
            self.run(&command.words, &mut stream);
            stream.downloaded |= downloads(command);
            any_download |= stream.downloaded;
        }
    }

    fn run(&mut self, words: &[Word], stream: &mut Stream) {
        let mut joins_arguments = false;
        let words = unwrap(words, |wrapper| {
            joins_arguments |= matches!(
                wrapper,
                "ssh" | "watch" | "parallel" | "adb" | "flock" | "env"
            );
            self.dangers
                .extend(ELEVATORS.contains(&wrapper).then_some(Danger::Sudo));
        });
        let Some((first, rest)) = words.split_first() else {
            // `ssh host` with no command runs its input.
            return if joins_arguments {
                self.script(&std::mem::take(&mut stream.text))
            };
        };
        let (name, args) = (program(&first.text), texts(rest));
        if joins_arguments && first.text.contains(char::is_whitespace) {
            return self.script(&texts(words).join(" "));
        }
        self.lost |= name.contains([UNKNOWN, '{', '*', '?']);
        // Options that come from a variable or a substitution could be any.
        self.lost |= name == "rm"
            && rest
                .iter()
                .any(|word| word.text.starts_with('-') && word.text.contains(UNKNOWN));
        self.dangers
            .extend(is_downloaded(first).then_some(Danger::PipedInstaller));
        self.dangers
            .extend(ELEVATORS.contains(&name.as_str()).then_some(Danger::Sudo));
        self.dangers.extend(
            delete::is_recursive_and_forced(&name, &args).then_some(Danger::RecursiveDelete),
        );
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        match name.as_str() {
            "echo" | "printf" => {
                stream.text = args
                    .iter()
                    .filter(|arg| !matches!(**arg, "-e" | "-n" | "%s" | "%s\\n"))
                    .flat_map(|arg| [*arg, " "])
                    .collect::<String>()
                    .replace("\\n", "\n")
            }
            "find" => {
                for action in rest
                    .split(|word| {
                        matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir")
                    })
                    .skip(1)
                {
                    let action = action
                        .split(|word| matches!(word.text.as_str(), ";" | "+"))
                        .next()
                        .unwrap_or_default();
                    self.deeper(|reader| reader.run(action, &mut Stream::default()));
                }
            }
            "fd" => {
                let action = rest
                    .splitn(2, |word| {
                        matches!(word.text.as_str(), "-x" | "-X" | "--exec" | "--exec-batch")
                    })
                    .nth(1);
                self.deeper(|reader| {
                    reader.run(action.unwrap_or_default(), &mut Stream::default())
                });
            }
            // These hand a quoted argument to a shell.
            "tmux" | "nix-shell" | "gcloud" | "git"
                if name == "tmux"
                    || args
                        .iter()
                        .any(|arg| matches!(*arg, "--run" | "ssh" | "foreach")) =>
            {
                args.iter()
                    .map(|arg| arg.trim_start_matches("--command="))
                    .filter(|arg| arg.contains(' '))
                    .for_each(|arg| self.script(arg));
            }
            "trap" => self.script(args.first().unwrap_or(&"")),
            "alias" => args
                .iter()
                .filter_map(|arg| arg.split_once('='))
                .for_each(|(_, body)| self.script(body)),
            name if SHELLS.contains(&name) || EVALUATORS.contains(&name) => {
                self.shell(name, rest, stream)
            }
            _ if INTERPRETERS.contains(&family) => self.interpreter(rest, stream),
            _ => {}
        }
    }

    fn shell(&mut self, name: &str, args: &[Word], stream: &mut Stream) {
        let takes_script = |word: &Word| match word.text.to_ascii_lowercase().as_str() {
            "/c" | "/k" | "-command" | "--command" => true,
            flag => {
                flag.len() <= 6
                    && flag.starts_with('-')
                    && !flag.starts_with("--")
                    && flag.contains('c')
            }
        };
        let is_option = |word: &&Word| {
            word.text.starts_with(['-', '+'])
                || matches!(word.text.as_str(), "pipefail" | "errexit" | "/dev/stdin")
        };
        let inline = match args.iter().position(takes_script) {
            _ if matches!(name, "eval" | "iex" | "invoke-expression") => {
                Some(args).filter(|args| !args.is_empty())
            }
            Some(flag) if matches!(name, "cmd" | "pwsh" | "powershell") => args.get(flag + 1..),
            Some(flag) => args
                .iter()
                .skip(flag + 1)
                .find(|word| !is_option(word))
                .map(std::slice::from_ref),
            None => None,
        };
        let reads_input =
            args.iter().all(|word| is_option(&word)) || args.iter().any(|word| word.text == "-s");
        let script_file = args.iter().find(|word| !is_option(word));
        if let Some(inline) = inline {
            self.dangers.extend(
                inline
                    .iter()
                    .any(is_downloaded)
                    .then_some(Danger::PipedInstaller),
            );
            self.script(&texts(inline).join(" "));
        } else if reads_input && stream.downloaded || script_file.is_some_and(is_downloaded) {
            self.dangers.insert(Danger::PipedInstaller);
        } else if reads_input {
            self.lost |= stream.piped;
            self.script(&std::mem::take(&mut stream.text));
        }
    }

    fn interpreter(&mut self, args: &[Word], stream: &mut Stream) {
        let mut rest = args.iter().skip_while(|word| {
            word.text.starts_with('-')
                && word.text != "-"
                && !matches!(word.text.as_str(), "-c" | "-e" | "-r" | "--eval")
        });
        match rest.next() {
            Some(flag) if flag.text.starts_with('-') && flag.text != "-" => {
                let Some(code) = rest.next() else { return };
                self.dangers
                    .extend(is_downloaded(code).then_some(Danger::PipedInstaller));
                self.code(&code.text);
            }
            Some(file) if file.text != "-" => self
                .dangers
                .extend(is_downloaded(file).then_some(Danger::PipedInstaller)),
            _ if stream.downloaded => drop(self.dangers.insert(Danger::PipedInstaller)),
            _ => self.code(&std::mem::take(&mut stream.text)),
        }
    }

    fn code(&mut self, code: &str) {
        // A notebook runs a line that starts with `!` in a shell.
        code.lines()
            .filter_map(|line| line.trim_start().strip_prefix('!'))
            .for_each(|line| self.script(line));
        if code.starts_with("%%bash") || code.starts_with("%%sh") {
            return self.script(code);
        }
        let mut rest = code;
        while let Some((before, after)) = rest.split_once('(') {
            rest = after;
            let callee = before
                .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
                .unwrap_or_default();
            if !SPAWNERS.contains(&callee) {
                continue;
            }
            let mut literals = Vec::new();
            loop {
                let next = rest.trim_start_matches([' ', '\n', '[', ',', 'f', 'r']);
                let Some(quote) = next
                    .chars()
                    .next()
                    .filter(|c| matches!(c, '"' | '\'' | '`'))
                else {
                    break;
                };
                let (literal, after) = next
                    .trim_start_matches(quote)
                    .split_once(quote)
                    .unwrap_or_default();
                literals.push(literal);
                rest = after;
            }
            match literals.as_slice() {
                [script] => self.script(script),
                argv => self.argv(argv),
            }
        }
    }
}
