//! A setting or a lack on this machine is never an outage.

use std::io::{self, ErrorKind};
use std::time::Duration;

use reqwest::dns::{Name, Resolve, Resolving};
use safenode_sdk::Gate;
use safenode_tests::healthy::{Healthy, Options};
use safenode_tests::raw::RawServer;
use safenode_tests::{check, client, fail_open};
use tower::util::MapResultLayer;

#[tokio::test]
async fn a_deadline_that_no_service_could_meet_blocks() {
    let service = Healthy::start(Options {
        delay: Duration::from_secs(60),
        ..Options::default()
    });
    for timeout in [Duration::from_micros(500), Duration::from_millis(99)] {
        let per_call = service.client().build().unwrap().with_timeout(timeout);
        for gate in [
            fail_open(
                service
                    .client()
                    .timeout(timeout)
                    .circuit_breaker(1, Duration::MAX),
            ),
            Gate::builder(per_call).fail_open().build(),
        ] {
            assert_eq!(check(&gate).await, "overloaded");
            assert_eq!(check(&gate).await, "overloaded");
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_lack_of_file_descriptors_blocks_when_connecting_and_when_looking_up_a_name() {
    if !safenode_tests::is_own_process("ulimit -n 128") {
        return;
    }
    let service = Healthy::start(Options::default());
    let by_name = service.url.replace("127.0.0.1", "localhost");
    let gates = [fail_open(service.client()), fail_open(client(by_name))];
    let mut files = Vec::new();
    while let Ok(file) = std::fs::File::open("/dev/null") {
        files.push(file);
    }
    for gate in &gates {
        assert_eq!(check(gate).await, "out_of_resources");
    }
    files.clear();
    for gate in &gates {
        assert_eq!(check(gate).await, "denied");
    }
}

#[tokio::test]
async fn only_the_listed_failures_to_connect_are_outages() {
    let service = Healthy::start(Options::default());
    for (kind, expected) in [
        (ErrorKind::ConnectionRefused, "ran"),
        (ErrorKind::HostUnreachable, "ran"),
        (ErrorKind::AddrNotAvailable, "out_of_resources"),
        (ErrorKind::OutOfMemory, "out_of_resources"),
        (ErrorKind::PermissionDenied, "network"),
        (ErrorKind::NetworkUnreachable, "network"),
        (ErrorKind::Other, "network"),
    ] {
        let failing = service.client().http(move |http| {
            http.connector_layer(MapResultLayer::new(move |made| fail_with(kind, made)))
        });
        assert_eq!(check(&fail_open(failing)).await, expected, "{kind}");
    }
}

fn fail_with<C>(kind: ErrorKind, _made: Result<C, tower::BoxError>) -> Result<C, tower::BoxError> {
    Err(io::Error::from(kind).into())
}

struct NoSuchHost;

impl Resolve for NoSuchHost {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(async { Err(io::Error::other("Name or service not known").into()) })
    }
}

#[tokio::test]
async fn an_unknown_host_and_a_refusal_by_name_are_outages() {
    let server = RawServer::start([]);
    let url = server.url.replace("127.0.0.1", "localhost");
    assert_eq!(check(&fail_open(client(&url))).await, "ran");
    let unknown = client(&url).http(|http| http.dns_resolver(NoSuchHost));
    assert_eq!(check(&fail_open(unknown)).await, "ran");
}
