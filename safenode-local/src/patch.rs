//! Patches, in OpenAI's format and as unified diffs.

use safenode_sdk::redact::words;

/// A file that a patch names.
pub(crate) struct Change<'a> {
    pub path: &'a str,
    /// Whether the file is deleted or moved away, and not only written.
    pub removes: bool,
}

/// Whether the tool's name is one such as `apply_patch`, `applyDiff` or `patch_file`.
pub(crate) fn is_applied_by(tool: &str) -> bool {
    let has = |part: &str| {
        let mut windows = tool.as_bytes().windows(part.len());
        windows.any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
    };
    let has_word = words(tool).any(|word| word.eq_ignore_ascii_case("patch"));
    has_word || (has("apply") && (has("patch") || has("diff")))
}

pub(crate) fn is_patch(text: &str) -> bool {
    let text = text.trim_start();
    let openings = ["*** Begin Patch", "diff --git ", "--- ", "@@ "];
    text.contains('\n') && openings.iter().any(|opening| text.starts_with(opening))
}

/// The files that a patch names. Its other lines are content.
pub(crate) fn changes(patch: &str) -> Vec<Change<'_>> {
    let mut changes = Vec::new();
    let mut previous = "";
    for line in patch.lines().map(str::trim) {
        if let Some(new) = line.strip_prefix("+++ ") {
            changes.push(unified_change(previous, new));
        } else if let Some(header) = line.strip_prefix("*** ")
            && let Some((verb, path)) = header.split_once(':')
            && matches!(verb, "Add File" | "Update File" | "Delete File" | "Move to")
        {
            if verb == "Move to"
                && let Some(source) = changes.last_mut()
            {
                source.removes = true;
            }
            changes.push(Change {
                path: path.trim(),
                removes: verb == "Delete File",
            });
        }
        previous = line;
    }
    changes
}

fn unified_change<'a>(previous_line: &'a str, new: &'a str) -> Change<'a> {
    let path = unified_path(new, "b/");
    if path == "/dev/null"
        && let Some(old) = previous_line.strip_prefix("--- ")
    {
        return Change {
            path: unified_path(old, "a/"),
            removes: true,
        };
    }
    Change {
        path,
        removes: false,
    }
}

/// A tab comes before the file's time.
fn unified_path<'a>(header: &'a str, prefix: &str) -> &'a str {
    let path = header.split('\t').next().unwrap_or(header);
    let path = path.trim().trim_matches('"');
    path.strip_prefix(prefix).unwrap_or(path)
}
