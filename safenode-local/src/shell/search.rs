//! The files that a search or a listing finds, as patterns.
//!
//! `folder/*` is everything in a folder, and `folder/**/name` is that name at any depth.

use super::syntax::{SOME_NAME, Word};

/// Past this many patterns, what a search finds is unknown.
const MAX_PATTERNS: usize = 64;
/// The tests of `find` that leave some files out. `-type f` is not one: it spares only folders.
const NARROWING_TESTS: &[&str] = &[
    "-path",
    "-ipath",
    "-wholename",
    "-regex",
    "-iregex",
    "-empty",
    "-size",
    "-mtime",
    "-mmin",
    "-atime",
    "-amin",
    "-ctime",
    "-cmin",
    "-newer",
    "-newermt",
    "-perm",
    "-user",
    "-lname",
    "-xtype",
    "-inum",
];

/// What `program` lists, if it is one that lists files.
pub(crate) fn found_by(program: &str, args: &[Word]) -> Option<Vec<String>> {
    let has = |flags: &[&str]| args.iter().any(|arg| arg.is_one_of(flags));
    let texts = args.iter().map(|arg| arg.text.as_str());
    let operands: Vec<&str> = texts.filter(|text| !text.starts_with('-')).collect();
    let some = SOME_NAME.to_string();
    match (program, operands.as_slice()) {
        ("find" | "gfind", _) => find(args),
        ("fd" | "fdfind", _) => fd(args),
        ("ls" | "dir" | "get-childitem" | "gci", _) => {
            let is_narrowed = has(&["-Filter", "-Include"]);
            let mut names = Vec::new();
            for operand in or_here(&operands) {
                names.push(match operand {
                    _ if operand.contains('*') || has(&["-d"]) => operand.to_string(),
                    _ if is_narrowed => format!("{operand}/{SOME_NAME}"),
                    _ => format!("{operand}/*"),
                });
            }
            Some(names)
        }
        ("git", ["ls-files"]) if args.len() == 1 || args.len() == 2 && has(&["-z"]) => {
            Some(vec!["*".into()])
        }
        ("git", ["ls-files" | "diff" | "grep", ..]) => Some(vec![some]),
        ("rg", _) if has(&["--files"]) => below(&operands, &[&some]),
        ("grep" | "egrep" | "rg" | "ag", [_pattern, folders @ ..])
            if args.iter().any(lists_matches) =>
        {
            below(folders, &[&some])
        }
        _ => None,
    }
}

fn lists_matches(flag: &Word) -> bool {
    let is_group = flag.text.starts_with('-') && !flag.text.starts_with("--");
    (is_group && flag.text.contains(['l', 'L'])) || flag.text == "--files-with-matches"
}

fn or_here<'a>(folders: &'a [&'a str]) -> &'a [&'a str] {
    if folders.is_empty() { &["."] } else { folders }
}

fn below(folders: &[&str], names: &[&str]) -> Option<Vec<String>> {
    if folders.len().max(1) * names.len() > MAX_PATTERNS {
        return None;
    }
    let mut patterns = Vec::new();
    for folder in or_here(folders) {
        for name in names {
            patterns.push(match *name {
                "*" => format!("{folder}/*"),
                _ => format!("{folder}/**/{name}"),
            });
        }
    }
    Some(patterns)
}

fn find(args: &[Word]) -> Option<Vec<String>> {
    let args = args
        .iter()
        .skip_while(|arg| arg.is_one_of(&["-H", "-L", "-P", "-E", "-x"]));
    let mut args = args.map(|arg| arg.text.as_str()).peekable();
    let mut folders = Vec::new();
    while let Some(folder) = args.next_if(|arg| !arg.starts_with(['-', '(', '!'])) {
        folders.push(folder);
    }
    let some = SOME_NAME.to_string();
    let mut names = Vec::new();
    let mut is_narrowed = false;
    while let Some(arg) = args.next() {
        match arg {
            // "All but these" is nearly all.
            "!" | "-not" if args.peek() != Some(&"(") => {
                args.next();
            }
            "-name" | "-iname" => names.extend(args.next()),
            "-type" => is_narrowed |= args.next() == Some("l"),
            // What came before is what is left out.
            "-prune"
                if args
                    .peek()
                    .is_some_and(|next| matches!(*next, "-o" | "-or")) =>
            {
                names.clear();
                is_narrowed = false;
            }
            "-exec" | "-execdir" | "-ok" => {
                while args.next_if(|arg| !matches!(*arg, ";" | "+")).is_some() {}
            }
            _ => is_narrowed |= NARROWING_TESTS.contains(&arg),
        }
    }
    if names.is_empty() {
        names.push(if is_narrowed { &some } else { "*" });
    }
    below(&folders, &names)
}

fn fd(args: &[Word]) -> Option<Vec<String>> {
    let mut operands = Vec::new();
    let mut is_narrowed = false;
    let mut args = args.iter().map(|arg| arg.text.as_str());
    while let Some(arg) = args.next() {
        match arg {
            "-x" | "-X" | "--exec" | "--exec-batch" => break,
            "-e" | "--extension" => is_narrowed |= args.next().is_some(),
            "-t" | "--type" | "-d" | "--max-depth" | "-E" | "--exclude" => {
                args.next();
            }
            _ if arg.starts_with('-') => {}
            _ => operands.push(arg),
        }
    }
    is_narrowed |= operands
        .first()
        .is_some_and(|pattern| !matches!(*pattern, "" | "."));
    let name = if is_narrowed { SOME_NAME } else { '*' };
    below(operands.get(1..).unwrap_or_default(), &[&name.to_string()])
}
