//! Recursive deletes, as each program spells them.

use crate::shell::Word;

/// The one-letter flags that `rm` has, on Linux or BSD.
const RM_LETTERS: &str = "rRfdiIvPWx";
/// The flags of `find` that do not narrow what it finds.
const FIND_NON_TESTS: &[&str] = &["-delete", "-depth", "-mindepth", "-xdev", "-print"];
/// The longest group of Windows switches, such as `/s/q/f`. Anything longer is a path.
const MAX_SWITCH_GROUP: usize = 6;

pub(super) fn is_recursive_and_forced(program: &str, args: &[Word]) -> bool {
    let flags = Flags(args);
    match program {
        "rm" | "remove-item" | "ri" => flags.are_recursive_and_forced(),
        "rd" | "rmdir" | "del" | "erase" => {
            let is_forced = flags.has_switch("q") || flags.has_switch("f");
            flags.are_recursive_and_forced() || (flags.has_switch("s") && is_forced)
        }
        "rimraf" => true,
        "git" => {
            let is_git_rm = args.first().is_some_and(|arg| arg.text == "rm");
            is_git_rm && flags.are_recursive_and_forced() && !flags.has("--cached")
        }
        // With no test to narrow it, this empties the whole tree.
        "find" => {
            let is_test = |arg: &str| arg.starts_with('-') && !FIND_NON_TESTS.contains(&arg);
            flags.has("-delete") && !flags.iter().any(is_test)
        }
        _ => false,
    }
}

/// What the command deletes recursively, whether or not by force.
pub(super) fn recursive_targets<'a>(
    program: &str,
    args: &'a [Word],
) -> impl Iterator<Item = &'a str> {
    let flags = Flags(args);
    let has_switches = matches!(program, "rd" | "rmdir" | "del" | "erase");
    let deletes = has_switches || matches!(program, "rm" | "remove-item" | "ri");
    let is_recursive = deletes
        && (flags.are_recursive() || (has_switches && flags.has_switch("s")))
        && !flags.has("-whatif");
    let args = if is_recursive { args } else { &[] };
    let texts = args.iter().map(|arg| arg.text.as_str());
    texts.filter(move |arg| {
        let is_switch = has_switches && arg.len() == 2 && arg.starts_with('/');
        !arg.starts_with('-') && !is_switch
    })
}

/// A program's arguments, of which those before `--` may be flags.
struct Flags<'a>(&'a [Word]);

impl Flags<'_> {
    fn iter(&self) -> impl Iterator<Item = &str> {
        let texts = self.0.iter().map(|arg| arg.text.as_str());
        texts.take_while(|arg| *arg != "--")
    }

    fn are_recursive(&self) -> bool {
        self.has_letter(&['r', 'R']) || self.has_long("recursive") || self.has_long("recurse")
    }

    fn are_recursive_and_forced(&self) -> bool {
        self.are_recursive() && (self.has_letter(&['f']) || self.has_long("force"))
    }

    fn has(&self, flag: &str) -> bool {
        self.iter().any(|arg| arg.eq_ignore_ascii_case(flag))
    }

    /// Whether a group such as `-vfr` holds one of `letters`.
    fn has_letter(&self, letters: &[char]) -> bool {
        let mut groups = self.iter().filter_map(|arg| arg.strip_prefix('-'));
        groups.any(|group| group.contains(letters) && group.chars().all(|c| RM_LETTERS.contains(c)))
    }

    /// Whether a long flag is there. GNU and PowerShell both accept one that is cut short.
    fn has_long(&self, name: &str) -> bool {
        for arg in self.iter() {
            let Some(flag) = arg.strip_prefix("--").or(arg.strip_prefix('-')) else {
                continue;
            };
            // PowerShell also writes `-Force:$true`.
            let given = flag.split(':').next().unwrap_or(flag);
            if !given.is_empty() && name.starts_with(&given.to_ascii_lowercase()) {
                return true;
            }
        }
        false
    }

    /// Whether a Windows switch such as `/s` is there.
    fn has_switch(&self, letter: &str) -> bool {
        self.iter()
            .filter(|arg| arg.len() <= MAX_SWITCH_GROUP && arg.starts_with('/'))
            .flat_map(|group| group.split('/'))
            .any(|switch| switch.eq_ignore_ascii_case(letter))
    }
}
