//! Whether a path leads into a folder, on this machine's file system.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::condition::fault::Problem;

/// The limits of Linux.
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 40;

/// A folder counts as being under itself.
pub(super) fn is_under(
    path: &str,
    folder: &str,
    working_folder: Option<&str>,
) -> Result<bool, Problem> {
    let path = absolute(path, working_folder)?;
    let folder = absolute(folder, working_folder)
        .and_then(|folder| follow_links(&folder))
        .map_err(|_| Problem::Is("compared with a folder that cannot be found"))?;
    let is_inside = follow_links(&path)?.starts_with(&folder);

    // After a link, the system takes `..` from the link's target. Many libraries drop it first.
    let has_dots = path.components().any(|part| part == Component::ParentDir);
    if has_dots && follow_links(&without_dots(&path))?.starts_with(&folder) != is_inside {
        return Err(Problem::Is(
            "a path with `..` after a link, which tools read in two ways",
        ));
    }
    Ok(is_inside)
}

fn absolute(text: &str, working_folder: Option<&str>) -> Result<PathBuf, Problem> {
    if !is_plain_path(text) {
        return Err(Problem::Is("not a plain path"));
    }
    let path = Path::new(text);
    if let Ok(rest) = path.strip_prefix("~") {
        let no_home = Problem::Is("in a home folder that is not known");
        return Ok(std::env::home_dir().ok_or(no_home)?.join(rest));
    }
    if text.starts_with('~') {
        return Err(Problem::Is("in another user's home folder"));
    }
    if path.is_absolute() {
        return Ok(path.to_owned());
    }
    match working_folder {
        Some(start) => Ok(absolute(start, None)?.join(path)),
        None => Err(Problem::Is(
            "a relative path, and `context.cwd` is not a full one",
        )),
    }
}

/// False for text that some tool would take for another place than this system does: a URL, a
/// variable, a path of another system, or one with spaces to trim.
fn is_plain_path(text: &str) -> bool {
    let is_foreign = !cfg!(windows) && {
        let has_drive = text
            .get(1..3)
            .is_some_and(|rest| rest == ":\\" || rest == ":/");
        has_drive || text.starts_with('\\') || text.contains("..\\") || text.contains("\\..")
    };
    let is_url = text.contains("://") || text.to_ascii_lowercase().starts_with("file:");
    !text.is_empty()
        && text.len() <= MAX_PATH_BYTES
        && text.trim() == text
        && !text.contains('\0')
        && !text.starts_with(['$', '%'])
        && !is_url
        && !is_foreign
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// Where the system would go. The end of the path need not exist, nor need a link's target: writing
/// to a dangling link creates its target.
fn follow_links(path: &Path) -> Result<PathBuf, Problem> {
    let mut reached = PathBuf::new();
    let mut links_left = MAX_LINKS;
    walk(&mut reached, path, &mut links_left)?;
    Ok(reached)
}

/// [`follow_links`], for a caller that has no use for the reason of a failure.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    follow_links(path).ok()
}

fn walk(reached: &mut PathBuf, path: &Path, links_left: &mut usize) -> Result<(), Problem> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                reached.pop();
            }
            Component::RootDir | Component::Prefix(_) => reached.push(part),
            Component::Normal(name) => {
                reached.push(name);
                if let Some(target) = link_target(reached)? {
                    let in_a_circle = Problem::Is("a path through too many links");
                    *links_left = links_left.checked_sub(1).ok_or(in_a_circle)?;
                    reached.pop();
                    walk(reached, &target, links_left)?;
                }
            }
        }
    }
    Ok(())
}

fn link_target(path: &Path) -> Result<Option<PathBuf>, Problem> {
    let unreadable = Problem::Is("a path through a folder that cannot be read");
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => path.read_link().map(Some).map_err(|_| unreadable),
        Ok(_) => Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(_) => Err(unreadable),
    }
}
