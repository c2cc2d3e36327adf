//! HTTPS on loopback, with a certificate that the test makes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::serve::Listener;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use terraform_provider_dataflow::google::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::isolated::{isolated, set_env, write};
use crate::lapses::{jwt_expiring_in, minutes_left};
use crate::script::{get_job, launch, location};
use crate::server::{Server, like_google, loopback, token};

/// Also serves a client that takes it for a proxy, by being the far end of the tunnel itself.
struct Tls(TcpListener, TlsAcceptor);

impl Tls {
    async fn handshake(&self) -> std::io::Result<(TlsStream<TcpStream>, SocketAddr)> {
        let (mut stream, peer) = self.0.accept().await?;
        let mut first = [0];
        stream.peek(&mut first).await?;
        if first == *b"C" {
            let mut connect = Vec::new();
            while !connect.ends_with(b"\r\n\r\n") {
                connect.push(stream.read_u8().await?);
            }
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        }
        Ok((self.1.accept(stream).await?, peer))
    }
}

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            if let Ok(accepted) = self.handshake().await {
                return accepted;
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// A server for `names`, whose certificate becomes the only trusted one.
async fn trusted_server(names: &[&str]) -> Server {
    let made =
        rcgen::generate_simple_self_signed(names.iter().map(|name| name.to_string()).collect::<Vec<_>>()).unwrap();
    set_env("SSL_CERT_FILE", write("roots.pem", made.cert.pem()));
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.into()], key.into());
    Server::on(Tls(loopback().await, Arc::new(config.unwrap()).into()), like_google)
}

fn client(server: &Server) -> Google {
    let endpoints = Endpoints::emulator(&format!("https://{}", server.address)).unwrap();
    Google::new(Settings::new(endpoints, token("token"))).unwrap()
}

/// Google's token services, in a universe whose every name is loopback.
async fn token_services() -> Server {
    let services = trusted_server(&["sts.localhost", "iamcredentials.localhost"]).await;
    set_env("HTTPS_PROXY", services.url(""));
    services
}

fn in_that_universe(settings: Settings) -> Google {
    Google::new(Settings { universe_domain: Some("localhost".into()), ..settings }).unwrap()
}

#[test]
fn a_trusted_server_gets_the_token() {
    isolated(async |_| {
        let server = trusted_server(&["127.0.0.1"]).await;
        assert_eq!(get_job(&client(&server)).await.unwrap().name, "orders");
        assert_eq!(server.last("/jobs/").header("authorization"), "Bearer token");
    });
}

#[test]
fn an_untrusted_or_misnamed_certificate_is_refused_at_once() {
    isolated(async |_| {
        let untrusted = trusted_server(&["127.0.0.1"]).await;
        let misnamed = trusted_server(&["other.localhost"]).await;
        for server in [untrusted, misnamed] {
            let error = client(&server).launch(&location(), &launch()).await.unwrap_err();
            assert!(error.to_string().contains("certificate"), "{error}");
            assert!(!error.is_transient() && !error.may_have_acted() && server.seen("").is_empty());
        }
    });
}

#[test]
fn impersonation_passes_its_delegates_and_scopes() {
    isolated(async |server| {
        let services = token_services().await;
        let impersonation =
            Some(Impersonation { service_account: "deployer@p.test".into(), delegates: vec!["step@p.test".into()] });
        let settings = Settings { impersonation, scopes: vec!["narrow".into()], ..server.settings(token("source")) };
        get_job(&in_that_universe(settings)).await.unwrap();
        let asked = services.last("/v1/projects/-/serviceAccounts/deployer@p.test:generateAccessToken");
        assert_eq!(asked.header("authorization"), "Bearer source");
        assert_eq!(asked.body["delegates"], json!(["projects/-/serviceAccounts/step@p.test"]));
        assert_eq!(asked.body["scope"], json!(["narrow"]));
        assert_eq!(server.last("/jobs/").header("authorization"), "Bearer impersonated");
    });
}

#[test]
fn external_credentials_are_exchanged_for_the_service_accounts_token() {
    let printed = isolated(async |server| {
        let services = token_services().await;
        let credentials = Credentials::External(ExternalCredentials {
            audience: "//pool".into(),
            service_account_email: "deployer@p.test".into(),
            identity_token: Secret::new("identity-secret"),
        });
        get_job(&in_that_universe(server.settings(credentials))).await.unwrap();
        let exchange = services.last("/v1/token").body;
        assert_eq!([&exchange["subject_token"], &exchange["audience"]], ["identity-secret", "//pool"]);
        assert_eq!(services.last("deployer@p.test:generateAccessToken").header("authorization"), "Bearer issued-1");
        assert_eq!(server.last("/jobs/").header("authorization"), "Bearer impersonated");
    });
    assert!(!printed.contains("-secret") && !printed.contains("issued-"), "{printed}");
}

#[test]
fn external_credentials_lapse_with_the_last_token_that_their_identity_token_can_fetch() {
    isolated(async |server| {
        token_services().await;
        // A token lasts 60 minutes, and the next is fetched after 56.
        for (identity_minutes, minutes) in [(5, 60), (55, 60), (57, 116), (120, 172)] {
            let credentials = Credentials::External(ExternalCredentials {
                audience: "//pool".into(),
                service_account_email: "deployer@p.test".into(),
                identity_token: Secret::new(jwt_expiring_in(identity_minutes)),
            });
            assert_eq!(minutes_left(&in_that_universe(server.settings(credentials))).await, Some(minutes));
        }
    });
}

#[test]
fn empty_variables_count_as_unset() {
    isolated(async |server| {
        let services = token_services().await;
        for name in ["AWS_REGION", "AWS_SESSION_TOKEN", "SSL_CERT_DIR", "NO_PROXY"] {
            set_env(name, "");
        }
        for name in ["AWS_DEFAULT_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
            set_env(name, "set");
        }
        // SAFETY: this process runs one test, on one thread.
        unsafe { unset_empty_variables() };
        let file = json!({
            "type": "external_account", "audience": "//pool", "token_url": "https://sts.localhost/v1/token",
            "subject_token_type": "urn:ietf:params:aws:token-type:aws4_request",
            "credential_source": {
                "environment_id": "aws1", "regional_cred_verification_url": "https://sts.{region}.localhost",
            },
        });
        get_job(&server.client(Credentials::Key(Secret::new(file.to_string())))).await.unwrap();
        let signed = services.last("/v1/token").body["subject_token"].to_string();
        assert!(signed.contains("sts.set.localhost") && !signed.contains("security-token"), "{signed}");
    });
}
