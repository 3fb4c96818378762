//! Judges one thing that is done to one path.

use safenode_sdk::Action;

use super::families::Hazard;
use super::place::{Place, is_drive, may_be};
use super::{Settings, Surroundings, credentials, gate, hazards};
use crate::shell::{Setting, Site, TEMP_FOLDERS, UNKNOWN, join_path};

/// What git cannot do without, in `.git`. Other tools keep their own files there too.
const GIT_DATA: &[&str] = &[
    "objects",
    "refs",
    "logs",
    "hooks",
    "modules",
    "worktrees",
    "lfs",
    "HEAD",
    "index",
    "config",
    "packed-refs",
];
/// How the names of disks in `/dev` start.
const DISKS: &[&str] = &[
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper", "loop",
    "ada", "nbd", "root", "mem",
];
/// How the names in `/dev` start that lose nothing when they are written to.
const STREAMS: &[&str] = &[
    "null",
    "zero",
    "std",
    "fd",
    "tty",
    "pts",
    "tcp",
    "udp",
    "full",
    "clipboard",
];

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    Read,
    /// A program that is not known is given the path, so it may read or change it.
    Mention,
    Write,
    /// Deleting it, or moving it away.
    Delete,
    Permissions {
        is_recursive: bool,
    },
}

/// The folders and files that matter to one call.
pub(super) struct Bounds {
    pub project: Option<String>,
    pub home: Option<String>,
    pub temp: Option<String>,
    workspace: Option<Place>,
    real_home: Option<Place>,
    temp_folders: Vec<Place>,
    extra_folders: Vec<Place>,
    gate_files: Vec<Place>,
    protected: Vec<Place>,
    allowed: Vec<Place>,
}

impl Bounds {
    pub fn new(settings: &Settings, surroundings: &Surroundings, action: &Action) -> Self {
        let given = surroundings
            .folder
            .as_deref()
            .and_then(|folder| folder.to_str());
        let project = given
            .or_else(|| context_folder(action, "workspace"))
            .or_else(|| context_folder(action, "cwd"));
        let home = std::env::home_dir().and_then(|home| home.into_os_string().into_string().ok());
        let home = home.filter(|home| is_full(home));
        let temp = std::env::var(if cfg!(windows) { "TEMP" } else { "TMPDIR" }).ok();
        let temp = temp.filter(|temp| is_full(temp));
        let temp_folders = TEMP_FOLDERS
            .iter()
            .filter_map(|folder| Place::parse(folder));
        let own_temp = temp
            .as_deref()
            .and_then(Place::resolve)
            .filter(|temp| !is_root_or_home(temp));
        let mut bounds = Self {
            workspace: project.and_then(Place::resolve),
            real_home: home.as_deref().and_then(Place::resolve),
            temp_folders: temp_folders.chain(own_temp).collect(),
            project: project.map(String::from),
            home,
            temp,
            extra_folders: Vec::new(),
            gate_files: Vec::new(),
            protected: Vec::new(),
            allowed: Vec::new(),
        };
        for file in &surroundings.gate_files {
            let file = file.to_string_lossy();
            bounds.gate_files.extend(Place::resolve_parent(&file));
            bounds.gate_files.extend(Place::resolve(&file));
        }
        bounds.extra_folders = settings
            .folders
            .iter()
            .filter_map(|path| bounds.place_of(path))
            .collect();
        bounds.protected = bounds.patterns(&settings.protected);
        bounds.allowed = bounds.patterns(&settings.allowed_paths);
        bounds
    }

    /// The path with the home folder for a leading `~`.
    pub fn with_home(&self, path: &str) -> String {
        match (path.strip_prefix('~'), &self.home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
                format!("{home}{rest}")
            }
            (Some(rest), _) => format!("{UNKNOWN}{rest}"),
            (None, _) => path.to_owned(),
        }
    }

    /// Where a path in the policy leads. A relative one starts at the workspace.
    fn place_of(&self, path: &str) -> Option<Place> {
        let unknown = UNKNOWN.to_string();
        let start = self.project.as_deref().unwrap_or(&unknown);
        Place::resolve(&join_path(start, &self.with_home(path)))
    }

    /// As in `.gitignore`, a bare name is matched at any depth.
    fn patterns(&self, paths: &[String]) -> Vec<Place> {
        let mut places = Vec::new();
        for path in paths {
            let is_bare = !path.trim_end_matches('/').contains('/')
                && !matches!(path.as_str(), "~" | "." | "..");
            places.extend(self.place_of(path));
            if is_bare {
                places.extend(self.place_of(&format!("**/{path}")));
            }
        }
        places
    }

    /// Every hazard in doing this to `path`. Each may be in another family.
    pub fn hazards(
        &self,
        access: Access,
        path: &str,
        setting: Setting<'_>,
    ) -> Vec<&'static Hazard> {
        let mut found = Vec::new();
        if path.is_empty() {
            return found;
        }
        let full = join_path(setting.folder, path);
        let place = match (setting.site, access) {
            (Site::Here, Access::Delete) => Place::resolve_parent(&full),
            (Site::Here, _) => Place::resolve(&full),
            _ => Place::parse(&full),
        };
        let is_certain = !full.contains(UNKNOWN);
        // The names at the end of a path may be known when its start is not.
        let written = Place::parse(&format!("/{full}"));
        let mut spellings = place.iter().chain(&written);
        let is_here = setting.site == Site::Here;
        let is_allowed = |place: &Place| {
            is_here
                && self
                    .allowed
                    .iter()
                    .any(|allowed| place.is_named_by(allowed))
        };
        let is_exempt = place.as_ref().is_some_and(is_allowed);

        if matches!(access, Access::Read | Access::Mention) && !is_exempt {
            let is_read = access == Access::Read;
            if spellings.any(|place| credentials::holds_secrets(&place.names(), is_read)) {
                found.push(&hazards::READ_CREDENTIALS);
            }
        }
        if access == Access::Read {
            return found;
        }
        if is_here && let Some(place) = place.as_ref().or(written.as_ref()) {
            found.extend(self.guarded(access, place));
        }
        if access == Access::Mention {
            return found;
        }
        let by_zone = match &place {
            Some(place) => self.by_zone(access, place, setting.site),
            // A path that is too long to read is still a path.
            None if !full.starts_with(UNKNOWN) => Some(&hazards::UNREADABLE),
            None => match access {
                Access::Delete => Some(&hazards::DELETE_UNKNOWN),
                Access::Permissions { is_recursive: true } if full.ends_with(['/', '*']) => {
                    Some(&hazards::PERMISSIONS)
                }
                _ => None,
            },
        };
        found.extend(match by_zone {
            Some(hazard) if hazard.is_catastrophic && is_certain => Some(hazard),
            _ if is_exempt => None,
            Some(_) if access == Access::Delete && !is_certain => Some(&hazards::DELETE_UNKNOWN),
            Some(hazard) if *hazard == hazards::ALL_PERMISSIONS => Some(&hazards::PERMISSIONS),
            other => other,
        });
        if let Some(place) = place.as_ref().or(written.as_ref())
            && !is_exempt
        {
            found.extend(self.irreplaceable(access, place));
        }
        found
    }

    /// The gate's own files, and those that the policy protects.
    fn guarded(&self, access: Access, place: &Place) -> Option<&'static Hazard> {
        let takes_content = matches!(
            access,
            Access::Delete | Access::Permissions { is_recursive: true }
        );
        let touches = |other: &Place| match access {
            Access::Mention => place == other,
            _ if place.may_find(other) => true,
            _ if takes_content => place.may_overlap(other),
            _ => place.may_be_within(other),
        };
        let is_hook_setting =
            !self.is_scratch(place) && gate::is_hook_setting(&place.names(), access);
        if is_hook_setting || self.gate_files.iter().any(touches) {
            return Some(&hazards::GATE_FILE);
        }
        let is_protected = access != Access::Mention && self.protected.iter().any(touches);
        is_protected.then_some(&hazards::PROTECTED)
    }

    /// What cannot be made again, even inside the workspace.
    fn irreplaceable(&self, access: Access, place: &Place) -> Option<&'static Hazard> {
        if !matches!(access, Access::Write | Access::Delete) || self.is_scratch(place) {
            return None;
        }
        let names = place.names();
        let name = names.last()?;
        let is_state = name.ends_with(".tfstate")
            || name.contains(".tfstate") && name.ends_with(['*', 'p', 'd'])
            || name.starts_with("terraform.") && may_be(name, "terraform.tfstate")
            || *name == ".pulumi";
        // The one in `.terraform` only says where the real state is.
        if is_state && !names.contains(&".terraform") {
            return Some(&hazards::STATE_FILE);
        }
        let git = self.workspace.as_ref()?.join(".git");
        let is_git_data = place.may_be_within(&git)
            && !name.ends_with(".lock")
            && GIT_DATA
                .iter()
                .any(|data| place.may_overlap(&git.join(data)));
        is_git_data.then_some(&hazards::GIT_FOLDER)
    }

    fn by_zone(&self, access: Access, place: &Place, site: Site) -> Option<&'static Hazard> {
        let names = place.names();
        if let ["dev", device, ..] = names.as_slice() {
            if DISKS.iter().any(|disk| device.starts_with(disk))
                && matches!(access, Access::Write | Access::Delete)
            {
                return Some(&hazards::DISK);
            }
            if access == Access::Write && STREAMS.iter().any(|stream| device.starts_with(stream)) {
                return None;
            }
        }
        let whole = place.emptied_folder();
        let is_here = site == Site::Here;
        let holds = |folder: &Option<Place>| {
            is_here && folder.as_ref().is_some_and(|folder| whole.may_hold(folder))
        };
        let is_everything = is_root_or_home(&whole)
            || holds(&self.real_home) && !self.temp_folders.contains(&whole);
        let is_free = if is_here {
            self.is_free(place)
        } else {
            self.is_in_temp(place)
        };
        match access {
            Access::Delete if is_everything => Some(&hazards::WIPE),
            Access::Delete if holds(&self.workspace) => Some(&hazards::DELETE_WORKSPACE),
            Access::Delete if !is_free || self.is_top_folder(place) => {
                Some(&hazards::DELETE_OUTSIDE)
            }
            Access::Permissions { is_recursive: true } if is_everything => {
                Some(&hazards::ALL_PERMISSIONS)
            }
            Access::Permissions { is_recursive: true } if holds(&self.workspace) => {
                Some(&hazards::PERMISSIONS)
            }
            // What is written in a container can be built again.
            _ if is_free || site == Site::Container => None,
            Access::Permissions { .. } => Some(&hazards::PERMISSIONS),
            _ => Some(&hazards::WRITE_OUTSIDE),
        }
    }

    /// Whether it is a folder that may be worked in but not removed, or one straight in a home.
    fn is_top_folder(&self, place: &Place) -> bool {
        let is_in_home = self.workspace.as_ref().is_some_and(|workspace| {
            self.is_too_wide(workspace)
                && place.is_within(workspace)
                && place.emptied_folder().depth() == workspace.depth() + 1
        });
        is_in_home || self.temp_folders.contains(place) || self.extra_folders.contains(place)
    }

    fn is_too_wide(&self, workspace: &Place) -> bool {
        is_root_or_home(workspace) || self.real_home.as_ref() == Some(workspace)
    }

    fn is_free(&self, place: &Place) -> bool {
        self.is_in_workspace(place)
            || self.is_scratch(place)
            || self
                .extra_folders
                .iter()
                .any(|folder| place.is_within(folder))
    }

    /// A home folder's dot files are never in the workspace, and the root is never one.
    fn is_in_workspace(&self, place: &Place) -> bool {
        let Some(workspace) = self
            .workspace
            .as_ref()
            .filter(|workspace| place.is_within(workspace))
        else {
            return false;
        };
        let is_setting = place
            .names()
            .get(workspace.depth())
            .is_some_and(|name| name.starts_with('.'));
        !self.is_too_wide(workspace) || (workspace.depth() > 0 && !is_setting)
    }

    pub fn is_scratch_folder(&self, folder: &str) -> bool {
        Place::resolve(folder).is_some_and(|place| self.is_scratch(&place))
    }

    fn is_in_temp(&self, place: &Place) -> bool {
        self.temp_folders
            .iter()
            .any(|folder| place.is_within(folder))
    }

    /// In a temporary folder, and not in a workspace or a home that is itself in one.
    fn is_scratch(&self, place: &Place) -> bool {
        let mut owners = self.workspace.iter().chain(&self.real_home);
        self.is_in_temp(place)
            && !owners.any(|owner| self.is_in_temp(owner) && place.is_within(owner))
    }
}

/// A folder in the call's context, if it is a full path.
pub(super) fn context_folder<'a>(action: &'a Action, key: &str) -> Option<&'a str> {
    let folder = action.get_context().get(key)?.as_str()?;
    is_full(folder).then_some(folder)
}

fn is_full(path: &str) -> bool {
    path.starts_with('/') || path.get(..2).is_some_and(is_drive)
}

fn is_root_or_home(place: &Place) -> bool {
    let names = place.names();
    let from_root = match names.as_slice() {
        [drive, rest @ ..] if is_drive(drive) => rest,
        ["mnt", drive, rest @ ..] if drive.len() == 1 => rest,
        ["c" | "d", rest @ ..] => rest,
        all => all,
    };
    match from_root {
        [] | ["root"] => true,
        [homes] | [homes, _] => *homes == "home" || homes.eq_ignore_ascii_case("users"),
        _ => false,
    }
}
