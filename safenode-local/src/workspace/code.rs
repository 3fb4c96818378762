//! Finds the files that a short Python, JavaScript, Ruby, Perl or PHP program spells out.
//!
//! It knows the usual calls, and paths made of literals, the home folder and plain variables.

use std::collections::HashMap;

use super::bounds::Access;
use super::files::Targets;
use crate::shell::{SOME_NAME, UNKNOWN};

/// How many tokens of one expression are read.
const MAX_EXPRESSION: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

const DELETERS: &[&str] = &[
    "rmtree",
    "remove_tree",
    "removedirs",
    "unlink",
    "unlinkSync",
    "rmdir",
    "rmdirSync",
    "rmSync",
    "removeSync",
    "emptyDirSync",
    "rimraf",
    "rimrafSync",
    "rm_rf",
    "rm_r",
    "rm_f",
    "remove_dir",
    "remove_entry",
    "remove_entry_secure",
    "rm",
];
/// Lists and strings have methods of these names too, so they count only on a file module.
const MODULE_DELETERS: &[&str] = &["remove", "delete", "rename", "renameSync", "move", "mv"];
const FILE_MODULES: &[&str] = &["os", "shutil", "fs", "Deno", "File", "FileUtils", "Dir"];
const WRITERS: &[&str] = &[
    "writeFile",
    "writeFileSync",
    "appendFile",
    "appendFileSync",
    "createWriteStream",
    "writeTextFile",
    "truncateSync",
    "file_put_contents",
];
const READERS: &[&str] = &[
    "readFile",
    "readFileSync",
    "createReadStream",
    "readTextFile",
    "file_get_contents",
    "dotenv_values",
];
const COPIERS: &[&str] = &[
    "copy",
    "copy2",
    "copyfile",
    "copytree",
    "copyFileSync",
    "cpSync",
    "cp",
    "cp_r",
];
/// Methods of database clients that take everything.
const STORE_EMPTIERS: &[&str] = &[
    "drop_all",
    "drop_database",
    "dropDatabase",
    "flushall",
    "flushAll",
    "flushdb",
    "flushDb",
];
const TEMPORARY_FILE_MAKERS: &[&str] = &[
    "mkdtemp",
    "mkdtempSync",
    "mkstemp",
    "mktemp",
    "mktmpdir",
    "NamedTemporaryFile",
    "TemporaryDirectory",
];
const PRINTERS: &[&str] = &[
    "print", "pprint", "log", "puts", "p", "pp", "print_r", "var_dump",
];
/// Names in an expression that add nothing to a path.
const HELPERS: &[&str] = &[
    "os",
    "path",
    "pathlib",
    "Path",
    "join",
    "expanduser",
    "expand_path",
    "abspath",
    "resolve",
    "str",
    "glob",
    "File",
    "Dir",
    "process",
    "require",
    "tempfile",
    "f",
    "r",
    "env",
    "environ",
    "ENV",
    "getenv",
    "get",
    "sorted",
    "list",
];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Sign(char),
}

#[derive(Default)]
pub(super) struct Found {
    pub targets: Targets,
    pub sql: Vec<String>,
    pub empties_store: bool,
    pub dumps_environment: bool,
}

#[derive(Default)]
struct Reader<'a> {
    variables: HashMap<&'a str, String>,
    found: Found,
}

pub(super) fn read(code: &str) -> Found {
    use Token::{Name, Sign};
    let tokens = tokens(code);
    let mut reader = Reader::default();
    for index in 0..tokens.len() {
        let (before, rest) = tokens.split_at(index);
        // A comprehension uses its variable before the `for`.
        if let [Sign('[' | '('), ahead @ ..] = rest {
            let mut starts = (0..MAX_EXPRESSION / 2).filter_map(|skip| ahead.get(skip..));
            if let Some([_, Name(name), _, value @ ..]) =
                starts.find(|ahead| matches!(ahead, [Name("for"), Name(_), Name("in"), ..]))
            {
                reader.assign(name, value);
            }
        }
        match rest {
            [Name(name), Sign('=') | Name("in" | "of"), value @ ..]
                if value.first() != Some(&Sign('=')) =>
            {
                reader.assign(name, value);
            }
            [Name("with"), value @ ..] => {
                if let Some([Name("as"), Name(name), ..]) =
                    value.get(split_expression(value).0.len()..)
                {
                    reader.assign(name, value);
                }
            }
            [Name(name), Sign('('), args @ ..] => reader.call(name, before, args),
            // Perl and Ruby need no parentheses.
            [Name(name), args @ ..]
                if matches!(
                    args.first(),
                    Some(Token::Text(_) | Name("glob" | "ENV" | "Dir"))
                ) =>
            {
                reader.call(name, before, args);
            }
            _ => {}
        }
    }
    reader.found.dumps_environment |= matches!(code.trim(), "process.env");
    if connects_only_to_memory(&tokens) {
        reader.found.sql.clear();
        reader.found.empties_store = false;
    }
    reader.found
}

impl<'a> Reader<'a> {
    fn assign(&mut self, name: &'a str, value: &[Token<'a>]) {
        let path = self.path(split_expression(value).0);
        self.variables.insert(name, path);
    }

    fn call(&mut self, name: &str, before: &[Token<'a>], args: &[Token<'a>]) {
        use Token::{Name, Sign, Text};
        let (first, rest) = split_expression(args);
        let second = split_expression(rest).0;
        let is_on_module = match before {
            [.., Name("def" | "function")] => return,
            [.., Name(module), Sign('.')] | [.., Text(module), Sign(')'), Sign('.')] => {
                FILE_MODULES.contains(module)
            }
            _ => false,
        };
        self.found.empties_store |= empties_store(name, before, first);
        let takes_no_path = matches!(first, [] | [Name(_), Sign('='), ..]);
        let (access, path) = match name {
            "unlink" | "rmdir" if takes_no_path => (Access::Delete, receiver(before)),
            "write_text" | "write_bytes" => (Access::Write, receiver(before)),
            "read_text" | "read_bytes" => (Access::Read, receiver(before)),
            _ if DELETERS.contains(&name) || is_on_module && MODULE_DELETERS.contains(&name) => {
                self.add(
                    Access::Write,
                    second,
                    matches!(name, "rename" | "renameSync" | "move" | "mv"),
                );
                (Access::Delete, first)
            }
            _ if is_on_module && COPIERS.contains(&name) => {
                self.add(Access::Write, second, true);
                (Access::Read, first)
            }
            "open" | "openSync" | "fopen" => match second {
                [.., Text(mode)] if mode.len() <= 3 && mode.contains(['w', 'a', '+']) => {
                    (Access::Write, first)
                }
                _ => (Access::Read, first),
            },
            "write" | "truncate" if is_on_module => (Access::Write, first),
            "read" | "readlines" if is_on_module => (Access::Read, first),
            "chmod" | "chmodSync" | "chown" if is_on_module => (
                Access::Permissions {
                    is_recursive: false,
                },
                first,
            ),
            _ if WRITERS.contains(&name) => (Access::Write, first),
            _ if READERS.contains(&name) => (Access::Read, first),
            "execute" | "executescript" | "exec" | "query" | "text"
                if let [.., Text(sql)] = first =>
            {
                self.found.sql.push((*sql).to_owned());
                return;
            }
            _ => {
                self.found.dumps_environment |=
                    PRINTERS.contains(&name) && has_whole_environment(first);
                return;
            }
        };
        self.add(access, path, true);
    }

    fn add(&mut self, access: Access, expression: &[Token<'a>], applies: bool) {
        if applies && !expression.is_empty() {
            let path = self.path(expression);
            self.found.targets.add(access, path);
        }
    }

    /// The path that an expression comes to, taking each of its parts for one step down.
    fn path(&self, expression: &[Token<'a>]) -> String {
        use Token::{Name, Sign, Text};
        let mut path = String::new();
        for (index, token) in expression.iter().enumerate() {
            let (before, rest) = expression.split_at(index);
            let part = match *token {
                Name("home" | "homedir" | "HOME") | Text("HOME" | "USERPROFILE") => "~".to_owned(),
                Text(_) if matches!(before, [.., Name("require"), Sign('(')]) => continue,
                Text(_)
                    if matches!(
                        before,
                        [.., Name("environ" | "getenv" | "get" | "ENV"), Sign(_)]
                    ) =>
                {
                    UNKNOWN.into()
                }
                Text(text) => filled_in(text),
                Name("cwd" | "getcwd" | "pwd" | "__dirname") => ".".to_owned(),
                Name("tmpdir" | "gettempdir") => "/tmp".to_owned(),
                Name(name) if TEMPORARY_FILE_MAKERS.contains(&name) => {
                    return format!("/tmp/{SOME_NAME}");
                }
                Name("rglob") => "**".to_owned(),
                Name("iterdir") => "*".to_owned(),
                Name("parent") => "..".to_owned(),
                Name("recursive") => break,
                Name(name)
                    if !matches!(rest, [_, Text(_), ..])
                        && !matches!(before, [.., Sign('.')])
                        && let Some(value) = self.variables.get(name) =>
                {
                    value.clone()
                }
                Name(name) if HELPERS.contains(&name) => continue,
                Name(_) => UNKNOWN.into(),
                Sign(_) => continue,
            };
            if !path.is_empty() {
                path.push('/');
            }
            path.push_str(&part);
        }
        if path.is_empty() || path.len() > MAX_PATH_BYTES {
            return UNKNOWN.into();
        }
        path
    }
}

/// Whether every database that the program opens is gone anyway when it ends.
fn connects_only_to_memory(tokens: &[Token<'_>]) -> bool {
    use Token::{Name, Sign, Text};
    let mut has_connected = false;
    for call in tokens.windows(3) {
        if let [
            Name("connect" | "create_engine" | "Database"),
            Sign('('),
            target,
        ] = call
        {
            if !matches!(target, Text(name) if name.ends_with(":memory:")) {
                return false;
            }
            has_connected = true;
        }
    }
    has_connected
}

/// Whether the method deletes every record, as `objects.all().delete()` and `deleteMany({})` do.
fn empties_store(method: &str, before: &[Token<'_>], filter: &[Token<'_>]) -> bool {
    use Token::{Name, Sign};
    let [receiver @ .., Sign('.')] = before else {
        return false;
    };
    match method {
        "delete" => matches!(receiver, [.., Name("all"), Sign('('), Sign(')')]),
        "delete_many" | "deleteMany" => matches!(filter, [] | [Sign('{'), Sign('}')]),
        _ => STORE_EMPTIERS.contains(&method),
    }
}

/// A literal, with an unknown part for what is put into it.
fn filled_in(text: &str) -> String {
    for home in [
        "$HOME",
        "$ENV{HOME}",
        "${process.env.HOME}",
        "${os.homedir()}",
        "#{Dir.home}",
    ] {
        if let Some(rest) = text.strip_prefix(home) {
            return format!("~{rest}");
        }
    }
    match text.split_once(['{', '$']) {
        Some((start, rest)) => {
            let end = rest.rsplit_once('}').map_or("", |(_, end)| end);
            format!("{}{UNKNOWN}{end}", start.trim_end_matches('#'))
        }
        None => text.to_owned(),
    }
}

fn has_whole_environment(expression: &[Token<'_>]) -> bool {
    use Token::{Name, Sign};
    (0..expression.len()).any(|index| match expression.split_at(index) {
        ([.., Name("in"), Name(_), Sign('.')], [Name("environ" | "env")]) => false,
        (_, [Name("environ" | "ENV"), rest @ ..])
        | ([.., Name("process"), Sign('.')], [Name("env"), rest @ ..]) => {
            matches!(
                rest,
                [] | [Sign(')' | ','), ..]
                    | [Sign('.'), Name("items" | "copy" | "to_h" | "inspect"), ..]
            )
        }
        _ => false,
    })
}

/// The first expression, and the tokens after its comma if one ends it.
fn split_expression<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        let (expression, rest) = tokens.split_at(index);
        match token {
            _ if index == MAX_EXPRESSION => return (expression, &[]),
            Token::Sign('(' | '[' | '{') => depth += 1,
            Token::Sign(')' | ']' | '}') if depth > 0 => depth -= 1,
            Token::Sign(',') if depth == 0 => {
                return (expression, rest.get(1..).unwrap_or_default());
            }
            Token::Sign(')' | ']' | '}' | ';' | ':' | '\n') | Token::Name("if" | "or" | "as")
                if depth == 0 =>
            {
                return (expression, &[]);
            }
            _ => {}
        }
    }
    (tokens, &[])
}

/// The expression that a method is called on, from the tokens before the method's name.
fn receiver<'t, 'a>(before: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0_usize;
    let mut start = before.len();
    for token in before.iter().rev().take(MAX_EXPRESSION) {
        match token {
            Token::Sign(')') => depth += 1,
            Token::Sign('(') if depth > 0 => depth -= 1,
            Token::Sign('.') => {}
            Token::Sign(_) if depth == 0 => break,
            _ => {}
        }
        start -= 1;
    }
    before.get(start..).unwrap_or_default()
}

fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = code;
    while let Some(c) = rest.chars().next() {
        let is_name_char = |c: char| c.is_alphanumeric() || c == '_';
        let is_comment = rest.starts_with("# ") || rest.starts_with("// ");
        let mut length = c.len_utf8();
        if is_comment {
            length = rest.find('\n').unwrap_or(rest.len());
        } else if is_name_char(c) {
            length = rest.find(|c| !is_name_char(c)).unwrap_or(rest.len());
            tokens.extend(rest.get(..length).map(Token::Name));
        } else if let Some(quote) = ["\"\"\"", "'''", "\"", "'", "`"]
            .into_iter()
            .find(|quote| rest.starts_with(quote))
        {
            let text = literal(rest.get(quote.len()..).unwrap_or_default(), quote);
            length = text.len() + 2 * quote.len();
            tokens.push(Token::Text(text));
        } else if !matches!(c, ' ' | '\t' | '\r' | '$') {
            tokens.push(Token::Sign(c));
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    tokens
}

/// The text up to the closing quote. A plain quote that is never closed ends with its line.
fn literal<'a>(text: &'a str, quote: &str) -> &'a str {
    let mut chars = text.char_indices();
    while let Some((offset, c)) = chars.next() {
        let (inside, rest) = text.split_at(offset);
        if rest.starts_with(quote) || (c == '\n' && matches!(quote, "'" | "\"")) {
            return inside;
        }
        if c == '\\' {
            chars.next();
        }
    }
    text
}
