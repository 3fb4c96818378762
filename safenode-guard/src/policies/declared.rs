//! Holds calls to the tools that the model was offered.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use jsonschema::Validator;
use safenode_sdk::{Action, ConfigError, Error, Policy, Verdict};
use serde_json::{Value, json};

use super::{SOURCE, denial};

/// How many of a call's faults the model is told at once.
const MOST_FAULTS: usize = 8;

const SCHEMA_FIELDS: [&str; 3] = ["parameters", "input_schema", "inputSchema"];

/// The types of the tools that OpenAI runs itself, some of which end in a version. The client never
/// gets a call of one.
const HOSTED_TYPES: &[&str] = &[
    "clock",
    "code_interpreter",
    "file_search",
    "image_generation",
    "programmatic_tool_calling",
    "video_read",
    "web_search",
];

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

#[derive(Default)]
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
        let mut declarations = Declarations::default();
        for (index, definition) in definitions.into_iter().enumerate() {
            declarations
                .read(definition, "")
                .map_err(|why| ConfigError::new(format_args!("tool definition {index}: {why}")))?;
        }
        Ok(Self(Arc::new(declarations)))
    }
}

impl Declarations {
    fn read(&mut self, definition: &Value, namespace: &str) -> Result<(), String> {
        // Chat Completions nests a definition under `function` or `custom`.
        let nested = definition.get("function").or(definition.get("custom"));
        let tool = nested.unwrap_or(definition);
        let tool_type = text(definition, "type").unwrap_or_default();
        let anything = Value::Bool(true);

        match (tool_type, text(tool, "name")) {
            ("namespace", Some(name)) if namespace.is_empty() => {
                let members = tool.get("tools").and_then(Value::as_array);
                for member in
                    members.ok_or_else(|| format!("the namespace `{name}` has no `tools`"))?
                {
                    self.read(member, name)?;
                }
                Ok(())
            }
            // Anthropic also gives this type to a tool with a schema.
            ("custom", Some(name)) if tool.get("input_schema").is_none() => {
                let free_text = json!({
                    "required": ["input"],
                    "properties": { "input": { "type": "string" } },
                });
                self.add(namespace, name, &free_text)
            }
            (_, Some(name)) => {
                self.add(namespace, name, schema_of(tool, name)?.unwrap_or(&anything))
            }
            ("shell" | "local_shell" | "apply_patch" | "tool_search", None) => self.add(
                namespace,
                tool_type,
                schema_of(tool, tool_type)?.unwrap_or(&anything),
            ),
            ("computer" | "computer_use_preview", None) => {
                self.add(namespace, "computer", &anything)
            }
            ("mcp", None) if let Some(server) = text(tool, "server_label") => self.open(server),
            // Anthropic makes the calls of such a server itself.
            ("mcp_toolset", None) => Ok(()),
            (_, None) if let Some((family, _version)) = tool_type.split_once("_toolset_") => {
                self.open(family)
            }
            (_, None)
                if HOSTED_TYPES
                    .iter()
                    .any(|hosted| tool_type.starts_with(hosted)) =>
            {
                Ok(())
            }
            (_, None) => Err("it has no `name`, and is no built-in tool that is known".into()),
        }
    }

    fn open(&mut self, namespace: &str) -> Result<(), String> {
        if !self.open_namespaces.insert(namespace.to_owned()) {
            return Err(format!("`{namespace}` is defined twice"));
        }
        Ok(())
    }

    fn add(&mut self, namespace: &str, name: &str, schema: &Value) -> Result<(), String> {
        // Any crate in a build can switch on jsonschema's features that fetch files and URLs.
        let validator = jsonschema::options()
            .offline()
            .build(schema)
            .map_err(|error| format!("the schema of `{name}` is invalid: {error}"))?;
        let tools = self.tools.entry(namespace.to_owned()).or_default();
        if tools.insert(name.to_owned(), validator).is_some() {
            return Err(format!("the tool `{name}` is defined twice"));
        }
        Ok(())
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (namespace, tools) in &self.tools {
            let dot = if namespace.is_empty() { "" } else { "." };
            names.extend(tools.keys().map(|name| format!("{namespace}{dot}{name}")));
        }
        names
    }
}

fn text<'a>(object: &'a Value, field: &str) -> Option<&'a str> {
    object.get(field)?.as_str()
}

fn schema_of<'a>(tool: &'a Value, name: &str) -> Result<Option<&'a Value>, String> {
    for field in SCHEMA_FIELDS {
        if let Some(schema) = tool.get(field).filter(|schema| !schema.is_null()) {
            return Ok(Some(schema));
        }
    }
    // A schema under another name would be passed over, and any arguments would do.
    for (field, value) in tool.as_object().into_iter().flatten() {
        let is_schema = value.get("properties").is_some() || value.get("required").is_some();
        if is_schema && !field.starts_with("output") {
            return Err(format!(
                "`{name}` has a schema under `{field}`; put it under `parameters`"
            ));
        }
    }
    Ok(None)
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
