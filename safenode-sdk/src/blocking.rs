//! `evaluate` and `check` for code that is not async.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Runtime};

#[cfg(feature = "client")]
use crate::service::{Service, ServiceClient};
use crate::{Action, Blocked, Detail, Error, Gate, Permit};

/// Drives sockets and timers for all blocking calls, so that pooled connections outlive each call.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("safenode")
        .enable_all()
        .build()
});

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn runtime() -> Result<&'static Runtime, Error> {
    // Not an outage: the service was never asked.
    RUNTIME.as_ref().map_err(|error| {
        Error::InvalidAction(Detail::new(format_args!(
            "no thread could be started to check it: {error}"
        )))
    })
}

/// Unlike tokio's `block_on`, this does not panic when the caller is itself inside a runtime.
fn wait<T>(future: impl Future<Output = T>) -> T {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // An outer task's spent budget would make tokio's resources wait for that task to yield, which
    // it cannot.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

#[cfg(feature = "client")]
impl<S: Service> ServiceClient<S> {
    /// [`evaluate`](Self::evaluate), blocking the thread until it is done.
    ///
    /// # Errors
    ///
    /// As for [`evaluate`](Self::evaluate).
    pub fn evaluate_blocking(&self, action: &Action) -> Result<S::Answer, Error> {
        let _entered = runtime()?.enter();
        wait(self.evaluate(action))
    }
}

impl Gate {
    /// [`check`](Self::check), blocking the thread until it is done.
    ///
    /// ```
    /// use safenode_sdk::{Action, Gate, Verdict};
    ///
    /// let gate = Gate::new(|_: &Action| Verdict::deny("Deploys are frozen."));
    /// assert!(gate.check_blocking(&Action::new("deploy")).is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// If the action may not run.
    pub fn check_blocking(&self, action: &Action) -> Result<Permit, Blocked> {
        match runtime() {
            Ok(runtime) => {
                let _entered = runtime.enter();
                wait(self.check(action))
            }
            Err(error) => wait(self.check(&action.clone().failed(error))),
        }
    }
}
