use std::fmt;

use safenode_sdk::Blocked;

/// Why a gated call failed.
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

// `E` need not be an `Error`, because tower's `BoxError` is none.
impl<E: fmt::Debug + fmt::Display> std::error::Error for GateError<E> {
    /// The block, so that it can be found in the chain of a tonic status or a boxed error.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Blocked(blocked) = self {
            Some(blocked)
        } else {
            None
        }
    }
}
