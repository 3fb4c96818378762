//! What the tests share. The manual's snippets are compiled here too.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    missing_docs,
    missing_debug_implementations,
    reason = "test code"
)]

pub mod healthy;
pub mod raw;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use safenode_sdk::{Action, Blocked, Client, ClientBuilder, Error, Gate, Permit, SafeNode};
use tokio::runtime::Runtime;

pub const TRACE: &str = "9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e";

/// `len` made-up letters and digits. Credentials are put together at run time, so that no scanner
/// flags this code.
pub fn random(len: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    "q7Z"
        .chars()
        .chain(std::iter::repeat_with(|| rng.alphanumeric()))
        .take(len)
        .collect()
}

/// A key in no format that the scanner knows.
pub fn key() -> String {
    random(21)
}

pub fn client(url: impl Into<String>) -> ClientBuilder<SafeNode> {
    Client::builder().api_key(key()).base_url(url)
}

pub fn fail_open(client: ClientBuilder<SafeNode>) -> Gate {
    Gate::builder(client.build().unwrap()).fail_open().build()
}

/// `ran`, `denied`, or the name of the error that blocked.
pub fn fate(result: Result<Permit, Blocked>) -> &'static str {
    match result {
        Ok(_) => "ran",
        Err(blocked) => blocked.error().map_or("denied", Error::name),
    }
}

pub async fn check(gate: &Gate) -> &'static str {
    fate(gate.check(&Action::new("x")).await)
}

/// A runtime for servers that must keep running while a test blocks its own.
pub fn server_runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    &RUNTIME
}

/// For a test that needs a process to itself. This runs the calling test again, after the shell
/// command `setup`. It returns true in that new process, and false once the test has passed there.
pub fn is_own_process(setup: &str) -> bool {
    const MARK: &str = "SAFENODE_TEST_HAS_OWN_PROCESS";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let output = Command::new("sh")
        .args(["-c", &format!(r#"{setup} && exec "$0" --exact "$1""#)])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env(MARK, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}

pub async fn serve(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}

#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, Ordering::SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

/// A figure of this process's memory in KiB, such as `VmRSS` or its peak `VmHWM`.
#[cfg(target_os = "linux")]
pub fn memory_kib(figure: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .lines()
        .find(|line| line.starts_with(figure))
        .unwrap()
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap()
}

#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal),*) => { $(#[doc = include_str!($path)] mod $name {})* };
    }
    pages! {
        readme: "../../README.md",
        gate: "../../docs/gate.md",
        policy: "../../docs/policy.md",
        approvals: "../../docs/approvals.md",
        replicas: "../../docs/replicas.md",
        redaction: "../../docs/redaction.md",
        guard: "../../docs/guard.md",
        results: "../../docs/results.md",
        tower: "../../docs/tower.md",
        integrations: "../../docs/integrations.md",
        rules: "../../docs/rules.md",
        services: "../../docs/services.md",
        gateway: "../../docs/gateway.md",
        engines: "../../docs/engines.md",
        observability: "../../docs/observability.md",
        webhooks: "../../docs/webhooks.md",
        console: "../../docs/console.md",
        released: "../fixtures/released-snippets.md"
    }
}
