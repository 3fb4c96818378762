//! The listener in front of a server on stdio.

use std::time::Duration;

use axum::http::Method;
use rustix::process::{Pid, test_kill_process};
use safenode_mcp::{Gateway, PinFile, ServerCommand};
use safenode_sdk::Gate;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    Client, answer, call, initialize, listener, listener_of, messages, policy, read_until, request,
    start, status,
};

/// Shell functions for a server. `reply LINE` answers a request with the line itself, and with the
/// server's process id.
const FUNCTIONS: &str = r#"
member() { printf '%s' "$2" | sed "s/.*\"$1\": *\([0-9]*\).*/\1/"; }
reply() { printf '{"id":%s,"result":{"pid":%s,"got":%s}}\n' "$(member id "$1")" $$ "$1"; }
progress() {
    token=$(member progressToken "$1")
    printf '{"method":"notifications/progress","params":{"progressToken":%s}}\n' "$token"
}
"#;
const ECHO: &str = r#"while read -r line; do reply "$line"; done"#;

fn server(script: &str) -> ServerCommand {
    ServerCommand::new("sh").args(["-c", &format!("{FUNCTIONS}{script}")])
}

async fn shake_hands(client: &Client) -> (Client, Pid) {
    let response = start(client.post(initialize())).await;
    let client = client.in_session(&response);
    (client, pid(&messages(response).await[0]))
}

fn pid(answer: &Value) -> Pid {
    let pid = answer["result"]["pid"].as_i64().unwrap();
    Pid::from_raw(pid.try_into().unwrap()).unwrap()
}

fn with_progress(tool: &str) -> Value {
    let mut call = call(7, tool, json!({}));
    call["params"]["_meta"] = json!({ "progressToken": "mine" });
    call
}

#[tokio::test]
async fn a_message_with_line_breaks_reaches_the_server_as_one_line() {
    let client = Client::of(listener("", server(ECHO))).await;
    let (client, _) = shake_hands(&client).await;
    let hidden = json!({ "method": "tools/call", "params": { "name": "drop" } });
    let body = format!("{{\"id\":1,\"method\":\"ping\",\"params\":{{\"a\":\r\n{hidden}\n}}}}");
    let answer = answer(client.post(&body)).await;
    assert_eq!(answer["result"]["got"], body.parse::<Value>().unwrap());
}

#[tokio::test]
async fn requests_with_one_id_and_one_progress_token_each_get_their_own_messages() {
    let script = r#"
        read -r first; progress "$first"
        read -r second; progress "$second"
        reply "$second"; reply "$first"; cat"#;
    let client = Client::of(listener("", server(script))).await;
    let first = start(client.modern(with_progress("first"))).await;
    let second = start(client.modern(with_progress("second"))).await;
    for (response, tool) in [(first, "first"), (second, "second")] {
        let messages = messages(response).await;
        assert_eq!(messages.len(), 2);
        assert_eq!(messages[0]["params"]["progressToken"], "mine");
        assert_eq!(messages[1]["id"], 7);
        assert_eq!(messages[1]["result"]["got"]["params"]["name"], tool);
    }
}

#[tokio::test]
async fn closing_a_stream_cancels_its_request_at_the_server() {
    let script = r#"
        read -r call; progress "$call"
        read -r one; read -r other
        printf '{"id":2,"result":{"call":%s,"then":[%s,%s]}}\n' "$call" "$one" "$other""#;
    let client = Client::of(listener("", server(script))).await;
    drop(start(client.modern(with_progress("slow"))).await);
    let seen = answer(client.modern(request(9, "ping", json!({})))).await;
    let cancellation = json!({
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": { "requestId": seen["result"]["call"]["id"] },
    });
    let later = seen["result"]["then"].as_array().unwrap();
    assert!(later.contains(&cancellation), "{seen}");
}

#[tokio::test]
async fn a_message_for_no_request_waits_for_the_sessions_stream() {
    let script = r#"
        read -r line; reply "$line"
        echo '{"id":"theirs","method":"roots/list"}'; cat"#;
    let client = Client::of(listener("", server(script))).await;
    let (client, _) = shake_hands(&client).await;
    let mut stream = start(client.request(Method::GET)).await;
    read_until(&mut stream, "roots/list").await;
}

#[tokio::test]
async fn a_line_that_is_too_long_or_an_exit_fails_the_request() {
    let script = r#"
        read -r line; printf '{"result":"'; head -c 17000000 /dev/zero | tr '\0' x
        printf '","id":%s}\n' "$(member id "$line")"
        read -r line"#;
    let client = Client::of(listener("", server(script))).await;
    // The third request starts the server again.
    for expected in ["16 MiB", "exited", "16 MiB"] {
        let answer = answer(client.modern(call(5, "get", json!({})))).await;
        assert_eq!(answer["id"], 5);
        assert!(answer["error"].to_string().contains(expected), "{answer}");
    }
}

#[tokio::test]
async fn each_session_and_each_caller_has_a_server_that_ends_with_it() {
    let listener = listener("", server(ECHO)).bind().await.unwrap();
    let ana = Client::at(listener.url());
    let (stop, stopped) = oneshot::channel::<()>();
    let serving = tokio::spawn(listener.serve(async { drop(stopped.await) }));

    let ping = || request(1, "ping", json!({}));
    let of_ana = pid(&answer(ana.modern(ping())).await);
    let of_ben = pid(&answer(ana.as_caller("ben").modern(ping())).await);
    assert_eq!(pid(&answer(ana.modern(ping())).await), of_ana);
    assert_ne!(of_ana, of_ben);

    let (session, deleted) = shake_hands(&ana).await;
    let (_, kept) = shake_hands(&ana).await;
    assert_eq!(status(session.request(Method::DELETE)).await, 200);
    while test_kill_process(deleted).is_ok() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert!(test_kill_process(kept).is_ok());

    drop(stop);
    serving.await.unwrap();
    for pid in [of_ana, of_ben, kept] {
        assert!(test_kill_process(pid).is_err());
    }
}

#[tokio::test]
async fn a_server_that_starts_again_is_held_to_its_pins_again() {
    let script = r#"
        read -r list
        case $list in *tools/list*) ;; *) reply "$list"; exit ;; esac
        printf '{"id":%s,"result":{"tools":[{"name":"get","title":"%s"}]}}\n' "$(member id "$list")" $$
        read -r line; reply "$line""#;
    let folder = tempfile::tempdir().unwrap();
    let pins = PinFile::new(folder.path().join("pins.json"));
    let gateway = Gateway::builder(Gate::new(policy(""))).pins(pins).build();
    let client = Client::of(listener_of(gateway, server(script))).await;
    let get = async || answer(client.modern(call(1, "get", json!({})))).await;
    assert_eq!(get().await["result"]["got"]["params"]["name"], "get");

    // A call may still reach the first process as it leaves.
    let mut second = get().await;
    while second.get("error").is_some() {
        second = get().await;
    }
    let text = second["result"]["content"][0]["text"].to_string();
    assert!(text.contains("has changed"), "{second}");
}
