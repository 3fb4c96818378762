//! Who may use an account or a resource. A file's mode and owner are judged by its path.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Permissions,
            name: "open-to-public",
            reason: "It lets anyone on the internet reach something that was private.",
            safer: "Give access to the one account or address that needs it.",
            is_catastrophic: false,
        },
        commands: &[
            "gh repo edit --visibility",
            "aws s3|s3api --acl=public-*",
            "aws ec2 authorize-security-group-ingress ~0.0.0.0/0",
            "gsutil iam|acl ch ~allusers !-d",
            "gcloud ... add-iam-policy-binding --member=allusers|allauthenticatedusers",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Permissions,
            name: "change-access",
            reason: "It gives someone full control, or takes access away from those who have it.",
            safer: "Tell the user which right is needed, and let them grant it.",
            is_catastrophic: false,
        },
        commands: &[
            "aws iam attach-* ~administratoraccess",
            "aws iam detach-* !help",
            "aws iam put-*-policy|update-assume-role-policy !help",
            "aws s3api put-bucket-policy|put-bucket-acl !help",
            "gcloud ... set-iam-policy|remove-iam-policy-binding",
            "gcloud ... add-iam-policy-binding --role=roles/owner",
            "kubectl create clusterrolebinding --clusterrole=cluster-admin",
            "usermod -G|--groups=*sudo*|*wheel*|*root*|*docker*",
            "visudo !-c|--check",
            "az role assignment create --role=owner|contributor",
            "setcap * !-v|-r",
            "gpasswd|adduser ... sudo|wheel|root|docker",
        ],
    },
];
