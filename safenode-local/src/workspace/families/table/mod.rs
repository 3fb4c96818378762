//! The destructive commands, one file to a family.
//!
//! To cover another command, add a row to the hazard that describes it, in the notation of
//! [`pattern`](super::pattern), and a line to `tests/stopped.txt`. The first row to match wins.

mod cloud;
mod containers;
mod credentials;
pub(super) mod databases;
mod disks;
mod files;
mod git;
mod infrastructure;
mod kubernetes;
mod permissions;
mod publishing;
mod system;

use super::Hazard;

/// A hazard, and the commands that have it.
pub(super) struct Entry {
    pub hazard: Hazard,
    pub commands: &'static [&'static str],
}

/// Words that a row can name together, as `<name>`.
pub(super) struct List {
    pub name: &'static str,
    pub words: &'static [&'static str],
}

/// The cloud's rows are the broadest, so they come last.
pub(super) static FAMILIES: &[&[Entry]] = &[
    disks::ENTRIES,
    git::ENTRIES,
    databases::ENTRIES,
    kubernetes::ENTRIES,
    infrastructure::ENTRIES,
    containers::ENTRIES,
    system::ENTRIES,
    publishing::ENTRIES,
    credentials::ENTRIES,
    permissions::ENTRIES,
    files::ENTRIES,
    cloud::ENTRIES,
];

pub(super) static LISTS: &[List] = &[
    List {
        name: "disk",
        words: &[
            "/dev/sd*|/dev/hd*|/dev/vd*|/dev/xvd*|/dev/nvme*|/dev/mmcblk*|/dev/disk*|/dev/rdisk*",
            "/dev/md*|/dev/dm-*|/dev/mapper/*|/dev/vg*|/dev/da*|/dev/ada*|*physicaldrive*",
        ],
    },
    List {
        name: "shared-branch",
        words: &[
            "main|master|trunk|develop|development|dev|staging|stable|prod|production|release",
            "release/*|*:main|*:master|*:develop|*:production|*:release/*",
            "*heads/main|*heads/master",
        ],
    },
    // What `git checkout` is given when it is given a path, and not a branch.
    List {
        name: "path",
        words: &[
            ".|..|./*|../*|*/|:/*|.*|src|lib|makefile|dockerfile|*.lock|*.json|*.toml|*.yml|*.yaml",
            "*.rs|*.go|*.py|*.js|*.jsx|*.ts|*.tsx|*.rb|*.java|*.kt|*.c|*.h|*.cpp|*.cs",
            "*.md|*.txt|*.html|*.css|*.scss|*.vue|*.sh|*.sql|*.xml|*.tf|*.mod|*.sum|*.php|*.swift",
        ],
    },
    List {
        name: "delete",
        words: &["delete|destroy|remove|rm|del|terminate|purge|delete-*|*-delete"],
    },
    List {
        name: "read",
        words: &["list|ls|describe|show|get|help"],
    },
    List {
        name: "git-host",
        words: &["*api.github.com/*|*/api/v4/projects/*|*api.bitbucket.org/*"],
    },
    List {
        name: "search-engine",
        words: &["*:9200/*|*:9243/*|*.es.amazonaws.com/*|*:6333/collections/*|*:5984/*"],
    },
    List {
        name: "cloud-api",
        words: &[
            "*.googleapis.com/*|*.amazonaws.com/*|*management.azure.com/*|*api.cloudflare.com/*",
            "*api.digitalocean.com/*|*api.heroku.com/*|*api.vercel.com/*|*api.netlify.com/*",
            "*api.hetzner.cloud/*|*api.linode.com/*|*api.vultr.com/*|*api.machines.dev/*",
            "*api.render.com/*|*api.supabase.com/*|*.neon.tech/api/*|*api.stripe.com/*",
            "*.firebaseio.com/*",
        ],
    },
];
