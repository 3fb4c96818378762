//! Backups. The commands that name the files to delete are judged by their paths.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[Entry {
    hazard: Hazard {
        family: Family::Files,
        name: "delete-backups",
        reason: "It deletes backups, which may be the last copy of something.",
        safer: "List the backups, and let the user choose which can go.",
        is_catastrophic: false,
    },
    commands: &[
        "restic|rustic forget|prune !-n",
        "borg delete|prune !-n",
        "kopia snapshot delete",
        "duplicity remove-*",
        "tmutil delete|deletelocalsnapshots|thinlocalsnapshots",
        "vssadmin|wbadmin delete",
        "timeshift --delete|--delete-all",
    ],
}];
