//! Reads an AuthZEN evaluation request as an action.
//!
//! In the draft MCP binding's shape, the action is `tools/call` and the resource is the tool. In
//! the plain shape, the action's name is the tool.

use axum::http::StatusCode;
use safenode_sdk::Action;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::report::{HOW_TO_REVEAL, Report};
use crate::server::reply::Refusal;
use crate::server::request::{parse, take_part};

/// The arguments are in `resource.properties.args`.
const ARGUMENTS_DEPTH: usize = 3;

type Object = Map<String, Value>;

/// A subject or a resource.
struct Entity {
    kind: String,
    id: String,
    properties: Object,
}

/// What a tool's properties say beside its arguments.
#[derive(Default)]
struct ToolFacts {
    server: Option<String>,
    run: Option<String>,
    action_type: Option<String>,
    also_named: Vec<String>,
}

pub(super) fn action(body: &[u8]) -> Result<Action, Refusal> {
    // The standard has one status for every fault in a request.
    read(body).map_err(|refusal| Refusal {
        status: StatusCode::BAD_REQUEST,
        ..refusal
    })
}

fn read(body: &[u8]) -> Result<Action, Refusal> {
    let mut request = parse(body, ARGUMENTS_DEPTH)?;
    let mut subject = take_entity(&mut request, "subject")?;
    let mut resource = take_entity(&mut request, "resource")?;
    let mut operation = take_object(&mut request, "action")?;
    let mut tool = take_required(&mut operation, "action", "name")?;
    let mut context = take_part(&mut request, "context", body.len())?;

    let mut facts = ToolFacts::default();
    if tool == "tools/call" {
        if resource.kind != "tool" {
            let complaint = "The resource of a tools/call must have the type `tool`.";
            return Err(Refusal::invalid("resource", complaint));
        }
        tool = resource.id;
        facts = take_tool_facts(&mut resource.properties)?;
    } else {
        context.insert("resource_type".into(), resource.kind.into());
        context.insert("resource_id".into(), resource.id.into());
    }

    let operation_properties = take_object(&mut operation, "properties")?;
    let arguments = arguments([operation_properties, resource.properties])?;
    request.insert("arguments".into(), arguments.into());
    let arguments = take_part(&mut request, "arguments", body.len())?;

    let mut action = decode(&tool, &facts, context).payload_json(Value::Object(arguments));
    // An id that the context has already is left as it is, since it may be a number there.
    if subject.kind != "anonymous" && action.get_user().as_deref() != Some(&subject.id) {
        action = action.user_id(subject.id);
    }
    if let Some(tenant) = take_optional::<String>(&mut subject.properties, "tenant")?
        && action.get_tenant().as_deref() != Some(&tenant)
    {
        action = action.tenant(tenant);
    }
    if let Some(run) = &facts.run {
        action = action.in_run(run.as_str());
    }
    validate(&action, &tool, &facts)?;
    Ok(action)
}

/// The action without its arguments.
fn decode(tool: &str, facts: &ToolFacts, mut context: Object) -> Action {
    let mut fields = Object::new();
    if let Some(action_type) = &facts.action_type {
        // Our own client sends the action whole, with the tool and its server in the context.
        fields.insert("action_type".into(), action_type.as_str().into());
    } else {
        fields.insert("name".into(), tool.into());
        fields.insert("arguments".into(), Object::new().into());
        if let Some(server) = &facts.server {
            context.insert("server_name".into(), server.as_str().into());
        }
        if let Some(run) = &facts.run {
            context.entry("session_id").or_insert(run.as_str().into());
        }
    }
    if !facts.also_named.is_empty() {
        fields.insert("also_named".into(), facts.also_named.clone().into());
    }
    fields.insert("context".into(), context.into());
    Action::from_json(fields.into())
}

fn validate(action: &Action, tool: &str, facts: &ToolFacts) -> Result<(), Refusal> {
    if let Err(error) = action.validate() {
        return Err(Refusal::invalid("action", &error.to_string()));
    }
    let judged = action.get_tool();
    let is_same_tool = judged.name() == tool && judged.server() == facts.server.as_deref();
    if facts.action_type.is_some() && !is_same_tool {
        let complaint = "The resource is not the tool that the action type and the context name.";
        return Err(Refusal::invalid("resource", complaint));
    }
    // Policies look for placeholders in a tool's own name, and not in its other ones.
    let report = Report::from_client(action);
    if facts.also_named.iter().any(|name| report.hides(name)) {
        let complaint = format!("The client hid part of the tool's name. {HOW_TO_REVEAL}");
        return Err(Refusal::invalid("resource", &complaint));
    }
    Ok(())
}

/// The members of `args` or `arguments`, and every other property, so that none goes unjudged.
fn arguments(properties: [Object; 2]) -> Result<Object, Refusal> {
    let mut members = Vec::new();
    for (key, value) in properties.into_iter().flatten() {
        let is_wrapper = key == "args" || key == "arguments";
        match value {
            Value::Object(inner) if is_wrapper => members.extend(inner),
            Value::String(_) if is_wrapper => {
                return Err(Refusal::invalid(&key, "The arguments must not be text."));
            }
            value => members.push((key, value)),
        }
    }
    let mut arguments = Object::new();
    for (key, value) in members {
        if arguments.insert(key, value).is_some() {
            let complaint = "An argument is given in two places.";
            return Err(Refusal::invalid("properties", complaint));
        }
    }
    Ok(arguments)
}

fn take_tool_facts(properties: &mut Object) -> Result<ToolFacts, Refusal> {
    // It is a copy of the request's own, for engines that cannot see that.
    properties.remove("context");
    Ok(ToolFacts {
        server: take_optional(properties, "server")?,
        run: take_optional(properties, "run")?,
        action_type: take_optional(properties, "action_type")?,
        also_named: take_optional(properties, "also_named")?.unwrap_or_default(),
    })
}

fn take_entity(request: &mut Object, field: &str) -> Result<Entity, Refusal> {
    let mut entity = take_object(request, field)?;
    Ok(Entity {
        kind: take_required(&mut entity, field, "type")?,
        id: take_required(&mut entity, field, "id")?,
        properties: take_object(&mut entity, "properties")?,
    })
}

/// An object that is left out reads as an empty one.
fn take_object(parent: &mut Object, field: &str) -> Result<Object, Refusal> {
    match parent.remove(field).unwrap_or_default() {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Object::new()),
        _ => Err(wrong_type(field)),
    }
}

fn take_required(object: &mut Object, name: &str, field: &str) -> Result<String, Refusal> {
    match object.remove(field) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text),
        _ => {
            let complaint = format!("The {name} needs text as its `{field}`.");
            Err(Refusal::invalid(name, &complaint))
        }
    }
}

fn take_optional<T: DeserializeOwned>(
    object: &mut Object,
    field: &str,
) -> Result<Option<T>, Refusal> {
    let value = object.remove(field).unwrap_or_default();
    serde_json::from_value(value).map_err(|_| wrong_type(field))
}

/// The value is not repeated, since it may be a secret.
fn wrong_type(field: &str) -> Refusal {
    Refusal::invalid(field, &format!("The field `{field}` has the wrong type."))
}
