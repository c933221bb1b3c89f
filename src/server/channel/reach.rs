//! Whether a channel's receiver can be reached, without sending it anything.

use std::time::Duration;

use anchorwatch_runner::host;
use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use url::Url;

use super::Channel;

const TIMEOUT: Duration = Duration::from_secs(10);

pub async fn reach(channel: &Channel) -> Result<()> {
    let url = Url::parse(channel.url.expose_secret())?;
    let reached = if url.scheme().starts_with("http") { reach_site(&url).await } else { reach_mail_server(&url).await };
    reached.context("cannot reach it. See to its `url`, the proxy settings and the firewall")
}

/// Only the front page is asked for: the rest of the URL is a secret, and might set something off.
async fn reach_site(url: &Url) -> Result<()> {
    let request = host::http_client(TIMEOUT)?.head(url.origin().ascii_serialization());
    Ok(request.send().await.map(drop).map_err(reqwest::Error::without_url)?)
}

async fn reach_mail_server(url: &Url) -> Result<()> {
    let usual_port = match url.scheme() {
        "smtps" => 465,
        _ if url.query().is_some_and(|it| it.contains("tls")) => 587,
        _ => 25,
    };
    let connection = TcpStream::connect((url.host_str().unwrap_or_default(), url.port().unwrap_or(usual_port)));
    Ok(tokio::time::timeout(TIMEOUT, connection).await?.map(drop)?)
}
