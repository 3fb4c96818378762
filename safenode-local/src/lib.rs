#![doc = include_str!("../README.md")]

mod file;
mod node;
mod rules;
#[cfg(feature = "server")]
pub mod server;
mod tools;

pub use file::{Lint, PolicyFile};
pub use rules::RulePolicy;
pub use tools::{ToolPolicy, ToolPolicyBuilder};
