//! Whatever a loopback server answers with a 200, the four clients give a verdict or `invalid_response`.
#![no_main]

use std::io::{Read, Write};
use std::sync::{LazyLock, Mutex};

use safenode_sdk::decisionnode::{self, Safety};
use safenode_sdk::{
    Action, Client, ClientBuilder, Error, Gate, PayloadMode, Service, checkpoint, sector8,
};

static REPLY: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fn gate<S: Service>(builder: ClientBuilder<S>) -> Gate {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            while stream.read(&mut [0; 8192]).is_ok_and(|len| len > 0) {
                let _ = stream.write_all(&REPLY.lock().unwrap());
            }
        }
    });
    Gate::new(
        builder
            .api_key("fuzzing-key")
            .base_url(url)
            .build()
            .unwrap(),
    )
}

static GATES: LazyLock<[Gate; 4]> = LazyLock::new(|| {
    let (sector8, checkpoint) = (
        sector8::Client::builder(PayloadMode::Full).client_id("c"),
        checkpoint::Client::builder(PayloadMode::Full),
    );
    [
        gate(Client::builder()),
        gate(sector8),
        gate(checkpoint),
        gate(decisionnode::Client::builder()),
    ]
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let _ = Safety::from_header(&String::from_utf8_lossy(body));
    let _ = serde_json::from_slice(body).map(|line| Safety::from_batch_line(&line));
    *REPLY.lock().unwrap() = [
        format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat();
    for gate in &*GATES {
        if let Err(blocked) = gate.check_blocking(&Action::new("x")) {
            assert!(
                matches!(blocked.error(), None | Some(Error::InvalidResponse(_))),
                "{}",
                blocked.for_model()
            );
        }
    }
});
