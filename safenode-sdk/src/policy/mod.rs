//! The one trait behind which every service and local policy sits.

mod by_tenant;
mod closure;
mod replaceable;
mod results;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use self::by_tenant::ByTenant;
pub use self::replaceable::Replaceable;
pub use self::results::Results;
use crate::{Action, Error, Verdict};

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Answers an [`Action`] with a [`Verdict`], or says why it cannot. It never invents one: what an
/// error means is the [`Gate`](crate::Gate)'s business.
///
/// A policy only judges. It may be asked twice about one action, as after an approval, so it should
/// change nothing itself: what it wants counted or remembered goes on the verdict.
///
/// A closure from `&Action` to a `Verdict` is a policy. So is an async one, which may also give a
/// `Result<Verdict, Error>`.
///
/// ```
/// use safenode_sdk::{Action, Error, Gate, Policy, Verdict};
///
/// struct Freeze;
///
/// impl Policy for Freeze {
///     async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
///         if action.get_tool().name() == "deploy" {
///             return Ok(Verdict::deny("Deploys are frozen."));
///         }
///         Ok(Verdict::allow())
///     }
/// }
///
/// # async fn is_suspended(_: Option<&str>) -> bool { false }
/// let gate = Gate::builder(Freeze)
///     .then(async |action: &Action| {
///         if is_suspended(action.get_user().as_deref()).await {
///             return Verdict::deny("The account is suspended.");
///         }
///         Verdict::allow()
///     })
///     .build();
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a policy",
    note = "a closure must take `&Action`, with the type written out, and give a `Verdict`",
    note = "an async closure cannot borrow what it captured; clone that first, as in \
            `move |action: &Action| {{ let db = db.clone(); let action = action.clone(); async move {{ … }} }}`"
)]
pub trait Policy: Send + Sync + 'static {
    /// The verdict on `action`.
    ///
    /// # Errors
    ///
    /// If it cannot tell. Use [`Error::Policy`] for a failure of your own, which always blocks.
    fn judge(&self, action: &Action) -> impl Future<Output = Result<Verdict, Error>> + Send;

    /// Whether judging `action` needs [`Action::history`]. The gate then reads it from its store,
    /// and judges again if it changes before the action is let through.
    fn reads_history(&self, action: &Action) -> bool {
        let _ = action;
        false
    }

    /// Whether a verdict on `action` would ask to have its success
    /// [noted](Verdict::noting_success). It is for an ending that is
    /// [reported](crate::Gate::report_ending) by another process than the one that checked.
    fn notes_success(&self, action: &Action) -> bool {
        let _ = action;
        false
    }

    /// What to mask in `action`'s result, and what to restore in its arguments.
    fn results(&self, action: &Action) -> Option<Results> {
        let _ = action;
        None
    }

    /// Whether the tool's name and the context that `action` already has are enough to deny every
    /// such call, whatever its arguments. A context value that is absent may yet come. When in
    /// doubt, say false: a gateway hides such a tool.
    fn never_permits(&self, action: &Action) -> bool {
        let _ = action;
        false
    }

    /// Whether a service judges `action`, and counts each question. Such a policy is asked only
    /// once about an action, while any other is asked again after an approval.
    fn is_remote(&self, action: &Action) -> bool {
        let _ = action;
        false
    }

    /// Where the service is, if this is one. With an address, its review of a call that waits in the
    /// [queue](crate::approvals) is kept there, and it is not asked about that call again.
    fn address(&self) -> Option<&str> {
        None
    }

    /// How long an [`Auditor`](crate::Auditor) should wait before its next call, so that real
    /// checks keep their share of a rate limit.
    fn audit_delay(&self) -> Duration {
        Duration::ZERO
    }
}

impl<P: Policy> Policy for Arc<P> {
    fn judge(&self, action: &Action) -> impl Future<Output = Result<Verdict, Error>> + Send {
        P::judge(self, action)
    }

    fn reads_history(&self, action: &Action) -> bool {
        P::reads_history(self, action)
    }

    fn results(&self, action: &Action) -> Option<Results> {
        P::results(self, action)
    }

    fn notes_success(&self, action: &Action) -> bool {
        P::notes_success(self, action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        P::never_permits(self, action)
    }

    fn is_remote(&self, action: &Action) -> bool {
        P::is_remote(self, action)
    }

    fn address(&self) -> Option<&str> {
        P::address(self)
    }

    fn audit_delay(&self) -> Duration {
        P::audit_delay(self)
    }
}

/// A policy of any type, which keeps the gate free of type parameters.
pub(crate) type SharedPolicy = Arc<dyn AnyPolicy>;

pub(crate) fn share(policy: impl Policy) -> SharedPolicy {
    Arc::new(Erased(policy))
}

/// [`Policy`] as a trait object.
pub(crate) trait AnyPolicy: Send + Sync {
    fn judge<'a>(&'a self, action: &'a Action) -> BoxFuture<'a, Result<Verdict, Error>>;
    fn reads_history(&self, action: &Action) -> bool;
    fn results(&self, action: &Action) -> Option<Results>;
    fn notes_success(&self, action: &Action) -> bool;
    fn never_permits(&self, action: &Action) -> bool;
    fn is_remote(&self, action: &Action) -> bool;
    fn address(&self) -> Option<&str>;
    fn audit_delay(&self) -> Duration;
}

struct Erased<P>(P);

impl<P: Policy> AnyPolicy for Erased<P> {
    fn judge<'a>(&'a self, action: &'a Action) -> BoxFuture<'a, Result<Verdict, Error>> {
        Box::pin(self.0.judge(action))
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.0.reads_history(action)
    }

    fn results(&self, action: &Action) -> Option<Results> {
        self.0.results(action)
    }

    fn notes_success(&self, action: &Action) -> bool {
        self.0.notes_success(action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        self.0.never_permits(action)
    }

    fn is_remote(&self, action: &Action) -> bool {
        self.0.is_remote(action)
    }

    fn address(&self) -> Option<&str> {
        self.0.address()
    }

    fn audit_delay(&self) -> Duration {
        self.0.audit_delay()
    }
}
