//! The `[workspace]` table, from a file or from Rust.

use std::collections::BTreeMap;

use safenode_sdk::{ConfigError, Decision, Glob};
use serde_json::{Map, Value};

use super::families::{Family, Hazard};
use crate::node::Node;

const LISTS: [&str; 4] = ["folders", "protected", "allow_paths", "allow_commands"];

#[derive(Debug)]
pub(crate) struct Settings {
    decisions: BTreeMap<Family, Decision>,
    pub(super) folders: Vec<String>,
    pub(super) protected: Vec<String>,
    pub(super) allowed_paths: Vec<String>,
    pub(super) allowed_commands: Vec<Glob>,
}

impl Settings {
    pub fn load(table: &Node<'_>) -> Result<Self, ConfigError> {
        let families = Family::ALL.map(Family::name);
        table.refuse_unknown_fields(&[families.as_slice(), &LISTS].concat())?;
        let mut decisions = BTreeMap::new();
        for family in Family::ALL {
            if let Some(node) = table.get(family.name()) {
                decisions.insert(
                    family,
                    node.one_of("decision", Decision::ALL, Decision::name)?,
                );
            }
        }
        Ok(Self {
            decisions,
            folders: table.list("folders", folder)?,
            protected: table.list("protected", path)?,
            allowed_paths: table.list("allow_paths", path)?,
            allowed_commands: table.list("allow_commands", Node::glob)?,
        })
    }

    pub(super) fn decision(&self, hazard: &Hazard) -> Decision {
        if hazard.is_catastrophic {
            return Decision::Deny;
        }
        let decision = self.decisions.get(&hazard.family);
        decision.copied().unwrap_or(Decision::Review)
    }
}

fn path(node: &Node<'_>) -> Result<String, ConfigError> {
    let path = node.name()?;
    let is_other_home = path.starts_with('~') && path != "~" && !path.starts_with("~/");
    if is_other_home || path.contains('$') {
        return Err(node.refuse("only a leading `~/` is expanded here; write the path out"));
    }
    Ok(path)
}

fn folder(node: &Node<'_>) -> Result<String, ConfigError> {
    let folder = path(node)?;
    if folder.contains(['*', '?']) {
        return Err(node.refuse("a folder takes no wildcard; name each one"));
    }
    Ok(folder)
}

/// The `[workspace]` table, for a [`TomlPolicyBuilder`](crate::TomlPolicyBuilder). It judges a
/// coding agent's commands and file tools by what they would destroy.
///
/// ```
/// use safenode_local::{Family, TomlPolicy, Workspace};
/// use safenode_sdk::{Action, Decision};
/// use serde_json::json;
///
/// let workspace = Workspace::new().family(Family::Publishing, Decision::Deny);
/// let policy = TomlPolicy::builder().workspace(workspace).build()?.in_workspace("/srv/shop");
/// let run = |line| policy.evaluate(&Action::new("Bash").payload(json!({ "command": line })));
/// assert_eq!(run("rm -rf node_modules")?.decision(), Decision::Allow);
/// assert_eq!(run("rm -rf ../billing")?.decision(), Decision::Review);
/// assert_eq!(run("npm publish")?.decision(), Decision::Deny);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Workspace {
    pub(crate) fields: Map<String, Value>,
}

impl Workspace {
    /// Sends every family to review.
    pub fn new() -> Self {
        Self::default()
    }

    /// What a family's hazards get. Wiping a home folder, the root or a disk stays denied.
    pub fn family(mut self, family: Family, decision: Decision) -> Self {
        self.fields
            .insert(family.name().into(), decision.name().into());
        self
    }

    /// Adds folders in which the agent may write and delete, as in the workspace.
    pub fn folders(self, folders: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.extend("folders", folders)
    }

    /// Adds paths that the agent needs a person to change. They may have wildcards.
    pub fn protected(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.extend("protected", paths)
    }

    /// Adds paths that the agent may read and change, such as a `.env.test` with no secret in it.
    pub fn allow_paths(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.extend("allow_paths", paths)
    }

    /// Adds globs for commands that pass, such as `docker push localhost:5000/*`.
    pub fn allow_commands(self, globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.extend("allow_commands", globs)
    }

    fn extend(mut self, field: &str, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let list = self.fields.entry(field).or_insert(Value::Array(Vec::new()));
        if let Value::Array(list) = list {
            list.extend(items.into_iter().map(|item| Value::String(item.into())));
        }
        self
    }
}
