//! Reports what a gate does through the [`metrics`] crate, to whichever exporter your program has
//! installed.
//!
//! No label is taken from an action, and the number of series is bounded. The manual's page on
//! observability lists the metrics.
//!
//! ```
//! use safenode_sdk::metrics::{Metrics, Sampler};
//! use safenode_sdk::store::MemoryStore;
//! use safenode_sdk::{Action, Gate, Verdict};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
//! let store = MemoryStore::new();
//! let gate = Gate::builder(|_: &Action| Verdict::allow())
//!     .store(store.clone())
//!     .observer(Metrics::new())
//!     .build();
//! tokio::spawn(Sampler::new(store).run());
//! # });
//! ```

mod decisions;
mod sampler;

pub use self::decisions::Metrics;
pub use self::sampler::Sampler;
