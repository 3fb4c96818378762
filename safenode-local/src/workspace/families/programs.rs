//! What holds for programs of every family: their other names, launchers and dry runs.

use super::arguments::Arguments;
use super::pattern;
use crate::shell::program_name;

/// The name that the table uses, and the other programs that take the same commands.
const ALIASES: &[(&str, &str)] = &[
    ("aws", "awslocal|awscli|aws2|aws-cli"),
    ("cdk", "aws-cdk|cdktf|cdklocal"),
    ("django-admin", "manage.py|django|django-admin.py"),
    ("docker", "podman|nerdctl|finch"),
    ("docker-compose", "podman-compose"),
    ("firebase", "firebase-tools"),
    ("fly", "flyctl"),
    ("git", "hub"),
    ("gradle", "gradlew|gradlew.bat"),
    ("kubectl", "oc|k|kubecolor|microk8s.kubectl"),
    ("mongosh", "mongo"),
    ("mvn", "mvnw|mvnw.cmd|mvnd"),
    ("netlify", "netlify-cli|ntl"),
    ("redis-cli", "valkey-cli|keydb-cli|iredis"),
    ("sequelize", "sequelize-cli"),
    ("serverless", "sls"),
    ("terraform", "tofu|opentofu|terragrunt|tf|tflocal"),
    ("typeorm", "typeorm-ts-node-*"),
    ("vault", "bao"),
];

/// Commands whose next operand is a program to start.
const LAUNCHERS: &[&str] = &[
    "npx|pnpx|bunx|uvx|corepack|pnpm|yarn|bun|dotenv|dotenv-cli|env-cmd|cross-env",
    "npm|pnpm|yarn|bun exec|dlx|x",
    "yarn workspace *",
    "yarn workspaces foreach",
    "python|python2*|python3*|py|php|ruby|node|sail|spring|symfony|lando|ddev",
    "bundle|composer|asdf|rbenv|pyenv|mise|ddev exec",
    "uv|poetry|pipenv|pdm|hatch|rye|pixi|pipx|conda|mamba|micromamba run",
    "uv|dotnet tool run",
    "heroku|railway|doppler|op|infisical|dotenvx|devbox|foreman|terramate run",
    "aws-vault|chamber exec *",
    "kubectl exec|rsh *",
    "docker|docker-compose exec|run *",
    // An image is often named after the program that it runs.
    "docker run",
    "docker compose|container exec|run *",
    "k3s|k0s|microk8s|minikube",
];

/// Flags that make any program only say what it would do.
const REHEARSALS: &[&str] = &[
    "* --help|--generate-cli-skeleton",
    "* --dry-run|--dryrun|--whatif|--what-if|--pretend !--dry-run|--dryrun=false|none|0|no",
];

/// The name that the table has for a program, given as `./gradlew`, `prisma@6` or `helm:3`.
pub(super) fn usual_name(word: &str) -> String {
    let file_name = program_name(word);
    let name = file_name.split(['@', ':']).next().unwrap_or_default();
    // Kafka's tools have this ending in some packages only.
    let name = name
        .strip_suffix(".sh")
        .filter(|stem| stem.starts_with("kafka-"))
        .unwrap_or(name);
    for (usual, others) in ALIASES {
        if pattern::is_any(others, name) {
            return (*usual).to_owned();
        }
    }
    name.to_owned()
}

/// Whether the command only asks for help or for a dry run.
pub(super) fn is_rehearsal(command: &Arguments<'_>) -> bool {
    let starts_with_help = command
        .words
        .first()
        .is_some_and(|word| word.text == "help");
    // Before another word, `-h` often names a host. To `shutdown` it means "halt".
    let ends_with_help = command.words.last().is_some_and(|word| word.text == "-h")
        && !pattern::is_any("shutdown|halt|poweroff|reboot", command.program);
    starts_with_help || ends_with_help || pattern::any_matches(REHEARSALS, command)
}

/// The places among a launcher's words where the program that it starts may stand, in order.
pub(super) fn launched(command: &Arguments<'_>) -> Vec<usize> {
    let mut starts = Vec::new();
    for launcher in LAUNCHERS {
        let places = pattern::places_after(launcher, command);
        for (operand, is_reached) in command.operands.iter().zip(places) {
            if is_reached {
                starts.push(operand.index);
            }
        }
    }
    starts.sort_unstable();
    starts.dedup();
    // In `python -m pytest -k reboot`, all that follows the module is its own.
    if command.program.starts_with("py")
        && let Some(flag) = command.words.iter().position(|word| word.text == "-m")
    {
        starts.retain(|start| *start <= flag + 1);
    }
    starts
}
