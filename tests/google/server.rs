//! A server on loopback that records each request, and stands in for the API and for Google's token services.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};
use terraform_provider_dataflow::google::{Credentials, Endpoints, Google, Secret, Settings};
use tokio::net::TcpListener;

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    /// JSON, or a form as an object.
    pub body: Value,
}

impl Seen {
    pub fn header(&self, name: &str) -> String {
        self.headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect::<Vec<_>>().join(", ")
    }
}

pub struct Server {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

/// Issues `issued-N` for the Nth request to `/token`, and answers anything else with a job.
pub fn like_google(request: &Seen, nth: usize) -> Response {
    let body = Json(match request.path.as_str() {
        path if path.ends_with("/token") => json!({
            "access_token": format!("issued-{nth}"), "expires_in": 3600, "token_type": "Bearer",
            "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
        }),
        path if path.ends_with(":generateAccessToken") => {
            json!({ "accessToken": "impersonated", "expireTime": "2100-01-01T00:00:00Z" })
        }
        _ => json!({ "name": "orders" }),
    });
    ([("metadata-flavor", "Google")], body).into_response()
}

pub async fn loopback() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

impl Server {
    /// `answer` also gets the count of requests to that path so far, from 1.
    pub async fn start(answer: fn(&Seen, usize) -> Response) -> Self {
        Self::on(loopback().await, answer)
    }

    pub fn on(listener: impl Listener<Addr = SocketAddr>, answer: fn(&Seen, usize) -> Response) -> Self {
        let server = Self { address: listener.local_addr().unwrap(), seen: Arc::default() };
        let seen = server.seen.clone();
        let router = Router::new().fallback(move |request: Request| async move {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let body = serde_json::from_slice(&body).unwrap_or_else(|_| url::form_urlencoded::parse(&body).collect());
            let (path, query) = (head.uri.path().to_owned(), head.uri.query().unwrap_or_default().to_owned());
            let request = Seen { path, query, headers: head.headers, body };
            let mut seen = seen.lock().unwrap();
            seen.push(request.clone());
            answer(&request, seen.iter().filter(|earlier| earlier.path == request.path).count())
        });
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn seen(&self, path_part: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|request| request.path.contains(path_part)).cloned().collect()
    }

    #[track_caller]
    pub fn last(&self, path_part: &str) -> Seen {
        self.seen(path_part).pop().unwrap_or_else(|| panic!("no request to {path_part} among {:?}", self.seen("")))
    }

    pub fn settings(&self, credentials: Credentials) -> Settings {
        Settings::new(Endpoints::emulator(&self.url("")).unwrap(), credentials)
    }

    pub fn client(&self, credentials: Credentials) -> Google {
        Google::new(self.settings(credentials)).unwrap()
    }
}

pub fn token(text: &str) -> Credentials {
    Credentials::AccessToken(Secret::new(text))
}
