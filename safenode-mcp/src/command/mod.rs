//! A server that the gateway starts.

mod name;
mod process;

use std::ffi::OsString;
use std::path::Path;
use std::{fmt, io};

use self::process::Started;
#[cfg(feature = "http")]
pub(crate) use self::process::TO_FINISH;

/// The variables from which the suite reads secrets.
const SECRET_VARIABLES: [&str; 13] = [
    "SAFENODE_API_KEY",
    "SAFENODE_APPROVER_TOKEN",
    "SAFENODE_MCP_SERVER_TOKEN",
    "SAFENODE_MCP_TOKEN",
    "SAFENODE_SEAL_KEY",
    "SAFENODE_STORE",
    "SAFENODE_WEBHOOK_SECRET",
    "SECTOR8_API_KEY",
    "SECTOR8_CLIENT_ID",
    "CHECKPOINT_API_KEY",
    "DECISIONNODE_API_KEY",
    "OPA_API_KEY",
    "AUTHZEN_API_KEY",
];

/// The command line of an MCP server that speaks on its standard input and output.
///
/// The server inherits standard error, and the environment without the suite's keys and tokens.
///
/// ```
/// use safenode_mcp::{Server, ServerCommand};
///
/// let command = ServerCommand::new("npx").args(["-y", "@acme/files@2", "/work"]);
/// assert_eq!(Server::from(command).name(), "@acme/files");
/// ```
#[derive(Clone)]
pub struct ServerCommand {
    program: OsString,
    args: Vec<OsString>,
    withheld: Vec<OsString>,
}

impl ServerCommand {
    /// Runs `program`, which is looked for in `PATH`.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            withheld: SECRET_VARIABLES.map(OsString::from).into(),
        }
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Keeps one more environment variable from the server.
    #[must_use]
    pub fn withhold(mut self, variable: impl Into<OsString>) -> Self {
        self.withheld.push(variable.into());
        self
    }

    pub(crate) fn name(&self) -> String {
        let words: Vec<_> = self.words().map(|word| word.to_string_lossy()).collect();
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        name::of_command(&words)
    }

    pub(crate) fn identity(&self) -> Vec<u8> {
        // A temporary file is made up for each process.
        let temporary = std::env::temp_dir();
        // A relative path means another file in another folder.
        let folder = std::env::current_dir().unwrap_or_default();
        let mut identity = folder.into_os_string().into_encoded_bytes();
        identity.push(0);
        for word in self.words() {
            if !Path::new(word).starts_with(&temporary) {
                identity.extend_from_slice(word.as_encoded_bytes());
            }
            identity.push(0);
        }
        identity
    }

    pub(crate) fn start(&self) -> io::Result<Started> {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args);
        for variable in &self.withheld {
            command.env_remove(variable);
        }
        process::start(command).map_err(|error| {
            let program = self.program.display();
            io::Error::new(error.kind(), format!("cannot start {program}: {error}"))
        })
    }

    fn words(&self) -> impl Iterator<Item = &OsString> {
        std::iter::once(&self.program).chain(&self.args)
    }
}

/// Leaves out the arguments, which may hold a password.
impl fmt::Debug for ServerCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerCommand")
            .field("program", &self.program)
            .finish_non_exhaustive()
    }
}
