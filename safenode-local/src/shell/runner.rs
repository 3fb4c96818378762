//! Programs that run a script or a command given in their arguments or their input.

use std::slice;

use super::download::is_downloaded;
use super::search::found_by;
use super::syntax::{Word, join};
use super::tracer::Feed;
use super::walker::{Stdin, Walker};
use super::{Coverage, Step};

/// Shells, and the built-in commands that read a script as one does.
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
    "eval",
    "source",
    ".",
    "iex",
    "invoke-expression",
];
const INTERPRETERS: &[&str] = &[
    "python", "perl", "ruby", "node", "php", "lua", "bun", "deno",
];
/// An interpreter's flags that a program's text follows.
const CODE_FLAGS: &[&str] = &["-c", "-e", "-r", "--eval"];
/// A longer flag of PowerShell's is a word, such as `-NonInteractive`, and no form of `-c`.
const MAX_WINDOWS_FLAG: usize = 6;

impl Walker<'_> {
    /// Reads whatever `program` runs in its turn.
    pub fn follow(&mut self, program: &str, args: &[Word], stdin: &mut Stdin) {
        match program {
            "echo" | "printf" => stdin.text = printed_text(args),
            "find" => self.find_actions(args),
            "fd" => self.fd_action(args),
            "tmux" | "script" => self.quoted_scripts(args),
            "nix-shell" | "gcloud" | "git" if hands_over_script(args) => self.quoted_scripts(args),
            "trap" => {
                if let Some(handler) = args.first() {
                    self.script(&handler.text);
                }
            }
            "alias" => {
                for arg in args {
                    if let Some((_name, body)) = arg.text.split_once('=') {
                        self.script(body);
                    }
                }
            }
            _ if SHELLS.contains(&program) => self.shell(program, args, stdin),
            _ if is_interpreter(program) => self.interpreter(program, args, stdin),
            _ => {}
        }
    }

    fn find_actions(&mut self, args: &[Word]) {
        let starts_action = |arg: &Word| arg.is_one_of(&["-exec", "-execdir", "-ok", "-okdir"]);
        let found = found_by("find", args);
        for rest in args.split(starts_action).skip(1) {
            if let Some(action) = rest.split(|arg| arg.is_one_of(&[";", "+"])).next() {
                self.action(action, found.as_deref());
            }
        }
    }

    fn fd_action(&mut self, args: &[Word]) {
        let starts_action = |arg: &Word| arg.is_one_of(&["-x", "-X", "--exec", "--exec-batch"]);
        if let Some(action) = args.splitn(2, starts_action).nth(1) {
            self.action(action, found_by("fd", args).as_deref());
        }
    }

    /// Reads a command that a search runs on what it finds.
    fn action(&mut self, words: &[Word], found: Option<&[String]>) {
        if self.scope.is_some() {
            self.run_fed(words, &Feed::default(), found);
        } else {
            self.deeper(|walker| walker.run(words, &mut Stdin::default()));
        }
    }

    /// Reads each argument that has a space in it as a script.
    fn quoted_scripts(&mut self, args: &[Word]) {
        for arg in args {
            let text = arg.text.trim_start_matches("--command=");
            if text.contains(' ') {
                self.script(text);
            }
        }
    }

    fn shell(&mut self, shell: &str, args: &[Word], stdin: &mut Stdin) {
        if let Some(script) = inline_script(shell, args) {
            for word in script {
                self.report_if_downloaded(word);
            }
            match shell {
                "eval" => self.script(&join(script)),
                "cmd" | "pwsh" | "powershell" => self.windows_script(&join(script)),
                _ => {
                    let from_script = args.iter().skip_while(|arg| is_shell_option(arg));
                    let parameters: Vec<&Word> = from_script.skip(1).collect();
                    self.child_script(&join(script), &parameters);
                }
            }
            return;
        }
        let script_file = args.iter().find(|arg| !is_shell_option(arg));
        let reads_stdin = script_file.is_none() || args.iter().any(|arg| arg.text == "-s");
        if (reads_stdin && stdin.is_downloaded) || script_file.is_some_and(is_downloaded) {
            self.report(Step::RunDownload);
        } else if reads_stdin {
            if stdin.is_piped {
                self.reduce_coverage(Coverage::Uncertain);
            }
            self.child_script(&stdin.take_text(), &[]);
        } else if let Some(script) = script_file.and_then(|file| self.saved_file(file)) {
            self.child_script(&script, &[]);
        }
    }

    fn interpreter(&mut self, program: &str, args: &[Word], stdin: &mut Stdin) {
        for flag in args.iter().take_while(|arg| arg.text.starts_with('-')) {
            if let Some(code) = joined_program(program, &flag.text) {
                self.report_if_downloaded(flag);
                self.code(code);
                return;
            }
        }
        let is_other_flag = |arg: &&Word| {
            arg.text.starts_with('-') && arg.text != "-" && !precedes_code(program, arg)
        };
        let mut rest = args.iter().skip_while(is_other_flag);
        match rest.next() {
            Some(flag) if precedes_code(program, flag) => {
                if let Some(code) = rest.next() {
                    self.report_if_downloaded(code);
                    self.code(&code.text);
                }
            }
            Some(file) if file.text != "-" => {
                self.report_if_downloaded(file);
                if let Some(code) = self.saved_file(file) {
                    self.code(&code);
                }
            }
            _ if stdin.is_downloaded => self.report(Step::RunDownload),
            _ => self.code(&stdin.take_text()),
        }
    }
}

/// Whether the arguments are like those of `nix-shell --run`, `gcloud compute ssh`,
/// `git submodule foreach` or `git rebase --exec`.
fn hands_over_script(args: &[Word]) -> bool {
    args.iter()
        .any(|arg| arg.is_one_of(&["--run", "ssh", "foreach", "rebase"]))
}

fn precedes_code(interpreter: &str, arg: &Word) -> bool {
    let is_own_form = match interpreter {
        "node" | "bun" => arg.is_one_of(&["-p", "-pe", "--print"]),
        "deno" => arg.text == "eval",
        "perl" | "ruby" => arg.is_one_of(&["-E", "-le", "-ne", "-pe", "-we", "-lne"]),
        _ => false,
    };
    is_own_form || arg.is_one_of(CODE_FLAGS)
}

fn is_interpreter(program: &str) -> bool {
    let without_version = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&without_version)
}

/// The code or the module that is joined to a flag, as in `-mjson.tool` or `-ne'print'`.
fn joined_program<'a>(interpreter: &str, flag: &'a str) -> Option<&'a str> {
    if let Some((name, code)) = flag.split_once('=')
        && matches!(name, "--eval" | "--print")
    {
        return Some(code);
    }
    // The letters that take no value, and those that take the program.
    let (plain, takes_program) = match interpreter.get(..2)? {
        "py" => ("BEIOSbdqsu", "cm"),
        "pe" | "ru" => ("0123456789alnpsw", "eE"),
        "ph" => ("nq", "rR"),
        "no" | "bu" => ("", "ep"),
        _ => ("", "e"),
    };
    // Node's `-pe` is two flags, and its code is the next word.
    let group = flag.strip_prefix('-').filter(|group| *group != "pe")?;
    let rest = group.trim_start_matches(|letter| plain.contains(letter));
    let code = rest.strip_prefix(|letter| takes_program.contains(letter))?;
    Some(code).filter(|code| !code.is_empty())
}

/// Roughly what `echo` or `printf` prints.
fn printed_text(args: &[Word]) -> String {
    let mut text = String::new();
    for arg in args {
        if !arg.is_one_of(&["-e", "-n", "%s", "%s\\n"]) {
            text.push_str(&arg.text);
            text.push(' ');
        }
    }
    text.replace("\\n", "\n")
}

/// The arguments that hold the script itself, as after `sh -c`.
fn inline_script<'a>(shell: &str, args: &'a [Word]) -> Option<&'a [Word]> {
    if matches!(shell, "eval" | "iex" | "invoke-expression") {
        return (!args.is_empty()).then_some(args);
    }
    let is_windows = matches!(shell, "cmd" | "pwsh" | "powershell");
    let flag_index = args
        .iter()
        .position(|arg| is_script_flag(arg, is_windows))?;
    let after_flag = args.get(flag_index + 1..)?;
    if is_windows {
        return Some(after_flag);
    }
    let script = after_flag.iter().find(|arg| !is_shell_option(arg))?;
    Some(slice::from_ref(script))
}

fn is_script_flag(arg: &Word, is_windows: bool) -> bool {
    let flag = arg.text.to_ascii_lowercase();
    let is_word = is_windows && flag.len() > MAX_WINDOWS_FLAG;
    let is_group = !is_word && flag.starts_with('-') && !flag.starts_with("--");
    matches!(flag.as_str(), "/c" | "/k" | "-command" | "--command")
        || (is_group && flag.contains('c'))
}

fn is_shell_option(arg: &Word) -> bool {
    arg.text.starts_with(['-', '+']) || arg.is_one_of(&["pipefail", "errexit", "/dev/stdin"])
}
