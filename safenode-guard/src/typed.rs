//! Reads a call's arguments into a tool's own type, with a message that lets the model repair them.

use serde::de::DeserializeOwned;
use serde::de::value::{MapAccessDeserializer, MapDeserializer};

use crate::ToolCall;

pub(crate) fn untyped(_: &ToolCall) -> Result<(), String> {
    Ok(())
}

pub(crate) fn arguments<A: DeserializeOwned>(call: &ToolCall) -> Result<A, String> {
    A::deserialize(call.arguments()).map_err(|error| explain(&error))
}

/// Reads the call as an enum's variant: its name picks the variant, and its arguments fill that.
pub(crate) fn variant<A: DeserializeOwned>(call: &ToolCall) -> Result<A, String> {
    let entry = std::iter::once((call.name(), call.arguments()));
    let reader = MapAccessDeserializer::new(MapDeserializer::new(entry));
    A::deserialize(reader).map_err(|error: serde_json::Error| {
        let message = error.to_string();
        let unknown = format!("unknown variant `{}`, expected ", call.name());
        match message.strip_prefix(&unknown) {
            Some(known) => format!("there is no tool of this name; use {known}"),
            None => explain(&error),
        }
    })
}

fn explain(error: &serde_json::Error) -> String {
    // serde quotes the value, which may be a secret that only its field's name gives away.
    let message = error.to_string();
    let fault = match message.rsplit_once(", expected ") {
        Some((_, expected)) if !message.starts_with("unknown field") => {
            format!("a value is not {expected}")
        }
        _ => message,
    };
    format!("its arguments do not fit the tool: {fault}")
}
