//! What a tool may return.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Why a hook failed.
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// Looks at a result as JSON, and may change it.
pub type Inspect<'a> = &'a mut dyn FnMut(&mut Value) -> Result<(), HookError>;

/// A tool's result, as after hooks and ordering rules need to see it.
///
/// `String`, `Value`, `()`, [`Json`] of any serde type, and a `Result` of these or of a common error type will do.
#[diagnostic::on_unimplemented(
    message = "a guarded tool cannot return `{Self}`, because after hooks could not read it",
    note = "return a `String`, a `Value` or `Json(your_type)`, and turn an error of another type into text with `.map_err(|error| error.to_string())`"
)]
pub trait ToolOutput: Sized {
    /// Passes the result through `inspect` as JSON.
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError>;

    /// Whether the tool did its job, which is what an ordering rule waits for.
    fn succeeded(&self) -> bool {
        true
    }
}

/// A tool's result of your own type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<T>(pub T);

pub(crate) fn text(value: Value) -> String {
    if let Value::String(text) = value {
        text
    } else {
        value.to_string()
    }
}

impl ToolOutput for Value {
    fn inspect(mut self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect(&mut self).map(|()| self)
    }
}

impl ToolOutput for String {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        Value::String(self).inspect(inspect).map(text)
    }
}

impl ToolOutput for () {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect(&mut Value::Null)
    }
}

impl<T: Serialize + DeserializeOwned> ToolOutput for Json<T> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        let inspected = serde_json::to_value(self.0)?.inspect(inspect)?;
        Ok(Self(T::deserialize(inspected).map_err(
            |_| "a hook changed the result so that it no longer fits its type",
        )?))
    }
}

/// An error's message reaches the model too. It is rebuilt only if a hook changes that.
fn inspect_error<E: ToString>(
    error: E,
    inspect: Inspect<'_>,
    rebuild: impl FnOnce(E, String) -> E,
) -> Result<E, HookError> {
    let message = error.to_string().inspect(inspect)?;
    Ok(if message == error.to_string() {
        error
    } else {
        rebuild(error, message)
    })
}

impl ToolOutput for io::Error {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect_error(self, inspect, |error, message| {
            Self::new(error.kind(), message)
        })
    }
}

impl ToolOutput for HookError {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect_error(self, inspect, |_, message| message.into())
    }
}

impl ToolOutput for Box<dyn std::error::Error> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect_error(self, inspect, |_, message| message.into())
    }
}

impl ToolOutput for serde_json::Error {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect_error(self, inspect, |_, message| {
            serde::de::Error::custom(message)
        })
    }
}

#[cfg(feature = "anyhow")]
impl ToolOutput for anyhow::Error {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        let whole = format!("{self:#}");
        let message = whole.clone().inspect(inspect)?;
        Ok(if message == whole {
            self
        } else {
            Self::msg(message)
        })
    }
}

impl<T: ToolOutput, E: ToolOutput> ToolOutput for Result<T, E> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        Ok(match self {
            Ok(output) => Ok(output.inspect(inspect)?),
            Err(error) => Err(error.inspect(inspect)?),
        })
    }

    fn succeeded(&self) -> bool {
        self.as_ref().is_ok_and(T::succeeded)
    }
}
