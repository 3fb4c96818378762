#![doc = include_str!("../README.md")]

mod action;
#[cfg(feature = "blocking")]
mod blocking;
mod error;
mod gate;
pub mod log;
mod policy;
pub mod redact;
mod service;
pub mod support;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;
mod verdict;

pub use action::Action;
pub use error::{ConfigError, Detail, Error, Quota, Validation};
pub use gate::{
    Approval, Approver, AuditLimits, AuditStats, Auditor, Blocked, Cause, Edit, Event, Gate,
    GateBuilder, Observer, Outcome, Permit, Review,
};
pub use policy::Policy;
/// The HTTP library, for [`ClientBuilder::http`].
pub use reqwest;
#[cfg(feature = "checkpoint")]
pub use service::checkpoint;
#[cfg(feature = "decisionnode")]
pub use service::decisionnode;
pub use service::safenode::{Alternative, Client, Evaluation, SafeNode};
#[cfg(feature = "sector8")]
pub use service::sector8;
pub use service::{ClientBuilder, MAX_PART_BYTES, PayloadMode, Service, ServiceClient};
pub use transport::RateLimit;
pub use verdict::{Decision, Tier, Verdict, Violation};

const _: () = {
    const fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(
        Action,
        Auditor,
        Blocked,
        Client,
        Error,
        Gate,
        Permit,
        Verdict,
    )>();
};
