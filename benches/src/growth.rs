//! Redacts inputs that are made to be slow. The time for each byte must not grow with the size.

use std::hint::black_box;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::measure::{KIB, cpu_nanos, peak_kib, reset_peak, resident_kib};
use crate::redaction::redacted_json;

const SMALL_BYTES: usize = 25_000;
const MEDIUM_BYTES: usize = 2_500_000;
const LARGE_BYTES: usize = 25_000_000;

pub fn run() -> Result<()> {
    let key_header = ["-----BEGIN", "PRIVATE KEY-----\n"].join(" ");
    #[rustfmt::skip]
    let units = [
        "a.", "7", "1 ", "4111-", "@", "a@", "a@b.co ", &key_header, "eyJhbG-_", "sk-",
        "password=", "password=\"", "token: ", "://a:", " -p", "hook/", "%40", "DE89 ",
        "\x1b[1ma@b.co ", "\"credentials\":{", "token:\n ", "<password>", "htpasswd -b ",
        "(password) values ", "call 020 79 ", "a_key=", "pin=", "sk_a-",
    ];

    println!("ns a byte                  25 KB   2.5 MB    25 MB   extra memory / input");
    for unit in units {
        let repeated = |len: usize| Value::from(unit.repeat(len / unit.len()));
        let small_input = repeated(SMALL_BYTES);
        let medium_input = repeated(MEDIUM_BYTES);
        let large_input = repeated(LARGE_BYTES);

        let small = nanos_per_byte(&small_input, SMALL_BYTES);
        let medium = nanos_per_byte(&medium_input, MEDIUM_BYTES);

        reset_peak()?;
        let memory_before = resident_kib();
        let large = nanos_per_byte(&large_input, LARGE_BYTES);
        let peak = peak_kib(std::process::id()).context("no process status")?;
        let extra_memory = (peak - memory_before) * KIB / LARGE_BYTES as f64;

        let name = format!("{unit:?}");
        println!("{name:24.22}{small:8.1}{medium:9.1}{large:9.1}{extra_memory:10.2}");
    }
    Ok(())
}

fn nanos_per_byte(input: &Value, len: usize) -> f64 {
    // A small input is repeated, so that it takes long enough to time.
    let runs = MEDIUM_BYTES.div_ceil(len);
    let start = cpu_nanos();
    for _ in 0..runs {
        black_box(redacted_json(input));
    }
    (cpu_nanos() - start) / (runs * len) as f64
}
