//! The arguments of a command that are text, such as a pattern or a message, and so no path.

use crate::shell::Word;

/// What may stand before a program without changing what its arguments mean.
const PREFIXES: &[&str] = &[
    "xargs", "env", "time", "timeout", "nice", "nohup", "command",
];

/// How a program takes text. A flag of one letter may also end a group, as in `-am`.
struct Usage {
    programs: &'static [&'static str],
    /// The flags whose value is text.
    text_flags: &'static [&'static str],
    /// The other flags that take a value.
    value_flags: &'static [&'static str],
    /// The flags that give the pattern or the script, if without one the first operand is it.
    operand_unless: Option<&'static [&'static str]>,
}

#[rustfmt::skip]
const USAGES: &[Usage] = &[
    Usage {
        programs: &["grep", "egrep", "fgrep", "zgrep", "ag", "ack"],
        text_flags: &["-e", "--regexp"],
        value_flags: &[
            "-A", "-B", "-C", "-m", "-d", "-D", "-f", "--file", "--include", "--exclude",
            "--exclude-dir", "--context", "--after-context", "--before-context", "--max-count",
        ],
        operand_unless: Some(&["-e", "--regexp", "-f", "--file"]),
    },
    Usage {
        programs: &["rg"],
        text_flags: &["-e", "--regexp", "-r", "--replace"],
        value_flags: &[
            "-A", "-B", "-C", "-m", "-d", "-f", "-g", "-t", "-T", "-j", "-M", "-E", "--file",
            "--glob", "--iglob", "--type", "--type-not", "--context", "--after-context",
            "--before-context", "--max-count", "--max-depth", "--color", "--sort",
        ],
        operand_unless: Some(&["-e", "--regexp", "-f", "--file", "--files"]),
    },
    Usage {
        programs: &["sed", "gsed"],
        text_flags: &["-e", "--expression"],
        value_flags: &["-f", "--file"],
        operand_unless: Some(&["-e", "--expression", "-f", "--file"]),
    },
    Usage {
        programs: &["awk", "gawk", "jq"],
        text_flags: &[],
        value_flags: &["-f", "-F", "-v", "--file", "--from-file"],
        operand_unless: Some(&["-f", "--file", "--from-file"]),
    },
    Usage {
        programs: &["git", "hg", "svn", "jj"],
        text_flags: &["-m", "--message", "--grep", "-S", "-G"],
        value_flags: &[],
        operand_unless: None,
    },
    Usage {
        programs: &["gh", "glab"],
        text_flags: &[
            "-t", "--title", "-b", "--body", "-m", "--message", "--description", "--notes",
            "--comment", "--search",
        ],
        value_flags: &[],
        operand_unless: None,
    },
    Usage {
        programs: &["find"],
        text_flags: &["-name", "-iname", "-path", "-ipath", "-lname", "-regex", "-iregex"],
        value_flags: &[],
        operand_unless: None,
    },
    // The commands in the script are checked in their turn.
    Usage {
        programs: &["sh", "bash", "zsh", "dash"],
        text_flags: &["-c"],
        value_flags: &[],
        operand_unless: None,
    },
    Usage {
        programs: &["select-string", "sls"],
        text_flags: &["-Pattern", "-pattern"],
        value_flags: &[],
        operand_unless: None,
    },
];

/// The words of a simple command that may be paths.
pub(super) fn possible_paths(words: &[Word]) -> Vec<&Word> {
    let mut paths = Vec::new();
    for command in words.split(|word| word.is_one_of(&["-exec", "-execdir"])) {
        let start = command.iter().take_while(|word| is_prefix(word)).count();
        let (prefixes, command) = command.split_at(start);
        paths.extend(prefixes);
        let Some((program, args)) = command.split_first() else {
            continue;
        };
        paths.push(program);
        let name = program.text.rsplit('/').next().unwrap_or_default();
        add_arguments(&name.to_ascii_lowercase(), args, &mut paths);
    }
    paths
}

fn is_prefix(word: &Word) -> bool {
    word.is_keyword()
        || word.is_one_of(PREFIXES)
        || word.text.contains('=')
        || word
            .text
            .starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

fn add_arguments<'a>(program: &str, args: &'a [Word], paths: &mut Vec<&'a Word>) {
    if matches!(program, "echo" | "printf") {
        return;
    }
    if program == "perl" {
        paths.extend(args.iter().filter(|arg| !is_substitution(&arg.text)));
        return;
    }
    if program == "git"
        && let Some(at) = git_subcommand(args)
        && let (options, [subcommand, search @ ..]) = args.split_at(at)
        && subcommand.text == "grep"
    {
        paths.extend(options);
        return add_arguments("grep", search, paths);
    }
    let mut usages = USAGES.iter();
    match usages.find(|usage| usage.programs.contains(&program)) {
        Some(usage) => usage.add_paths(args, paths),
        None => paths.extend(args),
    }
}

/// As in `s|old|new|g`.
fn is_substitution(script: &str) -> bool {
    script.starts_with("s")
        && script
            .chars()
            .skip(1)
            .take(1)
            .any(|c| "|#{!,@:".contains(c))
}

fn git_subcommand(args: &[Word]) -> Option<usize> {
    let mut args = args.iter().enumerate();
    while let Some((at, arg)) = args.next() {
        if arg.is_one_of(&["-C", "-c"]) {
            args.next();
        } else if !arg.text.starts_with('-') {
            return Some(at);
        }
    }
    None
}

impl Usage {
    fn add_paths<'a>(&self, args: &'a [Word], paths: &mut Vec<&'a Word>) {
        let mut operands = Vec::new();
        let mut has_text_operand = self.operand_unless.is_some();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            if arg.text == "--" {
                operands.extend(args.by_ref());
            } else if !arg.text.starts_with('-') {
                // BSD's `sed -i ''` has an empty suffix before its script.
                operands.extend(Some(arg).filter(|arg| !arg.text.is_empty() || !self.is_sed()));
            } else {
                let (flag, has_value) = self.flag_in(&arg.text);
                has_text_operand &= !self.operand_unless.unwrap_or_default().contains(&flag);
                let holder = if has_value { Some(arg) } else { None };
                if self.text_flags.contains(&flag) {
                    holder.or_else(|| args.next());
                } else if self.value_flags.contains(&flag) {
                    paths.extend(holder.or_else(|| args.next()));
                } else {
                    paths.push(arg);
                }
            }
        }
        paths.extend(operands.into_iter().skip(usize::from(has_text_operand)));
    }

    fn is_sed(&self) -> bool {
        self.programs.contains(&"sed")
    }

    /// The flag in `word` that takes a value, or else the word, and whether the value is in it too.
    fn flag_in<'a>(&self, word: &'a str) -> (&'a str, bool) {
        let known = || self.text_flags.iter().chain(self.value_flags).copied();
        if word.starts_with("--") || known().any(|flag| flag == word) {
            return match word.split_once('=') {
                Some((flag, _)) => (flag, true),
                None => (word, false),
            };
        }
        let letters = word.bytes().enumerate().skip(1);
        for (at, letter) in letters.take_while(|(_, letter)| letter.is_ascii_alphabetic()) {
            if let Some(flag) = known().find(|flag| flag.as_bytes() == [b'-', letter]) {
                return (flag, at + 1 < word.len());
            }
        }
        (word, false)
    }
}
