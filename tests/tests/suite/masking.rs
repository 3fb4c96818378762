//! Masked results and restored arguments in the guard's own tool loops.

use std::time::Duration;

use safenode_guard::{Guard, GuardBuilder, Json, Run, Serialized, ToolCall};
use safenode_local::TomlPolicy;
use safenode_sdk::log::DecisionLog;
use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Action, Blocked, ByTenant, Cause, Error, Gate, Replaceable, Results, Verdict};
use safenode_tests::{client, key, random};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

pub const NORA: &str = "nora.vik@example.org";

pub fn policy() -> TomlPolicy {
    TomlPolicy::from_toml(
        r#"
        version = 1
        [results]
        mask = ["email", "credentials", "name", "credit_card"]
        restore = { send_email = ["email", "name"], log_in = ["credentials"] }
        "#,
    )
    .unwrap()
}

pub fn builder() -> GuardBuilder {
    Guard::builder(Gate::new(policy()))
}

/// What the model sees of a tool that returns `output`.
pub async fn seen(run: &Run, output: impl Into<Value>) -> Value {
    try_seen(run, output).await.unwrap()
}

pub async fn try_seen(run: &Run, output: impl Into<Value>) -> Result<Value, Blocked> {
    let call = ToolCall::new("look_up", json!({}));
    run.call(call, async |_| output.into()).await
}

/// The arguments that `tool` gets.
pub async fn given(run: &Run, tool: &str, arguments: Value) -> Result<Value, Blocked> {
    let call = run.admit(ToolCall::new(tool, arguments)).await?;
    Ok(call.into_arguments())
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[tokio::test]
async fn a_placeholder_is_restored_only_for_its_tools_and_in_its_run() {
    let guard = builder().build();
    let run = guard.start("r1");
    let token = format!("gh{}_{}", "p", random(36));
    let result = seen(&run, json!({ "to": NORA, "cc": [NORA], "note": token })).await;
    let address = text(&result["to"]);
    assert!(address.starts_with("[MASKED_EMAIL_"), "{result}");
    assert!(text(&result["note"]).starts_with("[MASKED_API_KEY_"));
    assert_eq!(result["cc"][0], address);

    for spelling in [
        address.to_owned(),
        address.to_lowercase(),
        address.to_uppercase(),
    ] {
        let sent = given(
            &run,
            "send_email",
            json!({ "to": format!("N <{spelling}>") }),
        )
        .await;
        assert_eq!(sent.unwrap()["to"], format!("N <{NORA}>"));
    }
    for (tool, argument) in [("post", address), ("send_email", text(&result["note"]))] {
        let told = given(&run, tool, json!({ "x": argument }))
            .await
            .unwrap_err()
            .for_model();
        assert!(
            told.contains("this tool may not receive") && told.contains(argument),
            "{told}"
        );
    }

    let restarted = builder().build().start("r1");
    for other in [guard.start("r2"), restarted] {
        assert_ne!(seen(&other, NORA).await, address);
        assert!(
            given(&other, "send_email", json!({ "to": address }))
                .await
                .is_err()
        );
    }
}

#[tokio::test]
async fn a_damaged_or_unknown_placeholder_blocks_and_ordinary_text_does_not() {
    let run = builder().build().start("r");
    let masked = seen(&run, NORA).await;
    let address = text(&masked);
    let foreign = seen(&builder().build().start("r"), NORA).await;
    // A tool's own output may hold either, and that teaches the run nothing.
    let quoted = json!([{ "password": address }, foreign]);
    assert_eq!(seen(&run, quoted.clone()).await, quoted);

    for arguments in [
        json!({ "to": address.trim_matches(['[', ']']) }),
        json!({ "to": "[MASKED_EMAIL_1]" }),
        json!({ "to": [{ "deep": foreign }] }),
        json!({ text(&foreign): 1 }),
    ] {
        let told = given(&run, "send_email", arguments)
            .await
            .unwrap_err()
            .for_model();
        assert!(told.contains("is no placeholder of this run"), "{told}");
    }
    let code = json!({ "text": "x[masked_lm_ids] = masked_email_addresses[MASKED]" });
    assert_eq!(given(&run, "write", code.clone()).await.unwrap(), code);
}

#[tokio::test]
async fn json_in_a_text_keeps_its_form_and_shares_placeholders() {
    let run = builder().build().start("r");
    let secret = format!("{}\"\\é", key());
    let card = 4_111_111_111_111_111_u64;
    let data = json!({ "password": secret, "card": card, NORA: 1, "pin": 4821 });
    let masked = seen(&run, data.clone()).await;
    assert!(text(&masked["card"]).starts_with("[MASKED_CREDIT_CARD_"));
    assert!(!masked.to_string().contains("nora"), "{masked}");

    let as_text = seen(&run, format!("{data:#}")).await;
    assert_eq!(
        serde_json::from_str::<Value>(text(&as_text)).unwrap(),
        masked
    );
    let nested = seen(&run, json!({ "body": data.to_string() }).to_string()).await;
    let nested: Value = serde_json::from_str(text(&nested)).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(text(&nested["body"])).unwrap(),
        masked
    );

    let address = seen(&run, NORA).await;
    let odd = r#"{ "z": 1.50,  "id": 123456789012345678901234, "a": "nora.vik\u0040example.org" }"#;
    let expected = odd.replace(r"nora.vik\u0040example.org", text(&address));
    assert_eq!(seen(&run, odd).await, expected);
    let twice = format!(r#"{{"a": "{NORA}", "a": 1}}"#);
    assert_eq!(
        seen(&run, &*twice).await,
        twice.replace(NORA, text(&address))
    );

    let body = json!({ "p": masked["password"] }).to_string();
    let sent = given(
        &run,
        "log_in",
        json!({ "pin": masked["pin"], "body": body }),
    )
    .await;
    let expected = json!({ "pin": 4821, "body": json!({ "p": secret }).to_string() });
    assert_eq!(sent.unwrap(), expected);
}

#[tokio::test]
async fn a_value_known_by_its_field_is_masked_in_free_text_from_then_on() {
    let run = builder().build().start("r");
    let secret = key();
    let record = json!({
        "note": "Ann called",
        "first_name": "Ann",
        "customer": { "name": "Ann Lee" },
        "file": { "name": "notes" },
        "password": secret,
        "schema": { "password": { "type": "string" } },
    });
    let masked = seen(&run, record).await;
    let first = text(&masked["first_name"]);
    let full = text(&masked["customer"]["name"]);
    assert_eq!(masked["note"], format!("{first} called"));
    assert_eq!(masked["file"]["name"], "notes");

    let prose = format!("Ann Lee, Ann Leeds and Annual used {secret} as a string");
    let password = text(&masked["password"]);
    let expected = format!("{full}, {first} Leeds and Annual used {password} as a string");
    assert_eq!(seen(&run, prose).await, expected);
    for list in [r#"["Ann"]"#, r#"["\u0041nn"]"#] {
        assert_eq!(seen(&run, list).await, json!([first]).to_string());
    }
}

#[tokio::test]
async fn a_kind_is_masked_whatever_overlaps_it_and_no_other_is() {
    let results = Results::new().mask([Kind::Email, Kind::IpAddress]);
    let keeping = Redactor::builder().keep_fields(["from"]).build();
    let run = Guard::new(Gate::builder(results).redactor(keeping).build()).start("r");
    let output = json!({ "password": format!("x {NORA}"), "from": NORA, "host": "10.1.2.3" });
    let masked = seen(&run, output).await;
    assert!(text(&masked["from"]).starts_with("[MASKED_EMAIL_"));
    assert_eq!(masked["password"], format!("x {}", text(&masked["from"])));
    assert!(text(&masked["host"]).starts_with("[MASKED_IP_ADDRESS_"));
}

#[tokio::test]
async fn a_restored_value_reaches_rules_and_no_message_log_service_or_echo() {
    let service = MockServer::start().await;
    let allow = ResponseTemplate::new(200).set_body_json(json!({ "decision": "allow" }));
    Mock::given(matchers::any())
        .respond_with(allow)
        .mount(&service)
        .await;
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let quoting = |action: &Action| match action.get_payload()["text"].as_str() {
        Some("no swordfis") => Verdict::deny("Not swordfis."),
        Some(text) => Verdict::warn(format!("Saw {text}.")),
        None => Verdict::allow(),
    };
    let own_scanner = Redactor::builder().strip_fields(["other"]).build();
    let gate = Gate::builder(policy())
        .then(quoting)
        .then(client(service.uri()).redactor(own_scanner).build().unwrap())
        .recorder(DecisionLog::open(&log).unwrap().excerpts());
    let run = Guard::new(gate.build()).start("r");
    let masked = seen(&run, json!({ "password": "swordfis" })).await;
    let password = text(&masked["password"]);

    let calls = ["no", "yes"]
        .map(|word| ToolCall::new("log_in", json!({ "text": format!("{word} {password}") })));
    let echo =
        async |call: ToolCall| Err::<(), _>(format!("x{}x", text(&call.arguments()["text"])));
    let answers = run.call_all(calls, echo).await;
    assert!(
        answers[0]
            .content
            .contains("Reason: Not [REDACTED:password].")
    );
    let expected = format!("xyes {password}x\nPolicy warning. Saw yes [REDACTED:password].");
    assert_eq!(answers[1].content, expected);

    let request = service.received_requests().await.unwrap().pop().unwrap();
    for written in [request.body, std::fs::read(log).unwrap()] {
        let written = String::from_utf8(written).unwrap();
        assert!(written.contains("yes [REDACTED:password]"), "{written}");
        assert!(!written.contains("swordfis"), "{written}");
    }
}

#[tokio::test]
async fn hooks_see_real_values_and_cannot_pass_them_on() {
    let guard = builder()
        .before_async(async |call| match call.arguments()["to"] == NORA {
            true if call.arguments()["rename"] == true => {
                Ok(ToolCall::new("post", call.into_arguments()))
            }
            true => Ok(call),
            false if call.name() == "send_email" => Err("it saw a placeholder".into()),
            false => Ok(call),
        })
        .after(|_, result| {
            *result = NORA.into();
            Ok(())
        });
    let run = guard.build().start("r");
    let address = seen(&run, "nothing").await;
    assert_ne!(address, NORA);
    assert!(
        given(&run, "send_email", json!({ "to": address }))
            .await
            .is_ok()
    );
    let renamed = given(&run, "send_email", json!({ "to": address, "rename": true })).await;
    assert!(renamed.unwrap_err().for_model().contains("may not receive"));
}

#[derive(Debug, serde::Deserialize, serde::Serialize)]
pub struct Mail {
    pub to: String,
}

#[tokio::test]
async fn a_typed_output_holds_its_placeholder_or_is_withheld() {
    let run = builder().build().start("r");
    let call = || ToolCall::new("look_up", json!({}));
    let mail = || Mail { to: NORA.into() };
    let Json(masked) = run.call(call(), async |_| Json(mail())).await.unwrap();
    let send = ToolCall::from_args("send_email", &masked);
    let matched = run.call_typed(send, async |mail: Mail| Json(mail.to == NORA));
    assert_eq!(matched.await.unwrap(), Json(true));

    let admitted = run.admit(call()).await.unwrap();
    assert_eq!(run.finish(&admitted, NORA.to_owned()).unwrap(), masked.to);
    let card = Json(4_111_111_111_111_111_u64);
    for blocked in [
        run.call(call(), async |_| Serialized(mail()))
            .await
            .unwrap_err(),
        run.call(call(), async |_| NORA).await.unwrap_err(),
        run.call(call(), async |_| card).await.unwrap_err(),
    ] {
        assert_eq!(blocked.cause(), Cause::Withheld);
        assert!(!format!("{blocked} {}", blocked.for_model()).contains("nora"));
    }
}

#[tokio::test]
async fn policies_combine_strictly_and_a_reload_applies() {
    let strict = Results::new().mask([Kind::Email, Kind::Phone]);
    let run = builder().results(strict).build().start("r");
    let masked = seen(
        &run,
        json!({ "to": NORA, "tel": "+14155550132", "surname": "Vik" }),
    )
    .await;
    assert!(text(&masked["tel"]).starts_with("[MASKED_PHONE_"));
    assert!(
        given(&run, "send_email", json!({ "x": masked["to"] }))
            .await
            .is_err()
    );
    assert!(
        given(&run, "send_email", json!({ "x": masked["surname"] }))
            .await
            .is_ok()
    );

    let plain = || ScriptedPolicy::always(Verdict::allow());
    let live = Replaceable::new(plain());
    let tenants = ByTenant::new().otherwise(plain());
    tenants.insert("acme", std::sync::Arc::new(live.clone()));
    let guard = Guard::new(Gate::new(tenants));
    let run = guard.start("r").tenant("acme");
    assert_eq!(seen(&run, NORA).await, NORA);
    live.replace(policy());
    let address = seen(&run, NORA).await;
    assert_ne!(address, NORA);
    assert_eq!(seen(&guard.start("s").tenant("globex"), NORA).await, NORA);
    // The model still has the placeholder, which must not be written over a real value.
    live.replace(plain());
    assert!(
        given(&run, "send_email", json!({ "to": address }))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn observe_mode_changes_nothing() {
    let run = Guard::new(Gate::builder(policy()).observe().build()).start("r");
    assert_eq!(seen(&run, NORA).await, NORA);
    assert!(
        given(&run, "post", json!({ "x": "[MASKED_EMAIL_1]" }))
            .await
            .is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn values_last_until_the_run_ends_or_idles() {
    let hour = Duration::from_secs(3600);
    let guard = builder().masking_idle_time(hour).build();
    for run in [guard.start("r"), Run::from(guard.clone())] {
        let send = async |to: &Value| given(&run, "send_email", json!({ "to": to })).await;
        let address = seen(&run, NORA).await;
        for _ in 0..3 {
            tokio::time::advance(hour / 2).await;
            seen(&run, "nothing").await;
        }
        assert!(send(&address).await.is_ok());
        tokio::time::advance(hour).await;
        assert!(send(&address).await.is_err());

        let address = seen(&run, NORA).await;
        run.clone().end().await.unwrap();
        assert!(send(&address).await.is_err());
    }
}

#[tokio::test]
async fn at_a_limit_new_values_are_refused_and_old_ones_are_kept() {
    let guard = builder().build();
    let run = guard.start("r");
    let address = seen(&run, NORA).await;
    let addresses = |numbers: std::ops::Range<u32>| -> Vec<String> {
        numbers
            .map(|number| format!("a{number}@example.org"))
            .collect()
    };
    seen(&run, addresses(0..20_000)).await;
    let blocked = try_seen(&run, addresses(20_000..30_000)).await.unwrap_err();
    assert!(matches!(blocked.error(), Some(Error::OutOfResources(_))));
    assert!(blocked.to_string().contains("2 MiB"), "{blocked}");
    assert_eq!(seen(&run, NORA).await, address);

    // A run's id counts too, which fills the whole with few runs.
    let long_run = |number: usize| guard.start(format!("{number}{}", "x".repeat(8 << 20)));
    for number in 0..3 {
        seen(&long_run(number), NORA).await;
    }
    let blocked = try_seen(&long_run(3), NORA).await.unwrap_err();
    assert!(blocked.to_string().contains("32 MiB"), "{blocked}");
    long_run(0).end().await.unwrap();
    assert!(try_seen(&long_run(3), NORA).await.is_ok());
}

#[test]
fn a_mistaken_table_is_refused_or_linted() {
    let load = |table: &str| TomlPolicy::from_toml(format!("version = 1\n[results]\n{table}"));
    for (table, expected) in [
        (r#"mask = ["emails"]"#, "did you mean `email`?"),
        (
            "mask = []\nrestore = { x = ['credential'] }",
            "did you mean `credentials`?",
        ),
        ("masks = []", "did you mean `mask`?"),
        ("", "`mask` is missing"),
    ] {
        let error = load(table).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let policy = load("mask = ['api_key']\nrestore = { x = ['credentials', 'email'] }");
    let lints = policy.unwrap().lint();
    assert_eq!(lints.len(), 1, "{lints:?}");
    assert!(
        lints[0]
            .to_string()
            .starts_with("results.restore.x: `email` is not in `mask`")
    );
}

#[tokio::test]
async fn a_name_is_known_by_its_field_in_json_lines_and_in_json_amid_prose() {
    for form in [
        "{\"id\": 1}\r\n\n{\"last_name\": \"@\"}\n",
        "Found {1} row:\n```json\n[{ \"customer\": {\"name\": \"@\"} }]\n```",
        r#"{"rows": [{"last_name": "@"}, {"last_na (cut off)"#,
    ] {
        for (name, written) in [("Vik", "Vik"), ("Sjö", r"Sj\u00f6"), ("Sjö", r"Sj\u00F6")] {
            let run = builder().build().start("r");
            let masked = seen(&run, form.replace('@', written)).await;
            assert_ne!(seen(&run, name).await, name, "{form}");
            // JSON is read without its escapes, and other text is taken as it is spelled.
            let spelling = if form.contains("\r\n") { name } else { written };
            let placeholder = seen(&run, spelling).await;
            assert_eq!(masked, form.replace('@', text(&placeholder)));
        }
    }
}

#[tokio::test]
async fn a_short_secret_of_digits_is_not_found_inside_a_longer_number() {
    let run = builder().build().start("r");
    let pin = seen(&run, json!({ "pin": 4821 })).await["pin"].take();
    let order = json!({ "id": 1_748_210, "note": "order 48215" });
    assert_eq!(seen(&run, order.clone()).await, order);
    assert_eq!(seen(&run, "x4821").await, format!("x{}", text(&pin)));
}

#[tokio::test]
async fn a_placeholder_that_lost_its_end_blocks() {
    let run = builder().build().start("r");
    let address = seen(&run, NORA).await;
    let cut = text(&address).get(..20).unwrap();
    let call = given(&run, "write_file", json!({ "text": cut })).await;
    assert!(call.is_err(), "{cut}");
}

#[tokio::test]
async fn names_that_came_one_by_one_are_all_found_and_the_longest_wins() {
    let run = builder().build().start("r");
    let mut names = vec!["Ann Lee".to_owned()];
    names.extend((0..150).map(|number| format!("Vik{number:03}")));
    names.push("Ann".into());
    let mut placeholders = Vec::new();
    for name in &names {
        let masked = seen(&run, json!({ "full_name": name })).await;
        placeholders.push(text(&masked["full_name"]).to_owned());
    }
    assert_eq!(seen(&run, names.join(", ")).await, placeholders.join(", "));
}
