//! A relay in front of the test's Postgres, which can lose an answer or hold back a statement.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use safenode_store::AnyStore;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use crate::support::Place;

#[derive(Default)]
pub struct Relay {
    /// Closes the connection in place of passing on the next batch's answer.
    pub loses_answer: AtomicBool,
    /// Keeps the next batch until `release` is notified, and notifies `answered` after its answer.
    pub holds_batch: AtomicBool,
    pub release: Notify,
    pub answered: Notify,
    /// How often the client has spoken after the server did.
    pub round_trips: AtomicUsize,
}

impl Relay {
    /// A relay, and a store that goes through it.
    pub async fn start(place: &Place) -> (Arc<Self>, AnyStore) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = address_of(place).to_owned();
        let url = place
            .text
            .replace(&server, &listener.local_addr().unwrap().to_string());
        let relay = Arc::new(Self::default());
        let shared = Arc::clone(&relay);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let server = TcpStream::connect(&server).await.unwrap();
                tokio::spawn(Arc::clone(&shared).pass(client, server));
            }
        });
        (
            relay,
            safenode_store::open(&format!("{url}&sslmode=disable")).unwrap(),
        )
    }

    async fn pass(self: Arc<Self>, mut client: TcpStream, mut server: TcpStream) -> Option<()> {
        let mut up = vec![0; 1 << 16];
        let mut down = vec![0; 1 << 16];
        let mut is_clients_turn = true;
        loop {
            tokio::select! {
                length = client.read(&mut up) => {
                    let sent = &up[..length.ok().filter(|length| *length > 0)?];
                    self.round_trips.fetch_add(is_clients_turn.into(), SeqCst);
                    is_clients_turn = false;
                    let is_batch = sent.windows(10).any(|part| part == b"\"deadline\"");
                    let is_held = is_batch && self.holds_batch.swap(false, SeqCst);
                    if is_held {
                        self.release.notified().await;
                    }
                    server.write_all(sent).await.ok()?;
                    if is_held || (is_batch && self.loses_answer.swap(false, SeqCst)) {
                        server.read(&mut down).await.ok().filter(|length| *length > 0)?;
                        self.answered.notify_one();
                        return None;
                    }
                }
                length = server.read(&mut down) => {
                    let length = length.ok().filter(|length| *length > 0)?;
                    is_clients_turn = true;
                    client.write_all(&down[..length]).await.ok()?;
                }
            }
        }
    }
}

/// The server's host and port.
pub fn address_of(place: &Place) -> &str {
    let (_, rest) = place.text.split_once('@').unwrap();
    rest.split('/').next().unwrap()
}
