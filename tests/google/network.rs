//! The real transport, on loopback.

use axum::response::{IntoResponse, Redirect};
use terraform_provider_dataflow::google::{Credentials, Endpoints, Google, Settings};
use tokio::io::AsyncReadExt;

use crate::isolated::{isolated, set_env};
use crate::script::{get_job, launch, location};
use crate::server::{Server, like_google, loopback, token};

fn client(address: std::net::SocketAddr) -> Google {
    Google::new(Settings::new(Endpoints::emulator(&address.to_string()).unwrap(), Credentials::Anonymous)).unwrap()
}

#[tokio::test]
async fn a_refused_connection_certainly_launched_nothing() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let error = client(address).launch(&location(), &launch()).await.unwrap_err();
    assert!(error.is_transient() && !error.may_have_acted(), "{error}");
    assert!(error.to_string().contains(&address.to_string()), "{error}");
}

#[tokio::test]
async fn a_dropped_connection_may_have_launched_and_is_not_made_again() {
    let listener = loopback().await;
    let (google, place, launch) = (client(listener.local_addr().unwrap()), location(), launch());
    let drop_one = async {
        listener.accept().await.unwrap().0.read_u8().await.unwrap();
        listener.accept().await
    };
    tokio::select! {
        outcome = google.launch(&place, &launch) => assert!(outcome.unwrap_err().may_have_acted()),
        _ = drop_one => panic!("the launch was sent again"),
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let server = Server::start(|_, _| Redirect::temporary("/elsewhere").into_response()).await;
    let error = server.client(token("token")).launch(&location(), &launch()).await.unwrap_err();
    assert_eq!((error.code(), server.seen("").len()), (Some(307), 1));
}

#[tokio::test]
async fn a_download_stops_at_its_limit() {
    let server = Server::start(|_, _| {
        let endless = futures_util::stream::repeat(Ok::<_, String>(vec![b' '; 1 << 16]));
        axum::body::Body::from_stream(endless).into_response()
    })
    .await;
    let error = server.client(Credentials::Anonymous).read_object("gs://b/o", 1 << 20).await.unwrap_err();
    assert_eq!(error.to_string(), "gs://b/o is larger than the limit of 1048576 bytes");
}

#[test]
fn plain_http_never_goes_through_a_proxy() {
    isolated(async |proxy| {
        set_env("HTTP_PROXY", proxy.url(""));
        let server = Server::start(like_google).await;
        get_job(&server.client(token("token"))).await.unwrap();
        assert_eq!((server.seen("").len(), proxy.seen("").len()), (1, 0));
    });
}
