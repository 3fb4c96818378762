//! Where a script stands after its `cd` commands, measured from the folder that it started in.

use super::traversal::levels_climbed;
use crate::shell::{TEMP_FOLDERS, UNKNOWN, Word};

#[derive(Clone, Copy, Default)]
pub(super) struct Folder {
    /// How many levels it is below the last folder that is known.
    depth: usize,
    /// Whether the script has gone where it cannot be followed, or out of its starting folder.
    is_elsewhere: bool,
}

impl Folder {
    pub fn change(&mut self, args: &[Word]) {
        let mut operands = args
            .iter()
            .filter(|arg| !arg.is_one_of(&["--", "-L", "-P"]));
        let target = operands.next().map_or("~", |arg| &arg.text);
        // `cd -` goes back to where the script has been.
        if target == "-" {
            self.depth = 0;
        } else if let Some(depth) = self.depth_of(target) {
            self.depth = depth;
        } else {
            self.depth = 0;
            self.is_elsewhere = !is_temporary(&format!("{target}/."));
        }
    }

    /// Forgets the way down, after a `cd` that may no longer hold.
    pub fn forget_depth(&mut self) {
        self.depth = 0;
    }

    /// Whether `path` climbs no higher than the script has come down.
    pub fn holds(self, path: &str) -> bool {
        self.depth_of(path.trim_start_matches('@')).is_some() && levels_climbed(path) <= self.depth
    }

    /// Whether `path` is a part of the starting folder or of a temporary one, and not all of it.
    pub fn has_part(self, path: &str) -> bool {
        let folder = path.trim_end_matches(['*', '/', '\\']);
        let is_inside = self.depth_of(folder).is_some_and(|depth| depth > 0);
        is_temporary(folder) || (is_inside && !self.is_elsewhere && !starts_elsewhere(path))
    }

    fn depth_of(self, path: &str) -> Option<usize> {
        if starts_elsewhere(path) {
            return None;
        }
        let mut depth = self.depth;
        for segment in path.split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." => depth = depth.checked_sub(1)?,
                _ => depth += 1,
            }
        }
        Some(depth)
    }
}

fn starts_elsewhere(path: &str) -> bool {
    path.starts_with(['/', '\\', '~', '$', '%', UNKNOWN]) || path.get(1..2) == Some(":")
}

fn is_temporary(path: &str) -> bool {
    let mut remainders = TEMP_FOLDERS
        .iter()
        .filter_map(|folder| path.strip_prefix(folder));
    remainders.any(|rest| rest.starts_with('/')) && !path.contains("..")
}

/// Whether a `..` comes after the end of a subshell or a quoted script that has a `cd` in it. The
/// shell reader lists commands without their nesting, so that `cd` would seem to last.
pub(super) fn has_dots_after_nested_cd(script: &str) -> bool {
    // For each bracket or quote that is open: what closes it, and whether a `cd` is in it.
    let mut open: Vec<(char, bool)> = Vec::new();
    for (at, c) in script.char_indices() {
        let rest = script.get(at..).unwrap_or_default();
        if let Some((_, has_cd)) = open.pop_if(|(closing, _)| *closing == c) {
            if has_cd {
                return rest.contains("..");
            }
        } else if c == '(' {
            open.push((')', false));
        } else if matches!(c, '\'' | '"' | '`') {
            open.push((c, false));
        } else if (rest.starts_with("cd ") || rest.starts_with("pushd "))
            && let Some((_, has_cd)) = open.last_mut()
        {
            *has_cd = true;
        }
    }
    false
}
