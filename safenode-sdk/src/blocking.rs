//! `evaluate` and `check` for code that is not async.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Handle, Runtime};

#[cfg(feature = "client")]
use crate::service::{Service, ServiceClient};
use crate::{Action, Blocked, Detail, Error, Gate, Permit};

/// Drives sockets and timers for all blocking calls, so that pooled connections outlive each call.
static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Starts the runtime on first use. A failure is not kept, since the lack behind it may pass.
fn runtime() -> Result<Handle, Error> {
    let mut shared = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(runtime) = &*shared {
        return Ok(runtime.handle().clone());
    }
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("safenode")
        .enable_all()
        .build()
        .map_err(|error| {
            let why = format!("no runtime could be started: {error}");
            Error::OutOfResources(Detail::new(why))
        })?;
    Ok(shared.insert(runtime).handle().clone())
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
        let runtime = runtime()?;
        let _entered = runtime.enter();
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
