//! The one trait behind which every service and local policy sits.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use crate::{Action, Error, Verdict};

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Answers an [`Action`] with a [`Verdict`], or says why it cannot. It never invents one: what an error means is the
/// [`Gate`](crate::Gate)'s business.
///
/// A closure from `&Action` to `Verdict` is a policy, and so is an `Arc` of one.
///
/// ```
/// use safenode_sdk::{Action, Error, Policy, Verdict};
///
/// struct Freeze;
///
/// impl Policy for Freeze {
///     async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
///         Ok(if action.tool_name() == "deploy" { Verdict::deny("Deploys are frozen.") } else { Verdict::allow() })
///     }
/// }
/// ```
pub trait Policy: Send + Sync + 'static {
    /// The verdict on `action`.
    fn judge(&self, action: &Action) -> impl Future<Output = Result<Verdict, Error>> + Send;

    /// How long an [`Auditor`](crate::Auditor) should wait before its next call, so that real checks keep their share
    /// of a rate limit.
    fn audit_delay(&self) -> Duration {
        Duration::ZERO
    }
}

impl<F: Fn(&Action) -> Verdict + Send + Sync + 'static> Policy for F {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        Ok(self(action))
    }
}

impl<P: Policy> Policy for Arc<P> {
    fn judge(&self, action: &Action) -> impl Future<Output = Result<Verdict, Error>> + Send {
        P::judge(self, action)
    }

    fn audit_delay(&self) -> Duration {
        P::audit_delay(self)
    }
}

/// [`Policy`] as a trait object, which keeps the gate free of type parameters.
pub(crate) trait AnyPolicy: Send + Sync {
    fn judge_boxed<'a>(&'a self, action: &'a Action) -> BoxFuture<'a, Result<Verdict, Error>>;
    fn delay(&self) -> Duration;
}

impl<P: Policy> AnyPolicy for P {
    fn judge_boxed<'a>(&'a self, action: &'a Action) -> BoxFuture<'a, Result<Verdict, Error>> {
        Box::pin(self.judge(action))
    }

    fn delay(&self) -> Duration {
        self.audit_delay()
    }
}
