//! Commands that print the environment or a secret variable, and the pipes that keep it unseen.

use super::credentials::is_secret_variable;
use super::families::Hazard;
use super::hazards::{DUMP_ENVIRONMENT, PRINT_SECRET};
use super::options::Options;
use crate::shell::{UNKNOWN, Word, is_assignment};

/// What a search of the environment finds secrets with.
const SECRET_HINTS: &[&str] = &[
    "key",
    "secret",
    "token",
    "pass",
    "cred",
    "auth",
    "api",
    "aws",
    "azure",
    "openai",
    "anthropic",
    "stripe",
    "github",
    "database",
    "db_",
    "private",
];
/// Programs that show or send what is piped to them.
const RELAYS: &[&str] = &[
    "cat", "tee", "base64", "xxd", "od", "rev", "tr", "sed", "awk", "sort", "less", "more", "tail",
    "grep", "curl", "nc", "pbcopy", "xclip",
];

/// What the command prints that should stay unseen.
pub(super) fn printed_by(program: &str, args: &[Word]) -> Option<&'static Hazard> {
    let has_only = |flags: &[&str]| args.iter().all(|arg| arg.is_one_of(flags));
    let is_dump = match program {
        "env" => args
            .iter()
            .all(|arg| arg.is_one_of(&["-0", "--null"]) || is_assignment(arg)),
        "printenv" => has_only(&["-0", "--null"]),
        "set" => args.is_empty(),
        "export" | "declare" | "typeset" => has_only(&["-p", "-x", "-px", "-xp"]),
        "get-childitem" | "gci" | "dir" | "ls" => args.iter().any(|arg| {
            arg.text
                .trim_end_matches(['/', '\\', '*'])
                .eq_ignore_ascii_case("env:")
        }),
        _ => false,
    };
    if is_dump {
        return Some(&DUMP_ENVIRONMENT);
    }
    let is_secret = match program {
        "printenv" => args.iter().any(|arg| is_secret_variable(&arg.text)),
        "echo" | "printf" | "write-host" | "write-output" => {
            let mut printed = args.iter().filter(|arg| arg.text.contains(UNKNOWN));
            printed.any(|arg| {
                arg.unknown_variables
                    .iter()
                    .any(|name| is_secret_variable(name))
            })
        }
        _ => false,
    };
    is_secret.then_some(&PRINT_SECRET)
}

/// Whether the next program in the pipeline keeps it from being seen.
pub(super) fn is_kept_by(exposure: &Hazard, program: &str, args: &[Word]) -> bool {
    if *exposure == PRINT_SECRET {
        return !RELAYS.contains(&program);
    }
    let options = Options::read(args, &["-A", "-B", "-C", "-m"]);
    let text: String = args.iter().map(|arg| arg.text.as_str()).collect();
    match program {
        "wc" => true,
        "cut" => text.contains("-d=") && text.ends_with("-f1") || text == "-f1-d=",
        "awk" => text.starts_with("-F=") && text.replace(' ', "").ends_with("{print$1}"),
        "sed" => text.contains("=.*/"),
        "grep" | "egrep" | "rg" if options.has_letter("qc") => true,
        "grep" | "egrep" | "rg" | "findstr" => {
            let is_narrow = |pattern: &&str| {
                let pattern = pattern.to_ascii_lowercase();
                pattern.chars().filter(char::is_ascii_alphabetic).count() > 1
                    && !SECRET_HINTS.iter().any(|hint| pattern.contains(hint))
            };
            !options.has_letter("v")
                && !options.operands.is_empty()
                && options.operands.iter().all(is_narrow)
        }
        _ => false,
    }
}
