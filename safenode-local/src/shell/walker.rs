//! Follows a script's commands, their substitutions and their pipes.

use std::mem;

use super::download::{downloads, is_downloaded, is_powershell_installer};
use super::syntax::{Command, Pipe, UNKNOWN, Word, join};
use super::wrapper::{joins_arguments, program_name, skip_wrappers};
use super::{Coverage, Step, parse};

/// How many scripts within scripts, as in `sh -c "eval …"`, are followed.
const MAX_SCRIPT_DEPTH: usize = 12;
/// How many times over the source may be read. Code in a script can be read twice at each level.
const MAX_READINGS: usize = 2 * MAX_SCRIPT_DEPTH;

pub(super) struct Walker<'a> {
    visit: &'a mut dyn FnMut(Step<'_>),
    depth: usize,
    bytes_left: usize,
    pub coverage: Coverage,
}

/// What may be flowing into a command's standard input.
#[derive(Default)]
pub(super) struct Stdin {
    pub is_piped: bool,
    pub is_downloaded: bool,
    /// Text that the command's here-documents, or an earlier command in its pipeline, spelt out.
    pub text: String,
}

impl Stdin {
    fn add_redirections(&mut self, command: &Command) {
        self.is_downloaded |= command.files.iter().any(is_downloaded);
        for input in &command.input {
            self.is_downloaded |= is_downloaded(input);
            self.text.push_str(&input.text);
            self.text.push('\n');
        }
    }

    pub fn take_text(&mut self) -> String {
        mem::take(&mut self.text)
    }
}

impl<'a> Walker<'a> {
    pub fn new(source_len: usize, visit: &'a mut dyn FnMut(Step<'_>)) -> Self {
        Self {
            visit,
            depth: 0,
            bytes_left: source_len.saturating_mul(MAX_READINGS),
            coverage: Coverage::Complete,
        }
    }

    pub fn report(&mut self, step: Step<'_>) {
        (self.visit)(step);
    }

    /// Reports a download that runs, if `code` is one.
    pub fn report_if_downloaded(&mut self, code: &Word) {
        if is_downloaded(code) {
            self.report(Step::RunDownload);
        }
    }

    pub fn reduce_coverage(&mut self, coverage: Coverage) {
        self.coverage = self.coverage.max(coverage);
    }

    /// Reads one level deeper, if the limit allows it.
    pub fn deeper(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_SCRIPT_DEPTH {
            self.reduce_coverage(Coverage::Truncated);
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    pub fn script(&mut self, text: &str) {
        let Some(bytes_left) = self.bytes_left.checked_sub(text.len()) else {
            self.reduce_coverage(Coverage::Truncated);
            return;
        };
        self.bytes_left = bytes_left;
        self.deeper(|walker| {
            let script = parse::script(text);
            walker.reduce_coverage(script.coverage);
            walker.commands(&script.commands);
        });
    }

    pub fn argv(&mut self, argv: &[&str]) {
        let command = Command {
            words: argv.iter().copied().map(Word::literal).collect(),
            ..Command::default()
        };
        self.deeper(|walker| walker.commands(&[command]));
    }

    fn commands(&mut self, commands: &[Command]) {
        for (first, second) in commands.iter().zip(commands.iter().skip(1)) {
            if is_powershell_installer(first, second) {
                self.report(Step::RunDownload);
            }
        }
        let mut stdin = Stdin::default();
        let mut has_downloaded = false;
        for command in commands {
            match command.pipe {
                Pipe::None => stdin = Stdin::default(),
                Pipe::Previous => stdin.is_piped = true,
                Pipe::Group => {
                    stdin.is_piped = true;
                    stdin.is_downloaded = has_downloaded;
                }
            }
            stdin.add_redirections(command);
            for word in command.all_words() {
                self.commands(&word.substitutions);
            }
            self.report(Step::Written(command));
            self.run(&command.words, &mut stdin);
            stdin.is_downloaded |= downloads(command);
            has_downloaded |= stdin.is_downloaded;
        }
    }

    /// Reports the program behind the words' wrappers, and then whatever that program runs.
    pub fn run(&mut self, words: &[Word], stdin: &mut Stdin) {
        let mut is_joined = false;
        let words = skip_wrappers(words, |program, args| {
            is_joined |= joins_arguments(program);
            self.report(Step::Wrapper { program, args });
        });
        let Some((first, args)) = words.split_first() else {
            // `ssh host` with no command runs its input.
            if is_joined {
                self.script(&stdin.take_text());
            }
            return;
        };
        if is_joined && first.text.contains(char::is_whitespace) {
            self.script(&join(words));
            return;
        }
        let program = &program_name(&first.text);
        if program.contains([UNKNOWN, '{', '*', '?']) {
            self.reduce_coverage(Coverage::Uncertain);
        }
        self.report_if_downloaded(first);
        self.report(Step::Run { program, args });
        self.follow(program, args, stdin);
    }
}
