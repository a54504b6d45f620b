//! What sync and downloads share: how this program connects, and what it says when it cannot.

use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use url::{Host, Url};

use super::markup;

const USER_AGENT: &str = concat!(
    env!("CARGO_PKG_NAME"),
    "/",
    env!("CARGO_PKG_VERSION"),
    " (one user's offline copy of solved threads)"
);

/// With the system's certificates and proxy.
pub(super) fn config_for(url: &Url) -> ConfigBuilder<AgentScope> {
    let proxy = if is_loopback(url) { None } else { ureq::Proxy::try_from_env() };
    ureq::Agent::config_builder()
        .user_agent(USER_AGENT)
        .http_status_as_error(false)
        .proxy(proxy)
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(15)))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Says why there was no reply from `place`, and what to try.
pub(super) fn explain(error: &ureq::Error, place: &str) -> anyhow::Error {
    let cause = markup::one_line(&error.to_string());
    // A refused certificate arrives as an I/O error, which only its text tells from the others.
    if cause.contains("certificate") {
        return anyhow::anyhow!(
            "cannot verify the certificate of {place} ({cause}). Check this machine's clock. Behind a proxy that \
             inspects traffic, add its authority to the system's certificates; on Linux, SSL_CERT_FILE can name it"
        );
    }
    match error {
        ureq::Error::ConnectProxyFailed(_) | ureq::Error::InvalidProxyUrl => {
            anyhow::anyhow!("the proxy does not connect to {place} ({cause}); check HTTPS_PROXY")
        }
        _ => anyhow::anyhow!("cannot reach {place} ({cause}). Are you offline? The stored threads are kept"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_certificate_is_not_called_being_offline() {
        let advice = |cause: &str| explain(&std::io::Error::other(cause).into(), "the forum").to_string();
        let refused = advice("invalid peer certificate: UnknownIssuer");
        assert!(refused.contains("SSL_CERT_FILE") && !refused.contains("offline"), "{refused}");
        assert!(advice("Connection refused").contains("Are you offline?"));
    }
}
