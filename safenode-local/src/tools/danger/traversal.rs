//! Paths that climb out of their starting folder.

use std::borrow::Cow;

use percent_encoding::percent_decode;

/// Each proxy on the way may decode a path once.
const MAX_DECODINGS: usize = 4;

/// How many levels `path` climbs above where it starts, in any separator or percent-encoding.
///
/// An absolute path starts in its first folder, and any run of two `..` in it counts too: no honest
/// caller writes `/srv/app/files/../../etc`.
pub(crate) fn levels_climbed(path: &str) -> usize {
    if !path.contains("..") && !path.contains('%') {
        return 0;
    }
    let bytes = decode(path.trim().as_bytes());
    let path = String::from_utf8_lossy(&bytes);
    if let Some(url_path) = path_of_url(&path) {
        return count_levels(url_path, false);
    }
    let has_drive_letter = path.get(1..2) == Some(":");
    let is_absolute =
        path.starts_with(['/', '\\']) || path.starts_with("file:") || has_drive_letter;
    count_levels(path.trim_start_matches("file:"), is_absolute)
}

/// What follows the host, if `text` is the URL of something other than a local file.
fn path_of_url(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    if scheme == "file" {
        return None;
    }
    let (_host, path) = rest.split_once('/').unwrap_or_default();
    Some(path)
}

fn count_levels(path: &str, is_absolute: bool) -> usize {
    let segments = path
        .split(['/', '\\'])
        .filter(|segment| !matches!(*segment, "" | "."));
    let mut depth = 0_isize;
    let mut parents_in_a_row = 0;
    let mut climbed = 0;
    for (index, segment) in segments.enumerate() {
        // Some servers drop what follows a `;`.
        let is_parent = segment.split(';').next() == Some("..");
        let is_starting_folder = index == 0 && (is_absolute || segment.starts_with(['~', '$']));
        if is_parent {
            depth -= 1;
            parents_in_a_row += 1;
        } else if !is_starting_folder {
            depth += 1;
            parents_in_a_row = 0;
        }
        climbed = climbed.max(-depth);
        if is_absolute && parents_in_a_row > 1 {
            climbed = climbed.max(parents_in_a_row);
        }
    }
    climbed.unsigned_abs()
}

fn decode(path: &[u8]) -> Cow<'_, [u8]> {
    let mut path = Cow::Borrowed(path);
    for _ in 0..MAX_DECODINGS {
        let Cow::Owned(decoded) = Cow::from(percent_decode(&path)) else {
            break;
        };
        path = Cow::Owned(decoded);
    }
    if path.iter().copied().any(starts_overlong_ascii) {
        path = Cow::Owned(decode_overlong_ascii(&path));
    }
    path
}

fn starts_overlong_ascii(byte: u8) -> bool {
    matches!(byte, 0xc0 | 0xc1)
}

/// Lax decoders read overlong UTF-8, such as `%c0%af`, as ASCII.
fn decode_overlong_ascii(path: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(path.len());
    let mut bytes = path.iter().copied();
    while let Some(byte) = bytes.next() {
        if starts_overlong_ascii(byte) {
            let low_bits = bytes.next().unwrap_or(0) & 0x3f;
            decoded.push((byte << 6) | low_bits);
        } else {
            decoded.push(byte);
        }
    }
    decoded
}
