//! Whatever a loopback server answers with a 200, the four clients give a verdict or
//! `invalid_response`.
#![no_main]

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{LazyLock, Mutex};

use safenode_sdk::decisionnode::{self, Safety};
use safenode_sdk::{
    Action, Client, ClientBuilder, Error, Gate, PayloadMode, Service, checkpoint, sector8,
};

/// Enough to take any of the clients' requests in one read.
const REQUEST_BUFFER_BYTES: usize = 8192;

/// What every server answers, head and body.
static REPLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

static GATES: LazyLock<[Gate; 4]> = LazyLock::new(|| {
    [
        gate_with_server(Client::builder()),
        gate_with_server(sector8::Client::builder(PayloadMode::Full).client_id("c")),
        gate_with_server(checkpoint::Client::builder(PayloadMode::Full)),
        gate_with_server(decisionnode::Client::builder()),
    ]
});

fn gate_with_server<S: Service>(builder: ClientBuilder<S>) -> Gate {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || serve(&listener));

    let client = builder.api_key("fuzzing-key").base_url(url).build();
    Gate::new(client.unwrap())
}

fn serve(listener: &TcpListener) {
    let mut request = [0; REQUEST_BUFFER_BYTES];
    for mut stream in listener.incoming().flatten() {
        while stream.read(&mut request).is_ok_and(|len| len > 0) {
            // If the client has hung up, the next read says so.
            let _ = stream.write_all(&REPLY.lock().unwrap());
        }
    }
}

fn set_reply(body: &[u8]) {
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len());
    *REPLY.lock().unwrap() = [head.as_bytes(), body].concat();
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    // These two may refuse the input, but must not panic.
    let _ = Safety::from_header(&String::from_utf8_lossy(body));
    if let Ok(line) = serde_json::from_slice(body) {
        let _ = Safety::from_batch_line(&line);
    }

    set_reply(body);
    for gate in GATES.iter() {
        if let Err(blocked) = gate.check_blocking(&Action::new("x")) {
            let is_expected = matches!(blocked.error(), None | Some(Error::InvalidResponse(_)));
            assert!(is_expected, "{}", blocked.for_model());
        }
    }
});
