//! Masking and restoring, from a result's text to a call's arguments.

use futures_util::FutureExt;
use serde_json::json;

use super::*;

const NORA: &str = "nora@example.org";

fn masking() -> Masking {
    let mut kinds = vec![Kind::Email, Results::NAME, Kind::Custom("badge")];
    kinds.extend(Results::CREDENTIALS);
    let results = Results::new().mask(kinds.clone()).restore("write", kinds);
    Masking::new(&Gate::new(results))
}

fn masked(masking: &Masking, mut result: Value) -> Value {
    let action = Action::new("read").session_id("r");
    let done = masking.mask_mcp(&action, &mut result).now_or_never();
    done.unwrap().unwrap();
    result
}

/// What the model reads of a result with this text.
fn read(masking: &Masking, text: &str) -> String {
    let result = masked(
        masking,
        json!({ "content": [{ "type": "text", "text": text }] }),
    );
    result["content"][0]["text"].as_str().unwrap().into()
}

/// What a tool that may have every kind gets of this text.
fn written(masking: &Masking, text: &str) -> Result<String, Error> {
    let action = Action::new("write")
        .session_id("r")
        .payload_json(json!({ "text": text }));
    let restored = masking.restore(&action).now_or_never().unwrap()?;
    let action = restored.unwrap_or(action);
    Ok(action.get_payload()["text"].as_str().unwrap().into())
}

#[test]
fn a_placeholder_that_is_cut_or_encoded_blocks() {
    let masking = masking();
    let whole = read(&masking, NORA);
    let mut damaged = vec!["[MASKED_EMAIL]".to_owned(), "[MASKED_BADGE]".to_owned()];
    for length in "[MASKED".len()..whole.len() {
        let cut = whole.get(..length).unwrap();
        damaged.extend([cut.into(), format!("a={cut}\nb=1"), format!("{cut}...]")]);
    }
    for form in [&whole, "[MASKED_EMAIL]"] {
        damaged.push(form.replace('[', r"\[").replace('_', r"\_"));
        damaged.push(form.replace('[', "%5b").replace(']', "%5d"));
        damaged.push(form.replace('[', "&#91;").replace('_', "&#95;"));
        damaged.push(form.replace('[', "&lbrack;").replace(']', "&rbrack;"));
    }
    for text in damaged {
        assert!(written(&masking, &text).is_err(), "{text}");
    }
}

#[test]
fn code_that_resembles_a_placeholder_passes() {
    let masking = masking();
    for code in [
        "MASKED_FIELDS = [...]",
        "[MASKED] or [MASKED by the owner]",
        "row[MASKED_FIELDS] + row[MASKED_EMAIL_COLUMN]",
        "MASKED_EMAIL = frame[masked_email] + frame[masked_name_tmp]",
    ] {
        assert_eq!(written(&masking, code).unwrap(), code);
    }
}

#[test]
fn each_spelling_is_restored_as_it_was() {
    let masking = masking();
    let record = json!({ "last_name": "Miller", "full_name": "Åsa Berg", "password": "k9\"x7" });
    read(&masking, &record.to_string());
    for spelling in [
        "Miller",
        "MILLER",
        "åsa berg",
        r"\u00c5sa Berg",
        r"\u00C5sa Berg",
        r#"k9\"x7"#,
    ] {
        let file = format!("{spelling}=1");
        let seen = read(&masking, &file);
        assert!(seen.starts_with("[MASKED_"), "{seen}");
        assert_eq!(written(&masking, &seen).unwrap(), file);
    }
}
