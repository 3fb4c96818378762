//! The local server stays up for one client, whatever the others do with their connections.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use safenode_local::PolicyFile;
use safenode_local::server::Server;

const BODY: &str = r#"{"action_type":"drop_table"}"#;
const DESCRIPTORS: usize = 48;
const CHILD_MARK: &str = "SAFENODE_TEST_SERVER";

/// A server in a process of its own, which may open only [`DESCRIPTORS`] files.
struct SmallServer {
    process: Child,
    address: String,
}

impl SmallServer {
    fn start() -> Self {
        let (_, module) = module_path!().split_once("::").unwrap();
        let mut process = Command::new("sh")
            .arg("-c")
            .arg(format!(r#"ulimit -n {DESCRIPTORS} && exec "$0" "$@""#))
            .arg(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "--exact"])
            .arg(format!("{module}::serve_until_input_ends"))
            .env(CHILD_MARK, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let address = lines.find_map(|line| Some(line.ok()?.split_once("http://")?.1.to_owned()));
        Self {
            process,
            address: address.unwrap(),
        }
    }

    fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// Asks on a new connection, and leaves it open.
    fn ask(&self) -> TcpStream {
        let mut stream = self.send(&(head() + BODY));
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        stream
    }
}

impl Drop for SmallServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn head() -> String {
    let length = BODY.len();
    format!("POST /api/v1/evaluate HTTP/1.1\r\nx-api-key: k\r\ncontent-length: {length}\r\n\r\n")
}

#[test]
#[ignore = "the server's process for the tests beside it"]
fn serve_until_input_ends() {
    if std::env::var_os(CHILD_MARK).is_none() {
        return;
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let builder = Server::builder(PolicyFile::from_json("{}").unwrap());
    // No timeout may make the room.
    let builder = builder.api_key("k").read_timeout(Duration::from_secs(600));
    let server = runtime.block_on(builder.start()).unwrap();
    println!("{}", server.url());
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

#[test]
fn idle_connections_make_room_for_new_ones_oldest_first() {
    let server = SmallServer::start();
    let mut held: Vec<_> = (0..2 * DESCRIPTORS).map(|_| server.ask()).collect();
    let mut rest_of_reply = String::new();
    held[0].read_to_string(&mut rest_of_reply).unwrap();
    assert!(rest_of_reply.contains(r#""decision":"allow""#));
}

#[test]
fn silent_and_slow_connections_make_room_too() {
    for sent in ["", "POST /api/v1/eval", &(head() + "{")] {
        let server = SmallServer::start();
        let _held: Vec<_> = (0..2 * DESCRIPTORS).map(|_| server.send(sent)).collect();
        server.ask();
    }
}
