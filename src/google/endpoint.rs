//! The base URL of each service, checked so that a token never travels in the clear.

use url::{Host, Url};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Dataflow,
    Storage,
    Pubsub,
    Monitoring,
}

impl Service {
    pub const ALL: [Self; 4] = [Self::Dataflow, Self::Storage, Self::Pubsub, Self::Monitoring];

    /// The first label of the service's host name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dataflow => "dataflow",
            Self::Storage => "storage",
            Self::Pubsub => "pubsub",
            Self::Monitoring => "monitoring",
        }
    }

    /// What the path of the service's endpoint ends in.
    pub fn version_path(self) -> &'static str {
        match self {
            Self::Dataflow => "/v1b3/",
            Self::Storage => "/storage/v1/",
            Self::Pubsub => "/v1/",
            Self::Monitoring => "/v3/",
        }
    }
}

/// Each message completes a sentence about the value, which it does not repeat: a URL can hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    #[error("is not an http or https URL")]
    NotUrl,
    #[error("uses plain HTTP to a host other than loopback, which would expose the access token")]
    PlainHttp,
    #[error("has a user name, password, query or fragment")]
    Decorated,
    #[error("does not end in the API version, {0}")]
    WrongVersion(&'static str),
    #[error("is not a loopback host and port")]
    NotLoopback,
    #[error("is not a domain name")]
    NotDomain,
}

/// A base URL that ends in its API version and a slash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint(String);

impl Endpoint {
    pub fn parse(service: Service, text: &str) -> Result<Self, EndpointError> {
        let url = parse_plain_url(text)?;
        if url.scheme() == "http" && !is_loopback(&url) {
            return Err(EndpointError::PlainHttp);
        }
        let slash = if url.path().ends_with('/') { "" } else { "/" };
        if !format!("{}{slash}", url.path()).ends_with(service.version_path()) {
            return Err(EndpointError::WrongVersion(service.version_path()));
        }
        Ok(Self(format!("{url}{slash}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoints([Endpoint; 4]);

impl Default for Endpoints {
    fn default() -> Self {
        Self::in_domain(super::DEFAULT_UNIVERSE)
    }
}

impl Endpoints {
    /// The standard endpoints, with `domain` in place of `googleapis.com`.
    pub fn universe(domain: &str) -> Result<Self, EndpointError> {
        let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if domain.split('.').all(is_label) { Ok(Self::in_domain(domain)) } else { Err(EndpointError::NotDomain) }
    }

    /// Every service on one loopback `host:port`, written with or without `http://`.
    pub fn emulator(host: &str) -> Result<Self, EndpointError> {
        let text = if host.contains("://") { host.to_owned() } else { format!("http://{host}") };
        let url = parse_plain_url(&text).ok().filter(|url| is_loopback(url) && url.path() == "/");
        let origin = url.ok_or(EndpointError::NotLoopback)?.origin().ascii_serialization();
        Ok(Self(Service::ALL.map(|service| Endpoint(format!("{origin}{}", service.version_path())))))
    }

    pub fn get(&self, service: Service) -> &Endpoint {
        &self.0[service as usize]
    }

    pub fn set(&mut self, service: Service, endpoint: Endpoint) {
        self.0[service as usize] = endpoint;
    }

    fn in_domain(domain: &str) -> Self {
        let endpoint = |service: Service| format!("https://{}.{domain}{}", service.name(), service.version_path());
        Self(Service::ALL.map(endpoint).map(Endpoint))
    }
}

fn parse_plain_url(text: &str) -> Result<Url, EndpointError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(EndpointError::NotUrl)?;
    if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
        return Err(EndpointError::Decorated);
    }
    Ok(url)
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
