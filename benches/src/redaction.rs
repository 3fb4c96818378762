//! Redacting and serialising, as a multiple of serialising alone.

use std::hint::black_box;

use anyhow::{Result, anyhow};
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, Client, PayloadMode};
use scrubbers::{Scrubber, SignatureSpec};
use serde_json::Value;

use crate::inputs::payloads;
use crate::measure::race;

const KINDS: [&str; 6] = ["prose", "code", "logs", "rows", "base64", "nonascii"];
const SIZES: [&str; 3] = ["small", "medium", "large"];

/// The vendor's seven kinds, for a peer that takes patterns.
const PATTERNS: [&str; 7] = [
    r"(?s)-----BEGIN[ A-Z]*PRIVATE KEY-----.*?-----END[ A-Z]*PRIVATE KEY-----",
    concat!(
        r"\b(?:sk-[\w-]{16,}|gh[pos]_[[:alnum:]]{36}|github_pat_\w{22,}|xox[baprs]-[\w-]{10,}",
        r"|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|sn_[[:alnum:]]{16,})\b",
    ),
    r"(?i)\bBearer\s+[\w.~+/=-]{12,}",
    r"\b[\w.%+-]+@[\w.-]+\.[A-Za-z]{2,}\b",
    r"\b(?:\d[ -]?){12,18}\d\b",
    r"\b\d{3}-\d{2}-\d{4}\b",
    r"(?:\+\d{1,3}[ .-]?)?(?:\(\d{3}\)|\b\d{3})[ .-]\d{3}[ .-]\d{4}\b",
];

/// The columns of the table: three redactors, then a whole request in each payload mode.
type Ratios = [f64; 6];

pub fn run() -> Result<()> {
    let contenders = Contenders::new()?;
    println!(
        "x to_vec              ns    ours scrubbers leakguard | request:  full redacted metadata"
    );
    let mut products: Ratios = [1.0; 6];
    for kind in KINDS {
        for size in SIZES {
            let values = payloads(&format!("{kind}_{size}"))?;
            let [floor, times @ ..] = contenders.race(&values);
            let ratios = times.map(|time| time / floor);
            for (product, ratio) in products.iter_mut().zip(ratios) {
                *product *= ratio;
            }
            let name = format!("{kind} {size}");
            print_row(&format!("{name:16}{floor:8.0}"), ratios);
        }
    }

    let row_count = (KINDS.len() * SIZES.len()) as f64;
    let means = products.map(|product| product.powf(1.0 / row_count));
    print_row("geometric mean", means);
    let [ours, scrubbers, leakguard, ..] = means;
    let speedup = scrubbers.min(leakguard) / ours;
    println!("{speedup:.1}x faster than the fastest peer");
    Ok(())
}

pub fn redacted_json(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    let written = Redactor::new().write_json(value, &mut out);
    written.expect("a shallow payload");
    out
}

/// The peers get their fastest use: ASCII patterns, and one pass over the serialised text.
struct Contenders {
    scrubbers: Scrubber,
    leakguard: leakguard::Redactor,
    client: Client,
}

impl Contenders {
    fn new() -> Result<Self> {
        let signatures = PATTERNS.map(|pattern| SignatureSpec {
            name: "rule".into(),
            pattern: format!("(?-u){pattern}"),
        });
        let scrubbers = Scrubber::with_signatures(signatures.into(), b'*')
            .map_err(|error| anyhow!("{error}"))?;
        // It only previews requests, so nothing listens there.
        let client = Client::builder()
            .api_key("bench")
            .base_url("http://127.0.0.1:1")
            .build()?;
        Ok(Self {
            scrubbers,
            leakguard: leakguard::Redactor::new(),
            client,
        })
    }

    /// The time for serialising alone, and then for each column.
    fn race(&self, values: &[Value]) -> [f64; 7] {
        let actions: Vec<_> = values
            .iter()
            .map(|value| Action::new("x").payload(value))
            .collect();
        let full = self.client.with_payload_mode(PayloadMode::Full);
        let metadata_only = self.client.with_payload_mode(PayloadMode::MetadataOnly);
        race(
            values.len(),
            [
                &mut || write_each(values, &plain_json),
                &mut || write_each(values, &redacted_json),
                &mut || write_each(values, &|value| self.with_scrubbers(value)),
                &mut || write_each(values, &|value| self.with_leakguard(value)),
                &mut || preview_each(&actions, &full),
                &mut || preview_each(&actions, &self.client),
                &mut || preview_each(&actions, &metadata_only),
            ],
        )
    }

    fn with_scrubbers(&self, value: &Value) -> Vec<u8> {
        let mut bytes = plain_json(value);
        self.scrubbers.scrub_in_place(&mut bytes);
        bytes
    }

    fn with_leakguard(&self, value: &Value) -> Vec<u8> {
        let text = serde_json::to_string(value).expect("JSON");
        self.leakguard.clean(&text).into_bytes()
    }
}

fn plain_json(value: &Value) -> Vec<u8> {
    serde_json::to_vec(value).expect("JSON")
}

fn write_each(values: &[Value], write: &dyn Fn(&Value) -> Vec<u8>) {
    for value in values {
        black_box(write(value));
    }
}

fn preview_each(actions: &[Action], client: &Client) {
    for action in actions {
        // Hashes make the largest rows too long to send, which is known only once they are written.
        let _request = black_box(client.preview(action));
    }
}

fn print_row(label: &str, ratios: Ratios) {
    let [ours, scrubbers, leakguard, full, redacted, metadata] = ratios;
    println!(
        "{label:24}{ours:8.2}{scrubbers:10.2}{leakguard:10.2} | \
         {full:14.2}{redacted:9.2}{metadata:9.2}"
    );
}
