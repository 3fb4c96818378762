//! Puts a tool in a risk tier by its name.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use safenode_sdk::Tier;

use super::name::lower_words;

/// The vendor's substrings. They are the floor, so that a policy is never looser here than hosted.
const SUBSTRINGS: &[(Tier, &[&str])] = &[
    (
        Tier::Network,
        &[
            "http", "fetch", "request", "curl", "download", "send", "post", "email", "browse",
            "url",
        ],
    ),
    (
        Tier::Write,
        &[
            "write", "create", "update", "insert", "save", "edit", "append", "modify", "set_",
            "put_", "upload",
        ],
    ),
    (
        Tier::Exec,
        &[
            "exec",
            "shell",
            "eval",
            "spawn",
            "command",
            "run_",
            "subprocess",
            "system",
        ],
    ),
    (
        Tier::Delete,
        &[
            "delete", "remove", "destroy", "drop", "rmdir", "unlink", "purge",
        ],
    ),
    (
        Tier::Payment,
        &[
            "charge", "pay", "transfer", "refund", "invoice", "purchase", "checkout", "wire",
        ],
    ),
];

/// A tier, and what put the tool there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed<'a> {
    pub tier: Tier,
    pub by: Evidence<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Evidence<'a> {
    Pinned,
    Word(&'a str),
    /// Nothing in the name shows that the tool only reads.
    Silence,
}

#[derive(Clone, Copy, PartialEq)]
enum Sense {
    /// A verb that acts, wherever it stands.
    Acts(Tier),
    /// A verb that is also a noun: it acts in `commit_files`, and not in `get_commit`.
    MayAct(Tier),
    Reads,
    /// A noun that suggests reading, if no verb says otherwise.
    Fact,
    And,
}

fn sense(word: &str) -> Option<Sense> {
    use Sense::{Acts, And, Fact, MayAct, Reads};
    Some(match word {
        "buy" | "sell" | "withdraw" | "donate" | "remit" | "reimburse" | "disburse" | "topup" => {
            Acts(Tier::Payment)
        }
        "deposit" | "trade" | "swap" | "bill" | "spend" | "fund" | "bid" | "mint" | "stake" => {
            MayAct(Tier::Payment)
        }
        "truncate" | "wipe" | "erase" | "clear" | "prune" | "revoke" | "terminate" | "kill"
        | "uninstall" | "rm" | "del" | "flush" | "discard" | "evict" | "expunge" | "shred"
        | "nuke" | "teardown" | "deprovision" | "forget" | "reset" => Acts(Tier::Delete),
        "trash" | "clean" | "cleanup" | "empty" => MayAct(Tier::Delete),
        "bash" | "sh" | "zsh" | "powershell" | "pwsh" | "sudo" | "invoke" | "repl"
        | "interpreter" => Acts(Tier::Exec),
        "run" | "rerun" | "launch" | "terminal" | "cmd" | "script" | "ssh" | "python"
        | "javascript" | "compile" => MayAct(Tier::Exec),
        "add" | "apply" | "assign" | "unassign" | "approve" | "reject" | "accept" | "decline"
        | "cancel" | "close" | "reopen" | "rename" | "move" | "mv" | "cp" | "mkdir" | "replace"
        | "overwrite" | "upsert" | "put" | "publish" | "unpublish" | "submit" | "enable"
        | "disable" | "activate" | "deactivate" | "install" | "migrate" | "revert" | "rollback"
        | "restore" | "rebase" | "restart" | "reboot" | "shutdown" | "pause" | "resume"
        | "suspend" | "subscribe" | "unsubscribe" | "dismiss" | "mark" | "manage" | "toggle"
        | "attach" | "detach" | "register" | "unregister" | "rotate" | "unlock" | "unblock"
        | "unstar" | "ban" | "kick" | "mutate" | "alter" | "amend" | "chmod" | "chown"
        | "finalize" | "provision" | "configure" | "init" | "click" | "press" | "drag" | "fill"
        | "uncheck" | "invalidate" | "reschedule" | "promote" | "increment" | "decrement" => {
            Acts(Tier::Write)
        }
        "set" | "commit" | "merge" | "push" | "patch" | "deploy" | "release" | "fork" | "clone"
        | "copy" | "import" | "sync" | "archive" | "lock" | "block" | "grant" | "invite"
        | "share" | "star" | "pin" | "tag" | "comment" | "reply" | "vote" | "book" | "reserve"
        | "schedule" | "start" | "stop" | "trigger" | "dispatch" | "change" | "store"
        | "record" | "make" | "new" | "generate" | "build" | "scale" | "upgrade" | "sign"
        | "confirm" | "complete" | "forward" | "link" | "stash" | "refresh" | "place"
        | "transition" | "switch" | "open" | "select" | "sort" => MayAct(Tier::Write),
        "get" | "list" | "read" | "search" | "find" | "lookup" | "look" | "query" | "describe"
        | "show" | "view" | "fetch" | "retrieve" | "count" | "inspect" | "grep" | "glob" | "ls"
        | "cat" | "head" | "tail" | "stat" | "diff" | "peek" | "check" | "calculate"
        | "compute" | "estimate" | "compare" | "validate" | "verify" | "analyze" | "analyse"
        | "summarize" | "explain" | "preview" | "is" | "has" | "whoami" | "ping" | "echo"
        | "translate" | "parse" | "wait" | "think" | "scan" | "extract" | "convert"
        | "recommend" | "geocode" => Reads,
        "status" | "info" | "details" | "history" | "log" | "logs" | "tree" | "stats"
        | "statistics" | "metrics" | "docs" | "documentation" | "help" | "summary"
        | "screenshot" | "snapshot" | "version" | "health" | "blame" | "weather" | "forecast"
        | "calculator" | "exists" | "ps" | "top" | "schema" | "indexes" | "directions"
        | "replies" | "discussions" => Fact,
        "and" | "or" | "then" => And,
        _ => return None,
    })
}

/// The vendor's table alone: the most dangerous substring wins, and no match is `read`.
pub(super) fn by_table(name: &str) -> Placed<'_> {
    static TABLE: LazyLock<Option<(AhoCorasick, Vec<Tier>)>> = LazyLock::new(|| {
        let rows = SUBSTRINGS
            .iter()
            .flat_map(|(tier, parts)| parts.iter().map(move |part| (*part, *tier)));
        let (parts, tiers): (Vec<_>, Vec<_>) = rows.unzip();
        Some((
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .prefilter(false)
                .build(parts)
                .ok()?,
            tiers,
        ))
    });
    let Some((searcher, tiers)) = &*TABLE else {
        return Placed {
            tier: Tier::Payment,
            by: Evidence::Silence,
        };
    };
    let found = searcher.find_overlapping_iter(name).filter_map(|found| {
        Some(Placed {
            tier: *tiers.get(found.pattern().as_usize())?,
            by: Evidence::Word(name.get(found.range())?),
        })
    });
    found.max_by_key(|placed| placed.tier).unwrap_or(Placed {
        tier: Tier::Read,
        by: Evidence::Silence,
    })
}

/// The table's tier, raised by reading the name as words.
pub(super) fn by_words(name: &str) -> Placed<'_> {
    let mut best = by_table(name);
    let (mut reading, mut may_only_read) = (false, false);
    // In `commit_get` the verb comes last, so a word that may act waits to see what follows.
    let mut pending: Option<Placed<'_>> = None;
    let (mut words, mut before) = (lower_words(name).peekable(), None);
    while let Some((word, lower)) = words.next() {
        let next = words.peek().map(|(_, next)| &**next);
        let sense = if lower == "check" && matches!(next, Some("in" | "out")) {
            Some(Sense::Acts(Tier::Write))
        } else {
            sense(&lower)
        };
        let placed = |tier| Placed {
            tier,
            by: Evidence::Word(word),
        };
        match sense {
            Some(Sense::Acts(tier)) if tier > best.tier => best = placed(tier),
            Some(Sense::MayAct(tier))
                if !reading && pending.is_none_or(|earlier| tier > earlier.tier) =>
            {
                pending = Some(placed(tier))
            }
            Some(Sense::Reads) => {
                (reading, may_only_read) = (true, true);
                pending = pending
                    .filter(|_| !matches!(&*lower, "get" | "describe" | "lookup" | "retrieve"));
            }
            // At the front it is a verb: `log_time`, `snapshot_volume`.
            Some(Sense::Fact) => may_only_read |= before.is_some() || next.is_none(),
            Some(Sense::And) => {
                best = pending
                    .take()
                    .filter(|placed| placed.tier > best.tier)
                    .unwrap_or(best);
                // `get_cost_and_usage` joins two nouns, and `find_and_frobnicate` two verbs.
                (reading, may_only_read) =
                    (false, may_only_read && before != Some(Some(Sense::Reads)));
            }
            _ => {}
        }
        before = Some(sense);
    }
    match pending
        .filter(|placed| placed.tier > best.tier)
        .unwrap_or(best)
    {
        Placed {
            tier: Tier::Read, ..
        } if !may_only_read => Placed {
            tier: Tier::Write,
            by: Evidence::Silence,
        },
        placed => placed,
    }
}
