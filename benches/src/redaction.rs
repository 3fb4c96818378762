//! Redacting and serialising, as a multiple of serialising alone.

use std::hint::black_box;

use anyhow::{Result, anyhow};
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, Client, PayloadMode};
use scrubbers::{Scrubber, SignatureSpec};
use serde_json::Value;

use crate::measure::{memory, race};
use crate::payloads;

/// The vendor's seven kinds, for a peer that takes patterns.
const PATTERNS: [&str; 7] = [
    r"(?s)-----BEGIN[ A-Z]*PRIVATE KEY-----.*?-----END[ A-Z]*PRIVATE KEY-----",
    r"\b(?:sk-[\w-]{16,}|gh[pos]_[[:alnum:]]{36}|github_pat_\w{22,}|xox[baprs]-[\w-]{10,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|sn_[[:alnum:]]{16,})\b",
    r"(?i)\bBearer\s+[\w.~+/=-]{12,}",
    r"\b[\w.%+-]+@[\w.-]+\.[A-Za-z]{2,}\b",
    r"\b(?:\d[ -]?){12,18}\d\b",
    r"\b\d{3}-\d{2}-\d{4}\b",
    r"(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\)|\b\d{3})[ .-]\d{3}[ .-]\d{4}\b",
];

fn write(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    Redactor::new()
        .write_json(value, &mut out)
        .expect("a shallow payload");
    out
}

pub fn against_peers() -> Result<()> {
    // The peers get their fastest use: ASCII patterns, and one pass over the serialised text.
    let specs = PATTERNS.map(|pattern| SignatureSpec {
        name: "rule".into(),
        pattern: format!("(?-u){pattern}"),
    });
    let scrubbers =
        Scrubber::with_signatures(specs.into(), b'*').map_err(|error| anyhow!("{error}"))?;
    let leakguard = leakguard::Redactor::new();
    let client = Client::builder()
        .api_key("bench")
        .base_url("http://127.0.0.1:1")
        .build()?;
    let (full, hashing) = (
        client.with_payload_mode(PayloadMode::Full),
        client.with_payload_mode(PayloadMode::MetadataOnly),
    );
    println!(
        "x to_vec              ns    ours scrubbers leakguard | request:  full redacted metadata"
    );
    let mut products = [1.0_f64; 6];
    for kind in ["prose", "code", "logs", "rows", "base64", "nonascii"] {
        for size in ["small", "medium", "large"] {
            let values = payloads(&format!("{kind}_{size}"))?;
            let actions: Vec<_> = values
                .iter()
                .map(|value| Action::new("x").payload(value))
                .collect();
            let each = |run: &dyn Fn(&Value) -> Vec<u8>| {
                values.iter().for_each(|value| drop(black_box(run(value))))
            };
            let request = |client: &Client| {
                actions
                    .iter()
                    .for_each(|action| drop(black_box(client.preview(action))))
            };
            let plain = |value: &Value| serde_json::to_vec(value).expect("JSON");
            let scrubbed = |value: &Value| {
                let mut bytes = plain(value);
                scrubbers.scrub_in_place(&mut bytes);
                bytes
            };
            let [floor, others @ ..] = race(
                values.len(),
                [
                    &mut || each(&plain),
                    &mut || each(&write),
                    &mut || each(&scrubbed),
                    &mut || {
                        each(&|value| {
                            leakguard
                                .clean(&serde_json::to_string(value).expect("JSON"))
                                .into_bytes()
                        })
                    },
                    &mut || request(&full),
                    &mut || request(&client),
                    &mut || request(&hashing),
                ],
            );
            let ratios = others.map(|time| time / floor);
            products
                .iter_mut()
                .zip(ratios)
                .for_each(|(product, ratio)| *product *= ratio);
            row(
                &format!("{:16}{floor:8.0}", format!("{kind} {size}")),
                ratios,
            );
        }
    }
    let means = products.map(|product| product.powf(1.0 / 18.0));
    row(&format!("{:24}", "geometric mean"), means);
    println!(
        "{:.1}x faster than the fastest peer",
        means[1].min(means[2]) / means[0]
    );
    Ok(())
}

fn row(label: &str, [ours, scrubbers, leakguard, full, redacted, metadata]: [f64; 6]) {
    println!(
        "{label}{ours:8.2}{scrubbers:10.2}{leakguard:10.2} | {full:14.2}{redacted:9.2}{metadata:9.2}"
    );
}

/// Inputs made to be slow: the time for each byte must not grow with the size.
pub fn growth() -> Result<()> {
    let header = ["-----BEGIN", "PRIVATE KEY-----\n"].join(" ");
    println!("ns a byte                  25 KB   2.5 MB    25 MB   extra memory / input");
    for unit in [
        "a.",
        "7",
        "1 ",
        "4111-",
        "@",
        "a@",
        "a@b.co ",
        &header,
        "eyJhbG-_",
        "sk-",
        "password=",
        "password=\"",
        "token: ",
        "://a:",
        " -p",
        "hook/",
        "%40",
        "DE89 ",
    ] {
        let values =
            [25_000, 2_500_000, 25_000_000].map(|len| Value::from(unit.repeat(len / unit.len())));
        let time = |value: &Value, len: usize| {
            let start = crate::measure::cpu();
            (0..2_500_000_usize.div_ceil(len)).for_each(|_| drop(black_box(write(value))));
            (crate::measure::cpu() - start) / len.max(2_500_000) as f64
        };
        let (small, medium) = (time(&values[0], 25_000), time(&values[1], 2_500_000));
        // Resets the peak.
        std::fs::write("/proc/self/clear_refs", "5")?;
        let before = memory("self", "VmRSS");
        let large = time(&values[2], 25_000_000);
        let extra = (memory("self", "VmHWM") - before) * 1024.0 / 25e6;
        println!(
            "{:24.22}{small:8.1}{medium:9.1}{large:9.1}{extra:10.2}",
            format!("{unit:?}")
        );
    }
    Ok(())
}
