//! A support desk whose agent may refund, write mail, fetch pages and query orders.
//!
//! [`desk`] sets the gate up, and is the part to copy. `policy.toml` has the rules.

mod chat;
pub mod desk;
pub mod mocks;
mod model;
mod tools;
