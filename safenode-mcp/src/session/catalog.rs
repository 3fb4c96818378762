//! The tools that the server has listed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use safenode_guard::DeclaredTools;
use safenode_sdk::{Action, Decision, Policy, Verdict, json};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{Gateway, lock};

const MOST_BYTES: usize = 128 << 20;
/// A schema is checked under this name, since the server's own may read as a qualified one.
const ANY_TOOL: &str = "tool";

#[derive(Default)]
pub(super) struct Catalog {
    tools: Mutex<Tools>,
    /// Held while the gateway lists the tools itself, so that a burst of calls does that once.
    pub listing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Tools {
    by_name: HashMap<String, Arc<Tool>>,
    bytes: usize,
}

pub(super) struct Tool {
    pub name: String,
    /// All that the server says of it, but for `_meta`.
    pub definition: Value,
    pub listed_at: Instant,
    /// What the client got of it, in the list that it came in.
    pub first_offer: OnceLock<Offer>,
    /// `None` if the schema cannot be used.
    schema: OnceLock<Option<DeclaredTools>>,
}

/// What the client gets of a tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offer {
    Whole,
    /// A placeholder may not fit that schema, and a client that checks would refuse the result.
    WithoutOutputSchema,
    Hidden,
}

impl Catalog {
    pub fn get(&self, name: &str) -> Option<Arc<Tool>> {
        lock(&self.tools).by_name.get(name).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Tool>> {
        lock(&self.tools).by_name.values().cloned().collect()
    }

    /// False if there is no room for it.
    pub fn insert(&self, tool: Arc<Tool>) -> bool {
        let mut tools = lock(&self.tools);
        if let Some(old) = tools.by_name.remove(&tool.name) {
            tools.bytes -= json::memory_size(&old.definition);
        }
        let bytes = tools.bytes + json::memory_size(&tool.definition);
        if bytes > MOST_BYTES {
            return false;
        }
        tools.bytes = bytes;
        tools.by_name.insert(tool.name.clone(), tool);
        true
    }

    pub fn clear(&self) {
        *lock(&self.tools) = Tools::default();
    }
}

impl Tool {
    /// `None` for an entry with no name.
    pub fn read(entry: &Value) -> Option<Self> {
        let name = entry.get("name")?.as_str()?.to_owned();
        let mut definition = entry.as_object()?.clone();
        definition.retain(|key, _| key != "_meta");
        Some(Self {
            name,
            definition: definition.into(),
            listed_at: Instant::now(),
            first_offer: OnceLock::new(),
            schema: OnceLock::new(),
        })
    }

    /// A denial, if these arguments do not fit the tool's schema.
    pub async fn misfit(&self, arguments: &Arc<Value>, gateway: &Gateway) -> Option<Verdict> {
        let schema = self.schema.get_or_init(|| self.compile(gateway)).as_ref()?;
        let call = Action::new(ANY_TOOL).payload_json(Arc::clone(arguments));
        let verdict = schema.judge(&call).await.ok()?;
        (verdict.decision() == Decision::Deny).then_some(verdict)
    }

    fn compile(&self, gateway: &Gateway) -> Option<DeclaredTools> {
        let schema = self.definition.get("inputSchema")?;
        match DeclaredTools::new([&json!({ "name": ANY_TOOL, "inputSchema": schema })]) {
            Ok(schema) => Some(schema),
            // The policies never rely on a schema, so they still judge the call in full.
            Err(error) => {
                let name = &self.name;
                gateway.note(format_args!(
                    "calls of `{name}` are held to no schema: {error}"
                ));
                None
            }
        }
    }
}
