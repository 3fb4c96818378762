//! A policy service that is up and denies everything. Under fail-open, no call to it may run.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use h2::server::SendResponse;
use safenode_sdk::{ClientBuilder, SafeNode};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use crate::raw::{listen, read_request, verdict};
use crate::{Counter, client, server_runtime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Http1,
    Http2,
}

/// How an HTTP/2 connection turns away a request that it will not process.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    GoAway,
    RefusedStream,
    /// A reset of the stream that does not say whether the request was processed.
    InternalError,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub protocol: Protocol,
    /// How long one request takes. It is worked on even if its client has gone.
    pub delay: Duration,
    /// How many requests are worked on at once. Any number by default.
    pub workers: Option<usize>,
    /// How many requests each HTTP/2 connection takes, and what it does with later ones.
    pub refuse_after: Option<(usize, Refusal)>,
}

#[derive(Clone)]
pub struct Healthy {
    pub url: String,
    /// The requests that were taken to be worked on.
    pub requests: Counter,
    options: Options,
    workers: Arc<Semaphore>,
}

impl Healthy {
    pub fn start(options: Options) -> Self {
        let _entered = server_runtime().enter();
        let (listener, url) = listen();
        let workers = options.workers.unwrap_or(Semaphore::MAX_PERMITS);
        let service = Self {
            url,
            requests: Counter::default(),
            options,
            workers: Arc::new(Semaphore::new(workers)),
        };
        let shared = service.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                match options.protocol {
                    Protocol::Http1 => tokio::spawn(shared.clone().serve_http1(stream)),
                    Protocol::Http2 => tokio::spawn(shared.clone().serve_http2(stream)),
                };
            }
        });
        service
    }

    pub fn client(&self) -> ClientBuilder<SafeNode> {
        match self.options.protocol {
            Protocol::Http1 => client(&self.url),
            Protocol::Http2 => client(&self.url).http(|http| http.http2_prior_knowledge()),
        }
    }

    async fn work(&self) {
        self.requests.add();
        let _worker = self.workers.acquire().await.unwrap();
        tokio::time::sleep(self.options.delay).await;
    }

    async fn serve_http1(self, stream: TcpStream) {
        let mut stream = BufReader::new(stream);
        while read_request(&mut stream).await.is_some() {
            self.work().await;
            verdict("deny").play(stream.get_mut()).await;
        }
    }

    pub async fn serve_http2(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let Ok(mut connection) = h2::server::handshake(stream).await else {
            return;
        };
        let mut taken = 0;
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            match self.options.refuse_after {
                Some((limit, refusal)) if taken >= limit => match refusal {
                    Refusal::GoAway => connection.abrupt_shutdown(h2::Reason::NO_ERROR),
                    Refusal::RefusedStream => respond.send_reset(h2::Reason::REFUSED_STREAM),
                    Refusal::InternalError => respond.send_reset(h2::Reason::INTERNAL_ERROR),
                },
                _ => {
                    taken += 1;
                    tokio::spawn(self.clone().answer(request.into_body(), respond));
                }
            }
        }
    }

    async fn answer(self, mut body: h2::RecvStream, mut respond: SendResponse<Bytes>) {
        while let Some(Ok(chunk)) = body.data().await {
            let _ = body.flow_control().release_capacity(chunk.len());
        }
        self.work().await;
        if let Ok(mut reply) = respond.send_response(http::Response::new(()), false) {
            let _ = reply.send_data(Bytes::from(r#"{"decision":"deny"}"#), true);
        }
    }
}
