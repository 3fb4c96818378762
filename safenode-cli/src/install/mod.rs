//! `safenode install`: adds the hook to a coding agent's settings.

mod command;
mod layout;
mod settings;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use safenode_sdk::redact::{Redactor, printable};
use similar::TextDiff;

use self::command::HookCommand;
use self::settings::Settings;
use crate::hook::Host;
use crate::{input, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The coding agent
    #[arg(ignore_case = true)]
    host: Host,
    /// A policy file for the hook
    #[arg(long, value_name = "FILE", required_unless_present_any = ["remove", "hook_options"])]
    policy: Vec<String>,
    /// Change your own settings, for every project [default: the settings in this folder]
    #[arg(long)]
    user: bool,
    /// Change this settings file
    #[arg(long, value_name = "FILE", conflicts_with = "user")]
    settings: Option<PathBuf>,
    /// Print the change, and do not make it
    #[arg(long)]
    dry_run: bool,
    /// Take the hook out again
    #[arg(long, conflicts_with_all = ["policy", "hook_options"])]
    remove: bool,
    /// More options for `safenode hook`, such as --log FILE
    #[arg(last = true)]
    hook_options: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    let path = match &args.settings {
        Some(path) => path.clone(),
        None => layout::settings_file(args.host, args.user)?,
    };
    let path = std::path::absolute(path)?;
    let mut command = None;
    if !args.remove {
        command = Some(HookCommand::new(
            args.host,
            &path,
            &args.policy,
            &args.hook_options,
        )?);
    }
    let shown = path.display().to_string();
    let unchanged = || format!("{shown} was left as it is");
    let old = read(&path).with_context(unchanged)?;
    let new = edit(args.host, &old, command.as_ref()).with_context(unchanged)?;

    let mut out = io::stdout().lock();
    let shown = printable(&shown);
    if new == old {
        writeln!(out, "{shown} needs no change.")?;
    } else if args.dry_run {
        print_change(&shown, &old, &new, &mut out)?;
    } else {
        write(&path, &new).with_context(unchanged)?;
        if args.remove {
            writeln!(out, "The hook is no longer in {shown}.")?;
        } else {
            writeln!(out, "The hook is in {shown}.")?;
            writeln!(out, "{}", layout::next_step(args.host))?;
        }
    }
    Ok(0)
}

fn read(path: &Path) -> Result<String> {
    if !path.try_exists()? {
        return Ok(String::new());
    }
    String::from_utf8(input::read_whole(Some(path))?).context("it is not UTF-8 text")
}

/// The settings with the hook as `command`, or without the hook.
fn edit(host: Host, old: &str, command: Option<&HookCommand>) -> Result<String> {
    let settings = Settings::parse(host, old)?;
    let Some(command) = command else {
        settings.remove_hook();
        return Ok(settings.to_string());
    };
    settings.add_hook(command)?;
    for warning in settings.warnings() {
        terminal::note(warning);
    }
    Ok(settings.to_string())
}

fn print_change(name: &str, old: &str, new: &str, out: &mut impl Write) -> io::Result<()> {
    let diff = TextDiff::from_lines(old, new);
    let diff = diff.unified_diff().header(name, name).to_string();
    // The lines around the change may hold the user's keys.
    for line in Redactor::new().redact_text(&diff).value.lines() {
        let parts: Vec<_> = line.split('\t').map(printable).collect();
        writeln!(out, "{}", parts.join("\t"))?;
    }
    Ok(())
}

/// Replaces the file in one step. A link to it stays a link, and it keeps its permissions.
fn write(path: &Path, text: &str) -> Result<()> {
    let target = match fs::canonicalize(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => path.to_owned(),
        target => target?,
    };
    let folder = target.parent().context("it is not a file")?;
    fs::create_dir_all(folder)?;
    // Made as any new file is, and not for its owner alone as a temporary one would be.
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(old) = fs::metadata(&target) {
        anyhow::ensure!(!old.permissions().readonly(), "it is read-only");
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}
