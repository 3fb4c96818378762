#![doc = include_str!("../README.md")]

mod admit;
pub mod approver;
mod call;
mod checks;
mod guard;
mod ledger;
mod output;
mod result;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "rmcp")]
pub mod rmcp;
mod run;
#[cfg(feature = "schema")]
mod schema;

pub use call::ToolCall;
pub use guard::{Guard, GuardBuilder};
pub use ledger::Usage;
pub use output::{HookError, Inspect, Json, ToolOutput};
pub use result::ToolResult;
pub use run::{Guarded, Run};
#[cfg(feature = "schema")]
pub use schema::DeclaredTools;
