//! What a tool may return, and how after hooks get to see and change it.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::error::Error as StdError;
use std::fmt::Display;
use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::HookError;

/// Looks at a result as JSON, and may change it.
pub type Inspect<'a> = &'a mut dyn FnMut(&mut Value) -> Result<(), HookError>;

/// A tool's result, as after hooks and ordering rules need to see it.
///
/// | a tool that | returns |
/// |---|---|
/// | can fail | `Result<T, E>`, where `T` is `Serialize` and `E` is any error or text |
/// | cannot | a `String`, a `&str`, a `Value`, `()`, [`Json`] or [`Serialized`] |
///
/// [`Run::call`](crate::Run::call) gives back the tool's own type, so a hook can only change a
/// result that can be rebuilt: text, a `Value`, a [`Json`] or a common error type. Any other is
/// withheld if a hook changes it. [`Run::call_all`](crate::Run::call_all) answers with text, and
/// has no such limit.
///
/// `Kind` is inferred. It only lets two implementations stand side by side.
///
/// ```
/// use safenode_guard::{Run, ToolCall};
///
/// #[derive(serde::Serialize)]
/// struct Receipt {
///     id: u64,
/// }
///
/// #[derive(Debug, thiserror::Error)]
/// enum PayError {
///     #[error("the card was declined")]
///     Declined,
/// }
///
/// async fn pay(_: ToolCall) -> Result<Receipt, PayError> {
///     Err(PayError::Declined)
/// }
///
/// # async fn demo(run: Run, call: ToolCall) -> Result<(), safenode_sdk::Blocked> {
/// let paid: Result<Receipt, PayError> = run.call(call, pay).await?;
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "a guarded tool cannot return `{Self}`, because after hooks could not read it",
    note = "return a `Result` of a `Serialize` type and any error, or wrap the value in `Serialized(…)`"
)]
pub trait ToolOutput<Kind = ()>: Sized {
    /// Passes the result through `inspect` as JSON.
    ///
    /// # Errors
    ///
    /// If `inspect` fails, or changes the result into something that this type cannot hold.
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError>;

    /// Whether the tool did its job, which is what an ordering rule waits for.
    fn succeeded(&self) -> bool {
        true
    }
}

/// A result of your own type, which is read back from JSON after a hook has changed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<T>(pub T);

/// A result of a type that is only `Serialize`, from a tool that cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Serialized<T>(pub T);

/// A result that has been turned into JSON for good.
pub(crate) struct Rendered {
    pub value: Value,
    pub succeeded: bool,
}

impl Rendered {
    pub fn of<Kind>(output: impl ToolOutput<Kind>) -> Self {
        let mut rendered = Self {
            value: "The tool ran, and its result cannot be written as JSON.".into(),
            succeeded: false,
        };
        let succeeded = output.succeeded();
        // Only the JSON form is wanted, so it does not matter that the output is not rebuilt.
        let _ = output.inspect(&mut |value| {
            rendered.value = value.take();
            rendered.succeeded = succeeded;
            Ok(())
        });
        rendered
    }
}

/// JSON as a model reads it: text without its quotes.
pub(crate) fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

impl ToolOutput for Rendered {
    fn inspect(mut self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect(&mut self.value)?;
        Ok(self)
    }

    fn succeeded(&self) -> bool {
        self.succeeded
    }
}

impl ToolOutput for Value {
    fn inspect(mut self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect(&mut self)?;
        Ok(self)
    }
}

impl ToolOutput for String {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        Value::String(self).inspect(inspect).map(into_text)
    }
}

impl ToolOutput for &str {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        match changed(self.into(), inspect)? {
            None => Ok(self),
            Some(_) => Err(cannot_rebuild::<Self>()),
        }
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
        T::deserialize(inspected)
            .map(Self)
            .map_err(|_| cannot_rebuild::<T>())
    }
}

impl<T: Serialize + 'static> ToolOutput for Serialized<T> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        self.0.inspect_value(inspect).map(Self)
    }
}

/// What the `Ok` of a tool's result may hold: anything `Serialize`, or a [`Json`].
#[diagnostic::on_unimplemented(
    message = "a guarded tool's `Ok` value must be `Serialize`, and `{Self}` is not"
)]
pub trait ToolValue: Sized {
    fn inspect_value(self, inspect: Inspect<'_>) -> Result<Self, HookError>;

    fn is_success(&self) -> bool {
        true
    }
}

impl<T: Serialize + 'static> ToolValue for T {
    fn inspect_value(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        match changed(serde_json::to_value(&self)?, inspect)? {
            None => Ok(self),
            Some(value) => rebuild(&self, value),
        }
    }

    #[cfg(feature = "rmcp")]
    fn is_success(&self) -> bool {
        let mcp_result = (self as &dyn Any).downcast_ref::<rmcp::model::CallToolResult>();
        mcp_result.is_none_or(ToolOutput::succeeded)
    }
}

impl<T: Serialize + DeserializeOwned> ToolValue for Json<T> {
    fn inspect_value(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        self.inspect(inspect)
    }
}

impl<T: ToolValue, E: Display + 'static> ToolOutput for Result<T, E> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        let error = match self {
            Ok(value) => return value.inspect_value(inspect).map(Ok),
            Err(error) => error,
        };
        // An error's message reaches the model too. The alternate form has anyhow's causes.
        let message = match (&error as &dyn Any).downcast_ref::<Value>() {
            Some(value) => value.clone(),
            None => format!("{error:#}").into(),
        };
        match changed(message, inspect)? {
            None => Ok(Err(error)),
            Some(message) => rebuild(&error, message).map(Err),
        }
    }

    fn succeeded(&self) -> bool {
        self.as_ref().is_ok_and(T::is_success)
    }
}

/// The errors that have no `Display`: `()` and [`Json`].
pub trait DataError: ToolOutput {}

impl DataError for () {}
impl<T: Serialize + DeserializeOwned> DataError for Json<T> {}

/// The `Kind` of a `Result` whose error is a [`DataError`].
#[derive(Debug)]
pub enum WithDataError {}

impl<T: ToolValue, E: DataError> ToolOutput<WithDataError> for Result<T, E> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        match self {
            Ok(value) => value.inspect_value(inspect).map(Ok),
            Err(error) => error.inspect(inspect).map(Err),
        }
    }

    fn succeeded(&self) -> bool {
        self.as_ref().is_ok_and(T::is_success)
    }
}

/// What `inspect` makes of `original`, if it changes it.
fn changed(original: Value, inspect: Inspect<'_>) -> Result<Option<Value>, HookError> {
    let mut inspected = original.clone();
    inspect(&mut inspected)?;
    Ok((inspected != original).then_some(inspected))
}

/// A `T` that holds `value`, for the types that can be made from one.
fn rebuild<T: 'static>(original: &T, value: Value) -> Result<T, HookError> {
    fn is<T: 'static, Known: 'static>() -> bool {
        TypeId::of::<T>() == TypeId::of::<Known>()
    }
    fn cast<T: 'static>(rebuilt: impl Any) -> Result<T, HookError> {
        let rebuilt: Box<dyn Any> = Box::new(rebuilt);
        rebuilt
            .downcast()
            .map(|same| *same)
            .map_err(|_| cannot_rebuild::<T>())
    }

    if is::<T, Value>() {
        return cast(value);
    }
    #[cfg(feature = "rmcp")]
    if is::<T, rmcp::model::CallToolResult>() {
        return cast(serde_json::from_value::<rmcp::model::CallToolResult>(
            value,
        )?);
    }
    let text = into_text(value);
    #[cfg(feature = "anyhow")]
    if is::<T, anyhow::Error>() {
        return cast(anyhow::Error::msg(text));
    }
    if let Some(error) = (original as &dyn Any).downcast_ref::<io::Error>() {
        cast(io::Error::new(error.kind(), text))
    } else if is::<T, HookError>() {
        cast(HookError::from(text))
    } else if is::<T, Box<dyn StdError>>() {
        cast(Box::<dyn StdError>::from(text))
    } else if is::<T, serde_json::Error>() {
        cast(<serde_json::Error as serde::de::Error>::custom(text))
    } else if is::<T, Cow<'static, str>>() {
        cast(Cow::<'static, str>::Owned(text))
    } else if is::<T, ()>() {
        cast(())
    } else {
        cast(text)
    }
}

fn cannot_rebuild<T>() -> HookError {
    let name = std::any::type_name::<T>();
    let why = format!("it changed a result that cannot be rebuilt as `{name}`");
    format!("{why}; return a `String`, a `Value` or a `Json`").into()
}
