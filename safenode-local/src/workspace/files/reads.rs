//! The paths that a program reads, or is given for a use that is not known.

use super::Targets;
use crate::shell::Word;
use crate::workspace::bounds::Access;
use crate::workspace::options::Options;

/// Programs that neither show nor change what is in a file that they are given.
const BLIND: &[&str] = &[
    "echo",
    "printf",
    "ls",
    "ll",
    "dir",
    "tree",
    "eza",
    "stat",
    "file",
    "test",
    "[",
    "[[",
    "du",
    "df",
    "wc",
    "cd",
    "pushd",
    "mkdir",
    "for",
    "case",
    "export",
    "local",
    "which",
    "type",
    "basename",
    "dirname",
    "realpath",
    "readlink",
    "fd",
    "md5sum",
    "shasum",
    "sha1sum",
    "sha256sum",
    "cmp",
    "source",
    ".",
    "ssh-add",
    "ssh-keygen",
    "ssh-copy-id",
    "direnv",
    "virtualenv",
    "test-path",
    "get-childitem",
    "lsof",
    "man",
    "tldr",
];
/// Programs that show, pack or send their operands, and change none.
const READERS: &[&str] = &[
    "cat",
    "bat",
    "batcat",
    "tac",
    "nl",
    "less",
    "more",
    "head",
    "tail",
    "strings",
    "xxd",
    "od",
    "hexdump",
    "base64",
    "base32",
    "cut",
    "sort",
    "uniq",
    "paste",
    "column",
    "fold",
    "rev",
    "diff",
    "comm",
    "zcat",
    "zip",
    "7z",
    "gzip",
    "gpg",
    "curl",
    "wget",
    "http",
    "https",
    "xh",
    "nc",
    "mail",
    "get-content",
    "gc",
    "select-string",
    "findstr",
    "safenode",
];
/// Readers whose first operand is a pattern or a script.
const FILTERS: &[&str] = &[
    "grep", "egrep", "fgrep", "rg", "ag", "ack", "sed", "gsed", "awk", "gawk", "jq", "yq",
];
const SEARCH_FLAGS: &[&str] = &[
    "-e",
    "--regexp",
    "-f",
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "--glob",
    "--include",
    "--exclude",
    "--exclude-dir",
];
/// Flags whose value is a text, a file to write, or a file that is used and not shown.
const UNSHOWN_FLAGS: &[&str] = &[
    "-m",
    "--message",
    "--title",
    "--body",
    "--grep",
    "--exclude",
    "--ignore",
    "--env-file",
    "--envfile",
    "--dotenv",
    "--kubeconfig",
    "--key",
    "--key-file",
    "--private-key",
    "--cert",
    "--cacert",
    "--identity",
    "--netrc-file",
    "--config",
    "--secret",
    "--output",
    "-out",
    "-keyout",
    "-key",
];
const GIT_SHOWS: &[&str] = &["add", "show", "diff", "blame", "cat-file"];

impl Targets {
    pub(super) fn add_reads(&mut self, program: &str, args: &[Word]) {
        // In cmd, `type` prints a file.
        let is_windows_type = program == "type" && args.iter().any(|arg| arg.text.contains('.'));
        if BLIND.contains(&program) && !is_windows_type {
            return;
        }
        if FILTERS.contains(&program) {
            self.filter(program, args);
            return;
        }
        let own_flags: &[&str] = match program {
            "curl" => &["-E", "-o", "-H"],
            "zip" => &["-x"],
            "sftp" | "mosh" | "autossh" | "ansible" | "ansible-playbook" => &["-i"],
            "dotenv" | "dotenvx" | "env-cmd" => &["-e", "-f"],
            "git" => &["-C", "-c", "-S", "-G"],
            _ => &[],
        };
        let unshown = [UNSHOWN_FLAGS, own_flags].concat();
        let options = Options::read(args, &unshown);
        let has_word = |words: &[&str]| args.iter().any(|arg| arg.is_one_of(words));
        let access = match (program, options.operands.as_slice()) {
            ("git", [subcommand, ..]) if GIT_SHOWS.contains(subcommand) => Access::Read,
            ("git", ["checkout" | "restore", ..]) if !has_word(&["--staged"]) => Access::Mention,
            ("git", _) => return,
            ("openssl", ["rsa" | "pkey" | "ec" | "pkcs12" | "base64" | "enc", ..])
                if !has_word(&["-pubout", "-noout", "-out"]) =>
            {
                Access::Read
            }
            ("openssl", _) => return,
            // A virtual environment is often named `.env`.
            _ if has_word(&["venv"]) => return,
            _ if READERS.contains(&program)
                || is_windows_type
                || has_word(&["json.tool", "cp", "upload", "gist"]) =>
            {
                Access::Read
            }
            _ => Access::Mention,
        };
        let flags = options
            .flags
            .iter()
            .filter(|(flag, _)| !unshown.contains(flag));
        let values = flags.filter_map(|(flag, value)| value.or(flag.strip_prefix("-d@")));
        for text in options.operands.iter().copied().chain(values) {
            if let Some(path) = path_in(text) {
                self.add(access, path);
            }
        }
    }

    fn filter(&mut self, program: &str, args: &[Word]) {
        let is_search = !matches!(program, "sed" | "gsed" | "awk" | "gawk" | "jq" | "yq");
        let with_value: &[&str] = match program {
            _ if is_search => SEARCH_FLAGS,
            "jq" | "yq" => &[],
            _ => &["-e", "-f", "-F", "-v"],
        };
        let options = Options::read(args, with_value);
        let shows_no_lines = if is_search {
            options.has_letter("qlLc")
                || options.has(&["--quiet", "--count", "--files", "--files-with-matches"])
        } else {
            options.has_letter("i") || options.has(&["--in-place"])
        };
        if shows_no_lines {
            return;
        }
        let has_script = !options.values(&["-e", "--regexp", "-f"]).is_empty();
        self.add_all(
            Access::Read,
            options
                .operands
                .get(usize::from(!has_script)..)
                .unwrap_or_default(),
        );
        for pattern in options.values(&["--include", "-g", "--glob"]) {
            if !pattern.starts_with('!') {
                self.add(Access::Read, pattern);
            }
        }
    }
}

/// The path in a word such as `file=@path` or `HEAD:path`. A sentence or a web address has none.
fn path_in(text: &str) -> Option<&str> {
    if let Some(path) = text.strip_prefix("file://") {
        return Some(path);
    }
    if text.contains("://") || (text.contains(char::is_whitespace) && !text.starts_with('/')) {
        return None;
    }
    if text.starts_with('/') {
        return text.split(':').next();
    }
    let path = text.rsplit(['@', '=', '<']).next()?;
    match path.split_once(':') {
        Some((revision, path)) if revision.len() != 1 => Some(path),
        _ => Some(path),
    }
}
