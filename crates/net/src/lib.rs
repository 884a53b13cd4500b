//! Outgoing HTTP.

use std::path::PathBuf;

use reqwest::{Certificate, ClientBuilder, Url};
use stratigraph_model::{Error, Result};
use url::Host;

/// Which certificates a client accepts, besides those that the system trusts.
pub struct Trust {
    /// A PEM file with a private CA's certificates.
    pub ca_file: Option<PathBuf>,
    /// Any at all.
    pub is_insecure: bool,
}

impl Trust {
    pub fn apply(&self, client: ClientBuilder) -> Result<ClientBuilder> {
        let client = client.tls_danger_accept_invalid_certs(self.is_insecure);
        let Some(file) = &self.ca_file else { return Ok(client) };
        let pem = std::fs::read(file)
            .map_err(|error| Error::invalid(format_args!("cannot read {}: {error}", file.display())))?;
        match Certificate::from_pem_bundle(&pem) {
            Ok(certificates) if !certificates.is_empty() => Ok(client.tls_certs_merge(certificates)),
            _ => Err(Error::invalid(format_args!("{} has no certificate in the PEM format", file.display()))),
        }
    }
}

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
