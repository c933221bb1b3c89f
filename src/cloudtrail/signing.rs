//! Signed calls, with the credentials that a workspace's environment leads to.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use reqsign::aws::{Credential, DefaultCredentialProvider, RequestSigner};
use reqsign::{Context, Error, FileRead, HttpSend, Signer, StaticEnv};
use serde_json::Value as Json;

use crate::model::sha256;

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Caller {
    url: String,
    outside: Outside,
    signer: Signer<Credential>,
}

/// The files and the network, as the credential chain needs them.
#[derive(Clone, Debug)]
struct Outside(reqwest::Client);

impl FileRead for Outside {
    async fn file_read(&self, path: &str) -> reqsign::Result<Vec<u8>> {
        Ok(tokio::fs::read(path).await?)
    }
}

impl HttpSend for Outside {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign::Result<http::Response<Bytes>> {
        let exchange = async {
            let response = self.0.execute(request.try_into()?).await?;
            let status = response.status();
            let mut answer = http::Response::new(response.bytes().await?);
            *answer.status_mut() = status;
            Ok(answer)
        };
        exchange.await.map_err(|error: reqwest::Error| Error::unexpected(format!("{:#}", anyhow!(error.without_url()))))
    }
}

impl Caller {
    pub fn new(url: String, region: &str, envs: HashMap<String, String>) -> Result<Self> {
        let outside =
            Outside(reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?);
        let env = StaticEnv { home_dir: envs.get("HOME").map(Into::into), envs };
        let context = Context::new().with_file_read(outside.clone()).with_http_send(outside.clone()).with_env(env);
        Ok(Self {
            url,
            outside,
            signer: Signer::new(context, DefaultCredentialProvider::new(), RequestSigner::new("cloudtrail", region)),
        })
    }

    /// Whether it succeeded, and the answer.
    pub async fn call(&self, target: &str, request: &Json) -> Result<(bool, Json)> {
        let body = request.to_string();
        let request = http::Request::post(&self.url).header("content-type", "application/x-amz-json-1.1");
        let (mut head, ()) =
            request.header("x-amz-target", target).header("x-amz-content-sha256", sha256(&body)).body(())?.into_parts();
        self.signer
            .sign(&mut head, None)
            .await
            .map_err(|_| anyhow!("the workspace's environment leads to no AWS credentials"))?;
        let response = self.outside.http_send(http::Request::from_parts(head, body.into())).await?;
        Ok((response.status().is_success(), serde_json::from_slice(response.body()).unwrap_or_default()))
    }
}
