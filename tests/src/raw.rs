//! A scripted server on a raw socket, for the faults that no HTTP library will commit.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

use crate::Counter;

#[derive(Clone)]
pub enum Step {
    /// Sends these bytes, and closes.
    Send(String),
    /// Sends these bytes, and then nothing.
    Stall(String),
    /// Sends a byte every 20 ms.
    Drip(String),
    Reset,
}

/// `headers` are whole lines.
pub fn head(status: u16, headers: &str, len: usize) -> String {
    format!("HTTP/1.1 {status} X\r\ncontent-length: {len}\r\nconnection: close\r\n{headers}\r\n")
}

pub fn reply(status: u16, headers: &str, body: &str) -> Step {
    Step::Send(head(status, headers, body.len()) + body)
}

/// The next request's body, or `None` at the end of the connection.
pub async fn read_request(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Option<Vec<u8>> {
    let mut len = 0;
    loop {
        let mut line = String::new();
        stream
            .read_line(&mut line)
            .await
            .ok()
            .filter(|read| *read > 0)?;
        len = line
            .strip_prefix("content-length: ")
            .map_or(len, |value| value.trim().parse().unwrap());
        if line == "\r\n" {
            let mut body = vec![0; len];
            return stream.read_exact(&mut body).await.ok().map(|_| body);
        }
    }
}

/// Waits for the client to give up.
pub async fn stall(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) {
    let _ = stream.read(&mut [0]).await;
}

impl Step {
    pub async fn play(&self, mut stream: TcpStream) {
        match self {
            Self::Send(bytes) => drop(stream.write_all(bytes.as_bytes()).await),
            Self::Stall(bytes) => {
                let _ = stream.write_all(bytes.as_bytes()).await;
                stall(&mut stream).await;
            }
            Self::Drip(bytes) => {
                for byte in bytes.bytes() {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    let _ = stream.write_all(&[byte]).await;
                }
            }
            Self::Reset => stream.set_zero_linger().unwrap(),
        }
    }
}

/// Answers the n-th request with the n-th step, and repeats the last. With no steps, it refuses connections.
pub struct RawServer {
    pub url: String,
    pub requests: Counter,
    /// Keeps the port, so that no other test takes it.
    _unlistening: Option<TcpSocket>,
}

impl RawServer {
    pub fn start(steps: impl Into<Vec<Step>>) -> Self {
        let (steps, requests, socket) = (
            Arc::new(steps.into()),
            Counter::default(),
            TcpSocket::new_v4().unwrap(),
        );
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        if steps.is_empty() {
            return Self {
                url,
                requests,
                _unlistening: Some(socket),
            };
        }
        let (listener, counter) = (socket.listen(256).unwrap(), requests.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (steps, counter, mut stream) =
                    (Arc::clone(&steps), counter.clone(), BufReader::new(stream));
                tokio::spawn(async move {
                    if read_request(&mut stream).await.is_some() {
                        steps[counter.add().min(steps.len() - 1)]
                            .play(stream.into_inner())
                            .await;
                    }
                });
            }
        });
        Self {
            url,
            requests,
            _unlistening: None,
        }
    }
}
