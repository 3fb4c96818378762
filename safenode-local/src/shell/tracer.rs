//! The part of a walk that keeps track of the shell's state. Outside a trace it changes nothing.

use super::expand::Expander;
use super::output::{file_name, printed_by};
use super::scope::{Changes, Scope};
use super::syntax::{Command, Direction, Paren, UNKNOWN, Word};
use super::walker::{Stdin, Walker};
use super::wrapper::{is_assignment, skip_wrappers};
use super::{Coverage, Step};

/// How much text expansions may make, beyond a multiple of the source's length.
pub(super) const MAX_EXPANDED_BYTES: usize = 256 * 1024;
/// How many commands a trace follows, counting each round of a loop.
const MAX_COMMANDS: usize = 5000;
/// How many wrappers in a row it follows. Each is shown with all the words after it.
pub(super) const MAX_WRAPPERS: usize = 16;
const MAX_SAVED_FILES: usize = 16;
const MAX_SUBSHELLS: usize = 64;

/// How `xargs` or a search hands file names to a command.
pub(super) struct Feed {
    /// What each name replaces. If no word holds it, the name comes last.
    placeholder: String,
}

impl Default for Feed {
    fn default() -> Self {
        Self {
            placeholder: "{}".into(),
        }
    }
}

impl Feed {
    pub fn of_wrapper(wrapper: &str, args: &[Word]) -> Option<Self> {
        if !matches!(wrapper, "xargs" | "parallel") {
            return None;
        }
        let mut from_flag = args.iter().skip_while(|arg| !arg.text.starts_with("-I"));
        let placeholder = match from_flag.next() {
            Some(flag) if flag.text == "-I" => from_flag.next().map(|word| word.text.as_str()),
            Some(flag) => flag.text.strip_prefix("-I"),
            None => None,
        };
        Some(match placeholder {
            None | Some("") => Self::default(),
            Some(placeholder) => Self {
                placeholder: placeholder.into(),
            },
        })
    }
}

impl Walker<'_> {
    /// Reports a command once for each combination of values that its variables may have.
    pub fn trace(&mut self, command: &Command, next: Option<&Command>, stdin: &mut Stdin) {
        let Some(scope) = &mut self.scope else {
            return;
        };
        let first_round = scope.round;
        let first_varying = std::mem::take(&mut scope.varying);
        let piped = std::mem::take(stdin);
        let mut changes = Changes::default();
        let mut rounds = 1;
        let mut round = 0;
        while round < rounds && self.count_command() && self.spend(piped.text.len()) {
            let Some(scope) = &mut self.scope else {
                return;
            };
            scope.round = round;
            let mut expander = Expander::new(scope, &mut self.expansion_bytes_left);
            let expanded = expander.command(command);
            let array = array_of(command, next).map(|(name, items)| (name, expander.words(items)));
            for name in &expander.names_read {
                scope.vary(name);
            }
            rounds = scope.rounds();
            if expander.is_truncated {
                self.reduce_coverage(Coverage::Truncated);
                break;
            }
            *stdin = piped.clone();
            self.run_expanded(&expanded, stdin);
            if let Some(scope) = &mut self.scope {
                match array {
                    Some((name, items)) => {
                        items.iter().for_each(|item| changes.add(name, &item.text))
                    }
                    None => {
                        scope.note_changes(&expanded.words, piped.names.as_deref(), &mut changes)
                    }
                }
                stdin.names = printed_by(&expanded, scope, stdin.names.take());
            }
            round += 1;
        }
        // Only the last round's output is left.
        if rounds > 1 {
            stdin.names = None;
        }
        if let Some(scope) = &mut self.scope {
            scope.apply(changes);
            scope.round = first_round;
            scope.varying = first_varying;
        }
    }

    fn count_command(&mut self) -> bool {
        self.traced_commands += 1;
        if self.traced_commands > MAX_COMMANDS {
            self.reduce_coverage(Coverage::Truncated);
        }
        self.traced_commands <= MAX_COMMANDS
    }

    fn spend(&mut self, bytes: usize) -> bool {
        let bytes_left = self.expansion_bytes_left.checked_sub(bytes);
        self.expansion_bytes_left = bytes_left.unwrap_or(0);
        if bytes_left.is_none() {
            self.reduce_coverage(Coverage::Truncated);
        }
        bytes_left.is_some()
    }

    fn run_expanded(&mut self, command: &Command, stdin: &mut Stdin) {
        stdin.add_redirections(command);
        self.report(Step::Written(command));
        let first_word = command.words.iter().find(|word| !word.is_keyword());
        if first_word.is_some_and(is_assignment) {
            self.in_subshell(|walker| {
                if let Some(scope) = &mut walker.scope {
                    scope.export_assignments(&command.words);
                }
                walker.run(&command.words, stdin);
            });
        } else {
            self.run(&command.words, stdin);
        }
        self.save_file(command, &stdin.text);
    }

    /// Remembers what `cat > file <<EOF` writes, in case a later command runs it.
    fn save_file(&mut self, command: &Command, text: &str) {
        let program = skip_wrappers(&command.words, |_, _| {}).first();
        if text.is_empty()
            || !program.is_some_and(|word| word.is_one_of(&["cat", "echo", "printf"]))
        {
            return;
        }
        for (file, direction) in command.redirections() {
            if direction == Direction::Write && self.saved_files.len() < MAX_SAVED_FILES {
                self.saved_files
                    .push((file_name(&file.text).to_owned(), text.to_owned()));
            }
        }
    }

    pub fn saved_file(&self, path: &Word) -> Option<String> {
        let name = file_name(&path.text);
        let (_, text) = self.saved_files.iter().rfind(|(saved, _)| saved == name)?;
        Some(text.clone())
    }

    /// Runs a command once for each name, or for an unknown one.
    pub fn run_fed(&mut self, words: &[Word], feed: &Feed, names: Option<&[String]>) {
        let unknown = [UNKNOWN.to_string()];
        for name in names.unwrap_or(&unknown) {
            let mut fed = Vec::new();
            let mut is_placed = false;
            for word in words {
                let places = word.text.matches(&feed.placeholder).count();
                if !self.spend(1 + word.text.len() + places * name.len()) {
                    return;
                }
                is_placed |= places > 0;
                fed.push(Word::literal(word.text.replace(&feed.placeholder, name)));
            }
            if !is_placed && !fed.is_empty() {
                fed.push(Word::literal(name));
            }
            self.deeper(|walker| match fed.as_slice() {
                [script, ..] if script.text.contains(' ') => {
                    walker.script(&super::syntax::join(&fed))
                }
                _ => walker.run(&fed, &mut Stdin::default()),
            });
        }
    }

    /// Enters and leaves the subshells that come before `command`.
    pub fn cross_parens(&mut self, command: &Command, outer_scopes: &mut Vec<Scope>) {
        for paren in &command.parens {
            let Some(scope) = &mut self.scope else {
                return;
            };
            match paren {
                Paren::Open if outer_scopes.len() < MAX_SUBSHELLS => {
                    outer_scopes.push(scope.clone())
                }
                Paren::Open => self.reduce_coverage(Coverage::Truncated),
                Paren::Close if let Some(outer) = outer_scopes.pop() => *scope = outer,
                Paren::Close => {}
            }
        }
    }

    pub fn in_subshell(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        read(self);
        self.scope = outer;
    }

    /// Reads a script that a new shell runs. `parameters` start at `$0`.
    pub fn child_script(&mut self, script: &str, parameters: &[&Word]) {
        self.in_subshell(|walker| {
            if let Some(scope) = &mut walker.scope {
                scope.enter_child();
                let values: Vec<String> = parameters.iter().map(|word| word.text.clone()).collect();
                for (index, value) in values.iter().enumerate().take(10) {
                    scope.set(&index.to_string(), vec![value.clone()], false);
                }
                scope.set("@", values.into_iter().skip(1).collect(), false);
            }
            walker.script(script);
        });
    }

    pub fn windows_script(&mut self, script: &str) {
        self.in_subshell(|walker| {
            if let Some(scope) = &mut walker.scope {
                scope.is_windows = true;
            }
            walker.script(script);
        });
    }
}

/// The name and the items of `name=(a b)`, which the parser reads as two commands.
fn array_of<'a>(command: &'a Command, next: Option<&'a Command>) -> Option<(&'a str, &'a [Word])> {
    let last = command.words.last().filter(|word| is_assignment(word))?;
    let name = last.text.strip_suffix('=')?;
    let next = next.filter(|next| next.parens == [Paren::Open])?;
    Some((name, &next.words))
}
