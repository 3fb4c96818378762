//! Finds the program that a command really runs, behind assignments, keywords and wrappers.

use super::syntax::Word;

/// Programs that run a command as another user.
pub(crate) const ELEVATORS: &[&str] =
    &["sudo", "sudoedit", "doas", "pkexec", "run0", "su", "runas"];

/// Programs that only start another program, and that take their own arguments alike.
struct Wrapper {
    /// Each program, with its subcommand if it needs one.
    names: &'static [&'static str],
    /// The flags whose value is the next word.
    flags_with_value: &'static [&'static str],
    /// How many operands come before the command.
    operands: usize,
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        names: &[
            "nohup",
            "setsid",
            "builtin",
            "command",
            "busybox",
            "toybox",
            "caffeinate",
            "chronic",
            "unbuffer",
            "noglob",
            "wsl",
        ],
        flags_with_value: &[],
        operands: 0,
    },
    Wrapper {
        names: &["sudo", "doas", "pkexec", "run0"],
        flags_with_value: &["-u", "-g", "-h", "-p", "-C", "-D", "--user", "--group"],
        operands: 0,
    },
    Wrapper {
        names: &["env"],
        flags_with_value: &["-u", "-C", "--unset", "--chdir"],
        operands: 0,
    },
    Wrapper {
        names: &["exec"],
        flags_with_value: &["-a"],
        operands: 0,
    },
    Wrapper {
        names: &["time"],
        flags_with_value: &["-f", "-o", "--format", "--output"],
        operands: 0,
    },
    Wrapper {
        names: &["nice", "ionice", "watch"],
        flags_with_value: &["-n", "-c", "--adjustment", "--interval"],
        operands: 0,
    },
    Wrapper {
        names: &["stdbuf", "strace", "ltrace"],
        flags_with_value: &["-i", "-o", "-e"],
        operands: 0,
    },
    Wrapper {
        names: &["xargs", "parallel"],
        flags_with_value: &[
            "-I",
            "-n",
            "-P",
            "-L",
            "-d",
            "-a",
            "-s",
            "-E",
            "-j",
            "--max-args",
            "--max-procs",
        ],
        operands: 0,
    },
    Wrapper {
        names: &["timeout"],
        flags_with_value: &["-s", "-k", "--signal", "--kill-after"],
        operands: 1,
    },
    Wrapper {
        names: &[
            "chroot",
            "flock",
            "taskset",
            "chrt",
            "function",
            "direnv exec",
        ],
        flags_with_value: &["-w", "-E"],
        operands: 1,
    },
    Wrapper {
        names: &["ssh"],
        flags_with_value: &[
            "-p", "-i", "-o", "-l", "-F", "-J", "-L", "-R", "-D", "-b", "-E", "-c",
        ],
        operands: 1,
    },
    Wrapper {
        names: &[
            "docker exec",
            "docker run",
            "podman exec",
            "podman run",
            "kubectl exec",
            "oc exec",
            "compose exec",
            "compose run",
            "docker-compose exec",
            "docker-compose run",
        ],
        flags_with_value: &[
            "-e",
            "-u",
            "-v",
            "-w",
            "-p",
            "-c",
            "-n",
            "--name",
            "--env",
            "--user",
            "--volume",
            "--workdir",
            "--network",
            "--namespace",
            "--container",
            "--context",
            "--env-file",
            "--mount",
            "--platform",
        ],
        operands: 1,
    },
    Wrapper {
        names: &[
            "uv run",
            "poetry run",
            "pipenv run",
            "bundle exec",
            "npm exec",
            "pnpm exec",
            "npx",
            "bunx",
            "pnpm dlx",
            "pdm run",
            "adb shell",
            "conda run",
            "mise exec",
            "screen",
        ],
        flags_with_value: &["-n", "-S"],
        operands: 0,
    },
];

/// The flags with a value that may come before the subcommand of a container tool.
const GLOBAL_FLAGS: &[&str] = &[
    "-n",
    "--namespace",
    "--context",
    "--kubeconfig",
    "-H",
    "--host",
    "-f",
    "--file",
    "-p",
    "--project-name",
    "--profile",
    "--env-file",
];

impl Wrapper {
    /// The wrapper that a command starts with, and the words after its name.
    fn find<'a>(program: &str, args: &'a [Word]) -> Option<(&'static Self, &'a [Word])> {
        for wrapper in WRAPPERS {
            for name in wrapper.names {
                let Some(after_program) = name.strip_prefix(program) else {
                    continue;
                };
                if after_program.is_empty() {
                    return Some((wrapper, args));
                }
                if let Some((subcommand, rest)) = args.split_first()
                    && after_program.strip_prefix(' ') == Some(&subcommand.text)
                {
                    return Some((wrapper, rest));
                }
            }
        }
        None
    }

    /// The words after the wrapper's own flags and operands.
    fn skip_arguments<'a>(&self, mut words: &'a [Word]) -> &'a [Word] {
        let mut operands_left = self.operands;
        while let Some((word, rest)) = words.split_first() {
            if word.is_one_of(self.flags_with_value) {
                words = rest.get(1..).unwrap_or_default();
            } else if word.text.starts_with('-') {
                words = rest;
            } else if operands_left > 0 {
                operands_left -= 1;
                words = rest;
            } else {
                break;
            }
        }
        words
    }
}

/// A program's name without its folder, its `.exe` or its capitals.
pub(crate) fn program_name(word: &str) -> String {
    let file_name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = file_name.to_ascii_lowercase();
    match name.strip_suffix(".exe") {
        Some(stem) => stem.to_owned(),
        None => name,
    }
}

/// Whether a wrapper may join its arguments and hand them to a shell.
pub(super) fn joins_arguments(wrapper: &str) -> bool {
    matches!(
        wrapper,
        "ssh" | "watch" | "parallel" | "adb" | "flock" | "env" | "npx"
    )
}

/// The words from a container tool's subcommand on.
fn skip_global_flags(mut args: &[Word]) -> &[Word] {
    while let [flag, rest @ ..] = args
        && flag.text.starts_with('-')
    {
        let value_count = usize::from(flag.is_one_of(GLOBAL_FLAGS));
        args = rest.get(value_count..).unwrap_or_default();
    }
    args
}

/// Whether the word is like `NAME=value`.
pub(crate) fn is_assignment(word: &Word) -> bool {
    let Some((name, _value)) = word.text.split_once('=') else {
        return false;
    };
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_+[]".contains(c))
}

/// The words from the real program on. `on_wrapper` is told each wrapper's name, and the words
/// after it.
pub(super) fn skip_wrappers<'a>(
    mut words: &'a [Word],
    mut on_wrapper: impl FnMut(&str, &'a [Word]),
) -> &'a [Word] {
    while let Some((first, rest)) = words.split_first() {
        if first.is_keyword() || is_assignment(first) {
            words = rest;
            continue;
        }
        let program = program_name(&first.text);
        let second = rest.first().map_or("", |word| word.text.as_str());
        let found = match program.as_str() {
            "docker" | "podman" | "docker-compose" | "kubectl" | "oc" => {
                match skip_global_flags(rest) {
                    [first, after @ ..] if first.text == "compose" => {
                        Wrapper::find("compose", skip_global_flags(after))
                    }
                    from_subcommand => Wrapper::find(&program, from_subcommand),
                }
            }
            _ => Wrapper::find(&program, rest),
        };
        let Some((wrapper, args)) = found else {
            break;
        };
        // `command -v sudo` only asks where it is.
        if program == "command" && second.eq_ignore_ascii_case("-v") {
            return &[];
        }
        on_wrapper(&program, rest);
        words = wrapper.skip_arguments(args);
    }
    words
}
