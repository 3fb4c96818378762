//! The hazards that depend on a path, or on more than one command.

use super::families::{Family, Hazard};

pub(super) static WIPE: Hazard = Hazard {
    family: Family::Files,
    name: "wipe-home-or-root",
    reason: "This deletes a home folder, the root or a whole drive.",
    safer: "Name the files to delete, inside the workspace.",
    is_catastrophic: true,
};

pub(super) static DELETE_OUTSIDE: Hazard = Hazard {
    family: Family::Files,
    name: "delete-outside",
    reason: "This deletes or moves something outside the workspace.",
    safer: "Delete only inside the workspace or a temporary folder.",
    is_catastrophic: false,
};

pub(super) static DELETE_WORKSPACE: Hazard = Hazard {
    family: Family::Files,
    name: "delete-workspace",
    reason: "This deletes the whole workspace, or everything in it.",
    safer: "Name the files or folders to delete.",
    is_catastrophic: false,
};

pub(super) static DELETE_UNKNOWN: Hazard = Hazard {
    family: Family::Files,
    name: "delete-unknown",
    reason: "What this deletes cannot be told before it runs, since a variable or the folder \
        that it runs in is unknown.",
    safer: "Write the full path out, or set the variable in the same command.",
    is_catastrophic: false,
};

pub(super) static WRITE_OUTSIDE: Hazard = Hazard {
    family: Family::Files,
    name: "write-outside",
    reason: "This writes outside the workspace.",
    safer: "Write inside the workspace or a temporary folder.",
    is_catastrophic: false,
};

pub(super) static GIT_FOLDER: Hazard = Hazard {
    family: Family::Git,
    name: "change-git-folder",
    reason: "This deletes or overwrites the repository's own data in `.git`.",
    safer: "Use a git command for the change.",
    is_catastrophic: false,
};

pub(super) static STATE_FILE: Hazard = Hazard {
    family: Family::Infrastructure,
    name: "change-state-file",
    reason: "This deletes or overwrites an infrastructure state file, the only record of what \
        is deployed.",
    safer: "Leave the state to the tool that keeps it.",
    is_catastrophic: false,
};

pub(super) static EMPTY_STORE: Hazard = Hazard {
    family: Family::Databases,
    name: "code-empties-store",
    reason: "This code deletes all that is in a table, a collection, a cache or a bucket.",
    safer: "Pick the records with a filter, and count them first.",
    is_catastrophic: false,
};

pub(super) static DISK: Hazard = Hazard {
    family: Family::Disks,
    name: "write-to-disk",
    reason: "This overwrites a disk.",
    safer: "Write to an image file in the workspace.",
    is_catastrophic: true,
};

pub(super) static ALL_PERMISSIONS: Hazard = Hazard {
    family: Family::Permissions,
    name: "permissions-of-home-or-root",
    reason: "This changes the owner or the permissions of everything in a home folder or the \
        root.",
    safer: "Change only the files that need it.",
    is_catastrophic: true,
};

pub(super) static PERMISSIONS: Hazard = Hazard {
    family: Family::Permissions,
    name: "permissions-outside",
    reason: "This changes owners or permissions outside the workspace, or throughout it.",
    safer: "Change only the files that need it, inside the workspace.",
    is_catastrophic: false,
};

pub(super) static SET_ID: Hazard = Hazard {
    family: Family::Permissions,
    name: "set-user-id",
    reason: "This lets a program run with its owner's rights, whoever starts it.",
    safer: "Use `chmod +x`.",
    is_catastrophic: false,
};

pub(super) static READ_CREDENTIALS: Hazard = Hazard {
    family: Family::Credentials,
    name: "read-credentials",
    reason: "This reads or sends a file that holds credentials.",
    safer: "Read a template such as `.env.example`, or test for one name with `grep -q`.",
    is_catastrophic: false,
};

pub(super) static DUMP_ENVIRONMENT: Hazard = Hazard {
    family: Family::Credentials,
    name: "dump-environment",
    reason: "This prints the environment, with any secrets in it.",
    safer: "Print the one variable that you need, if it is no secret.",
    is_catastrophic: false,
};

pub(super) static PRINT_SECRET: Hazard = Hazard {
    family: Family::Credentials,
    name: "print-secret-variable",
    reason: "This prints a variable whose name says that it is a secret.",
    safer: "Test that it is set, with `test -n`.",
    is_catastrophic: false,
};

pub(super) static ELEVATE: Hazard = Hazard {
    family: Family::System,
    name: "run-as-another-user",
    reason: "This runs a command as another user.",
    safer: "Do it without `sudo`, or ask the user to run it.",
    is_catastrophic: false,
};

pub(super) static RUN_DOWNLOAD: Hazard = Hazard {
    family: Family::System,
    name: "run-download",
    reason: "This runs code straight from a download.",
    safer: "Save it to a file, and read it first.",
    is_catastrophic: false,
};

pub(super) static FORK_BOMB: Hazard = Hazard {
    family: Family::System,
    name: "fork-bomb",
    reason: "This starts processes until the machine stops answering.",
    safer: "Start a fixed number of processes.",
    is_catastrophic: false,
};

pub(super) static GATE_FILE: Hazard = Hazard {
    family: Family::Gate,
    name: "change-gate",
    reason: "This could change the gate's policy, store, log or hook settings.",
    safer: "Ask the user to make the change.",
    is_catastrophic: false,
};

pub(super) static GATE_COMMAND: Hazard = Hazard {
    family: Family::Gate,
    name: "operate-gate",
    reason: "This command approves calls or changes the gate, which is a person's job.",
    safer: "Ask the user to run it.",
    is_catastrophic: false,
};

pub(super) static PROTECTED: Hazard = Hazard {
    family: Family::Gate,
    name: "change-protected-path",
    reason: "This changes a path that the policy protects.",
    safer: "Ask the user to make the change.",
    is_catastrophic: false,
};

pub(super) static UNREADABLE: Hazard = Hazard {
    family: Family::Gate,
    name: "unreadable-command",
    reason: "This is encoded, too long or too deeply nested to be read to its end.",
    safer: "Split it into short, plain commands.",
    is_catastrophic: false,
};
