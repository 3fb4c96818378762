//! What the commands that scripts use to name files would print.

use super::scope::{Scope, join_path};
use super::search::found_by;
use super::syntax::{Command, SOME_NAME, Word};
use super::wrapper::{program_name, skip_wrappers};

/// The lines that an expanded command prints, if they can be told. A line may have wildcards.
pub(super) fn printed_by(
    command: &Command,
    scope: &Scope,
    piped: Option<Vec<String>>,
) -> Option<Vec<String>> {
    if let [lookup, .., name] = command.words.as_slice()
        && lookup.is_one_of(&["which", "command"])
        && (lookup.text == "which" || command.words.iter().any(|word| word.text == "-v"))
    {
        return Some(vec![format!("/usr/bin/{}", name.text)]);
    }
    let mut is_fed = false;
    let words = skip_wrappers(&command.words, |wrapper, _| is_fed |= wrapper == "xargs");
    let (program, args) = words.split_first()?;
    let program = program_name(&program.text);
    let has = |flags: &[&str]| args.iter().any(|arg| arg.is_one_of(flags));
    let texts = args.iter().map(|arg| arg.text.as_str());
    let operands: Vec<&str> = texts.filter(|text| !text.starts_with('-')).collect();
    let line = match (program.as_str(), operands.as_slice()) {
        ("grep" | "egrep" | "rg", _) if is_fed => return narrowed(piped),
        _ if is_fed => return None,
        ("true" | ":" | "exit", _) => return Some(Vec::new()),
        ("pwd", _) => scope.folder().to_owned(),
        ("mktemp", _) => temporary_file(args, scope),
        ("dirname", [path]) => parent(path).to_owned(),
        ("basename", [_, ..]) => SOME_NAME.into(),
        ("realpath" | "readlink", [path]) => join_path(scope.folder(), path),
        ("date" | "uuidgen" | "whoami" | "hostname" | "seq" | "id" | "uname", _) => {
            SOME_NAME.into()
        }
        ("echo", _) => return Some(operands.into_iter().map(String::from).collect()),
        ("cat", []) if let [input] = command.input.as_slice() => input.text.trim_end().to_owned(),
        ("git", ["rev-parse"]) if has(&["--show-toplevel"]) => {
            let project = scope.project.as_deref()?;
            scope
                .folder()
                .starts_with(project)
                .then(|| project.to_owned())?
        }
        ("sort" | "uniq" | "tee" | "tr" | "tac" | "cat", _) if piped.is_some() => return piped,
        ("grep" | "egrep" | "head" | "tail" | "where-object", _) if piped.is_some() => {
            return narrowed(piped);
        }
        _ => return found_by(&program, args),
    };
    Some(vec![line])
}

/// Some of the files, where there may have been all.
fn narrowed(names: Option<Vec<String>>) -> Option<Vec<String>> {
    let mut names = names?;
    for name in &mut names {
        if file_name(name) == "*" {
            name.pop();
            name.push(SOME_NAME);
        }
    }
    Some(names)
}

fn temporary_file(args: &[Word], scope: &Scope) -> String {
    let mut folder = scope.temp();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.text.as_str() {
            "-p" | "--tmpdir" if let Some(given) = args.next() => {
                return format!("{}/{SOME_NAME}", given.text);
            }
            "-t" | "-dt" => break,
            flag if let Some(given) = flag.strip_prefix("--tmpdir=") => {
                return format!("{given}/{SOME_NAME}");
            }
            flag if flag.starts_with('-') => {}
            template => folder = parent(template),
        }
    }
    format!("{folder}/{SOME_NAME}")
}

pub(super) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path)
}

pub(super) fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with(['/', super::UNKNOWN]) => path,
        None => ".",
    }
}
