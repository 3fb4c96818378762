//! The body of a webhook.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::approvals::Event;

/// What a webhook tells: an event, and where a person can see its request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notice {
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
    /// The request's page, if the sender was given the console's URL.
    pub link: Option<String>,
}

/// The shape that Standard Webhooks recommends.
#[derive(Serialize, Deserialize)]
struct Envelope {
    r#type: String,
    timestamp: Timestamp,
    data: Notice,
}

impl Notice {
    pub(super) fn new(event: Event, console_url: Option<&str>) -> Self {
        let link = console_url.map(|base| format!("{base}/requests/{}", event.request));
        Self { event, link }
    }

    pub(super) fn into_body(self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&Envelope {
            r#type: format!("approval.{}", self.event.kind),
            timestamp: self.event.time,
            data: self,
        })
    }

    pub(super) fn from_body(body: &[u8]) -> Option<Self> {
        let envelope: Envelope = serde_json::from_slice(body).ok()?;
        Some(envelope.data)
    }
}
