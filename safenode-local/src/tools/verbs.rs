//! The vendor's substrings, read as whole words.

use safenode_sdk::Tier;

use super::tier::{SUBSTRINGS, Sense};

/// Words that start like one of the vendor's substrings, and have nothing to do with it.
#[rustfmt::skip]
const LOOKALIKES: &[&str] = &[
    "payload", "payloads", "wireframe", "wireless", "wireguard", "dropbox", "dropdown", "droplet",
    "droplets", "postgres", "postgresql", "postal", "postcode", "editor", "edition", "appendix",
    "sender", "executive", "charger",
];

/// Beside one of these, a checkout is of code.
const VERSION_CONTROL: &[&str] = &["git", "svn", "branch", "commit", "repo", "pull", "worktree"];

/// What `word` says in the tool's `name`. `known` is what it says in any reading of words.
pub(super) fn sense(word: &str, name: &str, known: Option<Sense>) -> Option<Sense> {
    let sense = match word {
        "fetch" | "download" | "browse" => Sense::Fetches,
        _ if known.is_some() => return known,
        "pay" => Sense::Acts(Tier::Payment),
        "delete" | "remove" | "destroy" | "rmdir" | "unlink" | "purge" => Sense::Acts(Tier::Delete),
        "exec" | "execute" | "eval" | "evaluate" | "spawn" | "subprocess" => {
            Sense::Acts(Tier::Exec)
        }
        "write" | "create" | "update" | "insert" | "save" | "edit" | "append" | "modify"
        | "upload" => Sense::Acts(Tier::Write),
        "http" | "curl" | "send" => Sense::Acts(Tier::Network),
        "checkout" if is_about_code(name) => Sense::Acts(Tier::Write),
        "money" | "funds" => Sense::MayAct(Tier::Payment),
        _ if LOOKALIKES.contains(&word) => return None,
        // `refund` acts in `issue_refund`, and not in `list_refunds`.
        _ => Sense::MayAct(tier_of_start(word)?),
    };
    Some(sense)
}

fn is_about_code(name: &str) -> bool {
    super::name::words(name).any(|word| VERSION_CONTROL.contains(&&*word.lower))
}

fn tier_of_start(word: &str) -> Option<Tier> {
    let first = word.bytes().next();
    for (tier, substrings) in SUBSTRINGS {
        // Comparing the first letters spares most calls to `memcmp`.
        let starts = |start: &&str| start.bytes().next() == first && word.starts_with(start);
        if substrings.iter().any(starts) {
            return Some(*tier);
        }
    }
    None
}
