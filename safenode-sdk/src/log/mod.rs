//! The decision log: JSON Lines, one [`Record`] for each decision of a gate.
//!
//! ```no_run
//! # use safenode_sdk::{Client, Gate, log::DecisionLog};
//! let gate = Gate::builder(Client::from_env()?).observer(DecisionLog::open("decisions.jsonl")?).build();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod reader;
mod record;
mod writer;

pub use reader::{ReadError, Reader};
pub use record::{FORMAT_VERSION, Record};
pub use writer::DecisionLog;
