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

#[test]
fn a_name_is_known_by_its_field_outside_json() {
    for form in [
        "[{'first_name': '@', 'id': 1}]",
        "[{'id': 1, 'name': '@', 'email': None}]",
        "{'customers': [{'id': 1}, {'name': '@'}]}",
        "\u{feff}{\"last_name\":\"@\"}",
        "```json\n{\"last_name\":\"@\", \"x\": NaN}\n```",
        "{\"last_name\":\"@\", \"a\":[1,2",
        "{\"last_name\":\"@",
        "id: 1\nlast_name: @\nrole: Admin",
        "- **Last name:** @",
        "LAST_NAME=@\r\n",
        "last_name=@ Role=Admin",
        "User(lastName=@, id=1)",
        "\u{feff}last_name,id\r\n@,1\r\n",
        "Rows:\nnote,Last Name\n\"a, \"\"b\"\"\nc\",\"@\"\n",
        "Name\tEmail\n@\t\n",
        "Found\n| note | last_name |\n|---|:-:|\n| a \\| b | @ |\n\nDone, Ok",
    ] {
        for name in ["Novak", "Åsa van der Berg", "McKay-Li"] {
            let masking = masking();
            let text = form.replace('@', name);
            let seen = read(&masking, &text);
            let placeholder = read(&masking, name);
            assert_ne!(placeholder, name, "{form}");
            assert_eq!(seen, form.replace('@', &placeholder));
            assert_eq!(written(&masking, &seen).unwrap(), text);
        }
    }
}

#[test]
fn a_secret_is_known_by_its_column() {
    for form in [
        "id,password,role\n1,@,admin\n",
        "id;password\n1;\"@\"",
        "id\tapi_key\n1\t@",
        "| id | Password |\n|--|--|\n| 1 | @ |",
        " id | password\n----+---------\n  1 | @\n(1 row)",
        "[{'id': 1, 'password': '@'}]",
    ] {
        let masking = masking();
        let seen = read(&masking, &form.replace('@', "hunter2"));
        assert!(!seen.contains("hunter2"), "{seen}");
        assert_eq!(seen, form.replace('@', &read(&masking, "hunter2")));
    }
}

#[test]
fn source_code_holds_no_names() {
    for code in [
        "struct A {\n    first_name: String,\n    last_name: Option<Id>,\n    surname: Atom,\n}",
        "first_name: str\nlast_name: Optional[str] = None\nfull_name: PersonName\nperson: Person",
        "fn new(first_name: &str, last_name: Atom) { if first_name == Other {} }",
        "first_name = models.CharField()\nlast_name = Faker.last()\nsurname = DEFAULT_SURNAME",
        "first_name = ''\nlast_name = \"{last}\"\nfull_name=$NAME",
        "def f():\n    first_name, last_name\n    Left, Right\n",
        "def f(user,password):\n    g(a,b)\n\nfrom x import user, password\nimport a, b",
        "type A struct {\n\n\tpassword string\n\tage int\n}",
        "| field | type |\n|--|--|\n| password | text |\n| age | number |",
        "Hello, enter your password\nThen, press enter",
        "{'name': 'Widget', 'owner': {'email': None}}",
    ] {
        assert_eq!(read(&masking(), code), code);
    }
}

#[test]
fn an_address_in_a_uri_is_masked() {
    let masking = masking();
    let placeholder = read(&masking, NORA);
    for form in ["crm://@", "crm://@/notes", "crm://users/@", "mailto:@"] {
        let resource = json!({ "uri": form.replace('@', NORA), "blob": "AA==" });
        let result = masked(&masking, json!({ "contents": [resource] }));
        assert_eq!(
            result["contents"][0]["uri"],
            form.replace('@', &placeholder)
        );
    }
    let remote = "ssh://git@example.org/code";
    assert_eq!(read(&masking, remote), remote);
}

#[test]
fn a_long_text_that_comes_again_is_masked_by_each_of_its_places() {
    let text = format!("{}{NORA}", "An ordinary line of text.\n".repeat(100));
    let twice = json!({ "content": [{ "text": text }], "structuredContent": { "content": text } });
    let result = masked(&masking(), twice);
    assert!(!result.to_string().contains(NORA));
    assert_eq!(
        result["content"][0]["text"],
        result["structuredContent"]["content"]
    );

    for field in ["password", "surname"] {
        let data = json!({ "structuredContent": [text, { field: text }] });
        assert!(!masked(&masking(), data).to_string().contains("ordinary"));
    }
}
