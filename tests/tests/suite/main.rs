//! The libraries, through their public APIs. One binary, so that it is linked once.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "test code"
)]

mod approvals;
mod audit;
mod builtin_checks;
mod bursts;
mod client;
mod conformance;
mod connections;
mod decision_log;
mod engines;
mod gate;
mod guard;
mod inbound;
mod layer_mappings;
mod layer_names;
mod layer_support;
mod limits;
mod masking;
mod masking_adapters;
mod masking_store;
mod model_apis;
mod never_permits;
mod outbound;
mod own_faults;
mod policies;
mod policy_file;
mod policy_limits;
mod policy_lint;
mod queue;
mod queue_adapters;
mod redirects;
mod rejudging;
mod rig;
mod rmcp;
mod rmcp_rounds;
mod rules;
mod runs;
mod served;
mod server;
mod server_connections;
mod services;
mod shared_state;
mod stalls;
mod steps;
mod tenants;
mod tls;
mod tool_outputs;
mod tool_policy;
mod webhooks;
mod windows;
