//! Announces each new or decided request to a URL, signed as
//! [Standard Webhooks](https://www.standardwebhooks.com) says.
//!
//! ```no_run
//! use safenode_sdk::approvals::webhook::{Secret, Webhook};
//!
//! # fn demo(gate: safenode_sdk::Gate, secret: &str) -> Result<(), safenode_sdk::ConfigError> {
//! let webhook = Webhook::builder("https://bot.example.org/approvals", Secret::new(secret)?)
//!     .console_url("https://console.example.org")
//!     .build()?;
//! tokio::spawn(webhook.run(gate.approvals()));
//! # Ok(()) }
//! ```

mod builder;
mod notice;
mod outbox;
mod secret;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::Url;
use tokio::task::JoinSet;

pub use self::builder::WebhookBuilder;
pub use self::notice::Notice;
use self::outbox::{Filer, Lease, Outbox};
pub use self::secret::{Secret, VerifyError};
use super::{Approvals, Event, POLL_INTERVAL};
use crate::Detail;

const MOST_IN_FLIGHT: usize = 16;
/// How much longer than the timeout an event is left to the replica that is sending it.
const LEASE_MARGIN: Duration = Duration::from_secs(20);
const WAIT_FOR_STORE: Duration = Duration::from_secs(5);

type OnFailure = Arc<dyn Fn(&str) + Send + Sync>;

/// Delivers a store's [`Event`]s to one URL, each at least once. See the [module](self).
#[derive(Clone)]
pub struct Webhook {
    url: Url,
    secret: Secret,
    /// Without a final slash.
    console_url: Option<String>,
    timeout: Duration,
    client: reqwest::Client,
    on_failure: Option<OnFailure>,
}

impl Webhook {
    /// Starts a webhook that posts to `url`.
    pub fn builder(url: impl Into<String>, secret: Secret) -> WebhookBuilder {
        WebhookBuilder::new(url.into(), secret)
    }

    /// Delivers until the future is dropped. Its progress is in the store, under a digest of the
    /// URL, so any number of replicas may run it, and it goes on after a restart where it stopped.
    pub async fn run(self, approvals: Approvals) -> Infallible {
        let outbox = Outbox::new(&approvals, &self.url);
        let mut filer = Filer::new(&approvals);
        let mut sending = JoinSet::new();
        let webhook = Arc::new(self);
        loop {
            let filed = filer.file_into(&outbox).await;
            let room = MOST_IN_FLIGHT.saturating_sub(sending.len());
            let mut leases = Vec::new();
            let lease_time = webhook.timeout + LEASE_MARGIN;
            let leased = outbox.lease(room, lease_time, &mut leases).await;
            for lease in leases {
                sending.spawn(Arc::clone(&webhook).deliver(outbox.clone(), lease));
            }

            if let Err(error) = filed.and(leased.map_err(Into::into)) {
                webhook.report(format_args!("webhooks are held up: {error}"));
                tokio::time::sleep(WAIT_FOR_STORE).await;
            } else if sending.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
            } else {
                // A delivery that ends makes room for the next at once.
                let _ = tokio::time::timeout(POLL_INTERVAL, sending.join_next()).await;
            }
            while sending.try_join_next().is_some() {}
        }
    }

    async fn deliver(self: Arc<Self>, outbox: Outbox, lease: Lease) {
        let request = &lease.event().request;
        let noted = match self.send(lease.event()).await {
            Ok(()) => outbox.remove(&lease).await,
            Err(why) => {
                self.report(format_args!(
                    "the webhook about request {request} will be sent again: {why}"
                ));
                outbox.postpone(&lease).await
            }
        };
        if let Err(error) = noted {
            self.report(format_args!(
                "the webhook about request {request} may be repeated: the store failed ({error})"
            ));
        }
    }

    async fn send(&self, event: &Event) -> Result<(), String> {
        let notice = Notice::new(event.clone(), self.console_url.as_deref());
        let body = notice.into_body().map_err(|error| error.to_string())?;
        let mut request = self.client.post(self.url.clone());
        for (name, value) in self.secret.sign(&event.id, SystemTime::now(), &body) {
            request = request.header(name, value);
        }
        let request = request.header("content-type", "application/json");
        match request.body(body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("the endpoint answered {}", response.status())),
            Err(error) if error.is_timeout() => Err("the endpoint did not answer in time".into()),
            // A URL's path or query is often a secret itself.
            Err(error) => Err(root_cause(&error.without_url())),
        }
    }

    fn report(&self, message: fmt::Arguments<'_>) {
        let detail = Detail::new(message);
        tracing::warn!("{detail}");
        if let Some(on_failure) = &self.on_failure {
            on_failure(detail.message());
        }
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook")
            .field("host", &self.url.host_str())
            .finish_non_exhaustive()
    }
}
