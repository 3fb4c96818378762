//! Follows a script's commands, their substitutions and their pipes.

use std::mem;

use super::download::{downloads, is_downloaded, is_powershell_installer};
use super::scope::Scope;
use super::syntax::{Command, Pipe, UNKNOWN, Word, join};
use super::tracer::{Feed, MAX_EXPANDED_BYTES, MAX_WRAPPERS};
use super::wrapper::{joins_arguments, program_name, skip_wrappers};
use super::{Coverage, Setting, Source, Step, parse, windows};

/// How many scripts within scripts, as in `sh -c "eval …"`, are followed.
const MAX_SCRIPT_DEPTH: usize = 12;
/// How many times over the source may be read. Code in a script can be read twice at each level.
const MAX_READINGS: usize = 2 * MAX_SCRIPT_DEPTH;

pub(super) struct Walker<'a> {
    visit: &'a mut dyn FnMut(Step<'_>, Setting<'_>),
    /// What is known of the shell's state. It is `None` unless this is a trace.
    pub scope: Option<Scope>,
    /// How much more text a trace's expansions may make.
    pub expansion_bytes_left: usize,
    pub traced_commands: usize,
    /// The name and the text of each file that a traced command spelt out.
    pub saved_files: Vec<(String, String)>,
    depth: usize,
    bytes_left: usize,
    pub coverage: Coverage,
}

/// What may be flowing into a command's standard input.
#[derive(Clone, Default)]
pub(super) struct Stdin {
    pub is_piped: bool,
    pub is_downloaded: bool,
    /// Text that the command's here-documents, or an earlier command in its pipeline, spelt out.
    pub text: String,
    /// In a trace, the files that an earlier command in the pipeline lists, if they are known.
    pub names: Option<Vec<String>>,
}

impl Stdin {
    pub fn add_redirections(&mut self, command: &Command) {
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
    pub fn new(
        source_len: usize,
        scope: Option<Scope>,
        visit: &'a mut dyn FnMut(Step<'_>, Setting<'_>),
    ) -> Self {
        let bytes_left = source_len.saturating_mul(MAX_READINGS);
        // A short script may grow a good deal when its variables are filled in.
        let allowance = if scope.is_some() {
            MAX_EXPANDED_BYTES
        } else {
            0
        };
        Self {
            visit,
            scope,
            expansion_bytes_left: bytes_left.saturating_add(allowance),
            traced_commands: 0,
            saved_files: Vec::new(),
            depth: 0,
            bytes_left: bytes_left.saturating_add(allowance),
            coverage: Coverage::Complete,
        }
    }

    pub fn read(mut self, source: Source<'_>) -> Coverage {
        match source {
            Source::Script(script) => self.script(script),
            Source::Argv(argv) => self.argv(argv),
            Source::Code(code) => self.code(code),
        }
        self.coverage
    }

    pub fn report(&mut self, step: Step<'_>) {
        self.report_with_input(step, "");
    }

    fn report_with_input(&mut self, step: Step<'_>, input: &str) {
        let mut setting = Setting {
            input,
            ..Setting::default()
        };
        if let Some(scope) = &self.scope {
            setting.folder = scope.folder();
            setting.site = scope.site;
        }
        (self.visit)(step, setting);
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
            let script = match &walker.scope {
                Some(scope) if scope.is_windows || windows::is_likely(text) => {
                    parse::script(&windows::to_posix(text))
                }
                _ => parse::script(text),
            };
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
        let mut outer_scopes = Vec::new();
        for (index, command) in commands.iter().enumerate() {
            self.cross_parens(command, &mut outer_scopes);
            match command.pipe {
                Pipe::None => stdin = Stdin::default(),
                Pipe::Previous => stdin.is_piped = true,
                Pipe::Group => {
                    stdin.is_piped = true;
                    stdin.is_downloaded = has_downloaded;
                }
            }
            for word in command.all_words() {
                if !word.substitutions.is_empty() {
                    self.in_subshell(|walker| walker.commands(&word.substitutions));
                }
            }
            if self.scope.is_some() {
                self.trace(command, commands.get(index + 1), &mut stdin);
            } else {
                stdin.add_redirections(command);
                self.report(Step::Written(command));
                self.run(&command.words, &mut stdin);
            }
            stdin.is_downloaded |= downloads(command);
            has_downloaded |= stdin.is_downloaded;
        }
    }

    /// Reports the program behind the words' wrappers, and then whatever that program runs.
    pub fn run(&mut self, words: &[Word], stdin: &mut Stdin) {
        let mut is_joined = false;
        let mut outer_scope = None;
        let mut feed = None;
        let mut wrappers = 0;
        let words = skip_wrappers(words, |program, args| {
            wrappers += 1;
            if self.scope.is_some() && wrappers > MAX_WRAPPERS {
                self.reduce_coverage(Coverage::Truncated);
                return;
            }
            is_joined |= joins_arguments(program);
            self.report(Step::Wrapper { program, args });
            if let Some(scope) = &mut self.scope {
                outer_scope.get_or_insert_with(|| scope.clone());
                scope.enter_wrapper(program, args);
                feed = Feed::of_wrapper(program, args).or(feed.take());
            }
        });
        match feed {
            Some(feed) => self.run_fed(words, &feed, stdin.names.as_deref()),
            None => self.run_program(words, is_joined, stdin),
        }
        // `command cd` and `builtin cd` still count, since `trace` makes a command's own changes.
        if outer_scope.is_some() {
            self.scope = outer_scope;
        }
    }

    fn run_program(&mut self, words: &[Word], is_joined: bool, stdin: &mut Stdin) {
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
        self.report_with_input(Step::Run { program, args }, &stdin.text);
        if first.text.contains('/')
            && let Some(script) = self.saved_file(first)
        {
            self.child_script(&script, &[]);
        }
        self.follow(program, args, stdin);
    }
}
