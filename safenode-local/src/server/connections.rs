//! Accepts connections, and serves HTTP on each.
//!
//! A server that cannot accept looks like an outage, and under fail-open the call would run. So
//! there is always room for a new connection: the one that has been idle longest is closed for it.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{self, AbortHandle, JoinError, JoinSet};

use super::handler::{HangUp, lock};

const MAX_CONNECTIONS: usize = 2048;
/// How many file descriptors are left to the rest of the process, for a log for instance.
const SPARE_DESCRIPTORS: usize = 128;
/// The most memory that one connection's buffer takes, which also bounds a request's headers.
const MAX_BUFFER: usize = 64 << 10;
/// How many connections may wait to be accepted.
const BACKLOG: u32 = 1024;
/// How long a connection may go without a request. It is longer than clients keep an idle one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(65);
/// How long to wait for room when no connection can be closed yet.
const RETRY_DELAY: Duration = Duration::from_millis(2);
/// A client takes the loss of a new connection for an outage, so each has some time to send its
/// first request. That time is this much for each connection that the server can hold. A full
/// backlog of silent connections is then cleared in about half a second, whatever the limit.
const GRACE_PER_CONNECTION: Duration = Duration::from_micros(500);

pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn serve(listener: TcpListener, app: Router) {
    let limit = connection_limit(descriptor_limit());
    let mut connections = Connections::new(GRACE_PER_CONNECTION * limit as u32);
    loop {
        let accepted = listener.accept().await;
        connections.forget_finished();
        match accepted {
            Ok((stream, _)) => connections.add(stream, app.clone()),
            Err(error) if is_about_one_connection(&error) => {}
            // The rest of the process has taken the spare descriptors, most likely.
            Err(_) => connections.make_room().await,
        }
        while connections.open.len() > limit {
            connections.make_room().await;
        }
    }
}

fn is_about_one_connection(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::ConnectionAborted | io::ErrorKind::ConnectionReset
    )
}

#[cfg(unix)]
fn descriptor_limit() -> Option<usize> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    usize::try_from(limit.current?).ok()
}

#[cfg(not(unix))]
fn descriptor_limit() -> Option<usize> {
    None
}

fn connection_limit(descriptors: Option<usize>) -> usize {
    let Some(descriptors) = descriptors else {
        return MAX_CONNECTIONS;
    };
    let spare = SPARE_DESCRIPTORS.min(descriptors / 2);
    (descriptors - spare).clamp(1, MAX_CONNECTIONS)
}

#[derive(Clone, Copy)]
enum State {
    /// It has had no answer yet. A request that is still arriving changes nothing, so that sending
    /// slowly does not keep a connection open.
    New {
        since: Instant,
    },
    Answering,
    /// It has had an answer. Its client sends a request again if the connection closes under it.
    Idle {
        since: Instant,
    },
}

/// What one connection is doing. Each request's extensions hold it.
pub(super) struct Activity(Mutex<State>);

impl Activity {
    /// Whether the connection has had an answer before this request.
    pub fn is_reused(&self) -> bool {
        matches!(*lock(&self.0), State::Idle { .. })
    }

    /// Keeps the connection open until the answer is written. A whole request has arrived.
    pub fn start_answering(&self) {
        *lock(&self.0) = State::Answering;
    }

    fn finish_answering(&self) {
        *lock(&self.0) = State::Idle {
            since: Instant::now(),
        };
    }

    /// Since when the connection has been idle, if it may be closed.
    fn closable_since(&self, now: Instant, grace: Duration) -> Option<Instant> {
        match *lock(&self.0) {
            State::Idle { since } => Some(since),
            State::New { since } if now.duration_since(since) >= grace => Some(since),
            State::New { .. } | State::Answering => None,
        }
    }
}

struct Connection {
    activity: Arc<Activity>,
    task: AbortHandle,
}

struct Connections {
    tasks: JoinSet<hyper::Result<()>>,
    open: HashMap<task::Id, Connection>,
    /// How long a new connection is safe from being closed.
    grace: Duration,
}

impl Connections {
    fn new(grace: Duration) -> Self {
        Self {
            tasks: JoinSet::new(),
            open: HashMap::new(),
            grace,
        }
    }

    fn add(&mut self, stream: TcpStream, app: Router) {
        let state = State::New {
            since: Instant::now(),
        };
        let activity = Arc::new(Activity(Mutex::new(state)));
        let task = self
            .tasks
            .spawn(serve_connection(stream, app, Arc::clone(&activity)));
        self.open.insert(task.id(), Connection { activity, task });
    }

    fn forget_finished(&mut self) {
        while let Some(finished) = self.tasks.try_join_next_with_id() {
            self.forget(finished);
        }
    }

    fn forget(&mut self, finished: Result<(task::Id, hyper::Result<()>), JoinError>) {
        let id = match finished {
            Ok((id, _)) => id,
            Err(error) => error.id(),
        };
        self.open.remove(&id);
    }

    /// Closes the connection that has been idle longest, or waits a moment if none is idle.
    async fn make_room(&mut self) {
        let Some(connection) = self.longest_idle() else {
            tokio::time::sleep(RETRY_DELAY).await;
            self.forget_finished();
            return;
        };
        connection.task.abort();
        if let Some(finished) = self.tasks.join_next_with_id().await {
            self.forget(finished);
        }
    }

    fn longest_idle(&self) -> Option<&Connection> {
        let now = Instant::now();
        let mut longest: Option<(Instant, &Connection)> = None;
        for connection in self.open.values() {
            if let Some(since) = connection.activity.closable_since(now, self.grace)
                && longest.is_none_or(|(earliest, _)| since < earliest)
            {
                longest = Some((since, connection));
            }
        }
        longest.map(|(_, connection)| connection)
    }
}

async fn serve_connection(
    stream: TcpStream,
    app: Router,
    activity: Arc<Activity>,
) -> hyper::Result<()> {
    let app = TowerToHyperService::new(app);
    let service = service_fn(move |mut request| {
        let activity = Arc::clone(&activity);
        request.extensions_mut().insert(Arc::clone(&activity));
        let response = app.call(request);
        async move {
            let Ok(response) = response.await;
            activity.finish_answering();
            if response.extensions().get::<HangUp>().is_some() {
                return Err("a scripted fault");
            }
            Ok(response)
        }
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(MAX_BUFFER)
        .serve_connection(TokioIo::new(stream), service)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_connection_limit_leaves_descriptors_to_spare() {
        let limits = [Some(64), Some(1024), Some(1 << 20), None].map(connection_limit);
        assert_eq!(limits, [32, 896, MAX_CONNECTIONS, MAX_CONNECTIONS]);
    }

    #[test]
    fn only_an_idle_connection_or_a_long_silent_one_may_be_closed() {
        let start = Instant::now();
        let grace = Duration::from_secs(1);
        let activity = Activity(Mutex::new(State::New { since: start }));
        assert_eq!(activity.closable_since(start, grace), None);
        assert_eq!(activity.closable_since(start + grace, grace), Some(start));
        activity.start_answering();
        assert_eq!(activity.closable_since(start + grace, grace), None);
        activity.finish_answering();
        assert!(activity.closable_since(start, grace).is_some());
    }
}
