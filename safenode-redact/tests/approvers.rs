//! What a person who must approve a call is shown.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

use safenode_redact::{Masker, Masks, Redactor, visible};
use serde_json::{Value, json};

fn masked(value: &Value) -> (Value, Masks) {
    let mut masker = Masker::new(&Redactor::new());
    (masker.value(value).unwrap(), masker.masks())
}

#[test]
fn whatever_could_run_is_either_shown_or_flagged() {
    let marker = |word: &str| format!("-----{word} PRIVATE KEY-----");
    let block = |body: &str| format!("{}\n{body}\n{}", marker("BEGIN"), marker("END"));
    for call in [
        json!("echo http://u:x;./HID;@a.example"),
        json!("echo http://u:a|./HID|x@a.example"),
        json!("echo http://u:a${IFS}HID@a.example"),
        json!("echo http://u:a>HID@a.example"),
        json!("curl http://u:80/HID@a.example"),
        json!("curl http://u:80#HID@a.example"),
        json!("password=\"a1$(./HID)\" run"),
        json!("password=\"a1`HID`\" run"),
        json!("echo \\\"password=\"a1\n./HID\n\""),
        json!("rm -r /tmp/password=a1/../../HID"),
        json!(block("/tmp/HID")),
        json!(block("DROP\nTABLE\nHID")),
        json!({ "token": "rm -r HID" }),
        json!({ "auth": ["rm", "HID"] }),
        json!({ "credentials": { "command": "HID" } }),
        json!({ "http://u:x;./HID;@a.example": 1 }),
    ] {
        let (shown, masks) = masked(&call);
        let shown = shown.to_string();
        let is_flagged = masks.doubtful > 0 && shown.contains(" hiding ");
        assert!(shown.contains("HID") || is_flagged, "{call} became {shown}");
    }
}

#[test]
fn a_plain_secret_raises_no_doubt_and_an_odd_one_gives_no_character_away() {
    let (shown, masks) = masked(&json!({
        "card": "4111 1111 1111 1111",
        "credentials": { "password": "sword-fish1" },
        "password": "$;&#",
        "pin": 1234,
        "to": "ana@example.org",
    }));
    let expected = json!({
        "card": "[REDACTED:credit_card]",
        "credentials": { "password": "[REDACTED:password]" },
        "password": "[REDACTED:password hiding command separators, substitutions, symbols]",
        "pin": "[REDACTED:password]",
        "to": "ana@example.org",
    });
    assert_eq!(shown, expected);
    assert_eq!((masks.count, masks.doubtful, masks.imitations), (4, 1, 0));
}

#[test]
fn an_agents_own_mark_is_not_counted_as_a_mask() {
    let (_, masks) = masked(&json!({ "password": "[REDACTED:password]", "a": "[redacted]" }));
    assert_eq!((masks.count, masks.imitations), (0, 2));
    assert!(masks.notes()[0].contains("came from the agent"));
    assert!(masked(&json!({ "a": 1 })).1.notes().is_empty());
}

#[test]
fn a_stripped_field_stays_hidden_whatever_it_holds() {
    let mut masker = Masker::new(&Redactor::builder().strip_fields(["a", "b"]).build());
    let shown = masker.value(&json!({ "a": { "c": 1 }, "b": "word" }));
    let expected = json!({ "a": "[REDACTED:key hiding nested data]", "b": "[REDACTED:key]" });
    assert_eq!(shown.unwrap(), expected);
}

#[test]
fn blanks_are_marked_and_numbers_keep_their_order() {
    assert_eq!(visible("a\u{2800}b  c\n"), r"a\u{2800}b  c\n");
    let spaces = format!("a{}b", " ".repeat(2000));
    assert_eq!(visible(&spaces), r"a\{2000 spaces}b");
    let lines = format!("a{}b", " \n".repeat(80));
    assert_eq!(visible(&lines), r"a\{80 line breaks, 80 spaces}b");
    assert_eq!(visible("אב גד 100 - 5"), "אב גד\u{200e} 100 - 5");
    assert_eq!(visible("١٠٠ ٥"), "١٠٠\u{200e} ٥\u{200e}");
}
