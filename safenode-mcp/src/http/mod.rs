//! Streamable HTTP, towards clients and towards servers.

// Either kind of client sends its messages through a `Conversation`. That reaches either kind of
// server as an `Upstream`, for which a child process is made to answer as an HTTP server would.
pub(crate) mod bridge;
mod child;
mod conversation;
mod envelope;
mod events;
mod exchange;
mod headers;
mod listener;
mod remote;
mod room;
mod routes;
mod upstream;

pub use self::listener::{Listener, ListenerBuilder};
pub use self::remote::{RemoteServer, RemoteServerBuilder};
