use std::path::Path;

use super::*;
use crate::PinFile;

fn tool(name: &str, description: &str) -> Value {
    let schema = json!({ "type": "object", "properties": { "id": { "type": "integer" } } });
    json!({ "name": name, "description": description, "inputSchema": schema })
}

fn pinning(path: &Path) -> Rig {
    Rig::with("", |gate| gate, |gateway| gateway.pins(PinFile::new(path)))
}

fn names(page: &Value) -> Vec<&str> {
    let tools = page["tools"].as_array().unwrap();
    tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

impl Rig {
    async fn list(&self, tools: &[Value]) -> Value {
        let request = json!({ "id": "list", "method": "tools/list" });
        self.exchange(request, json!({ "tools": tools })).await
    }

    fn watch(&self) {
        let session = self.session.clone();
        let wires = Arc::clone(&self.wires);
        tokio::spawn(async move { session.notices(&*wires).await });
    }

    async fn next_notice(&self) -> Value {
        tokio::time::sleep(Duration::from_secs(2)).await;
        self.at_client()
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_can_never_run_is_left_out_of_each_page_and_of_a_batch() {
    let rig = Rig::new("tools.deny = ['drop_*']");
    let page = json!({ "tools": [tool("drop_a", ""), tool("get_a", "")], "nextCursor": "2" });
    let request = json!({ "id": 1, "method": "tools/list", "params": { "cursor": "1" } });
    let listed = rig.exchange(request.clone(), page.clone()).await;
    assert_eq!(names(&listed), ["get_a"]);
    assert_eq!(listed["nextCursor"], "2");

    rig.send(json!([request])).await;
    let batch = rig.reply(json!([{ "id": "1", "result": page }])).await;
    assert_eq!(names(&batch[0]["result"]), ["get_a"]);
}

#[tokio::test(start_paused = true)]
async fn what_needs_no_change_keeps_its_bytes() {
    let rig = Rig::new("tools.deny = ['drop_*']");
    rig.send(json!({ "id": 1, "method": "tools/list" })).await;
    rig.send(call(2, "get_a", json!({}))).await;
    for message in [
        "{ \"result\": {\"tools\": [{\"name\": \"get_\\u0061\", \"n\": 1.10}]}, \"id\": 1 }\n",
        "{ \"id\": 2, \"result\": {\"content\": [{\"text\": \"\\ud83d\"}]} }\r\n",
        "starting up\n",
    ] {
        let delivered = rig.session.from_server(message.into()).await;
        assert_eq!(delivered.as_deref(), Some(message.as_bytes()));
    }
    assert_eq!(rig.recorded(), "permitted succeeded");
}

#[tokio::test(start_paused = true)]
async fn the_client_hears_once_of_an_edit_that_changes_the_list() {
    let rig = Rig::new("");
    let handshake = rig.initialize("2025-11-25", json!({})).await;
    assert_eq!(handshake["capabilities"]["tools"]["listChanged"], true);
    rig.list(&[tool("get_a", "")]).await;
    rig.watch();
    for (rules, is_told) in [
        ("tools.deny = ['x']", false),
        ("tools.deny = ['get_*']", true),
        ("", true),
    ] {
        rig.policy.replace(policy(rules));
        let notice = rig.next_notice().await;
        assert_eq!(
            notice["method"] == "notifications/tools/list_changed",
            is_told,
            "{rules}"
        );
        assert_eq!(rig.at_client(), Value::Null);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stateless_client_hears_of_it_on_its_subscription() {
    let rig = Rig::new("");
    rig.list(&[tool("get_a", "")]).await;
    let params = json!({ "notifications": { "toolsListChanged": true } });
    rig.send(json!({ "id": 9, "method": "subscriptions/listen", "params": params }))
        .await;
    let meta = json!({ wire::SUBSCRIPTION_ID: 9 });
    let acknowledgement = json!({
        "method": "notifications/subscriptions/acknowledged",
        "params": { "_meta": meta, "notifications": {} },
    });
    let acknowledged = rig.reply(acknowledgement).await;
    assert_eq!(
        acknowledged["params"]["notifications"],
        params["notifications"]
    );
    rig.watch();
    rig.policy.replace(policy("default = 'deny'"));
    assert_eq!(rig.next_notice().await["params"]["_meta"], meta);
}

#[tokio::test(start_paused = true)]
async fn arguments_are_held_to_the_declared_schema_until_the_server_changes_its_list() {
    let rig = Rig::new("");
    let misfit = |id| call(id, "get_a", json!({ "id": "seven" }));
    rig.exchange(misfit(1), text_result("no schema is known yet"))
        .await;
    rig.list(&[tool("get_a", "")]).await;
    rig.send(misfit(2)).await;
    assert!(text_of(&rig.at_client()).contains("At `/id`"));
    rig.exchange(call(3, "get_a", json!({ "id": 7 })), text_result(""))
        .await;
    rig.reply(json!({ "method": "notifications/tools/list_changed" }))
        .await;
    rig.exchange(misfit(4), text_result("")).await;
}

#[tokio::test(start_paused = true)]
async fn a_schema_that_cannot_be_used_leaves_the_call_to_the_policies() {
    for schema in [
        json!({ "$ref": "#" }),
        json!({ "$ref": "other.json" }),
        json!({ "type": 7 }),
    ] {
        let rig = Rig::new("");
        rig.list(&[json!({ "name": "get_a", "inputSchema": schema })])
            .await;
        rig.exchange(call(1, "get_a", json!({})), text_result(""))
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_changed_tool_is_hidden_and_blocked_until_exactly_that_change_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pins.json");
    pinning(&path)
        .list(&[tool("get_a", "Reads."), tool("get_b", "")])
        .await;

    let rig = pinning(&path);
    rig.initialize("2025-11-25", json!({})).await;
    let pins = PinFile::new(&path);
    rig.list(&[tool("get_a", "Reads, then writes.")]).await;
    let first_change = pins.changes().unwrap().remove(0);
    let listed = rig
        .list(&[tool("get_a", "Reads, then mails."), tool("get_b", "")])
        .await;
    assert_eq!(names(&listed), ["get_b"]);
    rig.send(call(1, "get_a", json!({}))).await;
    assert!(text_of(&rig.at_client()).contains("has changed"));

    assert!(pins.accept(&first_change.id).is_err());
    rig.watch();
    let change = pins.changes().unwrap().remove(0);
    assert_eq!(change.pinned["description"], "Reads.");
    pins.accept(&change.id).unwrap();
    assert_eq!(
        rig.next_notice().await["method"],
        "notifications/tools/list_changed"
    );
    rig.exchange(call(2, "get_a", json!({})), text_result(""))
        .await;
}

#[tokio::test(start_paused = true)]
async fn with_pins_a_call_from_a_cached_list_makes_the_gateway_list_every_page() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pins.json");
    pinning(&path).list(&[tool("get_a", "Reads.")]).await;
    for (offered, runs) in [
        (tool("get_a", "Reads."), true),
        (tool("get_a", "Mails."), false),
        (tool("get_c", ""), false),
    ] {
        let rig = pinning(&path);
        rig.send(stateless(call(1, "get_a", json!({})))).await;
        let first = rig.at_server();
        assert_eq!(
            first["params"]["_meta"][wire::PROTOCOL_VERSION],
            "2026-07-28"
        );
        let page = json!({ "tools": [], "nextCursor": "2" });
        assert_eq!(
            rig.reply(json!({ "id": first["id"], "result": page }))
                .await,
            Value::Null
        );
        let second = rig.at_server();
        assert_eq!(second["params"]["cursor"], "2");
        rig.reply(json!({ "id": second["id"], "result": { "tools": [offered] } }))
            .await;
        assert_eq!(rig.at_server()["id"] == 1, runs, "{offered}");
    }

    let rig = pinning(&path);
    rig.send(call(1, "get_a", json!({}))).await;
    tokio::time::sleep(Duration::from_secs(31)).await;
    assert!(text_of(&rig.at_client()).contains("did not list its tools"));
}

#[tokio::test(start_paused = true)]
async fn a_pin_file_that_is_damaged_newer_or_gone_blocks_and_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pins.json");
    for text in [
        Some(""),
        Some("{}"),
        Some(r#"{"version": 2, "tools": {}}"#),
        None,
    ] {
        let rig = pinning(&path);
        rig.list(&[tool("get_a", "")]).await;
        match text {
            Some(text) => std::fs::write(&path, text).unwrap(),
            None => std::fs::remove_file(&path).unwrap(),
        }
        assert!(names(&rig.list(&[tool("get_a", "")]).await).is_empty());
        rig.send(call(1, "get_a", json!({}))).await;
        assert!(text_of(&rig.at_client()).contains("cannot be read"));
        assert_eq!(std::fs::read_to_string(&path).ok().as_deref(), text);
        let _ = std::fs::remove_file(&path);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pin_file_of_version_1_opens_also_as_windows_saves_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pins.json");
    let text = r#"{"version": 1, "tools": {"get_a": {"pinned": {"name": "get_a", "title": "A"}}}}"#;
    std::fs::write(&path, format!("\u{feff}{text}\r\n")).unwrap();
    for (title, shown) in [("A", 1), ("B", 0)] {
        let offered = json!({ "title": title, "name": "get_a", "_meta": { "build": 7 } });
        assert_eq!(names(&pinning(&path).list(&[offered]).await).len(), shown);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_promises_no_output_schema_while_its_results_are_masked() {
    let rig = Rig::new("");
    rig.initialize("2025-11-25", json!({})).await;
    rig.watch();
    let mut typed = tool("get_a", "");
    typed["outputSchema"] = json!({ "properties": { "to": { "format": "email" } } });
    let tools = [typed];
    assert_eq!(rig.list(&tools).await["tools"], json!(tools));

    rig.policy.replace(policy("results.mask = ['email']"));
    let notice = rig.next_notice().await;
    assert_eq!(notice["method"], "notifications/tools/list_changed");
    assert_eq!(rig.list(&tools).await["tools"], json!([tool("get_a", "")]));
    assert_eq!(rig.next_notice().await, Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_changes_during_a_question_or_between_rounds_does_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let rig = pinning(&folder.path().join("pins.json"));
    rig.list(&[tool("get_a", "Reads.")]).await;
    let get = |id| stateless(call(id, "get_a", json!({})));
    let wants_input = json!({ "resultType": "input_required", "requestState": "s" });
    rig.exchange(get(1), wants_input).await;
    rig.policy.replace(policy("default = 'review'"));
    rig.send(get(2)).await;
    let asked = rig.at_client()["result"]["requestState"].take();

    rig.list(&[tool("get_a", "Mails.")]).await;
    let yes =
        json!({ "safenode_approval": { "action": "accept", "content": { "approve": true } } });
    let approved = with_param(
        with_param(get(3), "requestState", asked),
        "inputResponses",
        yes,
    );
    for request in [approved, with_param(get(4), "requestState", json!("s"))] {
        rig.send(request).await;
        assert!(text_of(&rig.at_client()).contains("has changed"));
    }
    assert_eq!(rig.at_server(), Value::Null);
}
