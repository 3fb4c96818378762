//! What a policy wants kept from the model in tool results.

use std::sync::Arc;

use crate::redact::Kind;
use crate::{Action, Error, Glob, Policy, Tool, Verdict};

/// Which kinds of value are masked in tool results, and which tools get them back. It is a policy
/// file's `[results]`. Cheap to clone.
///
/// A gate only carries it. The masking is done by the guard and by the MCP gateway.
///
/// It is also a policy of its own, which allows every action, so it can be added to any chain.
///
/// ```
/// use safenode_sdk::redact::Kind;
/// use safenode_sdk::{Results, Tool};
///
/// let results = Results::new()
///     .mask([Kind::Email, Results::NAME])
///     .mask(Results::CREDENTIALS)
///     .restore("send_email", [Kind::Email]);
///
/// assert!(results.masks(Kind::ApiKey));
/// assert!(results.restores(Tool::named("send_email"), Kind::Email));
/// assert!(!results.restores(Tool::named("post_tweet"), Kind::Email));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Results {
    own: Arc<Table>,
    /// Those of the other policies in a chain.
    others: Vec<Arc<Table>>,
}

#[derive(Clone, Debug, Default)]
struct Table {
    masked: Vec<Kind>,
    restored: Vec<(Glob, Kind)>,
}

impl Table {
    fn restores(&self, tool: Tool<'_>, kind: Kind) -> bool {
        let mut restored = self.restored.iter();
        restored.any(|(tools, listed)| *listed == kind && tool.is_admitted_by(tools))
    }
}

impl Results {
    /// A person's name, which is known by its field, such as `last_name`.
    pub const NAME: Kind = Kind::NAME;

    /// Every kind that grants access to something.
    pub const CREDENTIALS: [Kind; 4] = [
        Kind::PrivateKey,
        Kind::ApiKey,
        Kind::BearerToken,
        Kind::Password,
    ];

    /// Masks nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Masks the values of these kinds. A [custom](Kind::Custom) kind needs its rule in the gate's
    /// [scanner](crate::GateBuilder::redactor).
    pub fn mask(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        Arc::make_mut(&mut self.own).masked.extend(kinds);
        self
    }

    /// Gives the tools that match this glob the real values of these kinds.
    pub fn restore(
        mut self,
        tools: impl Into<String>,
        kinds: impl IntoIterator<Item = Kind>,
    ) -> Self {
        let tools = Glob::new(tools);
        let table = Arc::make_mut(&mut self.own);
        for kind in kinds {
            table.restored.push((tools.clone(), kind));
        }
        self
    }

    /// Combines two in the strict direction: a kind is masked if either masks it, and is restored
    /// for a tool only if each one that masks it says so.
    pub fn and(mut self, other: Self) -> Self {
        self.others.push(other.own);
        self.others.extend(other.others);
        self
    }

    /// The kinds that are masked. One may come more than once.
    pub fn masked(&self) -> impl Iterator<Item = Kind> {
        self.tables().flat_map(|table| &table.masked).copied()
    }

    /// Whether values of this kind are masked.
    pub fn masks(&self, kind: Kind) -> bool {
        self.masked().any(|masked| masked == kind)
    }

    /// Whether `tool` gets the real values of this kind.
    pub fn restores(&self, tool: Tool<'_>, kind: Kind) -> bool {
        let mut is_listed = false;
        for table in self.tables() {
            if table.restores(tool, kind) {
                is_listed = true;
            } else if table.masked.contains(&kind) {
                return false;
            }
        }
        is_listed
    }

    fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        std::iter::once(&self.own).chain(&self.others)
    }
}

impl Policy for Results {
    async fn judge(&self, _: &Action) -> Result<Verdict, Error> {
        Ok(Verdict::allow())
    }

    fn results(&self, _: &Action) -> Option<Results> {
        Some(self.clone())
    }
}
