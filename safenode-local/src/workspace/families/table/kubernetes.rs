//! Kubernetes, Helm and their kin.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Kubernetes,
            name: "delete-from-cluster",
            reason: "It deletes resources from a cluster, and their data may go with them.",
            safer: "See what would go with `--dry-run=client`, or use `kubectl rollout restart` \
                    for a restart.",
            is_catastrophic: false,
        },
        commands: &[
            // A controller replaces a single pod, and a job is meant to end.
            "kubectl delete !pod|pods|po|pod/*|pods/*|job|jobs|job/*",
            "kubectl delete --all|-A|--all-namespaces|-l|--selector|--field-selector|--force",
            "kubectl delete-project",
            "tool: ... kubectl|namespace delete",
            "tool: ... delete namespace",
            "tool: ... helm uninstall",
            "tool: ... uninstall helm",
            "kubectl replace --force",
            "kubectl apply --prune|--force",
            "helm uninstall|delete|del|un",
            "helmfile destroy|delete",
            "skaffold|kapp|kpt|ko delete|destroy",
            "argocd app|appset|proj|cluster delete|rm",
            "argocd app sync --prune",
            "flux uninstall|delete",
            "tilt|devspace|garden down|purge|cleanup",
            "kn|tkn ... delete",
            "istioctl|linkerd|cilium uninstall",
            "velero ... delete|uninstall",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Kubernetes,
            name: "take-workload-down",
            reason: "It takes running workloads out of service.",
            safer: "Show the user the command, and let them choose the time.",
            is_catastrophic: false,
        },
        commands: &[
            "kubectl drain|cordon",
            "kubectl adm drain|cordon",
            "kubectl scale --replicas=0",
            "kubectl taint ... *:noexecute",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Kubernetes,
            name: "delete-cluster",
            reason: "It deletes or resets a cluster or its nodes.",
            safer: "Leave the cluster running, or ask the user to remove it.",
            is_catastrophic: false,
        },
        commands: &[
            "eksctl|kops|kind|minikube|clusterctl delete",
            "k3d cluster|node delete|rm",
            "kubeadm|talosctl|k0s|microk8s reset",
            "k3s-uninstall.sh|k3s-killall.sh|rke2-uninstall.sh",
        ],
    },
];
