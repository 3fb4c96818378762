//! Makes plain and async closures policies.

use std::future::ready;

use crate::{Action, Error, Policy, Verdict};

/// A closure over an action that is borrowed for `'a`. The trait is needed because an async
/// closure's return type depends on that lifetime.
pub trait PolicyFn<'a> {
    type Reply: Reply + 'a;

    fn ask(&self, action: &'a Action) -> Self::Reply;
}

impl<'a, F, R> PolicyFn<'a> for F
where
    F: Fn(&'a Action) -> R,
    R: Reply + 'a,
{
    type Reply = R;

    fn ask(&self, action: &'a Action) -> R {
        self(action)
    }
}

/// What a closure returns: a verdict, or a future of an [`Answer`].
pub trait Reply: Send {
    fn resolve(self) -> impl Future<Output = Result<Verdict, Error>> + Send;
}

impl Reply for Verdict {
    fn resolve(self) -> impl Future<Output = Result<Verdict, Error>> + Send {
        ready(Ok(self))
    }
}

impl<F: Future<Output: Answer> + Send> Reply for F {
    async fn resolve(self) -> Result<Verdict, Error> {
        self.await.into_result()
    }
}

/// What an async closure ends with.
pub trait Answer {
    fn into_result(self) -> Result<Verdict, Error>;
}

impl Answer for Verdict {
    fn into_result(self) -> Result<Verdict, Error> {
        Ok(self)
    }
}

impl Answer for Result<Verdict, Error> {
    fn into_result(self) -> Self {
        self
    }
}

impl<F> Policy for F
where
    F: for<'a> PolicyFn<'a> + Send + Sync + 'static,
{
    fn judge(&self, action: &Action) -> impl Future<Output = Result<Verdict, Error>> + Send {
        self.ask(action).resolve()
    }
}
