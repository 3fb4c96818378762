//! A function that is checked each time it is called.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use safenode_sdk::Blocked;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Run, ToolCall, ToolOutput};

type Wrapped<A, T> = dyn Fn(A) -> BoxFuture<'static, Result<T, Blocked>> + Send + Sync;

/// A function that is checked each time it is called. See [`Run::wrap`].
pub struct Guarded<A, T>(Arc<Wrapped<A, T>>);

impl Run {
    /// Turns an async function into one that is checked, as the tool `name`, each time it is
    /// called.
    ///
    /// ```
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Payment {
    ///     amount: u64,
    /// }
    ///
    /// # async fn demo(run: safenode_guard::Run) -> Result<(), safenode_sdk::Blocked> {
    /// let pay = run.wrap("pay_invoice", async |payment: Payment| format!("paid {}", payment.amount));
    /// let receipt = pay.call(Payment { amount: 40 }).await?;
    /// # Ok(()) }
    /// ```
    pub fn wrap<A, T, Kind, Tool, Running>(
        &self,
        name: impl Into<String>,
        tool: Tool,
    ) -> Guarded<A, T>
    where
        A: Serialize + DeserializeOwned + Send + 'static,
        T: ToolOutput<Kind> + Send + 'static,
        Kind: 'static,
        Tool: Fn(A) -> Running + Send + Sync + 'static,
        Running: Future<Output = T> + Send + 'static,
    {
        let run = self.clone();
        let name = name.into();
        let tool = Arc::new(tool);
        Guarded(Arc::new(move |arguments| {
            let run = run.clone();
            let tool = Arc::clone(&tool);
            let call = ToolCall::from_args(&name, &arguments);
            Box::pin(async move { run.call_typed(call, |arguments| tool(arguments)).await })
        }))
    }
}

impl<A, T> Guarded<A, T> {
    /// Checks the call, and if it is permitted runs the function.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the function did not run or its result was withheld.
    pub async fn call(&self, arguments: A) -> Result<T, Blocked> {
        (self.0)(arguments).await
    }
}

impl<A, T> Clone for Guarded<A, T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<A, T> fmt::Debug for Guarded<A, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guarded").finish_non_exhaustive()
    }
}
