//! A full path whose names may have wildcards, and how two of them relate.

use std::path::Path;

use safenode_sdk::Glob;

use crate::condition::real_path;
use crate::shell::{SOME_NAME, UNKNOWN};

/// The limit of Linux.
pub(super) const MAX_PATH_BYTES: usize = 4096;
const MAX_NAMES: usize = 128;
/// Stands for any number of folders.
const ANY_DEPTH: &str = "**";

/// The names from the root down. A Windows drive, such as `C:`, is the first.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place(Vec<String>);

impl Place {
    /// Reads a full path without asking the file system. An unknown part could be any name.
    pub fn parse(path: &str) -> Option<Self> {
        if path.starts_with(UNKNOWN) || path.len() > MAX_PATH_BYTES {
            return None;
        }
        let mut names: Vec<String> = Vec::new();
        for name in path.trim_start_matches(r"\\?\").split(['/', '\\']) {
            match name {
                "" | "." => {}
                ".." => {
                    names.pop_if(|last| !is_drive(last));
                }
                // With one of these at most, a comparison takes no long search.
                ANY_DEPTH if names.iter().any(|name| name == ANY_DEPTH) => names.push("*".into()),
                _ if names.is_empty() && is_drive(name) => names.push(name.to_ascii_uppercase()),
                _ => names.push(name.replace(UNKNOWN, "*")),
            }
        }
        (names.len() <= MAX_NAMES).then_some(Self(names))
    }

    /// Where a full path leads on this machine, through the links that exist.
    pub fn resolve(path: &str) -> Option<Self> {
        let written = Self::parse(path)?;
        // These links lead to the gate's own streams, not the command's.
        if !Path::new(path).is_absolute()
            || matches!(written.names().first(), Some(&("dev" | "proc")))
        {
            return Some(written);
        }
        match real_path(Path::new(path)) {
            Some(real) => Self::parse(&real.to_string_lossy()),
            None => Some(written),
        }
    }

    /// [`resolve`](Self::resolve) for what acts on a link itself, as `rm` does.
    pub fn resolve_parent(path: &str) -> Option<Self> {
        match path.rsplit_once('/') {
            Some((parent, name))
                if !matches!(name, "" | "." | "..")
                    && !name.contains('\\')
                    && path.len() <= MAX_PATH_BYTES =>
            {
                let mut place = Self::resolve(&format!("{parent}/"))?;
                place.0.push(name.replace(UNKNOWN, "*"));
                Some(place)
            }
            _ => Self::resolve(path),
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    pub fn join(&self, path: &str) -> Self {
        let mut place = self.clone();
        place.0.extend(path.split('/').map(String::from));
        place
    }

    /// The folder whose whole content this is, as `a` is for `a/*`. Otherwise itself.
    pub fn emptied_folder(&self) -> Self {
        let mut place = self.clone();
        let is_all =
            |name: &mut String| name.chars().all(|c| c == '*') || name == "*.*" || name == "?*";
        while place.0.pop_if(is_all).is_some() {}
        place
    }

    /// Whether this is certainly `folder`, or in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.0.starts_with(&folder.0)
    }

    /// Whether this is certainly what `pattern` names, or in it.
    pub fn is_named_by(&self, pattern: &Self) -> bool {
        let has_wildcard = self.0.iter().any(|name| name.contains('*'));
        !has_wildcard && self.may_be_within(pattern)
    }

    /// Whether this may be `other`, or in it.
    pub fn may_be_within(&self, other: &Self) -> bool {
        overlaps(&self.0, &other.0, false)
    }

    /// Whether this may be `other`, in it, or a folder that holds it.
    pub fn may_overlap(&self, other: &Self) -> bool {
        overlaps(&self.0, &other.0, true)
    }

    /// Whether this is a search by name that would find `other`, even in a dot folder.
    pub fn may_find(&self, other: &Self) -> bool {
        let [folder @ .., depth, pattern] = self.0.as_slice() else {
            return false;
        };
        let has_name = other.0.last().is_some_and(|name| may_be(pattern, name));
        depth == ANY_DEPTH && has_name && other.0.starts_with(folder)
    }

    /// Whether this may be `other`, or a folder that holds it.
    pub fn may_hold(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.depth() <= other.depth()
            && pairs.all(|(name, other)| name != ANY_DEPTH && may_be(name, other))
    }
}

fn overlaps(names: &[String], others: &[String], counts_parents: bool) -> bool {
    match (names, others) {
        (_, []) => true,
        ([], [other, ..]) => counts_parents && other != ANY_DEPTH,
        ([_, rest @ ..], [other, other_rest @ ..]) if other == ANY_DEPTH => {
            overlaps(names, other_rest, false) || overlaps(rest, others, false)
        }
        // It never stands for the other's last name, or `**/*.pyc` would be in every file.
        ([name, rest @ ..], [other, other_rest @ ..]) if name == ANY_DEPTH => {
            let can_skip = !other_rest.is_empty() && !other.starts_with('.');
            overlaps(rest, others, counts_parents)
                || (can_skip && overlaps(names, other_rest, counts_parents))
        }
        ([name, rest @ ..], [other, other_rest @ ..]) => {
            let is_alike =
                may_be(name, other) || (other.contains('*') && Glob::new(other).matches(name));
            is_alike && overlaps(rest, other_rest, counts_parents)
        }
    }
}

/// Whether a shell could expand `pattern` to `name`. Case is ignored, as on macOS and Windows.
pub(super) fn may_be(pattern: &str, name: &str) -> bool {
    if pattern.eq_ignore_ascii_case(name) {
        return true;
    }
    pattern.contains(['*', '?', '['])
        && !pattern.contains(SOME_NAME)
        && (pattern.starts_with('.') || !name.starts_with('.'))
        && Glob::new(pattern.replace("[^", "[!")).matches(name)
}

pub(super) fn is_drive(name: &str) -> bool {
    matches!(name.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}
