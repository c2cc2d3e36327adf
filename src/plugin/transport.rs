//! Where the plugin listens: a Unix socket in a private directory, or loopback TCP.

use std::io;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_stream::wrappers::TcpListenerStream;
use tonic::transport::server::Connected;

/// Set to `tcp` to listen as on Windows.
pub const TRANSPORT_VARIABLE: &str = "DATAFLOW_PLUGIN_TRANSPORT";

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub struct Listener {
    /// The network and the address, as the handshake line gives them.
    pub endpoint: String,
    sockets: BoxStream<'static, io::Result<Box<dyn Socket>>>,
    /// Removed, with the socket file, when the listener is dropped.
    _directory: Option<TempDir>,
}

impl Listener {
    pub async fn bind() -> io::Result<Self> {
        #[cfg(unix)]
        if std::env::var(TRANSPORT_VARIABLE).as_deref() != Ok("tcp") {
            return Self::unix();
        }
        Self::tcp().await
    }

    #[cfg(unix)]
    fn unix() -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        use tokio_stream::wrappers::UnixListenerStream;

        let owner_only = std::fs::Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("plugin").permissions(owner_only).tempdir()?;
        let path = directory.path().join("rpc");
        let sockets = UnixListenerStream::new(tokio::net::UnixListener::bind(&path)?);
        Ok(Self {
            endpoint: format!("unix|{}", path.display()),
            sockets: sockets.map_ok(|socket| Box::new(socket) as Box<dyn Socket>).boxed(),
            _directory: Some(directory),
        })
    }

    async fn tcp() -> io::Result<Self> {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let endpoint = format!("tcp|{}", listener.local_addr()?);
        let sockets = TcpListenerStream::new(listener).map(|accepted| {
            let socket = accepted?;
            // Nagle's algorithm would hold back each small answer, and more than double the time of a plan.
            socket.set_nodelay(true)?;
            Ok(Box::new(socket) as Box<dyn Socket>)
        });
        Ok(Self { endpoint, sockets: sockets.boxed(), _directory: None })
    }

    /// The connections that pass the TLS handshake. Handshakes overlap, so that a silent client holds up nobody.
    pub fn authenticated(&mut self, tls: TlsAcceptor) -> impl Stream<Item = io::Result<Connection>> {
        let handshakes = self.sockets.by_ref().map_ok(move |socket| tls.accept(socket));
        handshakes
            .try_buffer_unordered(usize::MAX)
            .map_ok(Connection)
            .inspect_err(|error| tracing::warn!(%error, "refused a connection"))
            .filter(|connection| std::future::ready(connection.is_ok()))
    }
}

/// Exists to implement [`Connected`], which tonic asks of a stream.
pub struct Connection(TlsStream<Box<dyn Socket>>);

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
