#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod condition;
mod file;
mod hidden;
mod live;
mod node;
mod patch;
mod report;
mod rules;
#[cfg(feature = "server")]
pub mod server;
mod shell;
mod source;
mod tenants;
mod toml_policy;
mod tools;
mod workspace;

pub use file::{Lint, PolicyFile};
pub use live::LivePolicy;
pub use rules::RulePolicy;
pub use tenants::watch_tenants;
pub use toml_policy::{Limit, Rule, TestReport, TestResult, TomlPolicy, TomlPolicyBuilder};
pub use tools::{ToolPolicy, ToolPolicyBuilder};
pub use workspace::{Family, Workspace};
