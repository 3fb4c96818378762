//! `safenode init`

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use safenode_local::{ToolPolicy, ToolPolicyBuilder};
use safenode_sdk::log::{Entry, Record};
use safenode_sdk::{Cause, Decision, Glob, Tier};

use crate::{log, terminal};

const APPROVAL_TIERS: [Tier; 2] = [Tier::Delete, Tier::Payment];
const MOST_TOOLS: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// Allow only the tools that a policy let through in this decision log, with their tiers pinned
    #[arg(long, value_name = "LOG")]
    from: Option<PathBuf>,
    /// Print a commented TOML policy with tests, instead of JSON
    #[arg(long, conflicts_with = "from", ignore_case = true)]
    preset: Option<Preset>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// For a coding agent, with a shell and file tools
    Coding,
    /// For an agent that answers customers, with refunds, mail and SQL
    Support,
}

/// What a log shows of the tools in it.
struct Survey {
    /// By qualified name, in lower case.
    tools: BTreeMap<String, Seen>,
    approval_tiers: BTreeSet<Tier>,
    has_format_1: bool,
}

struct Seen {
    name: String,
    tier: Option<Tier>,
    has_passed: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    if let Some(preset) = args.preset {
        let text = match preset {
            Preset::Coding => include_str!("presets/coding.toml"),
            Preset::Support => include_str!("presets/support.toml"),
        };
        io::stdout().write_all(text.as_bytes())?;
        return Ok(0);
    }
    let policy = match &args.from {
        Some(log) => from_log(log)?,
        None => ToolPolicy::builder()
            .deny(["*_admin", "drop_*"])
            .approval_tiers(APPROVAL_TIERS),
    };
    writeln!(io::stdout(), "{}", policy.to_json())?;
    Ok(0)
}

fn from_log(path: &Path) -> Result<ToolPolicyBuilder> {
    let mut survey = Survey {
        tools: BTreeMap::new(),
        approval_tiers: BTreeSet::from(APPROVAL_TIERS),
        has_format_1: false,
    };
    log::each_entry(path, |entry| match entry {
        Entry::Decision(record) => survey.add(&record),
        Entry::End(_) => Ok(()),
    })?;

    terminal::note(
        "this is an allowlist only; keep your other policies beside it, each with its own --policy",
    );
    if survey.has_format_1 {
        terminal::note(
            "records in log format 1 name no server, so their tools are allowed on any; write \
             `mcp__server__tool` to narrow one",
        );
    }
    let classifier = ToolPolicy::builder().build()?;
    let mut policy = ToolPolicy::builder().approval_tiers(survey.approval_tiers);
    let mut allows_any = false;
    for Seen {
        name,
        tier,
        has_passed,
    } in survey.tools.into_values()
    {
        if !has_passed {
            terminal::note(format_args!(
                "left out `{name}`, which no policy ever allowed"
            ));
        } else if !Glob::new(&name).is_literal() {
            terminal::note(format_args!(
                "left out `{name}`, which would read as a glob"
            ));
        } else {
            let tier = tier.unwrap_or_else(|| classifier.tier_of(&name));
            policy = policy.allow_only([&name]).risk_tier(&name, tier);
            allows_any = true;
        }
    }
    if !allows_any {
        bail!(
            "no policy allowed a tool in {}, so there is nothing to allow",
            path.display()
        );
    }
    Ok(policy)
}

impl Survey {
    fn add(&mut self, record: &Record) -> Result<()> {
        let name = record.get_tool().qualified_name();
        if name.is_empty() {
            return Ok(());
        }
        self.has_format_1 |= record.v == 1;
        self.approval_tiers.extend(tier_that_needs_approval(record));

        let seen = self.tools.entry(name.to_ascii_lowercase()).or_insert(Seen {
            name,
            tier: None,
            has_passed: false,
        });
        seen.tier = seen.tier.max(record.tier);
        seen.has_passed |= has_passed(record);
        if self.tools.len() > MOST_TOOLS {
            bail!("the log has over {MOST_TOOLS} different tools");
        }
        Ok(())
    }
}

/// Whether a policy said yes. That the action ran is not enough: in observe mode everything does,
/// and so may a call that met an outage.
fn has_passed(record: &Record) -> bool {
    match record.cause {
        None => !record.degraded,
        // The new policy will send it to a person too.
        Some(Cause::NeedsApproval) => {
            record.permitted && tier_that_needs_approval(record).is_some()
        }
        Some(_) => false,
    }
}

fn tier_that_needs_approval(record: &Record) -> Option<Tier> {
    let is_for_its_tier = record.decision == Some(Decision::Review) && record.violations.is_empty();
    if is_for_its_tier { record.tier } else { None }
}
