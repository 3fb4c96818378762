//! A scripted server on a raw socket, for the faults that no HTTP library will commit.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::Counter;

#[derive(Clone)]
pub enum Step {
    /// Sends these bytes, and closes.
    Send(String),
    /// Sends these bytes, and waits for another request.
    KeepAlive(String),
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

/// A verdict on a connection that stays open.
pub fn verdict(decision: &str) -> Step {
    let body = format!(r#"{{"decision":"{decision}"}}"#);
    let len = body.len();
    Step::KeepAlive(format!(
        "HTTP/1.1 200 X\r\ncontent-length: {len}\r\n\r\n{body}"
    ))
}

/// The next request's body, or `None` at the end of the connection.
pub async fn read_request(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Option<Vec<u8>> {
    let mut len = 0;
    loop {
        let mut line = String::new();
        if stream.read_line(&mut line).await.ok()? == 0 {
            return None;
        }
        if let Some(value) = line.strip_prefix("content-length: ") {
            len = value.trim().parse().unwrap();
        }
        if line == "\r\n" {
            let mut body = vec![0; len];
            stream.read_exact(&mut body).await.ok()?;
            return Some(body);
        }
    }
}

/// A listener on a free loopback port, and its URL.
pub fn listen() -> (TcpListener, String) {
    let (socket, url) = bind();
    (socket.listen(4096).unwrap(), url)
}

fn bind() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

/// Waits for the client to give up.
pub async fn stall(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) {
    let _ = stream.read(&mut [0]).await;
}

impl Step {
    /// Returns whether the connection stays open.
    pub async fn play(&self, stream: &mut TcpStream) -> bool {
        match self {
            Self::Send(bytes) | Self::KeepAlive(bytes) => {
                let _ = stream.write_all(bytes.as_bytes()).await;
            }
            Self::Stall(bytes) => {
                let _ = stream.write_all(bytes.as_bytes()).await;
                stall(stream).await;
            }
            Self::Drip(bytes) => {
                for byte in bytes.bytes() {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    let _ = stream.write_all(&[byte]).await;
                }
            }
            Self::Reset => stream.set_zero_linger().unwrap(),
        }
        matches!(self, Self::KeepAlive(_))
    }
}

/// Answers the n-th request with the n-th step, and repeats the last. With no steps, it refuses
/// connections.
pub struct RawServer {
    pub url: String,
    pub requests: Counter,
    /// Keeps the port, so that no other test takes it.
    _unlistening: Option<TcpSocket>,
}

impl RawServer {
    pub fn start(steps: impl Into<Vec<Step>>) -> Self {
        let steps: Arc<[Step]> = steps.into().into();
        let requests = Counter::default();
        if steps.is_empty() {
            let (socket, url) = bind();
            return Self {
                url,
                requests,
                _unlistening: Some(socket),
            };
        }
        let (listener, url) = listen();
        let counter = requests.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(play_script(stream, Arc::clone(&steps), counter.clone()));
            }
        });
        Self {
            url,
            requests,
            _unlistening: None,
        }
    }
}

async fn play_script(stream: TcpStream, steps: Arc<[Step]>, requests: Counter) {
    let mut stream = BufReader::new(stream);
    while read_request(&mut stream).await.is_some() {
        let step = &steps[requests.add().min(steps.len() - 1)];
        if !step.play(stream.get_mut()).await {
            return;
        }
    }
}
