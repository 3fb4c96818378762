//! Reads `[results]`.

use safenode_sdk::redact::Kind;
use safenode_sdk::{ConfigError, Glob, Results};

use crate::Lint;
use crate::node::Node;
use crate::tools::misread_glob;

/// A word that a policy may write, and the kinds that it stands for.
#[derive(Clone, Copy, Debug)]
struct Word {
    name: &'static str,
    kinds: &'static [Kind],
}

const fn word(name: &'static str, kinds: &'static [Kind]) -> Word {
    Word { name, kinds }
}

const WORDS: &[Word] = &[
    word("credentials", &Results::CREDENTIALS),
    word("private_key", &[Kind::PrivateKey]),
    word("api_key", &[Kind::ApiKey]),
    word("bearer_token", &[Kind::BearerToken]),
    word("password", &[Kind::Password]),
    word("email", &[Kind::Email]),
    word("phone", &[Kind::Phone]),
    word("credit_card", &[Kind::CreditCard]),
    word("iban", &[Kind::Iban]),
    word("us_ssn", &[Kind::UsSsn]),
    word("ip_address", &[Kind::IpAddress]),
    word("name", &[Results::NAME]),
];

#[derive(Debug)]
pub(super) struct LoadedResults {
    pub results: Results,
    /// `restore`, as it is written.
    restored: Vec<(Glob, Vec<Word>)>,
}

impl LoadedResults {
    pub fn load(table: &Node<'_>) -> Result<Self, ConfigError> {
        table.refuse_unknown_fields(&["mask", "restore"])?;
        let mut results = Results::new();
        for word in words(&table.require("mask")?)? {
            results = results.mask(word.kinds.iter().copied());
        }
        let mut restored = Vec::new();
        let entries = table.optional("restore", Node::entries)?;
        for (tools, list) in entries.unwrap_or_default() {
            let tools = tools.trim();
            if tools.is_empty() {
                return Err(list.refuse("the tool's name is empty"));
            }
            let words = words(&list)?;
            for word in &words {
                results = results.restore(tools, word.kinds.iter().copied());
            }
            restored.push((Glob::new(tools), words));
        }
        Ok(Self { results, restored })
    }

    /// The patterns of the tools that get values back.
    pub fn patterns(&self) -> impl Iterator<Item = &Glob> {
        self.restored.iter().map(|(tools, _)| tools)
    }

    pub fn lint(&self) -> Vec<Lint> {
        let mut lints = Vec::new();
        if self.results.masked().next().is_none() {
            let message = "it is empty, so nothing is masked";
            lints.push(Lint::new("results.mask", message));
        }
        for (tools, words) in &self.restored {
            let place = format!("results.restore.{}", tools.as_str());
            lints.extend(misread_glob(tools).map(|message| Lint::new(&place, message)));
            for Word { name, kinds } in words {
                if !kinds.iter().any(|kind| self.results.masks(*kind)) {
                    let message =
                        format!("`{name}` is not in `mask`, so the model sees the real values");
                    lints.push(Lint::new(&place, message));
                }
            }
        }
        lints
    }
}

fn words(list: &Node<'_>) -> Result<Vec<Word>, ConfigError> {
    list.items(|node| node.one_of("kind", WORDS, |word| word.name))
}
