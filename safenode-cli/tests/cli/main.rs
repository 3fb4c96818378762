//! The built command, as its users call it.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

mod approvals;
mod check;
mod hook;
mod hosts;
#[cfg(unix)]
mod install;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod mcp_http;
mod metrics;
#[cfg(unix)]
mod names;
#[cfg(unix)]
mod pins;
mod policy_file;
mod records;
mod redact;
mod rollout;
mod store;
mod store_log;
mod workspace;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const KEY: &str = "made-up-for-tests";

/// A scratch folder in which the command runs, with a `policy` file in it.
struct Scratch(TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Ran {
    fn json(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Scratch {
    fn new(policy: &str) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("policy", policy);
        scratch
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs a shell script in which `"$0"` is the command.
    #[cfg(unix)]
    fn shell(&self, script: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script, env!("CARGO_BIN_EXE_safenode")])
            .current_dir(&self.0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        finish(shell.spawn().unwrap(), input.as_ref())
    }

    /// `arguments` are split at spaces. Every service's URL is one that refuses connections,
    /// unless they say otherwise.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_safenode"));
        command.env("XDG_STATE_HOME", self.0.path().join("state"));
        command.env_remove("SAFENODE_STORE");
        command.env_remove("SAFENODE_SEAL_KEY");
        command.env_remove("SAFENODE_APPROVER_TOKEN");
        for service in [
            "SAFENODE",
            "SECTOR8",
            "CHECKPOINT",
            "DECISIONNODE",
            "OPA",
            "AUTHZEN",
        ] {
            command
                .env(format!("{service}_API_KEY"), KEY)
                .env(format!("{service}_BASE_URL"), "http://127.0.0.1:1");
        }
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
        finish(self.command(arguments).spawn().unwrap(), input.as_ref())
    }
}

fn finish(mut child: Child, input: &[u8]) -> Ran {
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command may refuse its input before it has read it all.
        scope.spawn(move || stdin.write_all(input).is_ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// A made-up key, whose bytes differ as random ones do.
#[cfg(unix)]
fn seal_key() -> String {
    let byte = |place: u32| format!("{:02x}", (place * place * 73 + place * 41 + 19) % 251);
    (0..32).map(byte).collect()
}
