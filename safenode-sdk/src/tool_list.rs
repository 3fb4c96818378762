//! The tools that a model is offered, as the model APIs and MCP define them.

use serde_json::{Value, json};

use crate::ConfigError;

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

/// Tool definitions in OpenAI's, Anthropic's or MCP's shape: functions, custom tools, namespaces,
/// toolsets and the APIs' built-in tools.
///
/// ```
/// use safenode_sdk::ToolList;
/// use serde_json::json;
///
/// let definitions = [json!({ "name": "pay", "input_schema": { "required": ["amount"] } })];
/// let list = ToolList::read(&definitions)?;
/// assert_eq!(list.tools[0].name, "pay");
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ToolList {
    /// The tools whose calls reach the client.
    pub tools: Vec<ToolDefinition>,
    /// Toolsets and MCP servers, whose tools the definitions do not list.
    pub open_namespaces: Vec<String>,
}

/// One tool of a [`ToolList`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// Its OpenAI namespace, or nothing.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The JSON Schema of its arguments, which is `true` if any will do.
    pub schema: Value,
}

impl ToolList {
    /// Reads the definitions that you send the model.
    ///
    /// # Errors
    ///
    /// For a definition that is not understood.
    pub fn read<'a>(definitions: impl IntoIterator<Item = &'a Value>) -> Result<Self, ConfigError> {
        let mut list = Self::default();
        for (index, definition) in definitions.into_iter().enumerate() {
            list.read_one(definition, "")
                .map_err(|why| ConfigError::new(format_args!("tool definition {index}: {why}")))?;
        }
        Ok(list)
    }

    fn read_one(&mut self, definition: &Value, namespace: &str) -> Result<(), String> {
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
                    self.read_one(member, name)?;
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
        if self.open_namespaces.iter().any(|known| known == namespace) {
            return Err(format!("`{namespace}` is defined twice"));
        }
        self.open_namespaces.push(namespace.to_owned());
        Ok(())
    }

    fn add(&mut self, namespace: &str, name: &str, schema: &Value) -> Result<(), String> {
        let is_same = |tool: &ToolDefinition| tool.namespace == namespace && tool.name == name;
        if self.tools.iter().any(is_same) {
            return Err(format!("the tool `{name}` is defined twice"));
        }
        self.tools.push(ToolDefinition {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            schema: schema.clone(),
        });
        Ok(())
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
