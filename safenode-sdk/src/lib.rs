#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod action;
pub mod approvals;
#[cfg(feature = "blocking")]
mod blocking;
mod digest;
mod error;
mod gate;
mod glob;
mod id;
pub mod json;
pub mod log;
#[cfg(feature = "metrics")]
pub mod metrics;
mod model_call;
mod payload_mode;
mod policy;
#[cfg(feature = "axum")]
mod response;
#[cfg(feature = "client")]
mod service;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
mod tool_list;
#[cfg(feature = "client")]
mod transport;
mod verdict;
mod wait;

pub use action::{Action, Caller, Tool};
pub use digest::PolicyDigest;
pub use error::{ConfigError, Detail, Error, Quota, Validation};
pub use gate::{
    Approval, Approver, AuditLimits, AuditStats, Auditor, Blocked, Cause, Edit, EndEvent, Ending,
    Event, FailMode, Gate, GateBuilder, Observer, Outcome, Permit, Recorder, Review,
};
pub use glob::Glob;
pub use id::Id;
pub use model_call::{CallKind, ModelCall};
pub use payload_mode::{MAX_PART_BYTES, PayloadMode};
pub use policy::{ByTenant, Policy, Replaceable, Results};
#[cfg(feature = "axum")]
pub use response::Problem;
#[doc(inline)]
pub use safenode_redact as redact;
pub use tool_list::{ToolDefinition, ToolList};
pub use verdict::{Decision, Tier, Verdict, Violation};

/// The HTTP library, for [`ClientBuilder::http`].
#[cfg(feature = "client")]
pub use reqwest;
#[cfg(feature = "authzen")]
pub use service::authzen;
#[cfg(feature = "checkpoint")]
pub use service::checkpoint;
#[cfg(feature = "decisionnode")]
pub use service::decisionnode;
#[cfg(feature = "opa")]
pub use service::opa;
#[cfg(feature = "client")]
pub use service::safenode::{Alternative, Client, Evaluation, SafeNode};
#[cfg(feature = "sector8")]
pub use service::sector8;
#[cfg(feature = "client")]
pub use service::{ClientBuilder, Service, ServiceClient};
#[cfg(feature = "client")]
pub use transport::RateLimit;

/// Makes text that may quote a secret fit for an error, a log or a model.
fn scrub(text: &str) -> String {
    redact::Redactor::new().scrub(text)
}

const _: () = {
    const fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Action, Auditor, Blocked, Error, Gate, Permit, Verdict)>();
    #[cfg(feature = "client")]
    shareable::<Client>();
};
