use std::any::Any;
use std::error::Error;
use std::fmt;

use safenode_sdk::Blocked;
use tower::BoxError;

/// Why a gated call failed.
///
/// Its [`source`](Error::source) is the [`Blocked`], or the inner error if that is a `BoxError`, an
/// `io::Error`, or an error of reqwest, reqwest-middleware or hyper-util's client. To keep an error
/// of another type in the chain, box it inside the gate with `.map_err(BoxError::from)`.
#[derive(Debug)]
pub enum GateError<E> {
    /// The gate stopped it, and the inner service never saw it.
    Blocked(Blocked),
    /// It was permitted, and the inner service failed.
    Inner(E),
}

impl<E> From<Blocked> for GateError<E> {
    fn from(blocked: Blocked) -> Self {
        Self::Blocked(blocked)
    }
}

impl<E: fmt::Display> fmt::Display for GateError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked(blocked) => blocked.fmt(f),
            Self::Inner(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display + 'static> Error for GateError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Blocked(blocked) => Some(blocked),
            Self::Inner(error) => as_error(error),
        }
    }
}

/// Tower's `BoxError` is no `Error`, and Rust allows no second impl for it beside one for
/// `E: Error`. So `E` has no such bound, and the inner error is recognised by its type.
fn as_error(error: &dyn Any) -> Option<&(dyn Error + 'static)> {
    if let Some(boxed) = error.downcast_ref::<BoxError>() {
        return Some(boxed.as_ref());
    }
    if let Some(error) = error.downcast_ref::<std::io::Error>() {
        return Some(error);
    }
    #[cfg(feature = "reqwest")]
    if let Some(error) = error.downcast_ref::<reqwest::Error>() {
        return Some(error);
    }
    #[cfg(feature = "reqwest")]
    if let Some(error) = error.downcast_ref::<hyper_util::client::legacy::Error>() {
        return Some(error);
    }
    #[cfg(feature = "reqwest-middleware")]
    if let Some(error) = error.downcast_ref::<reqwest_middleware::Error>() {
        return Some(error);
    }
    None
}
