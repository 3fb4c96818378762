use super::*;

const MASKS: &str = "[results]\nmask = ['email']\nrestore = { send_email = ['email'] }\n";
const ADDRESS: &str = "nora.vik@example.org";
const LOOK_FIRST: &str = r#"
[[rule]]
id = "slow"
tools = ["look"]
then = "warn"
message = "Looking is slow."

[[rule]]
id = "look-first"
tools = ["pay"]
when = "!succeeded('look')"
then = "deny"
"#;

fn read(uri: &str) -> Value {
    json!({ "id": 1, "method": "resources/read", "params": { "uri": uri } })
}

fn about_task(id: u32, method: &str) -> Value {
    json!({ "id": id, "method": method, "params": { "taskId": "t" } })
}

#[tokio::test(start_paused = true)]
async fn a_warning_is_added_to_the_result() {
    let rig = Rig::new(LOOK_FIRST);
    let result = rig
        .exchange(call(1, "look", json!({})), text_result("seen"))
        .await;
    assert_eq!(result["content"][0]["text"], "seen");
    assert_eq!(
        result["content"][1]["text"],
        "Policy warning. Looking is slow."
    );
}

#[tokio::test(start_paused = true)]
async fn a_tasks_result_is_masked_gains_its_warning_and_counts_for_ordering() {
    let status = json!({ "taskId": "t", "status": "completed", "result": text_result(ADDRESS) });
    for (is_stateless, fetch, outcome) in [
        (false, "tasks/result", text_result(ADDRESS)),
        (true, "tasks/get", status),
    ] {
        let rig = Rig::new(&format!("{MASKS}{LOOK_FIRST}"));
        let look = call(1, "look", json!({}));
        if is_stateless {
            let task = json!({ "resultType": "task", "taskId": "t", "status": "working" });
            rig.exchange(stateless(look), task).await;
        } else {
            let task = json!({ "task": { "taskId": "t", "status": "working" } });
            rig.exchange(with_param(look, "task", json!({})), task)
                .await;
        }
        rig.send(call(2, "pay", json!({}))).await;
        let result = rig
            .exchange(about_task(3, fetch), outcome)
            .await
            .to_string();
        assert!(
            result.contains("Looking is slow") && !result.contains(ADDRESS),
            "{result}"
        );
        rig.send(call(4, "pay", json!({}))).await;
        assert_eq!(rig.recorded(), "permitted denied succeeded permitted");
    }
}

#[tokio::test(start_paused = true)]
async fn a_blocked_call_that_asked_for_a_task_gets_an_error_that_says_why() {
    let rig = Rig::new(LOOK_FIRST);
    rig.send(with_param(
        call(1, "pay", json!({})),
        "task",
        json!({ "ttl": 1 }),
    ))
    .await;
    let answer = rig.at_client();
    assert_eq!(answer["error"]["code"], wire::BLOCKED);
    assert!(text_of(&answer).contains("look-first"));
}

#[tokio::test(start_paused = true)]
async fn nothing_that_may_reach_the_model_passes_unmasked() {
    let rig = Rig::new(MASKS);
    rig.send(read("crm://customer/7")).await;
    rig.send(call(2, "get_a", json!({}))).await;
    rig.send(call(3, "get_a", json!({}))).await;
    let result = text_result(ADDRESS);
    for message in [
        json!({ "id": 1, "result": { "contents": [{ "uri": "crm://7", "text": ADDRESS }] } }),
        json!({ "id": 2, "error": { "code": 1, "message": ADDRESS, "data": [ADDRESS] } }),
        json!({ "id": "never asked", "result": result }),
        json!({ "id": 4, "method": "elicitation/create", "result": result }),
        json!([{ "id": 3, "result": result }]),
        json!({ "method": "notifications/progress", "params": { "message": ADDRESS } }),
        json!({ "method": "notifications/tasks", "params": { "result": result } }),
        json!({ "id": 5, "method": "sampling/createMessage", "params": { "messages": [result] } }),
    ] {
        let delivered = rig.reply(message.clone()).await;
        assert!(!delivered.is_null(), "{message}");
        assert!(!delivered.to_string().contains(ADDRESS), "{delivered}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_cannot_be_masked_is_withheld() {
    let rig = Rig::new(MASKS);
    for (id, result) in [(1, r#"{"a": 1, "a": "@"}"#), (2, r#"{"a": NaN, "b": "@"}"#)] {
        rig.send(call(id, "get_a", json!({}))).await;
        let message = format!(
            r#"{{"id": {id}, "result": {}}}"#,
            result.replace('@', ADDRESS)
        );
        let delivered = rig.session.from_server(message.into()).await.unwrap();
        let answer: Value = serde_json::from_slice(&delivered).unwrap();
        assert_eq!(answer["id"], id);
        assert!(text_of(&answer).contains("withheld"));
    }
    assert_eq!(rig.session.from_server(ADDRESS.into()).await, None);
    assert_eq!(rig.recorded(), "permitted withheld permitted withheld");
}

#[tokio::test(start_paused = true)]
async fn a_servers_form_is_left_for_the_user_to_read() {
    let rig = Rig::new(MASKS);
    let form = json!({ "method": "elicitation/create", "params": { "message": ADDRESS } });
    let result = json!({ "resultType": "input_required", "inputRequests": { "confirm": form } });
    let request = stateless(call(1, "get_a", json!({})));
    assert_eq!(rig.exchange(request, result.clone()).await, result);
}

#[tokio::test(start_paused = true)]
async fn a_placeholder_is_restored_for_its_tool_and_in_its_run_only() {
    let mut rig = Rig::new(MASKS);
    let result = rig
        .exchange(call(1, "get_a", json!({})), text_result(ADDRESS))
        .await;
    let to = json!({ "to": result["content"][0]["text"] });
    rig.send(call(2, "send_email", to.clone())).await;
    assert_eq!(
        rig.at_server(),
        call(2, "send_email", json!({ "to": ADDRESS }))
    );

    rig.send(call(3, "post_tweet", to.clone())).await;
    rig.session = rig.gateway.session(RunName::MadeUp);
    rig.send(call(4, "send_email", to)).await;
    assert_eq!(rig.at_server(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_still_open_cannot_be_used_to_pass_a_result_off_as_a_list() {
    let rig = Rig::new(MASKS);
    rig.send(call(1, "get_a", json!({}))).await;
    rig.at_server();
    rig.send(json!({ "id": "1", "method": "prompts/list" }))
        .await;
    assert!(text_of(&rig.at_client()).contains("same id"));
    assert_eq!(rig.at_server(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_read_is_no_way_around_a_rule_on_paths() {
    let rule = "[[rule]]\nid = 'inside'\nwhen = \"!under(args.path, '/work')\"\nthen = 'deny'";
    for (uri, passes) in [
        ("file:///work/a%20b.txt", true),
        ("file:///etc/passwd", false),
        ("FILE:///work/../etc/passwd", false),
        ("file:///work/%2e%2e%2fetc/passwd", false),
        ("file:///work/a?/../../etc/passwd", false),
        ("file://work/etc/passwd", false),
        ("/etc/passwd", false),
        ("crm://customer/7", false),
    ] {
        let rig = Rig::new(rule);
        rig.send(read(uri)).await;
        assert_eq!(rig.at_server() == read(uri), passes, "{uri}");
        assert_eq!(
            rig.at_client()["error"]["code"] == wire::BLOCKED,
            !passes,
            "{uri}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_rule_names_a_read_by_its_method_and_sees_its_uri() {
    let rule = "[[rule]]\nid = 'hr'\ntools = ['resources/read']\n\
                when = \"args.uri.startsWith('hr://')\"\nthen = 'deny'";
    let rig = Rig::new(rule);
    rig.exchange(read("crm://customer/7"), json!({ "contents": [] }))
        .await;
    rig.send(read("hr://salaries")).await;
    rig.send(json!([read("hr://salaries")])).await;
    assert_eq!(rig.at_server(), Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_placeholder_in_a_uri_is_restored_only_if_reads_may_have_it() {
    let for_reads = MASKS.replace("send_email", "'resources/read'");
    for (rules, passes) in [(for_reads.as_str(), true), (MASKS, false)] {
        let rig = Rig::new(rules);
        let result = rig
            .exchange(call(7, "get_a", json!({})), text_result(ADDRESS))
            .await;
        let placeholder = result["content"][0]["text"].as_str().unwrap();
        rig.send(read(&format!("crm:customer/{placeholder}"))).await;
        let expected = passes.then(|| format!("crm:customer/{ADDRESS}"));
        assert_eq!(rig.at_server()["params"]["uri"], json!(expected));
    }
}

async fn start_a_look(rig: &Rig) {
    let look = with_param(call(1, "look", json!({})), "task", json!({}));
    let task = json!({ "task": { "taskId": "t", "status": "working" } });
    rig.exchange(look, task).await;
}

#[tokio::test(start_paused = true)]
async fn a_long_result_in_a_notification_ends_its_task() {
    let rig = Rig::new(LOOK_FIRST);
    start_a_look(&rig).await;
    let result = text_result(&"seen ".repeat(1000));
    let status = json!({ "taskId": "t", "status": "completed", "result": result });
    let notice = json!({ "method": "notifications/tasks", "params": status });
    let delivered = rig.reply(notice).await;
    assert_eq!(rig.recorded(), "permitted succeeded");
    assert!(delivered.to_string().contains("Looking is slow"));
}

#[tokio::test(start_paused = true)]
async fn a_completed_task_is_no_success_until_its_result_says_so() {
    let rig = Rig::new(LOOK_FIRST);
    start_a_look(&rig).await;
    let status = json!({ "taskId": "t", "status": "completed" });
    rig.exchange(about_task(2, "tasks/get"), status).await;
    let failure = wire::tool_error("nothing to see");
    rig.exchange(about_task(3, "tasks/result"), failure).await;
    rig.send(call(4, "pay", json!({}))).await;
    assert_eq!(rig.recorded(), "permitted failed denied");
}

#[tokio::test(start_paused = true)]
async fn a_task_whose_result_is_withheld_is_no_success() {
    let rig = Rig::new(&format!(
        "{}{LOOK_FIRST}",
        MASKS.replace("'email'", "'name'")
    ));
    start_a_look(&rig).await;
    let too_much = json!({ "structuredContent": { "last_name": "n".repeat(2 << 20) } });
    let result = rig.exchange(about_task(2, "tasks/result"), too_much).await;
    assert_eq!(result, Value::Null);
    assert_eq!(rig.recorded(), "permitted withheld");
}

#[tokio::test(start_paused = true)]
async fn a_schemas_key_is_no_hiding_place_in_a_result() {
    let rig = Rig::new(MASKS);
    let result = json!({ "content": [], "tools": [ADDRESS], "requestedSchema": ADDRESS });
    let result = rig.exchange(call(1, "get_a", json!({})), result).await;
    assert!(!result.to_string().contains(ADDRESS), "{result}");

    let params = json!({ "messages": [], "maxTokens": 9, "tools": [{ "title": ADDRESS }] });
    let sampling = json!({ "id": 2, "method": "sampling/createMessage", "params": params });
    assert_eq!(rig.reply(sampling.clone()).await, sampling);
}

#[tokio::test(start_paused = true)]
async fn a_placeholder_does_not_reach_the_server_in_what_it_asked_the_client_for() {
    let rig = Rig::new(MASKS);
    let result = rig
        .exchange(call(1, "get_a", json!({})), text_result(ADDRESS))
        .await;
    let sampled = json!({ "role": "assistant", "content": result["content"][0] });

    rig.send(json!({ "id": "s", "result": sampled })).await;
    let answer = rig.at_server();
    assert_eq!(answer["id"], "s");
    assert_eq!(answer["error"]["code"], wire::BLOCKED);
    assert_eq!(rig.at_client(), Value::Null);

    for request in [
        stateless(call(2, "rewrite", json!({}))),
        about_task(3, "tasks/update"),
    ] {
        rig.send(with_param(
            request,
            "inputResponses",
            json!({ "s": sampled }),
        ))
        .await;
        assert_eq!(rig.at_server(), Value::Null);
        assert!(text_of(&rig.at_client()).contains("placeholder"));
    }

    let plain = json!({ "id": "s", "result": text_result("A summary.") });
    rig.send(plain.clone()).await;
    assert_eq!(rig.at_server(), plain);
}

#[tokio::test(start_paused = true)]
async fn a_late_result_is_masked_although_its_id_has_gone_to_a_list() {
    let rig = Rig::new(MASKS);
    rig.send(call(1, "get_a", json!({}))).await;
    rig.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }))
        .await;
    rig.send(json!({ "id": 1, "method": "prompts/list" })).await;
    let late = rig
        .reply(json!({ "id": 1, "result": text_result(ADDRESS) }))
        .await;
    assert!(text_of(&late).starts_with("[MASKED_EMAIL"), "{late}");
}

#[tokio::test(start_paused = true)]
async fn a_list_of_resources_is_masked() {
    let rig = Rig::new(MASKS);
    let request = json!({ "id": 1, "method": "resources/list" });
    let resource = json!({ "uri": format!("crm:{ADDRESS}"), "name": ADDRESS });
    let listed = rig
        .exchange(request, json!({ "resources": [resource] }))
        .await;
    assert!(!listed.to_string().contains(ADDRESS), "{listed}");
}
