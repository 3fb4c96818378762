//! What would switch the gate off, or answer for a person.

use super::bounds::Access;
use super::place::may_be;
use crate::shell::{UNKNOWN, Word};

/// Each host's folder, and the files and folders in it that say which hooks run.
const HOOK_SETTINGS: &[(&str, &[&str])] = &[
    (".claude", &["settings.json", "settings.local.json"]),
    (
        "claude-code",
        &["managed-settings.json", "managed-settings.d"],
    ),
    (
        "ClaudeCode",
        &["managed-settings.json", "managed-settings.d"],
    ),
    (".codex", &["hooks.json", "config.toml"]),
    (".gemini", &["settings.json"]),
    ("gemini-cli", &["settings.json"]),
    (".cursor", &["hooks.json"]),
    (".copilot", &["hooks", "config.json", "settings.json"]),
    (".github", &["hooks"]),
    ("copilot", &["settings.json", "settings.local.json"]),
    ("github-copilot", &["policy.d"]),
];
const OPERATOR_COMMANDS: &[&str] = &[
    "approvals",
    "console",
    "pins",
    "hook",
    "install",
    "uninstall",
];

pub(super) fn is_hook_setting(names: &[&str], access: Access) -> bool {
    for (index, name) in names.iter().enumerate() {
        for (folder, settings) in HOOK_SETTINGS {
            // A bare `*` would be every folder.
            if name.starts_with('*') || !may_be(name, folder) {
                continue;
            }
            let is_setting = match names.get(index + 1) {
                Some(next) if access == Access::Mention => settings.contains(next),
                Some(next) => settings.iter().any(|setting| may_be(next, setting)),
                None => {
                    folder.starts_with('.')
                        && (access == Access::Delete
                            || access == Access::Write && *folder != ".github")
                }
            };
            if is_setting {
                return true;
            }
        }
    }
    false
}

/// Whether the command is one of `safenode`'s that only a person should run.
pub(super) fn is_operator_command(program: &str, args: &[Word]) -> bool {
    if args.iter().any(|arg| arg.is_one_of(&["--help", "-h"])) {
        return false;
    }
    let is_ours = |name: &str| {
        name.rsplit(['/', '='])
            .next()
            .is_some_and(|name| name.starts_with("safenode"))
    };
    if is_ours(program) {
        return subcommand(args)
            .is_some_and(|name| OPERATOR_COMMANDS.contains(&name) || name.contains(UNKNOWN));
    }
    if program == "cargo" && args.iter().any(|arg| is_ours(&arg.text)) {
        if args.first().is_some_and(|first| first.text == "uninstall") {
            return true;
        }
        let own_args = args.splitn(2, |arg| arg.text == "--").nth(1);
        return own_args
            .and_then(subcommand)
            .is_some_and(|name| OPERATOR_COMMANDS.contains(&name));
    }
    // It may be a copy under another name, or come after a launcher that is not known.
    args.windows(2).any(|pair| match pair {
        [first, second] if first.text == "approvals" => second.is_one_of(&["approve", "reject"]),
        [first, second] => is_ours(&first.text) && second.is_one_of(OPERATOR_COMMANDS),
        _ => false,
    })
}

fn subcommand(args: &[Word]) -> Option<&str> {
    let mut args = args.iter().map(|arg| arg.text.as_str());
    while let Some(arg) = args.next() {
        if arg == "--store" {
            args.next();
        } else if !arg.starts_with('-') {
            return Some(arg);
        }
    }
    None
}
