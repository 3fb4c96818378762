//! Publishing and withdrawing packages, in each ecosystem.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Publishing,
            name: "publish",
            reason: "It publishes a release that others will install, and that cannot be taken \
                     back.",
            safer: "Try it with `--dry-run` or only build the package, and let the user publish.",
            is_catastrophic: false,
        },
        commands: &[
            "npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|vsce|ovsx publish",
            "semantic-release|release-it|np !--version|--preview|--noop|-d",
            "cargo publish !-n",
            "cargo workspaces|ws publish",
            "cargo release -x|--execute",
            "twine upload",
            "uv|poetry|pdm|hatch|flit|rye|maturin publish|upload",
            "setup.py ... upload",
            "gem|nuget|choco push",
            "rake release",
            "dotnet nuget push",
            "mvn ... deploy|deploy:deploy*|release:perform",
            "gradle ... publish|*:publish|publishplugins|publish*repository|publishto*central",
            "gradle ... publishtosonatype|publishandrelease*",
            "sbt ... publish|publishsigned|+publish",
            "mix hex.publish",
            "rebar3 hex publish",
            "gleam publish",
            "dart|flutter pub publish",
            "pod trunk push",
            "cabal|stack|luarocks|conan|anaconda upload",
            "goreleaser release !--snapshot !--skip=*publish*",
            "docker|docker-compose|buildah|helm|oras|crane push !localhost:*|127.0.0.1:*",
            "docker image|manifest|compose push !localhost:*|127.0.0.1:*",
            "docker build|buildx --push",
            "ansible-galaxy collection publish",
            "publish-module",
            "gh|glab release create !-d|--draft",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Publishing,
            name: "unpublish",
            reason: "It withdraws a release or changes who controls it, which can break those who \
                     depend on it.",
            safer: "Publish a fixed version instead, or let the user withdraw it.",
            is_catastrophic: false,
        },
        commands: &[
            "npm|pnpm|yarn|vsce unpublish|deprecate",
            "npm|pnpm dist-tag|owner add|rm|remove",
            "npm access set|grant|revoke",
            "cargo|gem yank !--undo",
            "cargo|gem owner -a|--add|-r|--remove",
            "dotnet nuget delete",
            "nuget|crane|skopeo delete",
            "pod trunk delete|deprecate",
            "mix hex.retire",
        ],
    },
];
