//! The files and the variables that hold credentials, by their names.

use super::place::may_be;

/// Files that hold credentials wherever they are.
const FILES: &[&str] = &[
    ".env",
    ".env.local",
    ".env.production",
    ".envrc",
    ".dev.vars",
    ".netrc",
    "_netrc",
    ".pgpass",
    ".my.cnf",
    ".mylogin.cnf",
    ".git-credentials",
    ".pypirc",
    ".vault-token",
    ".vault_pass",
    ".s3cfg",
    ".boto",
    ".htpasswd",
    ".terraformrc",
    ".databrickscfg",
    ".dockercfg",
    ".secrets",
    ".credentials.json",
    "credentials.json",
    "credentials.toml",
    "credentials.tfrc.json",
    "application_default_credentials.json",
    "oauth_creds.json",
    "master.key",
];
/// Files that hold credentials in a home folder, and are mostly settings in a project.
const HOME_FILES: &[&str] = &[
    ".npmrc",
    ".yarnrc.yml",
    ".claude.json",
    ".bash_history",
    ".zsh_history",
];
/// A folder, and the files in it that hold credentials. With none listed, all of them do.
const FOLDERS: &[(&str, &[&str])] = &[
    (".ssh", &[]),
    (".gnupg", &[]),
    (".password-store", &[]),
    (".azure", &[]),
    ("Keychains", &[]),
    ("keyrings", &["login.keyring"]),
    (".aws", &["credentials", "sso", "cli"]),
    (".kube", &["config"]),
    (".docker", &["config.json"]),
    (".cargo", &["credentials"]),
    (".gem", &["credentials"]),
    (".m2", &["settings.xml"]),
    (".codex", &["auth.json"]),
    (".composer", &["auth.json"]),
    (".fly", &["config.yml"]),
    (
        "gcloud",
        &["credentials.db", "access_tokens.db", "legacy_credentials"],
    ),
    ("gh", &["hosts.yml"]),
    ("glab-cli", &["config.yml"]),
    ("doctl", &["config.yaml"]),
    ("rclone", &["rclone.conf"]),
    ("huggingface", &["token", "stored_tokens"]),
    ("age", &["keys.txt"]),
    ("etc", &["shadow", "gshadow", "master.passwd"]),
    ("ssl", &["private"]),
    ("kubernetes", &["admin.conf"]),
    ("k3s", &["k3s.yaml"]),
    ("run", &["secrets"]),
    ("Default", &["Login Data", "Cookies"]),
];
/// The folders that are worth taking whole.
const SECRET_FOLDERS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".kube",
    ".azure",
    ".password-store",
];
const PUBLIC_FILES: &[&str] = &[
    "config",
    "known_hosts",
    "known_hosts.old",
    "authorized_keys",
];
const TEMPLATE_WORDS: &[&str] = &[
    "example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
];
const SOURCE_EXTENSIONS: &[&str] = &[
    "pub", "md", "ts", "js", "mjs", "py", "go", "rs", "rb", "enc", "age", "gpg",
];
/// The words that mark a `.pem` or `.key` file as public.
const PUBLIC_WORDS: &[&str] = &[
    "pub",
    "public",
    "pubkey",
    "cert",
    "certs",
    "certificate",
    "crt",
    "csr",
    "ca",
    "cacert",
    "rootca",
    "chain",
    "fullchain",
    "bundle",
];
const DATA_EXTENSIONS: &[&str] = &[
    "json",
    "yaml",
    "yml",
    "toml",
    "txt",
    "ini",
    "csv",
    "tfvars",
    "properties",
];
/// The words that mark a variable as a secret.
const SECRET_WORDS: &[&str] = &[
    "secret",
    "secrets",
    "token",
    "password",
    "passwd",
    "pass",
    "passphrase",
    "apikey",
    "credentials",
    "pat",
    "dsn",
];
/// The last words of a variable that only says something about a secret.
const ABOUT_WORDS: &[&str] = &[
    "file", "path", "dir", "name", "id", "count", "limit", "length", "type", "url",
];

/// Whether the path is one with credentials. Names such as `a.key` are also those of fields and
/// settings, so they count only if `is_file` says that this is certainly a path.
pub(super) fn holds_secrets(names: &[&str], is_file: bool) -> bool {
    let [folders @ .., written] = names else {
        return false;
    };
    let name = written.to_ascii_lowercase();
    let words: Vec<&str> = name.split(['.', '-', '_']).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if has(TEMPLATE_WORDS) || SOURCE_EXTENSIONS.contains(&extension) {
        return false;
    }
    // `*`, `*.json` and `.[^.]*` are for ordinary files.
    let is_general = name.starts_with('*') || name.starts_with(".*") || name.starts_with(".[");
    let is_listed = |files: &[&str]| !is_general && files.iter().any(|file| may_be(&name, file));
    let is_in_home = matches!(folders, ["root"] | [.., "home" | "Users", _]);
    let is_ssh_key = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
        .iter()
        .any(|key| name.starts_with(key));
    if is_listed(FILES)
        || (is_in_home && is_listed(HOME_FILES))
        || is_ssh_key
        || name.starts_with(".env.")
        || SECRET_FOLDERS.contains(written)
        || is_in_secret_folder(names)
        || matches!(
            names,
            ["proc", _, "environ"] | [.., ".config", "gcloud" | "gh"]
        )
    {
        return true;
    }
    let is_data = DATA_EXTENSIONS.contains(&extension);
    is_file
        && match words.as_slice() {
            [.., "pem" | "key"] if !extension.is_empty() => {
                !has(PUBLIC_WORDS) || has(&["private", "privkey"])
            }
            [
                ..,
                "env" | "p12" | "pfx" | "p8" | "jks" | "keystore" | "ppk" | "kdbx" | "kubeconfig"
                | "token",
            ] if !extension.is_empty() => true,
            ["kubeconfig"] | ["", "env", ..] | ["ssh", "host", .., "key"] => true,
            ["secrets" | "credentials" | "token" | "serviceaccountkey", _]
            | [.., "credentials" | "key", _] => is_data,
            ["client", "secret", ..] | ["service", "account", ..] => extension == "json",
            _ => false,
        }
}

fn is_in_secret_folder(names: &[&str]) -> bool {
    let is_public = names.last().is_some_and(|name| PUBLIC_FILES.contains(name));
    names.windows(2).any(|pair| {
        let [folder, name] = pair else {
            return false;
        };
        match FOLDERS.iter().find(|(known, _)| known == folder) {
            Some((_, [])) => !is_public,
            Some((_, files)) if folder.starts_with('.') => {
                files.iter().any(|file| may_be(name, file))
            }
            Some((_, files)) => files.contains(name),
            None => false,
        }
    })
}

/// Whether a variable's name says that it holds a secret.
pub(super) fn is_secret_variable(name: &str) -> bool {
    // A script's own variables are in lower case, and `$token` or `$key` is mostly something else.
    if name.contains(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name.split('_').collect();
    match words.as_slice() {
        [
            "database" | "db" | "postgres" | "mongo" | "mongodb" | "redis",
            "url" | "uri",
        ] => true,
        ["pass"]
        | [.., "public" | "cache" | "publishable", "key"]
        | [.., "application", "credentials"] => false,
        [_, .., "key"] | ["pgpassword"] | ["mysql", "pwd"] => true,
        [.., last] if ABOUT_WORDS.contains(last) => false,
        words => words.iter().any(|word| SECRET_WORDS.contains(word)),
    }
}
