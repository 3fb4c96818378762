//! Looks up the service's host so that a lack on this machine does not read as "no such host".

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::thread;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::oneshot;

use super::fault::is_exhaustion;

/// Any port will do for asking whether there is a route.
const SOME_PORT: u16 = 443;

/// The system's resolver, on a thread of its own. The runtime's pool of blocking threads may be
/// full of the agent's tools.
pub(crate) struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let (sender, receiver) = oneshot::channel();
            thread::Builder::new()
                .name("safenode-dns".into())
                .spawn(move || sender.send(look_up(name.as_str())))?;
            let addresses: Addrs = Box::new(receiver.await??.into_iter());
            Ok(addresses)
        })
    }
}

fn look_up(host: &str) -> io::Result<Vec<SocketAddr>> {
    // Without a free descriptor, the system says that the name is unknown. Other threads open and
    // close files meanwhile, so this is asked both before and after.
    ensure_a_socket_opens()?;
    let found = (host, 0).to_socket_addrs();
    if found.is_err() {
        ensure_a_socket_opens()?;
    }
    let mut addresses: Vec<_> = found?.collect();
    // Only one address's error is reported. Without this, "no IPv6 here" could hide "refused".
    if addresses.len() > 1 && addresses.iter().any(has_route) {
        addresses.retain(has_route);
    }
    Ok(addresses)
}

fn ensure_a_socket_opens() -> io::Result<()> {
    match UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)) {
        Err(error) if is_exhaustion(&error) => Err(error),
        _ => Ok(()),
    }
}

/// Connecting a UDP socket sends nothing. It only asks the system for a route.
fn has_route(address: &SocketAddr) -> bool {
    let socket = match address {
        SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
        SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
    };
    let mut address = *address;
    address.set_port(SOME_PORT);
    match socket {
        Ok(socket) => socket.connect(address).is_ok(),
        // With no descriptor free nothing is known, and connecting will report the lack.
        Err(error) => is_exhaustion(&error),
    }
}
