//! A client on stdio in front of a streamable HTTP server.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use http::HeaderMap;
use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use super::conversation::{ClientKind, Conversation, Output, Outputs, errors_of};
use super::envelope::Envelope;
use super::remote::{RemoteServer, RemoteSession};
use super::room::{self, Room};
use super::upstream::Upstream;
use crate::Gateway;
use crate::command::TO_FINISH;
use crate::session::{IdFinder, Session};
use crate::stdio::TO_DRAIN;
use crate::stdio::lines;

/// How long a message that later ones depend on may hold them up.
const TO_KEEP_ORDER: Duration = Duration::from_secs(30);

struct Bridge {
    conversation: Conversation,
    outputs: Outputs,
    room: Room,
    /// The client has finished a legacy handshake.
    initialized: Notify,
    /// The server has forgotten the session.
    forgotten: Notify,
}

/// Gives the status to exit with. That is 1 if the server forgot the session, which a client on
/// stdio can only mend by starting the gateway again.
pub(crate) async fn run(
    gateway: &Gateway,
    session: Session,
    server: RemoteServer,
    stop_request: impl Future<Output = ()>,
) -> u8 {
    let (outputs, to_write) = mpsc::channel(1);
    let writing = spawn_blocking(move || write_all(to_write));
    let upstream = Upstream::Remote(Arc::new(RemoteSession::new(server)));
    let bridge = Arc::new(Bridge {
        conversation: Conversation::new(gateway, session, upstream.clone(), ClientKind::Stdio),
        outputs,
        room: Room::new(),
        initialized: Notify::new(),
        forgotten: Notify::new(),
    });

    let status = tokio::select! {
        () = bridge.copy_from_client() => 0,
        () = bridge.listen() => 0,
        () = stop_request => 0,
        () = bridge.forgotten.notified() => {
            gateway.note("the server has ended the session");
            1
        }
    };
    drop(bridge);
    upstream.end().await;
    let _ = timeout(TO_DRAIN, writing).await;
    status
}

impl Bridge {
    async fn copy_from_client(self: &Arc<Self>) {
        let (sender, mut lines) = mpsc::channel(1);
        spawn_blocking(move || {
            lines::from_client(io::stdin()).try_for_each(|line| sender.blocking_send(line))
        });
        let mut open = JoinSet::new();
        while let Some(line) = lines.recv().await {
            while open.try_join_next().is_some() {}
            let mut admitted = None;
            let errors = errors_of(|link| admitted = line.admit(&self.conversation.session, link));
            self.send_errors(errors).await;
            if let Some(message) = admitted
                && !message.trim_ascii().is_empty()
            {
                self.start(message, &mut open).await;
            }
        }
        self.conversation.session.client_gone();
        self.conversation.all_judged().await;
        let _ = timeout(TO_FINISH, open.join_all()).await;
    }

    async fn start(self: &Arc<Self>, message: Vec<u8>, open: &mut JoinSet<()>) {
        let ids = IdFinder::default().find_in(&message);
        let read = Envelope::read(&message).unwrap_or_default();
        let ends_handshake = read.has_method("notifications/initialized");
        // Requests go side by side. The rest must reach the server before what follows them.
        let keeps_order = ids.is_empty() || read.has_method("initialize");

        let Some(requests) = self.room.for_requests(ids.len()).await else {
            return self.refuse_for_room(&ids).await;
        };
        let Some(bytes) = self.room.for_message(message.len()).await else {
            return self.refuse_for_room(&ids).await;
        };
        let (is_running, done) = oneshot::channel::<()>();
        let bridge = Arc::clone(self);
        let mut handling = Box::pin(async move {
            let _held = (requests, bytes, is_running);
            let conversation = &bridge.conversation;
            conversation
                .handle(message, HeaderMap::new(), &bridge.outputs)
                .await;
            if conversation.upstream.has_ended() {
                bridge.forgotten.notify_one();
            } else if ends_handshake {
                bridge.initialized.notify_one();
            }
        });
        // The session must see the messages in the order of their arrival.
        if (&mut handling).now_or_never().is_none() {
            open.spawn(handling);
        }
        if keeps_order {
            let _ = timeout(TO_KEEP_ORDER, done).await;
        }
    }

    async fn refuse_for_room(&self, ids: &[Value]) {
        let session = &self.conversation.session;
        let errors = errors_of(|link| session.refuse_unread(ids, room::FULL, link));
        self.send_errors(errors).await;
    }

    async fn send_errors(&self, errors: Vec<Vec<u8>>) {
        for error in errors {
            let _ = self.outputs.send(Output::message(error)).await;
        }
    }

    /// Passes on what belongs to no request. It never ends.
    async fn listen(&self) {
        let from_server = async {
            self.initialized.notified().await;
            self.conversation
                .listen(HeaderMap::new(), &self.outputs)
                .await;
        };
        tokio::join!(from_server, self.conversation.notices(&self.outputs));
    }
}

fn write_all(mut outputs: mpsc::Receiver<Output>) -> io::Result<()> {
    while let Some(output) = outputs.blocking_recv() {
        if let Some(mut message) = output.into_event().and_then(|event| event.data)
            && !message.trim_ascii().is_empty()
        {
            lines::make_one_line(&mut message);
            io::stdout().write_all(&message)?;
        }
    }
    Ok(())
}
