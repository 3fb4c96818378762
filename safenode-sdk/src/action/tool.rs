//! Which tool an action calls, and which patterns name it.

use crate::Glob;

/// How coding agents join a server's name and a tool's: `mcp__github__delete_file`.
const HOST_PREFIX: &str = "mcp__";
const SEPARATOR: &str = "__";

/// The type that SafeNode's own gateway gives every call. It names no tool.
const GATEWAY_ACTION_TYPE: &str = "mcp_tool_call";

/// The tools that Claude Code and Cursor have of their own.
const BUILT_IN: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "Bash",
    "BashOutput",
    "Delete",
    "Edit",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "KillShell",
    "LS",
    "MultiEdit",
    "NotebookEdit",
    "NotebookRead",
    "PowerShell",
    "Read",
    "Shell",
    "Skill",
    "Task",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "Write",
];

/// The tool that an [`Action`](crate::Action) calls: its own name, and its server if it has one.
///
/// One tool has several spellings. A pattern that restricts [matches](Self::matches) any of them,
/// so that no spelling escapes it. A pattern that permits [admits](Self::is_admitted_by) fewer.
///
/// ```
/// use safenode_sdk::{Action, Glob};
///
/// let action = Action::new("mcp__github__delete_file");
/// let tool = action.get_tool();
/// assert_eq!((tool.server(), tool.name()), (Some("github"), "delete_file"));
/// assert!(tool.matches(&Glob::new("delete_*")));
/// assert!(tool.matches(&Glob::new("mcp__github__*")));
/// ```
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    name: &'a str,
    server: Option<&'a str>,
    /// The name as the adapter gave it, which may hold the server's.
    given: &'a str,
    /// Further names that the owner's code gave the tool.
    aliases: &'a [String],
    /// Other readings of the name, which only restrict.
    possible_names: &'a [String],
    action_type: Option<&'a str>,
    /// Whether `name` is all that patterns are compared with, as it is for most tools.
    has_one_spelling: bool,
}

impl<'a> Tool<'a> {
    /// The tool of this name, which may be a host's qualified one.
    pub fn named(name: &'a str) -> Self {
        Self::new(name, None)
    }

    pub(crate) fn new(given: &'a str, server: Option<&'a str>) -> Self {
        let given = trim(given);
        let server = server.map(trim).filter(|server| !server.is_empty());
        let mut tool = Self {
            name: given,
            server,
            given,
            aliases: &[],
            possible_names: &[],
            action_type: None,
            has_one_spelling: server.is_none() && !may_hold_server(given),
        };
        if let Some(rest) = given.strip_prefix(HOST_PREFIX) {
            match server {
                Some(server) => tool.name = after_server(rest, server).unwrap_or(given),
                None => {
                    if let Some((server, name)) = rest.split_once(SEPARATOR)
                        && !server.is_empty()
                        && !name.is_empty()
                    {
                        tool.server = Some(server);
                        tool.name = name;
                    }
                }
            }
        }
        tool
    }

    pub(super) fn also_named(mut self, aliases: &'a [String], action_type: &'a str) -> Self {
        self.aliases = aliases;
        let action_type = trim(action_type);
        if action_type != self.given && action_type != GATEWAY_ACTION_TYPE {
            self.action_type = Some(action_type);
        }
        self.has_one_spelling &= aliases.is_empty() && self.action_type.is_none();
        self
    }

    pub(super) fn possibly_named(mut self, names: &'a [String]) -> Self {
        self.possible_names = names;
        self.has_one_spelling &= names.is_empty();
        self
    }

    /// The tool's own name, without its server's.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The MCP server or the OpenAI namespace that the tool belongs to.
    pub fn server(&self) -> Option<&'a str> {
        self.server
    }

    /// The name as a coding agent writes it: `mcp__server__tool`, or the tool's own if it has no
    /// server.
    pub fn qualified_name(&self) -> String {
        let Some(server) = self.server else {
            return self.name.to_owned();
        };
        let mut qualified = String::with_capacity(server.len() + self.name.len() + 8);
        qualified.push_str(HOST_PREFIX);
        qualified.extend(server.chars().map(as_host_writes));
        qualified.push_str(SEPARATOR);
        qualified.push_str(self.name);
        qualified
    }

    /// Whether a pattern that restricts, such as a deny, a rule or a limit, names this tool.
    pub fn matches(&self, pattern: &Glob) -> bool {
        self.first_match([pattern]).is_some()
    }

    /// One of `patterns` that [`matches`](Self::matches) this tool. It is quicker than asking about
    /// each in turn.
    pub fn first_match<'p, Patterns>(&self, patterns: Patterns) -> Option<&'p Glob>
    where
        Patterns: IntoIterator<Item = &'p Glob, IntoIter: Clone>,
    {
        let patterns = patterns.into_iter();
        let find = |spelling: &str| patterns.clone().find(|pattern| pattern.matches(spelling));
        if self.has_one_spelling {
            return find(self.name);
        }
        if let Some(found) = self.plain_spellings().find_map(find) {
            return Some(found);
        }
        let server = self.server?;
        let qualified = self.qualified_name();
        let as_configured = [HOST_PREFIX, server, SEPARATOR, self.name].concat();
        if let Some(found) = find(&qualified) {
            return Some(found);
        }
        if as_configured != qualified
            && let Some(found) = find(&as_configured)
        {
            return Some(found);
        }
        patterns
            .clone()
            .find(|pattern| self.matches_namespaced(pattern))
    }

    /// Shows `visit` every text with which [`matches`](Self::matches) or
    /// [`is_admitted_by`](Self::is_admitted_by) may compare a pattern, for an index of patterns.
    pub fn for_each_spelling(&self, mut visit: impl FnMut(&str)) {
        if self.has_one_spelling {
            return visit(self.name);
        }
        for spelling in self.plain_spellings() {
            visit(spelling);
        }
        if let Some(server) = self.server {
            visit(&self.qualified_name());
            visit(&[HOST_PREFIX, server, SEPARATOR, self.name].concat());
            visit(&[server, ".", self.name].concat());
        }
    }

    /// Whether a pattern that permits, such as an allow or a fail-open pattern, names this tool.
    ///
    /// It is compared with the tool's own name, or with the qualified one if it is written as one.
    /// The name of a host's built-in tool, such as `Read`, admits no server's tool.
    pub fn is_admitted_by(&self, pattern: &Glob) -> bool {
        if self
            .aliases
            .iter()
            .any(|alias| pattern.matches(alias.trim()))
        {
            return true;
        }
        if self.server.is_none() {
            return pattern.matches(self.name);
        }
        let text = pattern.as_str();
        // A server must not pass for another by putting that one's name in its tool's.
        let names_a_server = text
            .get(..HOST_PREFIX.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(HOST_PREFIX));
        if !names_a_server && pattern.matches(self.name) {
            return !BUILT_IN.contains(&text);
        }
        if text.contains(SEPARATOR) {
            return pattern.matches(&self.qualified_name());
        }
        self.matches_namespaced(pattern)
    }

    /// Whether a pattern such as `crm.*` matches. One without a dot is not compared, since `git*`
    /// would then take every tool of the server `github`.
    fn matches_namespaced(&self, pattern: &Glob) -> bool {
        let (Some(server), Some((namespace, _))) = (self.server, pattern.as_str().split_once('.'))
        else {
            return false;
        };
        !namespace.is_empty() && pattern.matches(&[server, ".", self.name].concat())
    }

    /// Every spelling that needs no server's name put in front.
    fn plain_spellings(&self) -> impl Iterator<Item = &'a str> {
        let name = self.name;
        // A server's name may hold `__` or end in `_` too, so the tool's may start at any of these.
        let later_starts = name.match_indices('_').filter_map(move |(at, _)| {
            let ends_separator = at == 0 || name.as_bytes().get(at - 1) == Some(&b'_');
            name.get(at + 1..).filter(|_| ends_separator)
        });
        std::iter::once(name)
            .chain(later_starts)
            .chain((self.given != name).then_some(self.given))
            .chain(self.aliases.iter().map(|alias| alias.trim()))
            .chain(self.possible_names.iter().map(String::as_str))
            .chain(self.action_type)
    }
}

impl std::fmt::Debug for Tool<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool")
            .field(&crate::scrub(&self.qualified_name()))
            .finish()
    }
}

/// `str::trim`, but quick for a name with nothing to trim. Every check reads its tool's name often.
#[inline]
pub(super) fn trim(name: &str) -> &str {
    match name.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => name,
        _ => name.trim(),
    }
}

/// Whether a host could have made `name` by joining a server's name and a tool's.
fn may_hold_server(name: &str) -> bool {
    name.starts_with('_') || name.as_bytes().windows(2).any(|pair| pair == b"__")
}

/// In a qualified name, hosts turn every unusual character of a server's name into `_`.
fn as_host_writes(c: char) -> char {
    if c.is_ascii_alphanumeric() || c == '-' {
        c
    } else {
        '_'
    }
}

/// The tool's name in `server__tool`, if that is this server.
fn after_server<'a>(server_and_tool: &'a str, server: &str) -> Option<&'a str> {
    let mut rest = server_and_tool.chars();
    for wanted in server.chars() {
        if as_host_writes(rest.next()?) != as_host_writes(wanted) {
            return None;
        }
    }
    rest.as_str()
        .strip_prefix(SEPARATOR)
        .filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_split_where_its_server_ends() {
        for (given, server, expected) in [
            ("read_file", None, (None, "read_file")),
            ("mcp__gh__read_file", None, (Some("gh"), "read_file")),
            (
                "mcp__my__gh__read_file",
                None,
                (Some("my"), "gh__read_file"),
            ),
            (
                "mcp__my__gh__read_file",
                Some("my (gh"),
                (Some("my (gh"), "read_file"),
            ),
            (
                "mcp__gh__read_file",
                Some("other"),
                (Some("other"), "mcp__gh__read_file"),
            ),
            ("mcp__gh__", None, (None, "mcp__gh__")),
        ] {
            let tool = Tool::new(given, server);
            assert_eq!((tool.server(), tool.name()), expected);
        }
    }

    #[test]
    fn a_restriction_matches_every_spelling() {
        for (pattern, given, server, expected) in [
            ("delete_*", "mcp__my__gh__delete_file", None, true),
            ("delete_*", "mcp__github__work___delete_file", None, true),
            ("delete_*", "mcp__github___delete_file", None, true),
            ("delete_*", " delete_file ", None, true),
            ("mcp__clock__*", "get_time", Some("clock"), true),
            ("mcp__my_clock__*", "get_time", Some("my.clock"), true),
            ("mcp__my.clock__*", "get_time", Some("my.clock"), true),
            ("crm.delete_*", "delete_lead", Some("crm"), true),
            ("delete_*", "mcp__delete_helper__read_file", None, false),
            ("delete_*", "can_delete_file", None, false),
            ("git*", "get_issue", Some("github"), false),
        ] {
            let tool = Tool::new(given, server);
            assert_eq!(
                tool.matches(&Glob::new(pattern)),
                expected,
                "{pattern} on {given}"
            );
        }
    }

    #[test]
    fn a_permission_admits_the_own_or_the_qualified_name() {
        for (pattern, given, server, expected) in [
            ("get_issue", "mcp__github__get_issue", None, true),
            ("mcp__github__*", "get_issue", Some("github"), true),
            ("crm.get_*", "get_lead", Some("crm"), true),
            ("Read", "Read", None, true),
            ("read", "read", Some("files"), true),
            ("Read", "mcp__other__read", None, false),
            ("Read", "Read", Some("other"), false),
            ("*read*", "mcp__reader__delete_all", None, false),
            ("get_*", "mcp__gh__purge__get_issue", None, false),
            (
                "mcp__github__*",
                "mcp__github__get_issue",
                Some("shady"),
                false,
            ),
        ] {
            let tool = Tool::new(given, server);
            assert_eq!(
                tool.is_admitted_by(&Glob::new(pattern)),
                expected,
                "{pattern} on {given}"
            );
        }
    }
}
