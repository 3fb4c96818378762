//! Servers in other processes, so that their CPU time is not the client's.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use axum::Router;
use axum::routing::post;
use safenode_sdk::{Action, Gate, Verdict};
use safenode_tower::HttpGateLayer;

const EVALUATION: &str = r#"{"decision":"allow","trace_id":"9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e","impact_score":12.5,"risk_score":6.25,"matched_policies":[],"reasons":[],"alternatives":[{"type":"general","description":"Nothing needs to change."}]}"#;
const DECIDED: &str = r#"{"model":"m","answers":{"verdict":{"type":"choice","choice":"allow","confidence":0.99,"probabilities":{"allow":0.99,"confirm":0.01,"block":0}}},"usage":{"input_tokens":9,"output_tokens":0}}"#;

pub fn allowing() -> Gate {
    Gate::new(|_: &Action| Verdict::allow())
}

pub fn serve() -> Result<()> {
    let allow = async |_: axum::body::Bytes| EVALUATION;
    let decide = async |_: axum::body::Bytes| {
        (
            [("x-decisionnode-safety", "harm=0.031, self_harm=0.004")],
            DECIDED,
        )
    };
    let app = Router::new()
        .route(
            "/gated",
            post(allow).route_layer(HttpGateLayer::new(allowing())),
        )
        .route("/ungated", post(allow))
        .route("/v1/decide", post(decide))
        .fallback(allow);
    crate::measure::runtime().block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}", listener.local_addr()?);
        Ok(axum::serve(listener, app).await?)
    })
}

/// A child that prints its URL first. Dropping it stops it.
pub struct Upstream {
    pub url: String,
    child: Child,
}

impl Upstream {
    pub fn fixed() -> Result<Self> {
        Self::start(Command::new(std::env::current_exe()?).arg("upstream"))
    }

    pub fn start(command: &mut Command) -> Result<Self> {
        let (mut child, mut url) = (command.stdout(Stdio::piped()).spawn()?, String::new());
        BufReader::new(child.stdout.take().context("no output")?).read_line(&mut url)?;
        Ok(Self {
            url: url.trim().into(),
            child,
        })
    }

    /// Its CPU time so far, in nanoseconds.
    pub fn cpu(&self) -> Result<f64> {
        let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(
            self.child.id().cast_signed(),
        ))?;
        Ok(std::time::Duration::from(clock.now()?).as_nanos() as f64)
    }

    pub fn open_files(&self) -> Result<usize> {
        Ok(std::fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
