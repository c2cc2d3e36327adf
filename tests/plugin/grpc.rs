//! A gRPC client small enough to present any certificate, or none.

use std::error::Error;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::Bytes;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

pub struct Credentials {
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

impl Credentials {
    /// A self-signed P-521 CA, as the CLI makes.
    pub fn generate() -> Self {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
        let mut parameters = CertificateParams::new(["localhost".to_owned()]).unwrap();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self { certificate: parameters.self_signed(&key).unwrap(), key }
    }
}

/// What the plugin's first line says.
pub struct Handshake {
    pub network: String,
    pub address: String,
    certificate: Vec<u8>,
}

impl Handshake {
    pub fn parse(line: &str) -> Self {
        let ["1", "6", network, address, "grpc", certificate] = line.trim().split('|').collect::<Vec<_>>()[..] else {
            panic!("not a handshake: {line}");
        };
        let certificate = STANDARD_NO_PAD.decode(certificate).unwrap();
        Self { network: network.to_owned(), address: address.to_owned(), certificate }
    }

    /// Calls `method` with an empty request on a new connection, and returns the answer's message.
    pub async fn call(&self, credentials: Option<&Credentials>, method: &str) -> Result<Bytes, Box<dyn Error>> {
        let tls = self.client_config(credentials);
        match self.network.as_str() {
            "unix" => exchange(UnixStream::connect(&self.address).await.unwrap(), tls, method).await,
            _ => exchange(TcpStream::connect(&self.address).await.unwrap(), tls, method).await,
        }
    }

    fn client_config(&self, credentials: Option<&Credentials>) -> ClientConfig {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone().into()).unwrap();
        let builder = ClientConfig::builder_with_provider(crypto.clone()).with_safe_default_protocol_versions();
        let builder = builder.unwrap().with_root_certificates(roots);
        let Some(Credentials { certificate, key }) = credentials else { return builder.with_no_client_auth() };
        // Unlike `with_client_auth_cert`, this lets the key differ from the certificate's.
        let key = crypto.key_provider.load_private_key(PrivatePkcs8KeyDer::from(key.serialize_der()).into()).unwrap();
        let presented = CertifiedKey::new(vec![certificate.der().clone()], key);
        builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(presented)))
    }
}

async fn exchange(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    tls: ClientConfig,
    method: &str,
) -> Result<Bytes, Box<dyn Error>> {
    const FRAME_HEADER: [u8; 5] = [0; 5];
    let stream = tokio_rustls::TlsConnector::from(Arc::new(tls)).connect("localhost".try_into()?, socket).await?;
    let (client, connection) = h2::client::handshake(stream).await?;
    tokio::spawn(connection);
    let request = http::Request::post(format!("https://localhost/{method}")).header("content-type", "application/grpc");
    let (response, mut sending) = client.ready().await?.send_request(request.body(())?, false)?;
    sending.send_data(Bytes::from_static(&FRAME_HEADER), true)?;

    let (mut body, mut frame) = (response.await?.into_body(), Vec::new());
    while let Some(chunk) = body.data().await.transpose()? {
        body.flow_control().release_capacity(chunk.len())?;
        frame.extend(chunk);
    }
    Ok(Bytes::copy_from_slice(frame.get(FRAME_HEADER.len()..).ok_or("the answer has no message")?))
}
