//! A client on this process's standard input and output.

pub(crate) mod lines;
mod outbox;
mod relay;

use std::io;
use std::time::Duration;

use crate::{Gateway, RunName, Server};

/// How long the client has to take the last of the server's output.
pub(crate) const TO_DRAIN: Duration = Duration::from_secs(30);

impl Gateway {
    /// Serves one client on standard input and output, until its input ends, the server leaves or
    /// `stop_request` finishes. Gives the status to exit with, which is the server's if the gateway
    /// started it.
    ///
    /// The thread that reads standard input cannot be interrupted, so end the runtime with
    /// [`shutdown_background`](tokio::runtime::Runtime::shutdown_background).
    ///
    /// # Errors
    ///
    /// The server's command cannot be started.
    pub async fn serve_stdio(
        &self,
        server: impl Into<Server>,
        run: RunName,
        stop_request: impl Future<Output = ()>,
    ) -> io::Result<u8> {
        let session = self.session(run);
        match server.into() {
            Server::Command(command) => relay::run(self, session, &command, stop_request).await,
            #[cfg(feature = "http")]
            Server::Remote(remote) => {
                Ok(crate::http::bridge::run(self, session, remote, stop_request).await)
            }
        }
    }
}
