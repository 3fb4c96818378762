//! A large upload streams through both layers. It has a process to itself, so that the peak memory
//! is its own.
#![cfg(target_os = "linux")]

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use safenode_sdk::{Action, Gate, Verdict};
use safenode_tests::{memory_kib, serve};
use safenode_tower::{BodyLimits, HttpGateLayer, OutboundLayer};

#[tokio::test]
async fn a_hundred_megabytes_pass_in_flat_memory() {
    let gate = Gate::new(|_: &Action| Verdict::allow());
    let count = async |body: Body| {
        let mut chunks = body.into_data_stream();
        let mut len = 0;
        while let Some(chunk) = chunks.next().await {
            len += chunk.unwrap().len();
        }
        len.to_string()
    };
    let inbound = HttpGateLayer::new(gate.clone()).inspect_json(BodyLimits::default());
    let url = serve(Router::new().fallback(count).layer(inbound)).await;
    let http = OutboundLayer::new(gate)
        .inspect_json(BodyLimits::default())
        .reqwest(reqwest::Client::builder())
        .unwrap();

    let before = memory_kib("VmHWM");
    let body = reqwest::Body::wrap_stream(
        stream::iter(0..1000).map(|_| std::io::Result::Ok(Bytes::from(vec![7; 100_000]))),
    );
    let response = http
        .post(url)
        .header("content-type", "application/octet-stream")
        .body(body)
        .send()
        .await
        .unwrap();
    assert_eq!(response.text().await.unwrap(), "100000000");
    let growth = memory_kib("VmHWM") - before;
    assert!(growth < 20_000, "{growth} KiB");
}
