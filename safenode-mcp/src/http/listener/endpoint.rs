//! Decides what an HTTP request is, and starts the work for it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::access::{self, Access};
use super::caller::Caller;
use super::respond::{self, Refusal, Response};
use super::revisions::{self, has_modern_version};
use crate::LONGEST_MESSAGE;
use crate::http::conversation::{self, Conversation};
use crate::http::envelope::{self, Envelope};
use crate::http::headers::{self, JSON, SESSION_ID};
use crate::http::room::{self, Place};
use crate::http::upstream::Whole;
use crate::session::IdFinder;

pub(super) const PATH: &str = "/mcp";
const LONGEST_BATCH: usize = 64;
const TO_READ_BODY: Duration = Duration::from_secs(30);

pub(super) struct Endpoint {
    pub access: Access,
    pub callers: Vec<Caller>,
}

/// A POST whose body has arrived.
struct Post<'a> {
    caller: &'a Caller,
    headers: HeaderMap,
    body: Vec<u8>,
    place: Place,
}

impl Endpoint {
    pub async fn respond(&self, request: http::Request<Incoming>) -> Response {
        let response = self.route(request).await;
        response.unwrap_or_else(Refusal::into_response)
    }

    async fn route(&self, request: http::Request<Incoming>) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let headers = head.headers;
        let forbidden = |why| Refusal::new(StatusCode::FORBIDDEN, why);
        self.access.check(&headers).map_err(forbidden)?;
        if head.uri.path().trim_end_matches('/') != PATH {
            return Err(Refusal::new(StatusCode::NOT_FOUND, "the endpoint is /mcp"));
        }
        let caller = self.authenticate(&headers)?;
        let has_session = headers.contains_key(SESSION_ID) && !has_modern_version(&headers);
        match head.method {
            Method::POST => Post::read(caller, headers, body).await?.respond().await,
            Method::GET if has_session => listen(caller, &headers).await,
            Method::DELETE if has_session => {
                find_session(caller, &headers)?;
                caller.end_session(headers::text(&headers, &SESSION_ID).unwrap_or_default());
                Ok(respond::whole(Whole::empty(StatusCode::OK)))
            }
            _ => Err(Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "without a session, only POST is served",
            )),
        }
    }

    fn authenticate(&self, headers: &HeaderMap) -> Result<&Caller, Refusal> {
        let token = access::bearer_token(headers).unwrap_or_default();
        let caller = self.callers.iter().find(|caller| caller.has_token(token));
        caller.ok_or_else(|| {
            Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the bearer token is missing or wrong",
            )
        })
    }
}

fn find_session(caller: &Caller, headers: &HeaderMap) -> Result<Arc<Conversation>, Refusal> {
    let id = headers::text(headers, &SESSION_ID);
    let id = id.ok_or_else(|| Refusal::bad("the Mcp-Session-Id header is missing"))?;
    let session = caller.find_session(id);
    session.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such session"))
}

async fn take_places(caller: &Caller, count: usize) -> Result<Place, Refusal> {
    let place = caller.room.for_requests(count).await;
    place.ok_or_else(|| Refusal::busy(room::FULL))
}

async fn listen(caller: &Caller, headers: &HeaderMap) -> Result<Response, Refusal> {
    let conversation = find_session(caller, headers)?;
    let place = take_places(caller, 1).await?;
    let headers = headers::for_legacy_server(headers);
    let (outputs, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            () = conversation.listen(headers, &outputs) => {}
            () = conversation.notices(&outputs) => {}
            () = conversation.ended() => {}
            () = outputs.closed() => {}
        }
        drop(place);
    });
    Ok(respond::plain_or_stream(receiver).await)
}

impl<'a> Post<'a> {
    async fn read(caller: &'a Caller, headers: HeaderMap, body: Incoming) -> Result<Self, Refusal> {
        if !headers::has_content_type(&headers, JSON) {
            let why = "the Content-Type must be application/json";
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        let too_long = || {
            unreadable(
                caller,
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is over 16 MiB",
            )
        };
        let declared = body.size_hint().exact().map(|len| len.try_into());
        let len = declared
            .unwrap_or(Ok(LONGEST_MESSAGE))
            .unwrap_or(usize::MAX);
        if len > LONGEST_MESSAGE {
            return Err(too_long());
        }
        let place = caller.room.for_message(len).await;
        let mut place = place.ok_or_else(|| Refusal::busy(room::FULL))?;
        let reading = Limited::new(body, LONGEST_MESSAGE).collect();
        let body: Vec<u8> = match timeout(TO_READ_BODY, reading).await {
            Ok(Ok(body)) => body.to_bytes().into(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_long()),
            _ => {
                return Err(Refusal::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body did not arrive",
                ));
            }
        };
        // A body of no declared length was given the most room that it could need.
        drop(place.split(place.num_permits().saturating_sub(body.len())));
        Ok(Self {
            caller,
            headers,
            body,
            place,
        })
    }

    async fn respond(self) -> Result<Response, Refusal> {
        let Some(message) = Envelope::read(&self.body) else {
            return self.respond_to_batch().await;
        };
        if message.has_method("initialize") && !message.is_modern() {
            self.start_session().await
        } else if message.is_modern() || has_modern_version(&self.headers) {
            revisions::check_modern(&message, &self.headers, self.caller)?;
            self.respond_to_modern().await
        } else {
            let conversation = find_session(self.caller, &self.headers)?;
            self.respond_to_legacy(conversation, None).await
        }
    }

    async fn start_session(self) -> Result<Response, Refusal> {
        let caller = self.caller;
        let (id, conversation) = caller.start_session()?;
        let mut response = self.respond_to_legacy(conversation, None).await;
        if let Ok(response) = &mut response
            && response.status().is_success()
            && let Ok(id) = id.as_str().try_into()
        {
            response.headers_mut().insert(SESSION_ID, id);
        } else {
            caller.end_session(&id);
        }
        response
    }

    /// A batch is taken apart, so each of its messages is judged and sent on its own.
    async fn respond_to_batch(self) -> Result<Response, Refusal> {
        let refuse = |why| unreadable(self.caller, StatusCode::BAD_REQUEST, why);
        let batch = envelope::split_batch(&self.body).unwrap_or_default();
        if batch.is_empty() || batch.len() > LONGEST_BATCH {
            return Err(refuse(
                "the body is neither a message nor a batch of up to 64",
            ));
        }
        let is_legacy = |message: &&[u8]| {
            Envelope::read(message)
                .is_some_and(|read| !read.is_modern() && !read.has_method("initialize"))
        };
        if has_modern_version(&self.headers) || !batch.iter().all(is_legacy) {
            return Err(refuse(
                "a batch may hold only messages of an open legacy session",
            ));
        }
        let conversation = find_session(self.caller, &self.headers)?;
        let batch = batch.into_iter().map(Vec::from).collect();
        self.respond_to_legacy(conversation, Some(batch)).await
    }

    async fn respond_to_legacy(
        self,
        conversation: Arc<Conversation>,
        batch: Option<Vec<Vec<u8>>>,
    ) -> Result<Response, Refusal> {
        let request_count = IdFinder::default().find_in(&self.body).len();
        let places = (self.place, take_places(self.caller, request_count).await?);
        let is_batch = batch.is_some();
        let messages = batch.unwrap_or(vec![self.body]);
        let headers = headers::for_legacy_server(&self.headers);
        let (outputs, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            let handle = |message| conversation.handle(message, headers.clone(), &outputs);
            // To disconnect is not to cancel a request. Other messages have no place to bound them.
            tokio::select! {
                _ = join_all(messages.into_iter().map(handle)) => {}
                () = conversation.ended() => {}
                () = outputs.closed(), if request_count == 0 => {}
            }
            drop(places);
        });
        Ok(match request_count {
            0 => respond::acknowledgement(receiver).await,
            _ if is_batch => respond::event_stream(None, receiver),
            _ => respond::plain_or_stream(receiver).await,
        })
    }

    async fn respond_to_modern(self) -> Result<Response, Refusal> {
        let message = Envelope::read(&self.body).unwrap_or_default();
        let is_request = message.request_id().is_some();
        let is_subscription = message.has_method("subscriptions/listen");
        let places = (self.place, take_places(self.caller, 1).await?);
        let conversation = self.caller.modern()?;
        let headers = headers::for_modern_server(&self.headers, &message, &conversation.session);
        let (outputs, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            // To disconnect is to cancel.
            tokio::select! {
                biased;
                () = conversation.handle(self.body, headers, &outputs) => {}
                () = conversation.notices(&outputs), if is_subscription => {}
                () = outputs.closed() => {}
            }
            drop(places);
        });
        if is_request {
            Ok(respond::plain_or_stream(receiver).await)
        } else {
            Ok(respond::acknowledgement(receiver).await)
        }
    }
}

/// Refuses a body that might have held a call, and records that.
fn unreadable(caller: &Caller, status: StatusCode, why: &str) -> Refusal {
    conversation::errors_of(|link| caller.session.refuse_unread(&[], why, link));
    Refusal::new(status, why)
}
