//! Paths that climb out of their starting folder.

use std::borrow::Cow;

use percent_encoding::percent_decode;

/// How many levels `path` climbs above where it starts, in any separator or percent-encoding.
///
/// An absolute path starts in its first folder, and any run of two `..` in it counts too: no honest caller writes
/// `/srv/app/files/../../etc`.
pub(super) fn levels_climbed(path: &str) -> usize {
    if !path.contains("..") && !path.contains('%') {
        return 0;
    }
    let path = decoded(path.trim().as_bytes());
    let path = String::from_utf8_lossy(&path);
    // A URL's path starts after its host.
    let url_path = path
        .split_once("://")
        .filter(|(scheme, _)| *scheme != "file")
        .map(|(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let is_absolute = url_path.is_none()
        && (path.starts_with(['/', '\\'])
            || path.starts_with("file:")
            || path.get(1..2) == Some(":"));
    let segments = url_path
        .unwrap_or(path.trim_start_matches("file:"))
        .split(['/', '\\'])
        .filter(|segment| !matches!(*segment, "" | "."));
    let (mut depth, mut run, mut climbed) = (0_isize, 0, 0);
    for (index, segment) in segments.enumerate() {
        // Some servers drop what follows a `;`.
        if segment.split(';').next() == Some("..") {
            (depth, run) = (depth - 1, run + 1);
        } else if index > 0 || !is_absolute && !segment.starts_with(['~', '$']) {
            (depth, run) = (depth + 1, 0);
        }
        climbed = climbed
            .max(-depth)
            .max(if is_absolute && run > 1 { run } else { 0 });
    }
    climbed.unsigned_abs()
}

fn decoded(path: &[u8]) -> Cow<'_, [u8]> {
    let mut path = Cow::Borrowed(path);
    // Each proxy on the way may decode once.
    for _ in 0..4 {
        let Cow::Owned(next) = Cow::from(percent_decode(&path)) else {
            break;
        };
        path = Cow::Owned(next);
    }
    if path.iter().any(|byte| matches!(byte, 0xc0 | 0xc1)) {
        // Lax decoders read overlong UTF-8, such as `%c0%af`, as ASCII.
        let mut bytes = path.iter().copied();
        let next = || {
            bytes.next().map(|lead| {
                if lead & 0xfe == 0xc0 {
                    lead << 6 | bytes.next().unwrap_or(0) & 0x3f
                } else {
                    lead
                }
            })
        };
        return Cow::Owned(std::iter::from_fn(next).collect());
    }
    path
}
