//! The gateway's settings, and what all of its sessions share.

use std::fmt;
use std::sync::Arc;

use safenode_guard::Masking;
use safenode_sdk::Gate;

use crate::PinFile;
use crate::session::{Held, Session};

/// Stands between MCP clients and one server, and puts each call to a [`Gate`]. Cheap to clone.
///
/// ```
/// use safenode_mcp::{Gateway, PinFile};
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// let gate = Gate::new(|_: &Action| Verdict::review("Every call needs a person."));
/// let gateway = Gateway::builder(gate)
///     .server_name("files")
///     .pins(PinFile::new("files.pins.json"))
///     .build();
/// ```
#[derive(Clone, Debug)]
pub struct Gateway(pub(crate) Arc<Shared>);

/// The settings of a [`Gateway`].
#[derive(Debug)]
#[must_use]
pub struct GatewayBuilder(Shared);

/// The run that a client's calls belong to.
#[derive(Clone, Debug)]
pub enum RunName {
    /// This one. With a store, its labels and counts outlive the process.
    Lasting(String),
    /// The `session_id` in the gate's context, or else a new one.
    MadeUp,
}

type Notes = Box<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Shared {
    pub gate: Gate,
    pub server_name: Option<String>,
    pub server_identity: Vec<u8>,
    pub action_type: Option<String>,
    pub asks_in_client: bool,
    pub pins: Option<PinFile>,
    pub masking: Masking,
    pub held: Held,
    notes: Option<Notes>,
}

impl Gateway {
    /// Starts a gateway over `gate`. A review asks the client's user, unless the gate has a queue.
    pub fn builder(gate: Gate) -> GatewayBuilder {
        GatewayBuilder(Shared {
            masking: Masking::new(&gate),
            gate,
            server_name: None,
            server_identity: Vec::new(),
            action_type: None,
            asks_in_client: true,
            pins: None,
            held: Held::new(),
            notes: None,
        })
    }

    pub(crate) fn session(&self, run: RunName) -> Session {
        Session::new(self.clone(), run)
    }

    pub(crate) fn note(&self, text: impl fmt::Display) {
        if let Some(notes) = &self.0.notes {
            notes(&text.to_string());
        }
    }
}

impl GatewayBuilder {
    /// The server's name, which rules read as `server` and patterns such as `mcp__NAME__*` match.
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.0.server_name = Some(name.into());
        self
    }

    /// What tells this server from others of the same name, such as its command line. An approval
    /// in the queue is bound to it.
    pub fn server_identity(mut self, identity: impl Into<Vec<u8>>) -> Self {
        self.0.server_identity = identity.into();
        self
    }

    /// Sends every call as this type of action, with the tool's name in the context.
    pub fn action_type(mut self, action_type: impl Into<String>) -> Self {
        self.0.action_type = Some(action_type.into());
        self
    }

    /// Never asks the client's user. A review then goes to the gate's own approver or queue, and
    /// without one it blocks.
    pub fn deny_reviews(mut self) -> Self {
        self.0.asks_in_client = false;
        self
    }

    /// Hides and blocks each tool that differs from what this file recorded at its first use.
    pub fn pins(mut self, pins: PinFile) -> Self {
        self.0.pins = Some(pins);
        self
    }

    /// Masks results with this, as when it has a key to seal placeholders with.
    pub fn masking(mut self, masking: Masking) -> Self {
        self.0.masking = masking;
        self
    }

    /// Takes what the operator should read, such as each block and each changed tool. A note may
    /// quote a client or a server, so escape it before it goes to a terminal.
    pub fn notes(mut self, notes: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.0.notes = Some(Box::new(notes));
        self
    }

    /// The gateway.
    pub fn build(self) -> Gateway {
        Gateway(Arc::new(self.0))
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("server_name", &self.server_name)
            .finish_non_exhaustive()
    }
}
