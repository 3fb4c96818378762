#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod any;
mod body;
mod capture;
mod enforcer;
mod error;
#[cfg(feature = "axum")]
mod inbound;
mod name;
mod outbound;
mod service;
mod trace;

pub use any::GateLayer;
pub use body::{BodyLimits, InspectableBody, Replay};
pub use error::GateError;
#[cfg(feature = "axum")]
pub use inbound::{HttpGateLayer, Permit};
pub use outbound::{Call, Host, OutboundLayer, Streamed};
#[cfg(feature = "reqwest")]
pub use outbound::{GatedClient, GatedRequest, gated_reqwest};
pub use service::Gated;
