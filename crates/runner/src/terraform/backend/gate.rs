//! A proxy on loopback that lets the tool list a cloud's storage and ask for one object there, and nothing more.
//!
//! It opens the TLS of the storage's host alone, with a certificate that only that one process trusts. Connections to
//! other hosts, which sign the tool in, pass through unread.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HOST};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::terraform::environment::Environment;

/// Where Go looks for certificates unless `SSL_CERT_DIR` is set.
const SYSTEM_CERTIFICATES: &str = "/etc/ssl/certs:/etc/pki/tls/certs";
/// A cloud machine's own credentials come from this address, which no proxy could reach for it.
const METADATA_ADDRESS: &str = "169.254.169.254";
const TUNNEL_IS_OPEN: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";
const MAX_HEAD_BYTES: u64 = 16 << 10;

/// The gate closes when this is dropped.
pub struct Gate {
    url: String,
    server: Arc<GateServer>,
    state_exists: mpsc::Receiver<bool>,
    /// The folders of the certificates that the tool would trust without the gate.
    other_certificates: String,
    _listening: JoinSet<()>,
}

/// Serves the tool's connections.
struct GateServer {
    client: reqwest::Client,
    users_proxy: Matcher,
    /// Signs the certificates that the gate shows for the storage's host.
    authority: CertifiedIssuer<'static, KeyPair>,
    /// An endpoint that the user has set. It may lie on loopback, for which Go uses no proxy, so we take its place.
    endpoint: Option<Url>,
    state_exists: mpsc::Sender<bool>,
}

impl Gate {
    pub async fn open(environment: &Environment, endpoint: Option<&str>) -> Result<Self> {
        let proxy = environment.proxy_setting("HTTPS_PROXY").unwrap_or_default();
        let (sender, receiver) = mpsc::channel(1);
        let server = Arc::new(GateServer {
            client: environment.http_client()?.build()?,
            users_proxy: Matcher::builder().https(proxy.to_owned()).no(environment.unproxied_hosts()).build(),
            authority: new_certificate_authority()?,
            endpoint: endpoint.map(Url::parse).transpose().context("its endpoint is not a URL")?,
            state_exists: sender,
        });

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut listening = JoinSet::new();
        listening.spawn(server.clone().listen(listener));
        let other_certificates = environment.get("SSL_CERT_DIR").unwrap_or(SYSTEM_CERTIFICATES).to_owned();
        Ok(Self { url, server, state_exists: receiver, other_certificates, _listening: listening })
    }

    /// The URL to give the tool instead of the user's endpoint, if there is one.
    pub fn url_in_place_of_endpoint(&self) -> Option<String> {
        self.server.endpoint.as_ref().map(|endpoint| format!("{}{}", self.url, endpoint.path()))
    }

    /// Leads the command's HTTPS through the gate. The certificate that it has to trust is put in `folder`.
    pub fn intercept(&self, command: &mut Command, folder: &Path) -> Result<()> {
        let certificates = folder.join("anchorwatch-certificates");
        std::fs::create_dir(&certificates)?;
        std::fs::write(certificates.join("gate.pem"), self.server.authority.pem())?;
        command.env("SSL_CERT_DIR", format!("{}:{}", certificates.display(), self.other_certificates));
        command.env("HTTPS_PROXY", &self.url).env("https_proxy", &self.url);
        // The user's exceptions could let the storage's host go around the gate.
        command.env("NO_PROXY", METADATA_ADDRESS).env("no_proxy", METADATA_ADDRESS);
        Ok(())
    }

    /// Waits until the tool has asked for the state, and returns whether the storage has it.
    pub async fn state_exists(&mut self) -> bool {
        self.state_exists.recv().await.unwrap_or(false)
    }
}

impl GateServer {
    async fn listen(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let server = self.clone();
            connections.spawn(async move {
                // If a connection breaks, the tool reports it.
                let _ = server.serve(BufReader::new(stream)).await;
            });
        }
    }

    async fn serve(&self, mut stream: BufReader<TcpStream>) -> Result<()> {
        let asks_for_tunnel = stream.fill_buf().await?.starts_with(b"CONNECT ");
        if !asks_for_tunnel {
            let endpoint = self.endpoint.as_ref().context("there is no endpoint")?;
            return self.serve_storage(stream, &endpoint.origin().ascii_serialization()).await;
        }

        // The line reads `CONNECT host:port HTTP/1.1`.
        let first_line = read_head(&mut stream).await?;
        let address = first_line.split(' ').nth(1).unwrap_or_default();
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        if is_storage_host(host) {
            stream.write_all(TUNNEL_IS_OPEN).await?;
            let decrypted = self.acceptor_for(host)?.accept(stream).await?;
            return self.serve_storage(decrypted, &format!("https://{address}")).await;
        }

        let mut far_end = self.connect(address).await?;
        stream.write_all(TUNNEL_IS_OPEN).await?;
        tokio::io::copy_bidirectional(&mut stream, &mut far_end).await?;
        Ok(())
    }

    /// Accepts TLS as that host.
    fn acceptor_for(&self, host: &str) -> Result<TlsAcceptor> {
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new([host.to_owned()])?.signed_by(&key, &self.authority)?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let crypto = CryptoProvider::get_default().context("TLS is not set up")?.clone();
        let config = ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        Ok(Arc::new(config).into())
    }

    /// Opens a connection as the tool itself would have: through the user's proxy, if that applies.
    async fn connect(&self, address: &str) -> Result<BufReader<TcpStream>> {
        let Some(proxy) = self.users_proxy.intercept(&format!("https://{address}").parse::<Uri>()?) else {
            return Ok(BufReader::new(TcpStream::connect(address).await?));
        };
        let host = proxy.uri().host().unwrap_or_default();
        let port = proxy.uri().port_u16().unwrap_or(80);
        let mut stream = BufReader::new(TcpStream::connect((host, port)).await?);

        let login = match proxy.basic_auth().and_then(|login| login.to_str().ok()) {
            Some(login) => format!("Proxy-Authorization: {login}\r\n"),
            None => String::new(),
        };
        stream.write_all(format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n{login}\r\n").as_bytes()).await?;
        let status_line = read_head(&mut stream).await?;
        ensure!(status_line.split(' ').nth(1) == Some("200"), "the proxy refused");
        Ok(stream)
    }

    async fn serve_storage(&self, stream: impl AsyncRead + AsyncWrite + Unpin, origin: &str) -> Result<()> {
        let answer = |request| async move {
            let response = self.pass_on(request, origin).await;
            Ok::<_, Infallible>(response.unwrap_or_else(|error| refusal(format!("{error:#}"))))
        };
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)).await?)
    }

    /// Passes a request on to the storage if it only reads. The first object that the tool asks for is the state.
    async fn pass_on(&self, request: Request<Incoming>, origin: &str) -> Result<Response<String>> {
        let (mut head, _) = request.into_parts();
        ensure!(head.method == Method::GET || head.method == Method::HEAD, "a drift check writes nothing");
        head.headers.remove(HOST);
        head.headers.remove(ACCEPT_ENCODING);
        let request = self.client.request(head.method, format!("{origin}{}", head.uri)).headers(head.headers);
        let response = request.send().await.map_err(reqwest::Error::without_url)?;

        let status = response.status();
        if !is_listing(&head.uri) && (status.is_success() || status == StatusCode::NOT_FOUND) {
            self.state_exists.send(status.is_success()).await?;
            // The tool is about to be stopped, and must not act on the answer.
            return std::future::pending().await;
        }

        let mut answer = Response::builder().status(status);
        if let Some(kind) = response.headers().get(CONTENT_TYPE) {
            answer = answer.header(CONTENT_TYPE, kind);
        }
        Ok(answer.body(String::from_utf8(response.bytes().await?.into())?)?)
    }
}

fn new_certificate_authority() -> Result<CertifiedIssuer<'static, KeyPair>> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "anchorwatch");
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

/// Whether the host is Google Cloud Storage or Azure Blob Storage.
fn is_storage_host(host: &str) -> bool {
    host == "storage.googleapis.com" || host.contains(".blob.")
}

/// Whether a request lists the objects of a Google bucket or of an Azure container.
fn is_listing(uri: &Uri) -> bool {
    uri.path().ends_with("/o") || uri.query().is_some_and(|query| query.contains("comp=list"))
}

fn refusal(reason: String) -> Response<String> {
    let mut response = Response::new(reason);
    *response.status_mut() = StatusCode::FORBIDDEN;
    response
}

/// Reads the head of an HTTP message up to the empty line, and returns its first line.
async fn read_head(stream: &mut BufReader<TcpStream>) -> Result<String> {
    let mut lines = stream.take(MAX_HEAD_BYTES).lines();
    let first = lines.next_line().await?.context("the connection ended")?;
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    Ok(first)
}
