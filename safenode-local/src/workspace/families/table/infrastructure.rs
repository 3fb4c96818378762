//! Infrastructure as code.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::Infrastructure,
            name: "destroy-infrastructure",
            reason: "It tears down real infrastructure, with the data in it.",
            safer: "Show the user a plan, such as `terraform plan -destroy`, and let them run it.",
            is_catastrophic: false,
        },
        commands: &[
            "terraform destroy|destroy-all",
            "terraform apply --destroy",
            "terraform run-all|run|stack ... destroy",
            "pulumi destroy|down|dn !--preview-only",
            "cdk|alchemy destroy",
            "serverless|sst remove",
            "sam|amplify|copilot|chalice delete",
            "copilot app|env|svc delete",
            "ampx sandbox delete",
            "azd down",
            "zappa undeploy",
            "nomad stop",
            "nomad job stop",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Infrastructure,
            name: "apply-infrastructure",
            reason: "It changes real infrastructure, and may replace or delete parts of it.",
            safer: "Show the user a plan, such as `terraform plan` or `pulumi preview`, and let \
                    them apply it.",
            is_catastrophic: false,
        },
        commands: &[
            "terraform apply|apply-all",
            "terraform run-all|run|stack ... apply",
            "pulumi up|update -y|--yes|-f|--skip-preview",
            "cdk deploy --require-approval=never",
            "cdk deploy --auto-approve",
            "ansible ~state=absent|rm-rf !-C|--check",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::Infrastructure,
            name: "change-state",
            reason: "It changes the record of what is deployed, so later runs may orphan or \
                     recreate resources.",
            safer: "Use a `moved` or `removed` block, which shows in a plan, or ask the user.",
            is_catastrophic: false,
        },
        commands: &[
            "terraform state rm|mv|push|replace-provider",
            "terraform workspace delete",
            "terraform force-unlock|taint",
            "pulumi stack rm|remove",
            "pulumi state delete|remove|unprotect",
        ],
    },
];
