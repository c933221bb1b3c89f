//! Whether a channel's receiver can be reached, without sending it anything.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use secrecy::ExposeSecret;
use url::Url;

use crate::model::Channel;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Only the site's front page is asked for: the rest of the URL is a secret, and might set something off.
pub async fn reach(channel: &Channel) -> Result<()> {
    let url = Url::parse(channel.url.expose_secret())?;
    let reached = match url.scheme() {
        "http" | "https" => {
            let client =
                reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
            client
                .head(url.origin().ascii_serialization())
                .send()
                .await
                .map(drop)
                .map_err(|error| anyhow!(error.without_url()))
        }
        scheme => {
            let usual = if scheme == "smtps" {
                465
            } else if url.query().is_some_and(|it| it.contains("tls")) {
                587
            } else {
                25
            };
            let connection =
                tokio::net::TcpStream::connect((url.host_str().unwrap_or_default(), url.port().unwrap_or(usual)));
            tokio::time::timeout(TIMEOUT, connection).await.map_err(Into::into).and_then(|it| Ok(it.map(drop)?))
        }
    };
    reached.context("cannot reach it. See to its `url`, the proxy settings and the firewall")
}
