//! Outgoing HTTP.

use reqwest::{ClientBuilder, Url};
use url::Host;

/// A client for requests to this server. A proxy in the environment is not used for this machine.
pub fn client_for(server: &Url) -> ClientBuilder {
    // This fails only if a provider is installed already.
    #[allow(
        deprecated,
        reason = "the database driver builds ring anyway, and a second provider would slow every build"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = reqwest::Client::builder().user_agent(concat!("stratigraph/", env!("CARGO_PKG_VERSION")));
    let is_local = match server.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if is_local { builder.no_proxy() } else { builder }
}
