//! Resolves host names through `getent`.
//!
//! On Linux, planc is linked statically. A static glibc cannot safely load the system's name services, such as mDNS for
//! `.local` names, whereas `getent` uses all of them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use reqwest::ClientBuilder;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::process::{CancelToken, Job};

const GETENT: &str = "/usr/bin/getent";

/// Makes a client resolve names as the system's other programs do.
pub fn with_system_names(builder: ClientBuilder) -> ClientBuilder {
    if !cfg!(all(target_os = "linux", target_env = "gnu")) || !Path::new(GETENT).exists() {
        return builder;
    }
    // `getent` leaves out IPv6 on a machine without an IPv6 network, but a local server may listen only there.
    let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].map(without_port);
    builder.dns_resolver(Getent).resolve_to_addrs("localhost", &loopback)
}

struct Getent;

impl Resolve for Getent {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let name = name.as_str();
            let finished = Job::program(GETENT, ["ahosts", "--", name]).run(&CancelToken::new()).await?;
            let found = addresses(&finished.stdout());
            if found.is_empty() {
                return Err(format!("no address was found for the name `{name}`").into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// Reads lines such as `127.0.0.1 STREAM localhost`. Each address has one line for each type of socket.
fn addresses(listing: &str) -> Vec<SocketAddr> {
    let streams = listing.lines().filter_map(|line| line.split_once(" STREAM"));
    streams.filter_map(|(address, _)| address.trim().parse().ok()).map(without_port).collect()
}

/// The client replaces port 0 by the port of its URL.
fn without_port(address: IpAddr) -> SocketAddr {
    SocketAddr::new(address, 0)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_in_the_hosts_file_is_resolved() {
        let found: Vec<_> = Getent.resolve("localhost".parse().unwrap()).await.unwrap().collect();
        assert!(!found.is_empty() && found.iter().all(|address| address.ip().is_loopback()), "{found:?}");
    }

    #[test]
    fn each_address_is_listed_once() {
        let listing =
            "2001:db8::1     STREAM box.local\n2001:db8::1     DGRAM  \n192.0.2.7       STREAM \n192.0.2.7 RAW\n";
        let listed: Vec<_> = addresses(listing).iter().map(|address| address.ip().to_string()).collect();
        assert_eq!(listed, ["2001:db8::1", "192.0.2.7"]);
    }
}
