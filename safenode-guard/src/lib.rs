#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod admit;
pub mod approver;
mod builder;
mod call;
mod finish;
mod guard;
mod hook;
mod masking;
mod output;
mod policies;
mod result;
#[cfg(feature = "rig")]
pub mod rig;
#[cfg(feature = "rmcp")]
pub mod rmcp;
mod run;
mod turn;
mod typed;
mod unfinished;
mod usage;
mod wrap;

pub use builder::GuardBuilder;
pub use call::ToolCall;
pub use guard::Guard;
pub use hook::{HookError, Refusal};
pub use masking::{Masking, SealKey};
pub use output::{Inspect, Json, Serialized, ToolOutput};
#[cfg(feature = "schema")]
pub use policies::DeclaredTools;
pub use result::{ReplyTo, ToolResult};
pub use run::Run;
pub use unfinished::Unfinished;
pub use usage::Usage;
pub use wrap::Guarded;
