//! Patches, in OpenAI's format and as unified diffs.

/// The lines that name a file.
const HEADERS: &[&str] = &[
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
    "+++ b/",
    "+++ ",
];

pub(super) fn is_patch(text: &str) -> bool {
    let text = text.trim_start();
    let openings = ["*** Begin Patch", "diff --git ", "--- ", "@@ "];
    text.contains('\n') && openings.iter().any(|opening| text.starts_with(opening))
}

/// The files that a patch names. Its other lines are content.
pub(super) fn files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| {
        let line = line.trim_start();
        HEADERS.iter().find_map(|header| line.strip_prefix(header))
    })
}
