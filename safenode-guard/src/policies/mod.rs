//! The guard's own checks. Each is a policy that the gate asks before all others, so they cost no
//! quota, and observe mode, approvals and records treat them like any other.

mod canary;
mod ceilings;
#[cfg(feature = "schema")]
mod declared;
mod order;

use safenode_sdk::Verdict;

pub(crate) use self::canary::Canaries;
pub(crate) use self::ceilings::{COST, Ceilings, STEPS, TOOL_CALLS, cost_of};
#[cfg(feature = "schema")]
pub use self::declared::DeclaredTools;
pub(crate) use self::order::Order;

const SOURCE: &str = "guard";

fn denial(rule: &str, reason: impl AsRef<str>) -> Verdict {
    Verdict::deny(reason)
        .with_source(SOURCE)
        .with_rule(rule)
        .with_violation(rule, None)
}
