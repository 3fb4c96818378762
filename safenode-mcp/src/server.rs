//! The server that a gateway stands in front of.

use crate::ServerCommand;
#[cfg(feature = "http")]
use crate::http::RemoteServer;

/// An MCP server, and how it is reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Server {
    /// A program that the gateway starts, and speaks to on its standard input and output.
    Command(ServerCommand),
    /// A streamable HTTP server.
    #[cfg(feature = "http")]
    Remote(RemoteServer),
}

impl Server {
    /// The package, image, script or host that is reached, for
    /// [`server_name`](crate::GatewayBuilder::server_name). The server has no say in it.
    pub fn name(&self) -> String {
        match self {
            Self::Command(command) => command.name(),
            #[cfg(feature = "http")]
            Self::Remote(remote) => remote.name(),
        }
    }

    /// What tells this server from others of the same name, for
    /// [`server_identity`](crate::GatewayBuilder::server_identity).
    pub fn identity(&self) -> Vec<u8> {
        match self {
            Self::Command(command) => command.identity(),
            #[cfg(feature = "http")]
            Self::Remote(remote) => remote.identity(),
        }
    }
}

impl From<ServerCommand> for Server {
    fn from(command: ServerCommand) -> Self {
        Self::Command(command)
    }
}

#[cfg(feature = "http")]
impl From<RemoteServer> for Server {
    fn from(remote: RemoteServer) -> Self {
        Self::Remote(remote)
    }
}
