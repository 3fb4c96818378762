//! Findings are in order and on character boundaries, and JSON and text are redacted alike.
#![no_main]

use safenode_sdk::redact::Redactor;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (redactor, mut end) = (Redactor::new(), 0);
    for span in redactor.scan_text(text) {
        assert!(
            span.range.start >= end
                && text
                    .get(span.range.clone())
                    .is_some_and(|found| !found.is_empty())
        );
        end = span.range.end;
    }
    assert_eq!(
        redactor.redact(&text.into()).unwrap().value,
        *redactor.redact_text(text).value
    );
    if let Ok(value) = serde_json::from_str(text) {
        redactor.redact(&value).unwrap();
    }
});
