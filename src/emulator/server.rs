//! Serves an emulator over HTTP on loopback.

use std::io;
use std::net::SocketAddr;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use http::StatusCode;
use tokio::net::TcpListener;

use super::Emulator;

/// Far above the service's own limits, so that those answer first, and enough to upload a template.
const MAX_BODY_BYTES: usize = 64 << 20;

pub struct Server {
    emulator: Emulator,
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Refuses any address but loopback, because the control API has no authentication.
    pub async fn bind(emulator: Emulator, address: SocketAddr) -> io::Result<Self> {
        if !address.ip().is_loopback() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the emulator listens on loopback only"));
        }
        let listener = TcpListener::bind(address).await?;
        Ok(Self { emulator, address: listener.local_addr()?, listener })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn run(self) -> io::Result<()> {
        // Setting the option fails only on a connection that is already gone.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, axum::Router::new().fallback(answer).with_state(self.emulator)).await
    }
}

async fn answer(State(emulator): State<Emulator>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    };
    match emulator.handle(Request::from_parts(head, body)).await {
        Some(response) => response.map(Body::from),
        None => dropped_connection(),
    }
}

/// A body that fails at once makes the server close the connection before it has written anything.
fn dropped_connection() -> Response {
    let failure: io::Result<Vec<u8>> = Err(io::ErrorKind::ConnectionAborted.into());
    Response::new(Body::from_stream(futures_util::stream::iter([failure])))
}
