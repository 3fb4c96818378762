use std::io::{Read, Write};

use crate::Scratch;

#[test]
fn json_keeps_its_order_and_numbers_and_the_counts_go_to_standard_error() {
    let ran = Scratch::new("").run(
        "redact",
        "{\"z\": 123456789012345678901234567890.10,\n \"a\": \"bo@example.org\"} [1]",
    );
    assert_eq!(
        ran.out,
        "{\"z\":123456789012345678901234567890.10,\"a\":\"[REDACTED:email]\"}\n[1]\n"
    );
    assert_eq!(ran.status, 0);
    assert_eq!(ran.err, "safenode: redacted 1 email\n");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    for (arguments, input, expected) in [
        ("redact", &b"plain words"[..], "use --text"),
        ("redact --text", b"caf\xe9\n", "UTF-8"),
        ("redact", &[b'['; 200], "128 levels"),
    ] {
        let ran = Scratch::new("").run(arguments, input);
        assert_eq!(ran.status, 2, "{}", ran.err);
        assert!(ran.err.contains(expected), "{}", ran.err);
    }
}

#[test]
fn text_that_arrives_a_line_at_a_time_is_redacted_as_if_it_were_whole() {
    let label = ["PRIVATE", "KEY-----"].join(" ");
    let text = format!(
        "Mobile:\r\n0491 570 156\n-----BEGIN {label}\n{}\n-----END {label}\nend",
        "q7Zm2XkD".repeat(8)
    );
    let scratch = Scratch::new("");
    let mut child = scratch.command("redact --text").spawn().unwrap();
    let mut out = String::new();
    let mut input = child.stdin.take().unwrap();
    for line in text.split_inclusive('\n') {
        input.write_all(line.as_bytes()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    drop(input);
    child
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut out)
        .unwrap();
    assert_eq!(
        out.as_str(),
        "Mobile:\r\n[REDACTED:phone]\n[REDACTED:private_key]\nend"
    );
    assert!(child.wait().unwrap().success());
}
