//! Someone with a token, and the sessions and servers that are open for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tokio::time::Instant;

use super::respond::Refusal;
use crate::http::child::Child;
use crate::http::conversation::{ClientKind, Conversation};
use crate::http::remote::RemoteSession;
use crate::http::room::Room;
use crate::http::upstream::Upstream;
use crate::lock;
use crate::session::Session;
use crate::{Gateway, RunName, Server};

const MOST_SESSIONS: usize = 32;
/// For all callers together, and with the processes that have yet to leave after their sessions.
const MOST_PROCESSES: usize = 256;

/// Opens ways to the server.
pub(super) struct Servers {
    pub gateway: Gateway,
    pub server: Server,
    /// Whatever the listener must wait for when it stops holds a receiver.
    pub stopping: watch::Sender<()>,
}

pub(super) struct Caller {
    servers: Arc<Servers>,
    run: String,
    token: SecretString,
    /// Each request of 2026-07-28 has a fork of it.
    pub session: Session,
    pub room: Room,
    modern_upstream: Mutex<Option<Upstream>>,
    legacy_sessions: Mutex<HashMap<String, LegacySession>>,
}

struct LegacySession {
    conversation: Arc<Conversation>,
    last_used: Instant,
}

impl Servers {
    fn open(&self, is_modern: bool) -> Result<Upstream, Refusal> {
        match &self.server {
            Server::Remote(remote) => {
                let session = RemoteSession::new(remote.clone());
                Ok(Upstream::Remote(Arc::new(session)))
            }
            Server::Command(_) if self.stopping.receiver_count() >= MOST_PROCESSES => {
                Err(Refusal::busy("too many servers are running"))
            }
            Server::Command(command) => {
                let stopping = self.stopping.subscribe();
                let child = Child::start(&self.gateway, command, is_modern, stopping);
                child.map(Upstream::Child).map_err(|error| {
                    self.gateway.note(error);
                    Refusal::new(StatusCode::BAD_GATEWAY, "the server cannot be started")
                })
            }
        }
    }

    fn end(&self, session: LegacySession) {
        let stopping = self.stopping.subscribe();
        tokio::spawn(async move {
            session.conversation.end().await;
            drop(stopping);
        });
    }
}

impl Caller {
    pub fn new(servers: Arc<Servers>, run: String, token: &str) -> Self {
        Self {
            session: servers.gateway.session(RunName::Lasting(run.clone())),
            servers,
            run,
            token: token.into(),
            room: Room::new(),
            modern_upstream: Mutex::default(),
            legacy_sessions: Mutex::default(),
        }
    }

    pub fn has_token(&self, offered: &str) -> bool {
        let token = self.token.expose_secret().as_bytes();
        token.ct_eq(offered.as_bytes()).into()
    }

    pub fn reaches_command(&self) -> bool {
        matches!(self.servers.server, Server::Command(_))
    }

    /// The conversation for one request of 2026-07-28.
    pub fn modern(&self) -> Result<Arc<Conversation>, Refusal> {
        let mut kept = lock(&self.modern_upstream);
        let upstream = match kept.take().filter(|upstream| !upstream.has_ended()) {
            Some(upstream) => upstream,
            None => {
                if self.reaches_command() {
                    self.session.server_restarted();
                }
                self.servers.open(true)?
            }
        };
        // Only a child is shared, so that a session id from a remote server is never sent back.
        if let Upstream::Child(_) = upstream {
            *kept = Some(upstream.clone());
        }
        Ok(self.conversation(self.session.fork(), upstream))
    }

    /// Starts a legacy session, and gives its id. Many clients never end theirs, so the one that
    /// has been idle longest makes way if there are too many.
    pub fn start_session(&self) -> Result<(String, Arc<Conversation>), Refusal> {
        let no_id = || Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "no id can be made");
        let id = crate::random_hex().ok_or_else(no_id)?;
        let mut sessions = lock(&self.legacy_sessions);
        if sessions.len() >= MOST_SESSIONS {
            let idle = sessions.iter().filter(|(_, session)| session.is_idle());
            let oldest = idle.min_by_key(|(_, session)| session.last_used);
            let oldest = oldest.map(|(id, _)| id.clone());
            let Some(session) = oldest.and_then(|id| sessions.remove(&id)) else {
                return Err(Refusal::busy("too many sessions are in use"));
            };
            self.servers.end(session);
        }
        let upstream = self.servers.open(false)?;
        let run = RunName::Lasting(self.run.clone());
        let conversation = self.conversation(self.servers.gateway.session(run), upstream);
        let session = LegacySession {
            conversation: Arc::clone(&conversation),
            last_used: Instant::now(),
        };
        sessions.insert(id.clone(), session);
        Ok((id, conversation))
    }

    pub fn find_session(&self, id: &str) -> Option<Arc<Conversation>> {
        let mut sessions = lock(&self.legacy_sessions);
        let session = sessions.get_mut(id).filter(|session| !session.is_over())?;
        session.last_used = Instant::now();
        Some(Arc::clone(&session.conversation))
    }

    pub fn end_session(&self, id: &str) {
        if let Some(session) = lock(&self.legacy_sessions).remove(id) {
            self.servers.end(session);
        }
    }

    pub fn end_sessions(&self) {
        for (_, session) in lock(&self.legacy_sessions).drain() {
            self.servers.end(session);
        }
    }

    pub fn expire_sessions(&self, idle_timeout: Duration) {
        let has_expired = |_: &String, session: &mut LegacySession| {
            if !session.is_idle() {
                session.last_used = Instant::now();
            }
            session.is_over() || session.last_used.elapsed() > idle_timeout
        };
        for (_, session) in lock(&self.legacy_sessions).extract_if(has_expired) {
            self.servers.end(session);
        }
    }

    fn conversation(&self, session: Session, upstream: Upstream) -> Arc<Conversation> {
        let gateway = &self.servers.gateway;
        Arc::new(Conversation::new(
            gateway,
            session,
            upstream,
            ClientKind::Http,
        ))
    }
}

impl LegacySession {
    /// Each open request and stream holds the conversation.
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.conversation) == 1
    }

    fn is_over(&self) -> bool {
        self.conversation.upstream.has_ended()
    }
}
