#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod file;
mod hidden;
mod node;
mod report;
mod rules;
#[cfg(feature = "server")]
pub mod server;
mod shell;
mod tools;

pub use file::{Lint, PolicyFile};
pub use rules::RulePolicy;
pub use tools::{ToolPolicy, ToolPolicyBuilder};
