//! Holds calls to the tools that the model was offered.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use jsonschema::Validator;
use safenode_sdk::{Action, ConfigError, Error, Policy, ToolList, Verdict};
use serde_json::Value;

use super::{SOURCE, denial};

/// How many of a call's faults the model is told at once.
const MOST_FAULTS: usize = 8;

/// The tools that a model may call, each with the JSON Schema of its arguments.
///
/// ```
/// use safenode_guard::{DeclaredTools, Guard};
/// use serde_json::json;
///
/// # fn demo(gate: safenode_sdk::Gate) -> Result<(), safenode_sdk::ConfigError> {
/// let tools = [json!({ "name": "pay", "input_schema": { "required": ["amount"] } })];
/// let guard = Guard::builder(gate).declared_tools(DeclaredTools::new(&tools)?).build();
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct DeclaredTools(Arc<Declarations>);

struct Declarations {
    /// By namespace, which is empty for none, and then by name.
    tools: BTreeMap<String, BTreeMap<String, Validator>>,
    /// Toolsets and MCP servers, whose tools the definitions do not list.
    open_namespaces: BTreeSet<String>,
}

impl DeclaredTools {
    /// Reads the tool definitions that you send the model, in OpenAI's, Anthropic's or MCP's shape:
    /// functions, custom tools, namespaces, toolsets and the APIs' built-in tools.
    ///
    /// # Errors
    ///
    /// For a definition that is not understood, a tool that is defined twice, or a schema that is
    /// invalid. A `$ref` to another document is refused, never fetched.
    pub fn new<'a>(definitions: impl IntoIterator<Item = &'a Value>) -> Result<Self, ConfigError> {
        let list = ToolList::read(definitions)?;
        let mut declarations = Declarations {
            tools: BTreeMap::new(),
            open_namespaces: list.open_namespaces.into_iter().collect(),
        };
        for tool in list.tools {
            // Any crate in a build can switch on jsonschema's features that fetch files and URLs.
            let validator = jsonschema::options().offline().build(&tool.schema);
            let validator = validator.map_err(|error| {
                ConfigError::new(format_args!(
                    "the schema of `{}` is invalid: {error}",
                    tool.name
                ))
            })?;
            let tools = declarations.tools.entry(tool.namespace).or_default();
            tools.insert(tool.name, validator);
        }
        Ok(Self(Arc::new(declarations)))
    }
}

impl Declarations {
    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (namespace, tools) in &self.tools {
            let dot = if namespace.is_empty() { "" } else { "." };
            names.extend(tools.keys().map(|name| format!("{namespace}{dot}{name}")));
        }
        names
    }
}

impl Policy for DeclaredTools {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let namespace = action.get_context().get("tool_namespace");
        let namespace = namespace.and_then(Value::as_str).unwrap_or_default();
        let tools = self.0.tools.get(namespace);
        match tools.and_then(|tools| tools.get(action.tool_name())) {
            Some(schema) => Ok(validate(schema, action.get_payload())),
            None if self.0.open_namespaces.contains(namespace) => Ok(Verdict::allow()),
            None => {
                let suggestion = format!("Use one of: {}.", self.0.names().join(", "));
                Ok(denial("undeclared_tool", "There is no tool of this name.")
                    .with_suggestion(suggestion))
            }
        }
    }
}

fn validate(schema: &Validator, arguments: &Value) -> Verdict {
    if schema.is_valid(arguments) {
        return Verdict::allow();
    }
    let mut verdict = Verdict::deny("The arguments do not fit the tool's schema.")
        .with_source(SOURCE)
        .with_rule("schema");
    for fault in schema.iter_errors(arguments).take(MOST_FAULTS) {
        let pointer = fault.instance_path().to_string();
        let place = if pointer.is_empty() { "/" } else { &pointer };
        // The masked form leaves the value out.
        let reason = format!("At `{place}`: {}.", fault.masked());
        verdict = verdict
            .with_violation("schema", Some(&pointer))
            .with_reason(reason);
    }
    verdict.with_suggestion("Correct the arguments, then call the tool again.")
}

impl fmt::Debug for DeclaredTools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.names()).finish()
    }
}
