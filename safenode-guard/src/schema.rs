//! Holds calls to the tools that the model was offered.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jsonschema::Validator;
use safenode_sdk::{ConfigError, Verdict};
use serde_json::Value;

use crate::ToolCall;
use crate::checks::denial;

/// How many of a call's faults the model is told at once.
const MOST_FAULTS: usize = 8;

/// The tools that a model may call, each with the JSON Schema of its arguments.
#[derive(Clone)]
pub struct DeclaredTools(Arc<BTreeMap<String, Validator>>);

impl DeclaredTools {
    /// Reads the tool definitions that you send the model, in OpenAI's, Anthropic's or MCP's shape.
    ///
    /// A `$ref` to another document is refused, never fetched.
    pub fn new<'a>(definitions: impl IntoIterator<Item = &'a Value>) -> Result<Self, ConfigError> {
        let mut tools = BTreeMap::new();
        for (index, definition) in definitions.into_iter().enumerate() {
            let tool = definition.get("function").unwrap_or(definition);
            let name = tool.get("name").and_then(Value::as_str);
            let name = name.ok_or_else(|| {
                ConfigError::new(format_args!("tool definition {index} has no `name`"))
            })?;
            let schema = ["parameters", "input_schema", "inputSchema"]
                .into_iter()
                .find_map(|field| tool.get(field));
            let validator = jsonschema::validator_for(schema.unwrap_or(&Value::Bool(true)))
                .map_err(|error| {
                    ConfigError::new(format_args!("the schema of `{name}` is invalid: {error}"))
                })?;
            if tools.insert(name.to_owned(), validator).is_some() {
                return Err(ConfigError::new(format_args!(
                    "the tool `{name}` is defined twice"
                )));
            }
        }
        Ok(Self(Arc::new(tools)))
    }

    pub(crate) fn check(&self, call: &ToolCall) -> Result<(), Box<Verdict>> {
        let Some(schema) = self.0.get(call.name()) else {
            let names: Vec<_> = self.0.keys().map(String::as_str).collect();
            let verdict = denial("undeclared_tool", "There is no tool of this name.");
            return Err(Box::new(
                verdict.with_suggestion(format!("Use one of: {}.", names.join(", "))),
            ));
        };
        if schema.is_valid(call.arguments()) {
            return Ok(());
        }
        let start =
            Verdict::deny("The arguments do not fit the tool's schema.").with_source("guard");
        let verdict =
            schema
                .iter_errors(call.arguments())
                .take(MOST_FAULTS)
                .fold(start, |verdict, fault| {
                    let place = fault.instance_path().to_string();
                    // The masked form leaves the value out.
                    let reason = format!(
                        "At `{}`: {}.",
                        if place.is_empty() { "/" } else { &place },
                        fault.masked()
                    );
                    verdict
                        .with_violation("schema", Some(&place))
                        .with_reason(reason)
                });
        Err(Box::new(verdict.with_suggestion(
            "Correct the arguments, then call the tool again.",
        )))
    }
}

impl fmt::Debug for DeclaredTools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
