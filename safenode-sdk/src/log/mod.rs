//! The decision log: JSON Lines, with a [`Record`] for each decision of a gate, and an
//! [`EndRecord`] for each action whose end was reported.
//!
//! ```no_run
//! use safenode_sdk::{Gate, log::DecisionLog};
//!
//! # fn demo(policy: impl safenode_sdk::Policy) -> std::io::Result<()> {
//! let gate = Gate::builder(policy).recorder(DecisionLog::open("decisions.jsonl")?).build();
//! # Ok(()) }
//! ```

mod file;
mod reader;
mod record;
mod redact;
mod store_log;
mod store_reader;
mod writer;

pub use self::reader::{Entry, ReadError, Reader};
pub use self::record::{EndRecord, FORMAT_VERSION, Record, Taken};
pub(crate) use self::redact::Scanners;
pub use self::redact::logged_id;
pub use self::store_log::StoreLog;
pub use self::store_reader::StoreReader;
pub use self::writer::DecisionLog;

/// How every line starts, in every version of the format.
const LINE_START: &[u8] = b"{\"v\":";
