//! Findings are in order and on character boundaries, and JSON and text are redacted alike.
#![no_main]

use safenode_sdk::redact::Redactor;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let redactor = Redactor::new();

    let mut previous_end = 0;
    for span in redactor.scan_text(text) {
        assert!(span.range.start >= previous_end);
        previous_end = span.range.end;
        let found = text.get(span.range).expect("character boundaries");
        assert!(!found.is_empty());
    }

    let string = Value::from(text);
    let as_text = redactor.redact_text(text).value;
    assert_eq!(redactor.redact(&string).unwrap().value, *as_text);

    let mut written = Vec::new();
    redactor.write_json(&string, &mut written).unwrap();
    assert_eq!(serde_json::from_slice::<String>(&written).unwrap(), as_text);

    if let Ok(document) = serde_json::from_str(text) {
        redactor.redact(&document).unwrap();
        redactor.write_json(&document, &mut written).unwrap();
    }
});
