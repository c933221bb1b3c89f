//! Signs as Standard Webhooks describes, for alerts and for the orders of pipelines.

use anchorwatch_core::model::workspace::Secret;
use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use standardwebhooks::Webhook;

pub fn check_secret(secret: &Secret) -> Result<()> {
    ensure!(
        Webhook::new(secret.expose_secret()).is_ok(),
        "the secret is not in base64. Make one with `echo whsec_$(openssl rand -base64 32)`"
    );
    Ok(())
}

/// Without a secret, they give only the id and the time.
pub fn headers(secret: Option<&Secret>, id: &str, now: Timestamp, body: &str) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert("webhook-id", id.parse()?);
    headers.insert("webhook-timestamp", now.as_second().into());
    if let Some(secret) = secret {
        let signer = Webhook::new(secret.expose_secret());
        let signature = signer.and_then(|signer| signer.sign(id, now.as_second(), body.as_bytes()));
        headers.insert("webhook-signature", signature.map_err(|_| anyhow!("the secret cannot sign it"))?.parse()?);
    }
    Ok(headers)
}
