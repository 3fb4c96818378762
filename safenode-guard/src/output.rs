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
use crate::masking::Layout;

/// Looks at a result as JSON, and may change it.
pub type Inspect<'a> = &'a mut dyn FnMut(&mut Value) -> Result<(), HookError>;

/// A tool's result, as after hooks and ordering rules need to see it.
///
/// | a tool that | returns |
/// |---|---|
/// | can fail | `Result<T, E>`, where `T` is `Serialize` and `E` is any error or text |
/// | cannot | a `String`, a `&str`, a `Value`, `()`, [`Json`] or [`Serialized`] |
///
/// [`Run::call`](crate::Run::call) gives back the tool's own type, so a hook or masking can only
/// change a result that can be rebuilt: text, a `Value`, a [`Json`] or a common error type. Any
/// other is withheld if it is changed. [`Run::call_all`](crate::Run::call_all) answers with text,
/// and has no such limit.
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

    /// Adds to `shape` what the JSON form leaves out.
    #[doc(hidden)]
    fn describe_for_masking(&self, shape: &mut Shape) {
        let _ = shape;
    }

    /// Builds the output again from its masked JSON form.
    #[doc(hidden)]
    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        let _ = (shape, value);
        Err(cannot_rebuild::<Self>())
    }
}

/// What it takes, beside an output's JSON form, to mask it and to build it again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub(crate) layout: Layout,
    pub(crate) succeeded: bool,
    is_err: bool,
    io_kind: Option<io::ErrorKind>,
}

impl Shape {
    pub(crate) fn of<Kind>(output: &impl ToolOutput<Kind>) -> Self {
        let mut shape = Self {
            succeeded: output.succeeded(),
            ..Self::default()
        };
        output.describe_for_masking(&mut shape);
        shape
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
    pub layout: Layout,
}

impl Rendered {
    pub fn of<Kind>(output: impl ToolOutput<Kind>) -> Self {
        let mut rendered = Self {
            value: "The tool ran, and its result cannot be written as JSON.".into(),
            succeeded: false,
            layout: Shape::of(&output).layout,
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

    fn describe_for_masking(&self, shape: &mut Shape) {
        shape.layout = self.layout;
    }

    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        Ok(Self {
            value,
            succeeded: shape.succeeded,
            layout: shape.layout,
        })
    }
}

impl ToolOutput for Value {
    fn inspect(mut self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        inspect(&mut self)?;
        Ok(self)
    }

    fn from_masked(_: Shape, value: Value) -> Result<Self, HookError> {
        Ok(value)
    }
}

impl ToolOutput for String {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        Value::String(self).inspect(inspect).map(into_text)
    }

    fn from_masked(_: Shape, value: Value) -> Result<Self, HookError> {
        Ok(into_text(value))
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
        Self::from_masked(Shape::default(), inspected)
    }

    fn from_masked(_: Shape, value: Value) -> Result<Self, HookError> {
        T::deserialize(value)
            .map(Self)
            .map_err(|_| cannot_rebuild::<T>())
    }
}

impl<T: Serialize + 'static> ToolOutput for Serialized<T> {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        self.0.inspect_value(inspect).map(Self)
    }

    fn describe_for_masking(&self, shape: &mut Shape) {
        self.0.describe_value(shape);
    }

    fn from_masked(_: Shape, value: Value) -> Result<Self, HookError> {
        T::from_masked_value(value).map(Self)
    }
}

/// What the `Ok` of a tool's result may hold: anything `Serialize`, or a [`Json`].
#[diagnostic::on_unimplemented(
    message = "a guarded tool's `Ok` value must be `Serialize`, and `{Self}` is not"
)]
pub trait ToolValue: Sized {
    fn inspect_value(self, inspect: Inspect<'_>) -> Result<Self, HookError>;

    fn from_masked_value(value: Value) -> Result<Self, HookError>;

    fn describe_value(&self, shape: &mut Shape) {
        let _ = shape;
    }

    fn is_success(&self) -> bool {
        true
    }
}

impl<T: Serialize + 'static> ToolValue for T {
    fn inspect_value(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        match changed(serde_json::to_value(&self)?, inspect)? {
            None => Ok(self),
            Some(value) => rebuild(None, value),
        }
    }

    fn from_masked_value(value: Value) -> Result<Self, HookError> {
        rebuild(None, value)
    }

    #[cfg(feature = "rmcp")]
    fn describe_value(&self, shape: &mut Shape) {
        if (self as &dyn Any).is::<rmcp::model::CallToolResult>() {
            shape.layout = Layout::Mcp;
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

    fn from_masked_value(value: Value) -> Result<Self, HookError> {
        Self::from_masked(Shape::default(), value)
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
            Some(message) => rebuild(io_kind(&error), message).map(Err),
        }
    }

    fn describe_for_masking(&self, shape: &mut Shape) {
        shape.is_err = self.is_err();
        match self {
            Ok(value) => value.describe_value(shape),
            Err(error) => shape.io_kind = io_kind(error),
        }
    }

    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        if shape.is_err {
            return rebuild(shape.io_kind, value).map(Err);
        }
        T::from_masked_value(value).map(Ok)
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

    fn describe_for_masking(&self, shape: &mut Shape) {
        shape.is_err = self.is_err();
        if let Ok(value) = self {
            value.describe_value(shape);
        }
    }

    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        if shape.is_err {
            return E::from_masked(shape, value).map(Err);
        }
        T::from_masked_value(value).map(Ok)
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

fn io_kind(error: &dyn Any) -> Option<io::ErrorKind> {
    error.downcast_ref().map(io::Error::kind)
}

/// A `T` that holds `value`, for the types that can be made from one.
fn rebuild<T: 'static>(io_kind: Option<io::ErrorKind>, value: Value) -> Result<T, HookError> {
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
    if let Some(kind) = io_kind {
        cast(io::Error::new(kind, text))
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
