//! Knows which flags of which commands take a secret, whether the command is a line of text or a
//! list of arguments.

use crate::names::{self, Field};

/// Short flags that take a secret, and the words of a command in which they do.
#[rustfmt::skip]
const SHORT_FLAGS: &[(&str, Field, &[&str])] = &[
    ("-p", Field::Password, &["sshpass", "login", "twine", "mongo", "mongosh", "mongodump",
                              "mongorestore", "cqlsh", "cypher-shell", "useradd", "usermod",
                              "unlock-keychain", "create-keychain", "evil-winrm"]),
    ("-P", Field::Password, &["sqlcmd", "bcp", "mosquitto_pub", "mosquitto_sub", "zip", "unzip",
                              "ipmitool"]),
    ("-a", Field::Password, &["redis-cli", "valkey-cli"]),
    ("-w", Field::Password, &["ldapsearch", "ldapadd", "ldapmodify"]),
    ("-N", Field::Password, &["ssh-keygen"]),
    ("-k", Field::Password, &["enc"]),
    ("-b", Field::Cookie,   &["curl"]),
];

/// Commands that read `-psecret`.
#[rustfmt::skip]
const GLUED_PASSWORD_COMMANDS: &[&str] = &[
    "mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump", "sshpass", "7z", "7za", "rar",
    "unrar", "mysqlimport", "mysqlcheck", "mysqlpump", "mysqlsh",
];

/// Commands that read `user:password` after a flag.
const LOGIN_COMMANDS: &[&str] = &["curl", "http", "https", "xh"];

/// Commands that read `user/password@host`.
pub const ORACLE_TOOLS: &[&str] = &["sqlplus", "sqlldr", "sqlcl", "expdp", "impdp", "rman"];

/// Commands that read `user%password` after `-U`.
const SAMBA_COMMANDS: &[&str] = &["smbclient", "rpcclient", "smbcacls", "net"];

/// The longest cluster of short flags that may end in `u`, such as `-sSLu`.
const MAX_CLUSTER_LEN: usize = 5;

/// How switches start, which name a secret and take none: `--no-password`.
const SWITCH_PREFIXES: &[&str] = &["--no-", "--ask-", "--with-"];

/// What the word after a flag is.
#[derive(Debug, PartialEq, Eq)]
pub enum Argument {
    Secret(Field),
    /// `user:password`
    Login,
    /// `user%password`
    SambaLogin,
}

/// Whether the command made of `earlier_words` reads `-psecret`.
pub fn takes_glued_password<'a>(earlier_words: impl Iterator<Item = &'a str>) -> bool {
    runs_any(earlier_words, GLUED_PASSWORD_COMMANDS)
}

pub fn may_take_password_last(tool: &str) -> bool {
    matches!(
        tool,
        "htpasswd" | "mosquitto_passwd" | "mkpasswd" | "passwd" | "rabbitmqctl" | "mysqladmin"
    )
}

/// Whether the last of `arguments` is a password.
pub fn takes_password_last(tool: &str, arguments: &[&str]) -> bool {
    let has_flag = |letter: char| {
        let mut flags = arguments.iter().filter_map(|word| word.strip_prefix('-'));
        flags.any(|letters| !letters.starts_with('-') && letters.contains(letter))
    };
    match (tool, arguments) {
        (_, [.., last]) if last.starts_with('-') => false,
        ("htpasswd" | "mosquitto_passwd", [_, _, _, ..]) => has_flag('b'),
        ("mkpasswd", [.., "-m" | "-S" | "-salt" | "-in" | "-l", _]) => false,
        ("mkpasswd", [_, ..]) => true,
        (
            "rabbitmqctl",
            [
                ..,
                "add_user" | "change_password" | "authenticate_user",
                _,
                _,
            ],
        ) => true,
        ("mysqladmin", [.., "password", _]) => true,
        _ => false,
    }
}

/// What `flag` takes, in the command whose words so far `earlier_words` gives.
pub fn argument_of<'a, Words>(flag: &str, earlier_words: impl Fn() -> Words) -> Option<Argument>
where
    Words: DoubleEndedIterator<Item = &'a str>,
{
    if is_login_flag(flag) && runs_any(earlier_words(), LOGIN_COMMANDS) {
        return Some(Argument::Login);
    }

    if flag == "-U" && runs_any(earlier_words(), SAMBA_COMMANDS) {
        return Some(Argument::SambaLogin);
    }

    let is_long_flag = flag.len() > "-p".len();
    if is_long_flag {
        let field = names::classify(flag)?;
        let is_switch = SWITCH_PREFIXES
            .iter()
            .any(|prefix| flag.starts_with(prefix));
        return (field.may_be_secret() && !is_switch).then_some(Argument::Secret(field));
    }

    let (_, field, commands) = SHORT_FLAGS.iter().find(|(short, ..)| *short == flag)?;
    // In `sshpass -p … ssh -p 22`, the second `-p` is a port.
    let own_words = earlier_words()
        .rev()
        .take_while(|word| !matches!(*word, "ssh" | "scp" | "sftp"));
    runs_any(own_words, commands).then_some(Argument::Secret(*field))
}

fn is_login_flag(flag: &str) -> bool {
    let ends_in_u = flag.len() <= MAX_CLUSTER_LEN && flag.ends_with('u');
    ends_in_u || matches!(flag, "--user" | "--proxy-user" | "-U" | "-a" | "--auth")
}

/// Whether one of `words` is one of `commands`, with or without a folder before it.
pub fn runs_any<'a>(words: impl Iterator<Item = &'a str>, commands: &[&str]) -> bool {
    for word in words {
        let file_name = word.rsplit('/').next().unwrap_or(word);
        if commands.contains(&file_name) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_flag_means_what_its_command_says() {
        let password = Some(Argument::Secret(Field::Password));
        assert_eq!(argument_of("-p", || "/bin/sshpass".split(' ')), password);
        assert_eq!(argument_of("-p", || "sshpass -e ssh".split(' ')), None);
        assert_eq!(argument_of("-p", || "mkdir".split(' ')), None);
    }

    #[test]
    fn a_switch_takes_no_secret() {
        assert_eq!(argument_of("--no-password", || "psql".split(' ')), None);
    }
}
