//! Secrets given to a command: `--password …`, `curl -u user:…`, `mysql -p…`.

use std::ops::Range;

use crate::names::{self, Field};
use crate::text::{Text, is_blank, is_quote, is_token};

use super::value::{self, Syntax};

/// What the word after a flag is.
pub enum Argument {
    Secret(Field),
    /// `user:password`
    Login,
}

/// Short flags that take a password, and the words of a command in which they do.
const SHORT_FLAGS: &[(&str, &[&str])] = &[
    (
        "-p",
        &[
            "sshpass",
            "login",
            "twine",
            "mongo",
            "mongosh",
            "mongodump",
            "mongorestore",
            "cqlsh",
            "cypher-shell",
        ],
    ),
    (
        "-P",
        &[
            "sqlcmd",
            "bcp",
            "mosquitto_pub",
            "mosquitto_sub",
            "zip",
            "unzip",
            "ipmitool",
        ],
    ),
    ("-a", &["redis-cli", "valkey-cli"]),
    ("-w", &["ldapsearch", "ldapadd", "ldapmodify"]),
    ("-b", &["curl"]),
];
const LOGIN_COMMANDS: &[&str] = &["curl", "http", "https", "xh"];

fn runs<'a>(mut earlier: impl Iterator<Item = &'a str>, commands: &[&str]) -> bool {
    earlier.any(|word| commands.contains(&word.rsplit('/').next().unwrap_or(word)))
}

/// Whether the command made of the `earlier` words reads `-psecret`.
pub fn takes_glued_password<'a>(earlier: impl Iterator<Item = &'a str>) -> bool {
    runs(
        earlier,
        &[
            "mysql",
            "mysqldump",
            "mysqladmin",
            "mariadb",
            "mariadb-dump",
            "sshpass",
            "7z",
        ],
    )
}

pub fn argument<'a, Words: DoubleEndedIterator<Item = &'a str>>(
    flag: &str,
    earlier: impl Fn() -> Words,
) -> Option<Argument> {
    let is_login = matches!(flag, "--user" | "--proxy-user" | "-U" | "-a" | "--auth")
        || flag.len() <= 5 && flag.ends_with('u');
    if is_login && runs(earlier(), LOGIN_COMMANDS) {
        return Some(Argument::Login);
    }
    if flag.len() > 2 {
        let negated =
            flag.starts_with("--no-") || flag.starts_with("--ask-") || flag.starts_with("--with-");
        return names::classify(flag)
            .filter(|field| field.is_secret() && !negated)
            .map(Argument::Secret);
    }
    let (_, commands) = SHORT_FLAGS.iter().find(|(short, _)| *short == flag)?;
    // In `sshpass -p … ssh -p 22`, the second `-p` is a port.
    let own_words = earlier()
        .rev()
        .take_while(|word| !matches!(*word, "ssh" | "scp" | "sftp"));
    runs(own_words, commands).then_some(Argument::Secret(if flag == "-b" {
        Field::Cookie
    } else {
        Field::Password
    }))
}

/// `start` is the first dash of what may be a flag.
pub fn secret(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    if !is_blank(text.before(start)) && !is_quote(text.before(start)) && start > 0 {
        return None;
    }
    let earlier = || {
        let command = text.run_back(start, 256, |byte| !matches!(byte, b';' | b'|' | b'&'));
        let words = text
            .bytes(command..start)
            .split(|byte| b" \t\n\"'`(".contains(byte));
        words.filter_map(|word| str::from_utf8(word).ok())
    };
    if text.has(start, "-p") && text.at(start + 2) > b' ' && takes_glued_password(earlier()) {
        return value::read(text, start + 2, Field::Password, Syntax::Tight);
    }
    if text.has(start, "--password-stdin")
        || text.has(start, "--with-token")
        || text.has(start, "-S ") && text.behind(start, 5) == b"sudo "
    {
        return piped_in(text, start);
    }
    let glued_login = text.has(start, "-u") && text.at(start + 2) > b' ';
    let end = if glued_login {
        start + 2
    } else {
        text.run(start, 48, is_token)
    };
    // The flag may be an item of a list written out: `["--token", "…"]`.
    let listed = is_quote(text.at(end)) && text.at(end + 1) == b',';
    let next = text.run(end + if listed { 2 } else { 0 }, 8, |byte| {
        is_blank(byte) || byte == b'='
    });
    if next == end && !glued_login || text.at(next) == b'-' {
        return None;
    }
    match argument(text.str(start..end), earlier)? {
        // "pass the --token flag" names no token.
        Argument::Secret(Field::Password) if !is_about_flag(text, next) => {
            value::read(text, next, Field::Password, Syntax::Tight)
        }
        Argument::Secret(field) => value::read(text, next, field, Syntax::Prose).or_else(|| {
            value::read(text, next, field, Syntax::Tight)
                .filter(|found| found.len() >= 10 || field == Field::Code)
        }),
        Argument::Login => login_password(text, next),
    }
}

/// The word in `echo … | docker login --password-stdin`.
fn piped_in(text: Text<'_>, flag: usize) -> Option<Range<usize>> {
    let pipe = text
        .run_back(flag, 200, |byte| !matches!(byte, b'|' | b';' | b'\n'))
        .checked_sub(1)
        .filter(|at| text.at(*at) == b'|')?;
    let word = text.run_back(text.run_back(pipe, 4, is_blank), 256, |byte| byte > b' ');
    let is_echoed = text.behind(word, 5) == b"echo " || text.behind(word, 3) == b"-n ";
    is_echoed
        .then(|| value::read(text, word, Field::Password, Syntax::Tight))
        .flatten()
}

fn is_about_flag(text: Text<'_>, next: usize) -> bool {
    let word =
        text.str(next..text.run(next, 12, |byte| byte > b' ' && byte != b'.' && byte != b','));
    matches!(
        word,
        "flag"
            | "option"
            | "argument"
            | "is"
            | "to"
            | "and"
            | "or"
            | "for"
            | "if"
            | "when"
            | "PASSWORD"
    )
}

fn login_password(text: Text<'_>, start: usize) -> Option<Range<usize>> {
    let quote = Some(text.at(start)).filter(|byte| is_quote(*byte));
    let user = start + usize::from(quote.is_some());
    let redacted = crate::kind::placeholder_len(text.ahead(user, 64)).unwrap_or(0);
    let colon = text.run(user + redacted, 128, |byte| {
        byte > b' ' && byte != b':' && !is_quote(byte)
    });
    if text.at(colon) != b':' || text.has(colon, "://") {
        return None;
    }
    let end = quote.map(|quote| text.run(colon, 256, |byte| byte != quote && byte != b'\n'));
    match end.filter(|end| Some(text.at(*end)) == quote) {
        Some(end) => value::literal_part(text, colon + 1..end),
        None => value::read(text, colon + 1, Field::Password, Syntax::Tight),
    }
}
