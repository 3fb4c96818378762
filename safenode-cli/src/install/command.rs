//! The command line that a host runs.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use safenode_local::PolicyFile;
use safenode_sdk::redact::Redactor;

use crate::hook::{self, Host};
use crate::policies;

/// The hook's options that name a file or a folder.
const PATH_OPTIONS: &[&str] = &["--policy", "--log", "--store", "--workspace", "--protect"];
/// How much longer than its own deadline the host waits for the hook.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(15);

#[derive(Parser)]
#[command(name = "safenode hook", no_binary_name = true)]
struct HookLine {
    #[command(flatten)]
    args: hook::Args,
}

pub struct HookCommand {
    /// The text for a shell.
    pub line: String,
    pub timeout: Duration,
}

impl HookCommand {
    /// Fails if the hook would not start with these options, since it would then block every call.
    pub fn new(
        host: Host,
        settings: &Path,
        policies: &[String],
        options: &[String],
    ) -> Result<Self> {
        // The hook could not tell by its name a file that was chosen, moved or linked to.
        let settings = absolute(settings)?;
        let mut given = vec!["--host", host.name(), "--protect", &settings];
        for policy in policies {
            given.extend(["--policy", policy]);
        }
        for option in options {
            match option.split_once('=') {
                Some((name, value)) if PATH_OPTIONS.contains(&name) => given.extend([name, value]),
                _ => given.push(option),
            }
        }
        let parsed = HookLine::try_parse_from(&given).map_err(|error| {
            let message = error.to_string();
            let problem = message.lines().next().unwrap_or_default();
            anyhow!("the hook would not start: {problem}")
        })?;

        let mut words = vec![quote(&absolute(&std::env::current_exe()?)?)?, "hook".into()];
        let mut option = "";
        for word in given {
            words.push(quote(&settle(option, word)?)?);
            option = word;
        }
        let line = words.join(" ");
        ensure!(
            host != Host::Cursor || !(line.contains("//") || line.contains("/*")),
            "Cursor takes `//` and `/*` for comments even inside a command; give a URL in the \
             environment instead"
        );
        Ok(Self {
            line,
            timeout: parsed.args.deadline.saturating_add(TIMEOUT_MARGIN),
        })
    }
}

/// Whether `line` runs `safenode hook` with arguments that start with `arguments`.
pub fn runs_hook(line: &str, arguments: &str) -> bool {
    let Some((program, _)) = line.split_once(&format!(" hook {arguments}")) else {
        return false;
    };
    let name = Path::new(program.trim_matches(['\'', '"'])).file_stem();
    let this = std::env::current_exe().unwrap_or_default();
    name.is_some_and(|name| name == "safenode" || Some(name) == this.file_stem())
}

/// Whether `line` is one that `install` wrote for this host. If anything stands before the program,
/// such as a variable or another command, the line is the user's own.
pub fn is_installed(line: &str, host: Host) -> bool {
    let arguments = format!("--host {} ", host.name());
    let Some((program, _)) = line.split_once(&format!(" hook {arguments}")) else {
        return false;
    };
    let unquoted = program.trim_matches('\'').replace("$''", "$");
    let unquoted = unquoted.replace(r"'\''", "'");
    runs_hook(line, &arguments) && quote(&unquoted).is_ok_and(|word| word == program)
}

/// The value of `option` as it must be written to work from any folder.
fn settle(option: &str, value: &str) -> Result<String> {
    if option == "--store" && (value == "memory" || value.contains("://")) {
        let spans = Redactor::new().scan_text(value);
        if spans.iter().any(|span| span.kind.is_credential()) {
            bail!("--store holds a password, which settings must not; set SAFENODE_STORE instead");
        }
        return Ok(value.to_owned());
    }
    if !PATH_OPTIONS.contains(&option) {
        return Ok(value.to_owned());
    }
    let path = Path::new(value);
    if option == "--policy" {
        policies::print_lints(path, &PolicyFile::load(path)?);
    }
    absolute(path)
}

fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = path.to_str().context("a path is not UTF-8 text")?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
}

fn quote(word: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-:".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return Ok(word.to_owned());
    }
    ensure!(
        cfg!(unix),
        "`{word}` needs quotes, which each shell on Windows reads in its own way; use plain names"
    );
    // Gemini CLI replaces `$NAME` before any shell sees it, so the quotes close after each `$`.
    let inside = word.replace('\'', r"'\''").replace('$', "$''");
    Ok(format!("'{inside}'"))
}
