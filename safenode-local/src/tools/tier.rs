//! Puts a tool in a risk tier by its name.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use safenode_sdk::Tier;

use super::name::words;
use super::verbs;

/// The vendor's substrings. They are the floor, so a policy is never looser here than hosted.
pub(super) const SUBSTRINGS: &[(Tier, &[&str])] = &[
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

/// How a name is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TierSource {
    /// By the vendor's table alone.
    Vendor,
    /// By that table, and then as words, which can only raise the tier.
    Words,
    /// As words alone, so that `list_invoices` is no payment.
    Verbs,
}

impl TierSource {
    pub(super) const ALL: [Self; 3] = [Self::Vendor, Self::Words, Self::Verbs];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Vendor => "vendor",
            Self::Words => "words",
            Self::Verbs => "verbs",
        }
    }

    pub(super) fn place(self, name: &str) -> Placement<'_> {
        match self {
            Self::Vendor => by_table(name),
            Self::Words => by_words(name, by_table(name), sense),
            Self::Verbs => by_words(name, Placement::by_default(Tier::Read), |word| {
                verbs::sense(word, name, sense(word))
            }),
        }
    }
}

/// A tier, and what put the tool there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement<'a> {
    pub tier: Tier,
    pub evidence: Evidence<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Evidence<'a> {
    Pinned,
    /// This part of the name.
    Word(&'a str),
    /// Nothing in the name shows that the tool only reads.
    NoSignOfReading,
}

/// What a word in a tool's name says about the tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sense {
    /// A verb that acts, wherever it stands.
    Acts(Tier),
    /// A verb that is also a noun: it acts in `commit_files`, and not in `get_commit`.
    MayAct(Tier),
    /// A noun for an act: it counts in `request_deletion`, and not in `deletion_status`.
    Deed(Tier),
    Reads,
    /// A verb that reads from the outside world.
    Fetches,
    /// A noun that suggests reading, if no verb says otherwise.
    Fact,
    /// A word that joins two clauses.
    And,
}

fn sense(word: &str) -> Option<Sense> {
    use Sense::{Acts, And, Fact, MayAct, Reads};
    let sense = match word {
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
        _ => Sense::Deed(tier_of_deed(word)?),
    };
    Some(sense)
}

fn tier_of_deed(noun: &str) -> Option<Tier> {
    match noun.strip_suffix('s').unwrap_or(noun) {
        "withdrawal" | "reimbursement" | "disbursement" | "remittance" | "donation"
        | "settlement" => Some(Tier::Payment),
        "deletion" | "removal" | "destruction" | "erasure" | "termination" | "revocation"
        | "truncation" | "eviction" | "uninstallation" | "deprovisioning" | "disposal"
        | "takedown" | "deleting" | "removing" | "purging" | "wiping" => Some(Tier::Delete),
        "invocation" => Some(Tier::Exec),
        "creation" | "modification" | "cancellation" | "cancelation" | "closure" | "deployment"
        | "migration" | "installation" | "activation" | "deactivation" | "suspension"
        | "submission" | "registration" | "rotation" | "restoration" | "replacement"
        | "assignment" | "publication" | "promotion" | "archival" => Some(Tier::Write),
        _ => None,
    }
}

impl<'a> Placement<'a> {
    fn by_word(tier: Tier, word: &'a str) -> Self {
        Self {
            tier,
            evidence: Evidence::Word(word),
        }
    }

    fn by_default(tier: Tier) -> Self {
        Self {
            tier,
            evidence: Evidence::NoSignOfReading,
        }
    }

    pub fn raise_to(&mut self, other: Self) {
        if other.tier > self.tier {
            *self = other;
        }
    }
}

/// A search for all of the vendor's substrings at once.
struct Table {
    searcher: AhoCorasick,
    /// The tier of each of the searcher's patterns.
    tiers: Vec<Tier>,
}

impl Table {
    fn build() -> Option<Self> {
        let mut patterns = Vec::new();
        let mut tiers = Vec::new();
        for (tier, substrings) in SUBSTRINGS {
            for substring in *substrings {
                patterns.push(*substring);
                tiers.push(*tier);
            }
        }
        let searcher = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(patterns)
            .ok()?;
        Some(Self { searcher, tiers })
    }
}

/// The vendor's table alone: the most dangerous substring wins, and no match is `read`.
fn by_table(name: &str) -> Placement<'_> {
    static TABLE: LazyLock<Option<Table>> = LazyLock::new(Table::build);
    let Some(table) = &*TABLE else {
        return Placement::by_default(Tier::Payment);
    };
    let mut best = Placement::by_default(Tier::Read);
    for found in table.searcher.find_overlapping_iter(name) {
        if let Some(&tier) = table.tiers.get(found.pattern().as_usize())
            && let Some(word) = name.get(found.range())
            && tier >= best.tier
        {
            best = Placement::by_word(tier, word);
        }
    }
    best
}

/// The `floor`, raised by what `sense` says of each word in the name.
fn by_words<'a>(
    name: &'a str,
    floor: Placement<'a>,
    sense: impl Fn(&str) -> Option<Sense>,
) -> Placement<'a> {
    let mut best = floor;
    let mut clause_reads = false;
    let mut may_only_read = false;
    // In `commit_get` the verb comes last, so a word that may act waits to see what follows.
    let mut pending: Option<Placement<'_>> = None;
    // A deed counts unless something in its clause, before or after it, reads.
    let mut deed = Placement::by_default(Tier::Read);
    let mut clause_states_fact = false;
    let mut previous_sense = None;
    let mut follows_and = false;
    let mut is_first_word = true;
    let mut words = words(name).peekable();
    while let Some(word) = words.next() {
        let next_word = words.peek().map(|next| &*next.lower);
        let sense = match (&*word.lower, next_word) {
            ("check", Some("in" | "out")) => Some(Sense::Acts(Tier::Write)),
            (word, _) => sense(word),
        };
        match sense {
            Some(Sense::Acts(tier)) => best.raise_to(Placement::by_word(tier, word.written)),
            Some(Sense::MayAct(tier)) => {
                let is_highest = pending.is_none_or(|earlier| tier > earlier.tier);
                if !clause_reads && is_highest {
                    pending = Some(Placement::by_word(tier, word.written));
                }
            }
            Some(Sense::Deed(tier)) => deed.raise_to(Placement::by_word(tier, word.written)),
            Some(Sense::Reads | Sense::Fetches) => {
                if sense == Some(Sense::Fetches) {
                    best.raise_to(Placement::by_word(Tier::Network, word.written));
                }
                clause_reads = true;
                may_only_read = true;
                if matches!(&*word.lower, "get" | "describe" | "lookup" | "retrieve") {
                    pending = None;
                }
            }
            Some(Sense::Fact) => {
                // At the front it is a verb: `log_time`, `snapshot_volume`.
                let is_verb = is_first_word && next_word.is_some();
                may_only_read |= !is_verb;
                clause_states_fact |= !is_verb;
            }
            Some(Sense::And) => {
                if let Some(verb) = pending.take() {
                    best.raise_to(verb);
                }
                if !clause_reads && !clause_states_fact {
                    best.raise_to(deed);
                }
                deed = Placement::by_default(Tier::Read);
                clause_states_fact = false;
                clause_reads = false;
                // `get_cost_and_usage` joins two nouns, and `find_and_frobnicate` two verbs.
                if matches!(previous_sense, Some(Sense::Reads | Sense::Fetches)) {
                    may_only_read = false;
                }
            }
            None => {}
        }
        follows_and = previous_sense == Some(Sense::And);
        previous_sense = sense;
        is_first_word = false;
    }
    if let Some(verb) = pending {
        best.raise_to(verb);
    }
    // In `list_deposits_and_withdrawals`, the last clause is one more thing to read.
    let is_bare_noun = matches!(previous_sense, Some(Sense::Deed(_))) && follows_and;
    let is_only_read = clause_reads || clause_states_fact || (is_bare_noun && may_only_read);
    if !is_only_read {
        best.raise_to(deed);
    }
    if best.tier == Tier::Read && !may_only_read {
        return Placement::by_default(Tier::Write);
    }
    best
}
