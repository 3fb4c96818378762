//! Finds what a command line really runs, behind `npx`, `docker run` and the like.

/// Words between a launcher and what it launches, as in `uv tool run`.
const SUBCOMMANDS: [&str; 6] = ["container", "dlx", "exec", "run", "tool", "x"];

/// The launchers' options that take the next word as their value. Any other is taken for a switch.
const OPTIONS_WITH_VALUE: &str = "-p -r -W -X -cp --cache --cache-dir --class-path --conditions \
    --config --config-file --cwd --default-index --directory --env-file --extra \
    --extra-index-url --from --group --import --index --index-url --loader --package --pip-args \
    --prefix --project --python --registry --require --spec --unset --with --with-editable \
    --with-requirements";

/// `docker run` has too many options with a value to list, so these are those without one.
const DOCKER_SWITCHES: &str = "-d -i -it -P -q -t -ti --detach --init --interactive \
    --no-healthcheck --privileged --publish-all --quiet --read-only --rm --sig-proxy --tty";

/// Names of files and folders that say nothing about the server.
const COMMON_NAMES: &str = ". .. __main__ app bin build cli dist index lib main out server src";

pub(super) fn of_command(words: &[&str]) -> String {
    let Some((program, args)) = words.split_first() else {
        return String::new();
    };
    let program = stem(last_part(program));
    // Without the version in `python3`.
    let launcher = program.trim_end_matches(|c: char| c.is_ascii_digit());
    let launched = match launcher {
        "npx" | "pnpx" | "bunx" | "npm" | "pnpm" | "yarn" | "uvx" | "pipx" | "go" | "node"
        | "bun" | "deno" | "tsx" | "ts-node" | "python" | "py" | "ruby" | "php" | "java"
        | "dotnet" => operands(args, has_value).first().map(|word| target(word)),
        "docker" | "podman" | "nerdctl" => {
            let operands = operands(args, has_docker_value);
            operands.first().map(|word| image(word))
        }
        "uv" | "poetry" | "pipenv" | "env" => inner_command(operands(args, has_value)),
        "sh" | "bash" | "zsh" | "cmd" => shell_command(args),
        _ => None,
    };
    let launched = launched.filter(|name| !name.is_empty());
    launched.unwrap_or_else(|| program.to_owned())
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_value(option: &str) -> bool {
    is_listed(OPTIONS_WITH_VALUE, option)
}

fn has_docker_value(option: &str) -> bool {
    !option.contains('=') && !is_listed(DOCKER_SWITCHES, option)
}

/// The words from the first that is not the launcher's own.
fn operands<'a>(mut args: &'a [&'a str], has_value: fn(&str) -> bool) -> &'a [&'a str] {
    while let Some((word, rest)) = args.split_first() {
        if matches!(*word, "-c" | "-e" | "--eval") && !has_value(word) {
            // What follows is a program's text, which has no name.
            return &[];
        } else if word.starts_with('-') && has_value(word) {
            args = rest.get(1..).unwrap_or_default();
        } else if word.starts_with('-') || SUBCOMMANDS.contains(word) || is_assignment(word) {
            args = rest;
        } else {
            break;
        }
    }
    args
}

/// Such as `KEY=value`, and not `package==1.0`.
fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, value)| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !value.starts_with('=')
    })
}

fn inner_command(words: &[&str]) -> Option<String> {
    let first = words.first()?;
    let name = of_command(words);
    let is_launcher = name != stem(last_part(first));
    Some(if is_launcher { name } else { target(first) })
}

fn shell_command(args: &[&str]) -> Option<String> {
    match args {
        ["/c" | "/C", command @ ..] => inner_command(command),
        ["-c" | "-lc", script, ..] if !script.contains([';', '&', '|', '$', '`', '\n']) => {
            let words: Vec<&str> = script.split_whitespace().collect();
            inner_command(operands(&words, has_value))
        }
        [script, ..] if !script.starts_with('-') => Some(target(script)),
        _ => None,
    }
}

/// The name of a package, a module or a script.
fn target(word: &str) -> String {
    let word = word.trim_start_matches("npm:").trim_start_matches("jsr:");
    let path = word.replace('\\', "/");
    if let Some((_, inside)) = path.rsplit_once("node_modules/") {
        return package(inside.trim_start_matches(".bin/"));
    }
    let extensions = [
        ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".sh", ".jar", ".dll",
    ];
    let is_file = extensions.iter().any(|extension| path.ends_with(extension));
    if path.starts_with('@') || !(is_file || path.contains('/')) {
        return package(&path);
    }
    let file = last_part(&path);
    let file = if is_file { stem(file) } else { file };
    let folders = path.rsplit('/').skip(1);
    let mut names = std::iter::once(file).chain(folders);
    let telling = names.find(|name| !name.is_empty() && !is_listed(COMMON_NAMES, name));
    package(telling.unwrap_or(file))
}

/// A package's name with its scope, and without its version, extras or files.
fn package(word: &str) -> String {
    let (scope, rest) = match word.split_once('/') {
        Some((scope, rest)) if scope.starts_with('@') => (format!("{scope}/"), rest),
        _ => (String::new(), word),
    };
    let mut parts = rest.split(['@', '/', '=', '<', '>', '~', '[', '?', '#']);
    scope + parts.next().unwrap_or_default()
}

/// An image's name without its tag or digest.
fn image(word: &str) -> String {
    let word = word.split_once('@').map_or(word, |(name, _)| name);
    match word.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => name.to_owned(),
        _ => word.to_owned(),
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn stem(file: &str) -> &str {
    match file.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => file,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_that_of_what_is_launched() {
        for (command, expected) in [
            ("/usr/bin/cat", "cat"),
            ("npx -y @acme/files@1.2 /work", "@acme/files"),
            ("npx --registry https://example.com notes@latest", "notes"),
            ("cmd /c npx.cmd -y @playwright/mcp", "@playwright/mcp"),
            ("pnpm dlx notes", "notes"),
            (
                "uvx --python 3.12 mcp-server-git==0.6 -r .",
                "mcp-server-git",
            ),
            ("uvx --from git+https://example.com/x notes", "notes"),
            ("uv --directory /srv run weather.py", "weather"),
            ("uv run python -m acme.notes", "acme.notes"),
            ("python3.12 -u -m mcp_server_time", "mcp_server_time"),
            ("python -c print(1)", "python"),
            ("node /srv/weather/dist/index.js", "weather"),
            ("node server.js", "server"),
            ("node a/node_modules/@acme/files/dist/x.js", "@acme/files"),
            ("deno run -A npm:notes@2", "notes"),
            ("java -jar /opt/notes.jar", "notes"),
            ("env KEY=value npx notes", "notes"),
            (
                "docker run -i --rm -e KEY -v a:b ghcr.io/a/b:1",
                "ghcr.io/a/b",
            ),
            (
                "docker run --env=A=b localhost:5000/b@sha256:00",
                "localhost:5000/b",
            ),
            ("bash /opt/notes.sh", "notes"),
            ("npx", "npx"),
        ] {
            let words: Vec<&str> = command.split(' ').collect();
            assert_eq!(of_command(&words), expected, "{command}");
        }
        assert_eq!(of_command(&["sh", "-c", "exec npx -y notes"]), "notes");
        assert_eq!(of_command(&["sh", "-c", "cd /srv; ./notes"]), "sh");
    }
}
