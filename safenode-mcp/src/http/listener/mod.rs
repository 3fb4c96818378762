//! Serves clients over streamable HTTP.

mod access;
mod caller;
mod endpoint;
mod respond;
mod revisions;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep};

use self::access::Access;
use self::caller::{Caller, Servers};
use self::endpoint::{Endpoint, PATH};
use crate::{Gateway, Server};

const MOST_CONNECTIONS: usize = 1024;
/// The most memory that one connection's buffer takes, which also bounds a request's headers.
const LARGEST_BUFFER: usize = 64 << 10;
/// How long a connection may go without a request. It is longer than clients keep an idle one.
const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(65);
/// How long to wait after a failure to accept, which is mostly for want of file descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(50);
const IDLE_SESSION_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const SHORTEST_TOKEN: usize = 16;

/// A streamable HTTP endpoint in front of one server.
///
/// Each caller has a token, and all its calls are one run, whichever connection or session they
/// come by. A server's command is started once for each legacy session, and once for each caller
/// that speaks 2026-07-28.
///
/// ```no_run
/// use safenode_mcp::http::Listener;
/// use safenode_mcp::{Gateway, ServerCommand};
///
/// # async fn serve(gateway: Gateway, token: &str) -> std::io::Result<()> {
/// let listener = Listener::builder(gateway, ServerCommand::new("notes-server"))
///     .caller("support-agent", token)
///     .bind()
///     .await?;
/// println!("{}", listener.url());
/// listener.serve(std::future::pending()).await;
/// # Ok(())
/// # }
/// ```
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    endpoint: Arc<Endpoint>,
    idle_timeout: Duration,
    stopping: watch::Sender<()>,
}

/// Sets up a [`Listener`].
#[must_use]
pub struct ListenerBuilder {
    gateway: Gateway,
    server: Server,
    address: SocketAddr,
    /// Each caller's run and token.
    callers: Vec<(String, String)>,
    access: Access,
    idle_timeout: Duration,
}

impl Listener {
    /// Starts with a free port on loopback, and no callers.
    pub fn builder(gateway: Gateway, server: impl Into<Server>) -> ListenerBuilder {
        ListenerBuilder {
            gateway,
            server: server.into(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            callers: Vec::new(),
            access: Access::default(),
            idle_timeout: IDLE_SESSION_TIMEOUT,
        }
    }

    /// The URL to give to clients.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    /// Serves until `stop_request` finishes. Then it ends every session, and waits for the servers
    /// that it started to exit.
    pub async fn serve(self, stop_request: impl Future<Output = ()>) {
        tokio::select! {
            () = self.accept() => {}
            () = self.expire_sessions() => {}
            () = stop_request => {}
        }
        for caller in &self.endpoint.callers {
            caller.end_sessions();
        }
        self.stopping.send_replace(());
        self.stopping.closed().await;
    }

    async fn accept(&self) {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            if connections.len() >= MOST_CONNECTIONS {
                connections.join_next().await;
            }
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    connections.spawn(serve_connection(stream, Arc::clone(&self.endpoint)));
                }
                Err(_) => sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn expire_sessions(&self) {
        let mut ticks = interval((self.idle_timeout / 10).max(Duration::from_millis(10)));
        loop {
            ticks.tick().await;
            for caller in &self.endpoint.callers {
                caller.expire_sessions(self.idle_timeout);
            }
        }
    }
}

impl ListenerBuilder {
    /// Where to listen. Port 0 picks a free one.
    pub fn address(mut self, address: SocketAddr) -> Self {
        self.address = address;
        self
    }

    /// Admits whoever sends `token` as a bearer token. Their calls belong to the run `run`.
    pub fn caller(mut self, run: impl Into<String>, token: &str) -> Self {
        self.callers.push((run.into(), token.trim().to_owned()));
        self
    }

    /// Accepts a host name in the `Host` header, beside `localhost` and IP addresses.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.access.hosts.push(host.into());
        self
    }

    /// Accepts a value of the `Origin` header, beside the listener's own.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.access.origins.push(origin.into());
        self
    }

    /// How long a legacy session lasts with no request or stream open. The default is 30 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = timeout;
        self
    }

    /// Opens the port.
    ///
    /// # Errors
    ///
    /// There is no caller, a token has under 16 characters, two callers have the same token, or the
    /// address cannot be bound.
    pub async fn bind(self) -> io::Result<Listener> {
        let refuse = |why| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        if self.callers.is_empty() {
            return refuse("a listener needs a caller with a token");
        }
        let stopping = watch::Sender::new(());
        let servers = Arc::new(Servers {
            gateway: self.gateway,
            server: self.server,
            stopping: stopping.clone(),
        });
        let mut callers: Vec<Caller> = Vec::new();
        for (run, token) in self.callers {
            if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return refuse("a token needs at least 16 ASCII characters, and no spaces");
            }
            if callers.iter().any(|caller| caller.has_token(&token)) {
                return refuse("two callers have the same token");
            }
            callers.push(Caller::new(Arc::clone(&servers), run, &token));
        }
        let socket = TcpListener::bind(self.address).await?;
        let access = self.access;
        Ok(Listener {
            address: socket.local_addr()?,
            socket,
            endpoint: Arc::new(Endpoint { access, callers }),
            idle_timeout: self.idle_timeout,
            stopping,
        })
    }
}

async fn serve_connection(stream: TcpStream, endpoint: Arc<Endpoint>) -> hyper::Result<()> {
    // Without it, events are only later.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| {
        let endpoint = Arc::clone(&endpoint);
        async move { Ok::<_, Infallible>(endpoint.respond(request).await) }
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_CONNECTION_TIMEOUT)
        .max_buf_size(LARGEST_BUFFER)
        .serve_connection(TokioIo::new(stream), service)
        .await
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ListenerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListenerBuilder")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
