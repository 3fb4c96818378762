//! Ready approvers. Any async closure from a `Review` to an `Approval` is one too.

mod channel;
mod terminal;

pub use channel::{ChannelApprover, PendingReview, channel};
pub use terminal::TerminalApprover;
