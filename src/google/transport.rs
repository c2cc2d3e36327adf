//! One HTTP exchange, with no retries and no credentials.

use std::time::Duration;

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use tokio::sync::OnceCell;
use url::Url;

use super::endpoint::is_loopback;
use super::error::causes;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[async_trait]
pub trait Transport: Send + Sync {
    /// Sends the request once, and may stop reading the answer's body once it has more than `max_answer_bytes`.
    async fn send(
        &self,
        request: http::Request<Bytes>,
        max_answer_bytes: usize,
    ) -> Result<http::Response<Bytes>, TransportError>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransportError {
    /// The service certainly did not get the request. Another attempt may work.
    #[error("the request could not be sent: {0}")]
    NotSent(String),
    /// The request was not sent, and will not be until the user changes something.
    #[error("the request was not sent: {0}")]
    Unsendable(String),
    /// The service may have got the request, and acted on it.
    #[error("no answer arrived: {0}")]
    MaybeSent(String),
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(usize),
}

/// The real network. Each client is built on first use, since loading TLS roots takes longer than most requests.
#[derive(Default)]
pub struct HttpTransport {
    /// One for each [`Route`].
    clients: [OnceCell<reqwest::Client>; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    PlainLoopback,
    TlsLoopback,
    Internet,
}

impl Route {
    fn to(url: &Url) -> Result<Self, TransportError> {
        match (url.scheme(), is_loopback(url)) {
            ("http", true) => Ok(Self::PlainLoopback),
            ("https", true) => Ok(Self::TlsLoopback),
            ("https", false) => Ok(Self::Internet),
            _ => Err(TransportError::Unsendable("only loopback may be reached without HTTPS".to_owned())),
        }
    }

    fn client(self) -> reqwest::Result<reqwest::Client> {
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT);
        match self {
            Self::PlainLoopback => builder.no_proxy().tls_certs_only([]),
            Self::TlsLoopback => builder.no_proxy(),
            Self::Internet => builder,
        }
        .build()
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
        max_answer_bytes: usize,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let request = reqwest::Request::try_from(request).map_err(classify)?;
        let route = Route::to(request.url())?;
        let client = self.clients[route as usize].get_or_try_init(|| async { route.client() }).await;
        let mut answer = client.map_err(classify)?.execute(request).await.map_err(classify)?;

        let mut body = BytesMut::new();
        while body.len() <= max_answer_bytes
            && let Some(chunk) = answer.chunk().await.map_err(classify)?
        {
            body.extend_from_slice(&chunk);
        }
        let mut response = http::Response::new(body.freeze());
        *response.status_mut() = answer.status();
        *response.headers_mut() = std::mem::take(answer.headers_mut());
        Ok(response)
    }
}

fn classify(error: reqwest::Error) -> TransportError {
    let origin = error.url().map(|url| format!(" ({})", url.origin().ascii_serialization())).unwrap_or_default();
    let error = error.without_url();
    let text = format!("{}{origin}", causes(&error).pop().unwrap_or_default());
    if error.is_builder() || (error.is_connect() && text.contains("certificate")) {
        TransportError::Unsendable(text)
    } else if error.is_connect() {
        TransportError::NotSent(text)
    } else {
        TransportError::MaybeSent(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_has_a_route_only_to_loopback() {
        let route = |url| Route::to(&Url::parse(url).unwrap()).ok();
        assert_eq!(route("http://127.0.0.1:1/"), Some(Route::PlainLoopback));
        assert_eq!(route("http://[::1]:1/"), Some(Route::PlainLoopback));
        assert_eq!(route("https://localhost/"), Some(Route::TlsLoopback));
        assert_eq!(route("https://service.invalid/"), Some(Route::Internet));
        assert_eq!(route("http://localhost.invalid/"), None);
    }
}
