//! `safenode init`

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use safenode_local::{ToolPolicy, ToolPolicyBuilder};
use safenode_sdk::Glob;
use safenode_sdk::{Cause, Decision, Tier};

use crate::{log, terminal};

const APPROVAL_TIERS: [Tier; 2] = [Tier::Delete, Tier::Payment];
const MOST_TOOLS: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// Allow only the tools that ran in this decision log, with their tiers pinned
    #[arg(long, value_name = "LOG")]
    from: Option<PathBuf>,
}

struct Seen {
    name: String,
    tier: Option<Tier>,
    passed: bool,
}

pub fn run(args: &Args) -> Result<u8> {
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
    let (mut tools, mut reviewed) = (BTreeMap::new(), BTreeSet::from(APPROVAL_TIERS));
    log::each_record(path, |record| {
        // In observe mode everything runs, and a tool that would always have been denied has not earned a place.
        let passed =
            record.permitted && !matches!(record.cause, Some(Cause::Denied | Cause::Warned));
        // A tier that needed a person still does.
        reviewed.extend(
            record.tier.filter(|_| {
                record.decision == Some(Decision::Review) && record.violations.is_empty()
            }),
        );
        let name = record.tool.trim().to_owned();
        let seen = tools.entry(name.to_ascii_lowercase()).or_insert(Seen {
            name,
            tier: None,
            passed,
        });
        (seen.tier, seen.passed) = (seen.tier.max(record.tier), seen.passed || passed);
        if tools.len() > MOST_TOOLS {
            bail!("the log has over {MOST_TOOLS} different tools")
        } else {
            Ok(())
        }
    })?;
    let mut policy = ToolPolicy::builder().approval_tiers(reviewed);
    terminal::note(
        "this is an allowlist only; keep your other policies beside it, each with its own --policy",
    );
    let (classifier, mut allowed) = (ToolPolicy::builder().build()?, 0);
    for Seen { name, tier, passed } in tools.into_values().filter(|seen| !seen.name.is_empty()) {
        if !passed {
            terminal::note(format_args!("left out `{name}`, which was always blocked"));
        } else if !Glob::new(&name).is_literal() {
            terminal::note(format_args!(
                "left out `{name}`, which would read as a glob"
            ));
        } else {
            policy = policy
                .allow_only([&name])
                .risk_tier(&name, tier.unwrap_or_else(|| classifier.tier_of(&name)));
            allowed += 1;
        }
    }
    if allowed == 0 {
        bail!(
            "no tool ran in {}, so there is nothing to allow",
            path.display()
        )
    } else {
        Ok(policy)
    }
}
