//! Pieces that the suite's crates share, for anyone who writes another policy or adapter.

mod glob;
pub mod json;
mod text;

pub use glob::Glob;
pub(crate) use text::scrub;
pub use text::{printable, words};
