//! What a trace knows of the shell: its variables, its working folder and its machine.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::syntax::{SOME_NAME, UNKNOWN, Word};
use super::wrapper::{is_assignment, program_name, skip_wrappers};

/// The working folder is kept as a variable, under a name that no script can assign.
pub(super) const FOLDER: &str = ".";
/// Stands for `$TMPDIR` where it is not set.
pub(super) const USUAL_TEMP: &str = "/tmp";
const UNKNOWN_TEXT: &str = "\u{fffc}";
/// Past any of these limits, a variable is unknown.
const MAX_VARIABLES: usize = 200;
const MAX_VALUES: usize = 64;
const MAX_VALUE_BYTES: usize = 4096;
/// How many folders that `pushd` left are remembered.
const MAX_PUSHED: usize = 16;

/// Where a command runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Site {
    #[default]
    Here,
    /// In a container on this machine.
    Container,
    /// On another machine, or in a cluster.
    Remote,
}

/// The state of the shell before a script starts.
pub(crate) struct Start<'a> {
    pub folder: Option<&'a str>,
    pub home: Option<&'a str>,
    /// The value of `$TMPDIR`.
    pub temp: Option<&'a str>,
    /// What `git rev-parse --show-toplevel` is taken to print inside it.
    pub project: Option<&'a str>,
    /// Whether the shell is PowerShell or cmd.
    pub is_windows: bool,
}

#[derive(Clone)]
struct Variable {
    /// Each value that it may have, as after a loop or a branch.
    values: Rc<[String]>,
    choice: Choice,
    is_exported: bool,
}

/// What picks one of a variable's values. Variables that share one change together, as `f` and
/// `out` do in `for f in a b; do out=$f.txt; done`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Choice {
    id: usize,
    count: usize,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    variables: Rc<BTreeMap<String, Variable>>,
    pushed_folders: Vec<Rc<[String]>>,
    /// How many `if` and `case` blocks are open. An assignment in one may not happen.
    open_branches: usize,
    pub project: Option<Rc<str>>,
    pub site: Site,
    pub is_windows: bool,
    /// Which combination of the `varying` choices is in use.
    pub round: usize,
    /// The choices of the variables that the command reads. They turn like the wheels of an
    /// odometer, the first one fastest. Any other variable has its first value.
    pub varying: Vec<Choice>,
    choices_made: usize,
}

/// The values that one command gives to variables, in all its rounds.
#[derive(Default)]
pub(super) struct Changes {
    values: BTreeMap<String, Vec<String>>,
    exported: Vec<String>,
}

impl Changes {
    pub fn add(&mut self, name: &str, value: impl Into<String>) {
        let values = self.values.entry(name.to_owned()).or_default();
        values.push(value.into());
    }

    fn add_assignments(&mut self, words: &[Word]) {
        for word in words.iter().filter(|word| is_assignment(word)) {
            match word.text.split_once('=') {
                Some((name, _)) if name.ends_with('+') => {
                    self.add(name.trim_end_matches('+'), UNKNOWN)
                }
                Some((name, value)) => self.add(name, value),
                None => {}
            }
        }
    }
}

impl Scope {
    pub fn new(start: &Start<'_>) -> Self {
        let mut scope = Self {
            project: start.project.map(Rc::from),
            is_windows: start.is_windows,
            ..Self::default()
        };
        let known = [
            (FOLDER, start.folder),
            ("HOME", start.home),
            ("USERPROFILE", start.home),
            ("TMPDIR", start.temp),
        ];
        for (name, value) in known {
            if let Some(value) = value {
                scope.export(name, value);
            }
        }
        scope
    }

    pub fn values(&self, name: &str) -> &[String] {
        let variable = self.variables.get(name);
        variable.map_or(&[], |variable| &variable.values)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        let variable = self.variables.get(name)?;
        let mut index = 0;
        let mut turns = self.round;
        for choice in &self.varying {
            if *choice == variable.choice {
                index = turns % choice.count;
            }
            turns /= choice.count;
        }
        variable.values.get(index).map(String::as_str)
    }

    /// Has the coming rounds go through this variable's values too.
    pub fn vary(&mut self, name: &str) {
        if let Some(variable) = self.variables.get(name)
            && variable.choice.count > 1
            && !self.varying.contains(&variable.choice)
        {
            self.varying.push(variable.choice);
        }
    }

    /// How many rounds it takes to see each combination.
    pub fn rounds(&self) -> usize {
        let mut rounds: usize = 1;
        for choice in &self.varying {
            rounds = rounds.saturating_mul(choice.count);
        }
        rounds
    }

    pub fn folder(&self) -> &str {
        self.value(FOLDER).unwrap_or(UNKNOWN_TEXT)
    }

    pub fn temp(&self) -> &str {
        self.value("TMPDIR").unwrap_or(USUAL_TEMP)
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.set(name, vec![value.to_owned()], true);
    }

    pub fn set(&mut self, name: &str, mut values: Vec<String>, exports: bool) {
        if values.len() > MAX_VALUES || values.iter().any(|value| value.len() > MAX_VALUE_BYTES) {
            values = vec![UNKNOWN.into()];
        }
        let earlier = self.variables.get(name);
        if earlier.is_none() && self.variables.len() >= MAX_VARIABLES {
            return;
        }
        self.choices_made += 1;
        let variable = Variable {
            choice: Choice {
                id: self.choices_made,
                count: values.len(),
            },
            values: values.into(),
            is_exported: exports || earlier.is_some_and(|earlier| earlier.is_exported),
        };
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), variable);
    }

    pub fn change_folder(&mut self, folder: &str) {
        self.export(FOLDER, &join_path(self.folder(), folder));
    }

    /// Forgets what a new process is not given.
    pub fn enter_child(&mut self) {
        Rc::make_mut(&mut self.variables).retain(|_, variable| variable.is_exported);
        self.open_branches = 0;
    }

    /// Exports the assignments that come before a program's name.
    pub fn export_assignments(&mut self, words: &[Word]) {
        let words = words.iter().skip_while(|word| word.is_keyword());
        for word in words.take_while(|word| is_assignment(word)) {
            if let Some((name, value)) = word.text.split_once('=') {
                self.export(name, value);
            }
        }
    }

    pub fn enter_wrapper(&mut self, wrapper: &str, args: &[Word]) {
        let site = match wrapper {
            "ssh" | "kubectl" | "oc" | "adb" => Site::Remote,
            "docker" | "podman" | "docker-compose" | "chroot" => Site::Container,
            "env" | "sudo" => {
                match args {
                    [flag, folder, ..] if flag.is_one_of(&["-C", "-D", "--chdir"]) => {
                        self.change_folder(&folder.text);
                    }
                    _ => self.export_assignments(args),
                }
                return;
            }
            _ => return,
        };
        // A container on another machine is on another machine.
        if self.site != Site::Remote {
            self.site = site;
        }
        self.variables = Rc::default();
        self.project = None;
        self.export("HOME", &format!("/home/{SOME_NAME}"));
    }

    /// Notes what an expanded command assigns. `names` are the lines piped into it, if known.
    pub fn note_changes(
        &mut self,
        words: &[Word],
        names: Option<&[String]>,
        changes: &mut Changes,
    ) {
        if self.round == 0 {
            self.count_branches(words);
        }
        // Behind any other wrapper, a command is in another process.
        let mut is_own = true;
        let from_program = skip_wrappers(words, |wrapper, _| {
            is_own &= matches!(wrapper, "builtin" | "command" | "time" | "function");
        });
        let Some((program, args)) = from_program.split_first().filter(|_| is_own) else {
            if words
                .iter()
                .all(|word| word.is_keyword() || is_assignment(word))
            {
                changes.add_assignments(words);
            }
            return;
        };
        let mut operands = args
            .iter()
            .filter(|arg| arg.text == "-" || !arg.text.starts_with('-'));
        match program_name(&program.text).as_str() {
            "cd" | "chdir" | "set-location" => {
                self.note_move(operands.find(|arg| arg.text != "/d"), changes)
            }
            "pushd" | "push-location" => {
                if self.round == 0 && self.pushed_folders.len() < MAX_PUSHED {
                    self.pushed_folders.push(self.values(FOLDER).into());
                }
                self.note_move(operands.next(), changes);
            }
            "popd" | "pop-location" if self.round == 0 => {
                let folders = self.pushed_folders.pop().unwrap_or_default();
                changes.values.insert(FOLDER.into(), folders.to_vec());
            }
            "export" => {
                changes.add_assignments(args);
                let names = operands.filter_map(|arg| arg.text.split('=').next());
                changes.exported.extend(names.map(String::from));
            }
            "local" | "declare" | "typeset" | "readonly" => changes.add_assignments(args),
            "unset" => operands.for_each(|name| changes.add(&name.text, "")),
            "for" | "select" => match args {
                [name, _in, values @ ..] if !values.is_empty() => {
                    for value in values {
                        changes.add(&name.text, &value.text);
                    }
                }
                [name, ..] => changes.add(&name.text, UNKNOWN),
                [] => {}
            },
            "read" | "mapfile" | "readarray" => {
                let unknown = [UNKNOWN.to_string()];
                for variable in operands.take(MAX_VALUES) {
                    for name in names.unwrap_or(&unknown).iter().take(MAX_VALUES + 1) {
                        changes.add(&variable.text, name);
                    }
                }
            }
            _ => {}
        }
    }

    fn count_branches(&mut self, words: &[Word]) {
        for word in words {
            match word.text.as_str() {
                "if" | "case" => self.open_branches += 1,
                "fi" | "esac" => self.open_branches = self.open_branches.saturating_sub(1),
                _ => {}
            }
            if !word.is_keyword() {
                break;
            }
        }
    }

    fn note_move(&self, operand: Option<&Word>, changes: &mut Changes) {
        let folder = match operand {
            None => self.value("HOME"),
            Some(word) if word.text == "-" => self.value("OLDPWD"),
            Some(word) => Some(word.text.as_str()),
        };
        // A wildcard here picks one folder.
        let folder = folder
            .unwrap_or(UNKNOWN_TEXT)
            .replace('*', &SOME_NAME.to_string());
        changes.add("OLDPWD", self.folder());
        changes.add(FOLDER, join_path(self.folder(), &folder));
    }

    pub fn apply(&mut self, changes: Changes) {
        for (name, mut values) in changes.values {
            if self.open_branches > 0 && name != FOLDER {
                values.extend_from_slice(self.values(&name));
            }
            if values.iter().all(|value| Some(value) == values.first()) {
                values.truncate(1);
            }
            self.set(&name, values, false);
            // With one value for each round, it follows the variable that it was made from.
            if let [choice] = self.varying[..]
                && let Some(variable) = Rc::make_mut(&mut self.variables).get_mut(&name)
                && variable.values.len() == choice.count
            {
                variable.choice = choice;
            }
        }
        for name in changes.exported {
            if let Some(variable) = Rc::make_mut(&mut self.variables).get_mut(&name) {
                variable.is_exported = true;
            }
        }
    }
}

/// Where `path` leads from `folder`. Dots stay in it, since only the file system can settle them.
pub(crate) fn join_path(folder: &str, path: &str) -> String {
    let has_drive = matches!(
        path.as_bytes(),
        [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic()
    );
    if has_drive || path.starts_with(['/', UNKNOWN]) {
        path.to_owned()
    } else {
        format!("{folder}/{path}")
    }
}
