//! Servers in other processes, so that their CPU time is not the client's.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use nix::unistd::Pid;
use safenode_sdk::{Action, ClientBuilder, Gate, Service, ServiceClient, Verdict};
use safenode_tower::HttpGateLayer;

use crate::load::single_thread_runtime;

/// The argument with which this program runs [`serve`].
pub const SERVE_ARGUMENT: &str = "upstream";

const EVALUATION: &str = concat!(
    r#"{"decision":"allow","trace_id":"9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e","#,
    r#""impact_score":12.5,"risk_score":6.25,"matched_policies":[],"reasons":[],"#,
    r#""alternatives":[{"type":"general","description":"Nothing needs to change."}]}"#,
);
const DECISION: &str = concat!(
    r#"{"model":"m","answers":{"verdict":{"type":"choice","choice":"allow","confidence":0.99,"#,
    r#""probabilities":{"allow":0.99,"confirm":0.01,"block":0}}},"#,
    r#""usage":{"input_tokens":9,"output_tokens":0}}"#,
);
const SAFETY_HEADER: (&str, &str) = ("x-decisionnode-safety", "harm=0.031, self_harm=0.004");

pub fn allowing_gate() -> Gate {
    Gate::new(|_: &Action| Verdict::allow())
}

/// Prints its URL, and then allows every request without parsing it.
pub fn serve() -> Result<()> {
    let allow = async |_: Bytes| EVALUATION;
    let decide = async |_: Bytes| ([SAFETY_HEADER], DECISION);
    let gated = post(allow).route_layer(HttpGateLayer::new(allowing_gate()));
    let app = Router::new()
        .route("/gated", gated)
        .route("/ungated", post(allow))
        .route("/v1/decide", post(decide))
        .fallback(allow);

    single_thread_runtime().block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}", listener.local_addr()?);
        axum::serve(listener, app).await?;
        Ok(())
    })
}

/// A server in a child process. Dropping it stops it.
pub struct Upstream {
    pub url: String,
    child: Child,
}

impl Upstream {
    /// Starts the server of [`serve`].
    pub fn with_fixed_replies() -> Result<Self> {
        let this_program = std::env::current_exe()?;
        Self::start(Command::new(this_program).arg(SERVE_ARGUMENT))
    }

    /// Starts a command that prints its URL first.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let output = child.stdout.take().context("no output")?;
        let mut first_line = String::new();
        BufReader::new(output).read_line(&mut first_line)?;
        let url = first_line.trim().to_owned();
        Ok(Self { url, child })
    }

    pub fn url_of(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// Finishes `builder` as a client of this server.
    pub fn client<S: Service>(&self, builder: ClientBuilder<S>) -> Result<ServiceClient<S>> {
        Ok(builder.api_key("bench-key").base_url(&self.url).build()?)
    }

    /// Its CPU time so far.
    pub fn cpu_nanos(&self) -> Result<f64> {
        let process = Pid::from_raw(self.child.id().cast_signed());
        let clock = nix::time::clock_getcpuclockid(process)?;
        Ok(Duration::from(clock.now()?).as_nanos() as f64)
    }

    pub fn open_files(&self) -> Result<usize> {
        let folder = format!("/proc/{}/fd", self.child.id());
        Ok(std::fs::read_dir(folder)?.count())
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}
