//! Finds the stream that each of a child server's messages belongs on. On stdio, they all come
//! down one pipe.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc::Sender;

use super::envelope::{self, Envelope};
use super::upstream::Failure;

pub(super) type Stream = Sender<Result<Delivery, Failure>>;

pub(super) struct Delivery {
    pub message: Vec<u8>,
    /// Whether it is the response, after which the stream ends.
    pub is_last: bool,
}

/// The open requests, by serial number.
///
/// A legacy session is one space of ids, so its messages pass as they are. In 2026-07-28 any two
/// requests may have the same id or progress token, so the server is given the serial for both.
#[derive(Default)]
pub(super) struct Routes {
    open: BTreeMap<u64, Route>,
    last_serial: u64,
}

struct Route {
    stream: Stream,
    is_subscription: bool,
    /// The id and the progress token that the server knows.
    id: Value,
    token: Option<Value>,
    /// The client's own, as it wrote them.
    client_id: String,
    client_token: String,
}

impl Routes {
    /// Gives the request's serial, and the message to send. `None` if its id is in use.
    pub fn open(
        &mut self,
        message: &[u8],
        request: &Envelope,
        stream: Stream,
    ) -> Option<(u64, Vec<u8>)> {
        self.last_serial += 1;
        let serial = self.last_serial;
        let token = request.meta().progress_token;
        let mut route = Route {
            stream,
            is_subscription: request.has_method("subscriptions/listen"),
            id: request.request_id()?,
            token: envelope::value(token),
            client_id: request.id?.get().to_owned(),
            client_token: token.map_or("", RawValue::get).to_owned(),
        };
        let serial_text = serial.to_string();
        let mut changes = Vec::new();
        if request.is_modern() {
            route.id = serial.into();
            route.token = token.map(|_| serial.into());
            for old in request.id.into_iter().chain(token) {
                changes.push((old, serial_text.as_str()));
            }
        }
        if self.find(&route.id).is_some() {
            return None;
        }
        self.open.insert(serial, route);
        Some((serial, envelope::replace(message, changes)))
    }

    /// Gives the request's stream, if it was still open.
    pub fn close(&mut self, serial: u64) -> Option<Stream> {
        Some(self.open.remove(&serial)?.stream)
    }

    pub fn close_all(&mut self) {
        self.open.clear();
    }

    /// The serial of the request that the server knows by this id.
    pub fn find(&self, id: &Value) -> Option<u64> {
        let (serial, _) = self.open.iter().find(|(_, route)| route.id == *id)?;
        Some(*serial)
    }

    /// The stream of the request that a message names, and the message as its client must see it.
    pub fn for_named(&mut self, message: &[u8], read: &Envelope) -> Option<(Stream, Delivery)> {
        let is_last = read.method.is_none();
        let mut changes = Vec::new();
        let serial;
        if read.has_method("notifications/progress") {
            let old = read.params().progress_token?;
            let token = Some(envelope::value(Some(old))?);
            let (found, route) = self.open.iter().find(|(_, route)| route.token == token)?;
            serial = *found;
            changes.push((old, route.client_token.as_str()));
        } else {
            let meta = read.result_meta().unwrap_or(read.meta());
            let id = read.id.filter(|_| is_last);
            serial = self.find(&envelope::value(id.or(meta.subscription_id))?)?;
            let route = self.open.get(&serial)?;
            for old in id.into_iter().chain(meta.subscription_id) {
                changes.push((old, route.client_id.as_str()));
            }
        }
        let message = envelope::replace(message, changes);
        let stream = self.open.get(&serial)?.stream.clone();
        if is_last {
            self.close(serial);
        }
        Some((stream, Delivery { message, is_last }))
    }

    /// The streams of the requests that the server is working on, newest first.
    pub fn working(&self) -> impl Iterator<Item = &Stream> {
        let routes = self.open.values().rev();
        routes
            .filter(|route| !route.is_subscription)
            .map(|route| &route.stream)
    }
}
