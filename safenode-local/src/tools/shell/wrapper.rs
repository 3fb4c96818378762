//! Finds the program that a command really runs, behind assignments, keywords and programs that run other programs.

use super::parse::{Word, is_keyword};

struct Wrapper {
    /// The program, and the subcommand if it needs one.
    names: &'static [&'static str],
    /// Its flags that take a separate value.
    valued: &'static [&'static str],
    /// How many operands come before the command.
    operands: usize,
}

const fn wrapper(
    names: &'static [&'static str],
    valued: &'static [&'static str],
    operands: usize,
) -> Wrapper {
    Wrapper {
        names,
        valued,
        operands,
    }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper(
        &[
            "nohup",
            "setsid",
            "builtin",
            "command",
            "busybox",
            "toybox",
            "caffeinate",
            "unbuffer",
            "noglob",
            "wsl",
        ],
        &[],
        0,
    ),
    wrapper(
        &["sudo", "doas", "pkexec", "run0"],
        &["-u", "-g", "-h", "-p", "-C", "-D", "--user", "--group"],
        0,
    ),
    wrapper(&["env"], &["-u", "-C", "--unset", "--chdir"], 0),
    wrapper(&["exec"], &["-a"], 0),
    wrapper(&["time"], &["-f", "-o", "--format", "--output"], 0),
    wrapper(
        &["nice", "ionice", "watch"],
        &["-n", "-c", "--adjustment", "--interval"],
        0,
    ),
    wrapper(&["stdbuf", "strace", "ltrace"], &["-i", "-o", "-e"], 0),
    wrapper(
        &["xargs", "parallel"],
        &[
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
        0,
    ),
    wrapper(&["timeout"], &["-s", "-k", "--signal", "--kill-after"], 1),
    wrapper(
        &["chroot", "flock", "taskset", "chrt", "function"],
        &["-w", "-E"],
        1,
    ),
    wrapper(
        &["ssh"],
        &[
            "-p", "-i", "-o", "-l", "-F", "-J", "-L", "-R", "-D", "-b", "-E", "-c",
        ],
        1,
    ),
    wrapper(
        &[
            "docker exec",
            "docker run",
            "podman exec",
            "podman run",
            "kubectl exec",
            "compose exec",
            "compose run",
            "docker-compose exec",
            "docker-compose run",
        ],
        &[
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
        ],
        1,
    ),
    wrapper(
        &[
            "uv run",
            "poetry run",
            "pipenv run",
            "bundle exec",
            "npm exec",
            "pnpm exec",
            "npx",
            "adb shell",
            "conda run",
            "screen",
        ],
        &["-n", "-S"],
        0,
    ),
];

/// A program's name without its folder, its `.exe` or its capitals.
pub(super) fn program(word: &str) -> String {
    let name = word
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .to_ascii_lowercase();
    name.strip_suffix(".exe").map(String::from).unwrap_or(name)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_+[]".contains(c))
    })
}

/// The words from the real program on. `passed` is told each wrapper's name.
pub(super) fn unwrap(mut words: &[Word], mut passed: impl FnMut(&str)) -> &[Word] {
    while let Some((first, mut rest)) = words.split_first() {
        let is_compose =
            first.text == "docker" && rest.first().is_some_and(|word| word.text == "compose");
        if is_keyword(&first.text) || is_assignment(&first.text) || is_compose {
            words = rest;
            continue;
        }
        let name = program(&first.text);
        let second = rest.first().map_or("", |word| word.text.as_str());
        let names_it = |known: &&&str| {
            known
                .strip_prefix(name.as_str())
                .is_some_and(|tail| tail.is_empty() || tail.strip_prefix(' ') == Some(second))
        };
        let Some((wrapper, known)) = WRAPPERS
            .iter()
            .find_map(|wrapper| Some((wrapper, wrapper.names.iter().find(names_it)?)))
        else {
            break;
        };
        // `command -v sudo` only asks where it is.
        if name == "command" && second.eq_ignore_ascii_case("-v") {
            return &[];
        }
        passed(&name);
        let (mut skip, mut operands) = (usize::from(known.contains(' ')), wrapper.operands);
        while let Some(word) = rest.get(skip).map(|word| word.text.as_str()) {
            let takes_value = wrapper.valued.contains(&word);
            match word {
                flag if flag.starts_with('-') => skip += 1 + usize::from(takes_value),
                _ if operands > 0 => (skip, operands) = (skip + 1, operands - 1),
                _ => break,
            }
        }
        rest = rest.get(skip..).unwrap_or_default();
        words = rest;
    }
    words
}
