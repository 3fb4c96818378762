//! The limit on nesting, which keeps a walk of a document from overflowing the stack.

/// The deepest nesting of arrays and objects that is accepted.
pub const MAX_DEPTH: usize = 128;

/// A value's arrays and objects are nested more than [`MAX_DEPTH`] deep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the value is nested more than {MAX_DEPTH} levels deep; flatten it")]
pub struct TooDeep;

/// The depth of what is inside an array or object that is at `depth`.
pub(crate) fn descend(depth: usize) -> Result<usize, TooDeep> {
    if depth >= MAX_DEPTH {
        return Err(TooDeep);
    }
    Ok(depth + 1)
}
