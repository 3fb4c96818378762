//! Containers, their volumes and virtual machines.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Containers,
            name: "delete-volumes",
            reason: "It deletes volumes, where containers keep their databases and uploads.",
            safer: "Stop the containers and keep their volumes, as `docker compose down` does \
                    without `-v`.",
            is_catastrophic: false,
        },
        commands: &[
            "docker volume rm|remove|prune",
            "docker compose down|rm -v|--volumes",
            "docker-compose down|rm -v|--volumes",
            "docker system reset",
            "docker rm -v|--volumes",
            "docker container rm|remove -v|--volumes",
            "supabase stop --no-backup",
            "ddev delete",
            "lando destroy",
            "sail down -v|--volumes",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Containers,
            name: "remove-many-containers",
            reason: "It removes or stops containers or images in bulk, including those of other \
                     projects.",
            safer: "List them first, and remove by name those that you made.",
            is_catastrophic: false,
        },
        commands: &[
            "docker system|container|network|pod prune",
            "docker image prune -a|--all",
            "docker rm|rmi|kill|stop ... ?",
            "docker container|image rm|remove|kill|stop ... ?",
            "docker rm|rmi|kill|stop -a|--all",
            // With no name of its own, it takes them all from `xargs`.
            "docker rm|rmi|kill|stop $",
            "docker container|image rm|remove|kill|stop $",
            "docker compose down --rmi=all",
            "docker-compose down --rmi=all",
            "crictl rm|rmi|rmp -a|--all",
            "docker pod rm|kill|stop -a|--all",
            "buildah rm|rmi|prune -a|--all",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Containers,
            name: "remove-deployment",
            reason: "It removes a deployed service, or a machine with its disk.",
            safer: "Stop it instead, or ask the user to remove it.",
            is_catastrophic: false,
        },
        commands: &[
            "docker stack|service|secret|node|machine rm|remove|down|reset",
            "docker swarm leave",
            "docker-machine rm",
            "vagrant destroy",
            "virsh destroy|undefine|vol-delete|vol-wipe|pool-delete|pool-destroy",
            "vboxmanage unregistervm --delete",
            "multipass|colima|limactl|lxc|incus|orb|orbctl delete|purge",
            "qm|pct destroy",
            "wsl --unregister",
        ],
    },
];
