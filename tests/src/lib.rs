//! What the tests share. The manual's snippets are compiled here too.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    missing_docs,
    missing_debug_implementations,
    reason = "test code"
)]

pub mod raw;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use safenode_sdk::{Client, ClientBuilder, SafeNode};

pub const TRACE: &str = "9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e";

/// `len` made-up letters and digits. Credentials are put together at run time, so that no scanner flags this code.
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
        readme: "../../README.md", gate: "../../docs/gate.md", redaction: "../../docs/redaction.md",
        guard: "../../docs/guard.md", tower: "../../docs/tower.md", integrations: "../../docs/integrations.md",
        rules: "../../docs/rules.md", services: "../../docs/services.md"
    }
}
