//! A client on stdio in front of a server on stdio. Each direction has one blocking thread, which
//! reads a line, has the session look at it and writes it.

use std::io;
use std::process::ChildStdout;
use std::sync::Arc;

use futures_util::FutureExt;
use safenode_sdk::Ending;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::TO_DRAIN;
use super::lines::{self, DROPPED, Line, TOO_LONG};
use super::outbox::Outbox;
use crate::session::{Link, Session};
use crate::{Gateway, ServerCommand};

struct Relay {
    gateway: Gateway,
    session: Session,
    runtime: Handle,
    to_client: Arc<Outbox>,
    to_server: Arc<Outbox>,
    /// Each message that waits for its verdict holds a receiver.
    waiting: watch::Sender<()>,
}

pub(super) async fn run(
    gateway: &Gateway,
    session: Session,
    command: &ServerCommand,
    stop_request: impl Future<Output = ()>,
) -> io::Result<u8> {
    let server = command.start()?;
    #[cfg(target_os = "linux")]
    {
        widen(&server.input);
        widen(&server.output);
        widen(io::stdin());
        widen(io::stdout());
    }
    let relay = Arc::new(Relay {
        gateway: gateway.clone(),
        session,
        runtime: Handle::current(),
        to_client: Outbox::start(io::stdout()),
        to_server: Outbox::start(server.input),
        waiting: watch::Sender::new(()),
    });

    let reader = Arc::clone(&relay);
    let input_ended = spawn_blocking(move || reader.copy_from_client());
    let reader = Arc::clone(&relay);
    let output_ended = spawn_blocking(move || reader.copy_from_server(server.output));
    let output_ended = output_ended.map(drop).shared();
    let stream_ended = async {
        tokio::select! {
            _ = input_ended => {}
            () = output_ended.clone() => {}
            () = relay.session.notices(&*relay) => {}
        }
    };
    let status = server
        .process
        .wait(gateway, stream_ended, stop_request)
        .await;

    let drained = async {
        output_ended.await;
        spawn_blocking(move || relay.to_client.close()).await
    };
    let _ = timeout(TO_DRAIN, drained).await;
    status
}

/// Lets a large message pass in one go. It fails, harmlessly, on what is not a pipe.
#[cfg(target_os = "linux")]
fn widen(pipe: impl std::os::fd::AsFd) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, 256 << 10);
}

impl Relay {
    /// Relays the client's lines until they end and every call has its verdict. Then closes the
    /// server's input.
    fn copy_from_client(self: &Arc<Self>) {
        for line in lines::from_client(io::stdin()) {
            if let Some(message) = line.admit(&self.session, &**self) {
                self.judge(message);
            }
            self.to_server.wait_for_room();
            self.to_client.wait_for_room();
        }
        self.session.client_gone();
        self.runtime.block_on(self.waiting.closed());
        self.to_server.close();
    }

    fn judge(self: &Arc<Self>, message: Vec<u8>) {
        let relay = Arc::clone(self);
        let mut judging = Box::pin(async move {
            relay.session.from_client(message, &*relay).await;
        });
        // A local policy answers at once, which saves waking another thread.
        let done = self.to_server.attend(|| (&mut judging).now_or_never());
        if done.is_none() {
            let waiting = self.waiting.subscribe();
            self.runtime.spawn(async move {
                judging.await;
                drop(waiting);
            });
        }
    }

    fn copy_from_server(&self, output: ChildStdout) {
        for line in lines::from_server(output) {
            match line {
                Line::Message(message) => {
                    if let Some(message) = self.runtime.block_on(self.session.from_server(message))
                    {
                        self.to_client.write(message);
                    }
                }
                Line::TooLong(ids) => {
                    self.gateway.note(DROPPED);
                    for id in &ids {
                        if let Some(error) = self.session.fail(id, TOO_LONG, Ending::Failed) {
                            self.to_client.write(error);
                        }
                    }
                }
            }
        }
    }
}

impl Link for Relay {
    fn forward(&self, message: Vec<u8>, _is_changed: bool) {
        self.to_server.push(message);
    }

    fn answer(&self, message: Vec<u8>) {
        self.to_client.push(message);
    }

    fn tell_client(&self, message: Vec<u8>) {
        self.to_client.push(message);
    }

    fn ask_server(&self, message: Vec<u8>) {
        self.to_server.push(message);
    }
}
