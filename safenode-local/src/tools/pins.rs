//! The tiers that a policy's owner gave to tools by name.

use std::collections::HashMap;

use safenode_sdk::{Glob, Tier, Tool};

use super::tier::{Evidence, Placement};

#[derive(Debug, Default)]
pub(super) struct Pins {
    /// Each is a literal name.
    names: Vec<Glob>,
    /// By name in lower case.
    tiers: HashMap<String, Tier>,
}

impl Pins {
    /// Adds a pin. Returns false if the name has one already, in any letter case.
    pub fn insert(&mut self, name: Glob, tier: Tier) -> bool {
        let earlier = self.tiers.insert(name.as_str().to_ascii_lowercase(), tier);
        self.names.push(name);
        earlier.is_none()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(Glob::as_str)
    }

    /// Applies the pins to a tool that its name alone would put in `by_name`.
    ///
    /// A pin that admits the tool sets its tier, and one by qualified name has the last word. A pin
    /// that only matches some other spelling can raise the tier, and never lower it.
    pub fn apply<'a>(&self, tool: Tool<'_>, by_name: Placement<'a>) -> Placement<'a> {
        let mut by_own_name = None;
        let mut by_qualified_name = None;
        let mut by_other_spelling = None;
        for name in self.matching(tool) {
            let tier = self.tiers.get(&name.as_str().to_ascii_lowercase()).copied();
            if !tool.is_admitted_by(name) {
                by_other_spelling = by_other_spelling.max(tier);
            } else if name.matches(tool.name()) {
                by_own_name = tier;
            } else {
                by_qualified_name = by_qualified_name.max(tier);
            }
        }
        if let Some(tier) = by_qualified_name {
            return pinned(tier);
        }
        let mut placement = by_own_name.map_or(by_name, pinned);
        if let Some(tier) = by_other_spelling {
            placement.raise_to(pinned(tier));
        }
        placement
    }

    /// The names that match any spelling of the tool. There are seldom more than one or two.
    fn matching(&self, tool: Tool<'_>) -> Vec<&Glob> {
        let mut found = Vec::new();
        if self.names.is_empty() {
            return found;
        }
        loop {
            let is_new = |name: &&Glob| !found.iter().any(|known| std::ptr::eq(*known, *name));
            let Some(name) = tool.first_match(self.names.iter().filter(is_new)) else {
                return found;
            };
            found.push(name);
        }
    }
}

fn pinned<'a>(tier: Tier) -> Placement<'a> {
    Placement {
        tier,
        evidence: Evidence::Pinned,
    }
}
