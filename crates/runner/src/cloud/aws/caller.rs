//! Signed calls to AWS, with the credentials that a workspace's environment leads to.

use std::collections::HashMap;
use std::time::Duration;

use anchorwatch_core::model::text::sha256;
use anyhow::{Context as _, Result, anyhow, ensure};
use bytes::Bytes;
use reqsign::aws::{DefaultCredentialProvider, RequestSigner};
use reqsign::{Context, Error, FileRead, HttpSend, Signer, StaticEnv};
use serde_json::Value as Json;

use super::credentials;
use crate::host;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Calls AWS in one region, as one identity.
pub struct Caller {
    /// The workspace's environment, with its credentials.
    env: HashMap<String, String>,
    region: String,
    io: SignerIo,
}

/// An operation of one of the services that speak JSON.
pub struct JsonOperation {
    pub service: &'static str,
    /// The version of AWS's JSON protocol that the service speaks.
    pub json_version: &'static str,
    /// The operation's name in the `x-amz-target` header.
    pub target: &'static str,
}

pub struct JsonAnswer {
    pub is_success: bool,
    /// This is null if the answer was not JSON.
    pub body: Json,
}

/// Gives the signer's credential chain access to files and to the network.
#[derive(Clone, Debug)]
struct SignerIo(reqwest::Client);

impl FileRead for SignerIo {
    async fn file_read(&self, path: &str) -> reqsign::Result<Vec<u8>> {
        Ok(tokio::fs::read(path).await?)
    }
}

impl HttpSend for SignerIo {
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
    /// Without a `region`, the environment has to name one.
    pub fn new(region: Option<&str>, env: HashMap<String, String>) -> Result<Self> {
        let region = region.or_else(|| env.get("AWS_REGION").or(env.get("AWS_DEFAULT_REGION")).map(String::as_str));
        // The region becomes a part of a host's name.
        let region = region.filter(|region| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
        let region = region.context("the region is not known. Set AWS_REGION")?.to_owned();

        let mut client = host::http_client_builder(TIMEOUT);
        if let Some(bundle) = env.get("AWS_CA_BUNDLE").filter(|path| !path.is_empty()) {
            let pem = std::fs::read(bundle).with_context(|| format!("cannot read the CA bundle {bundle}"))?;
            client = client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        Ok(Self { env, region, io: SignerIo(client.build()?) })
    }

    /// The service's URL, without a closing slash.
    pub fn endpoint(&self, service: &str) -> String {
        let for_service = self.env.get(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        if let Some(url) = for_service.or(self.env.get("AWS_ENDPOINT_URL")) {
            return url.trim_end_matches('/').to_owned();
        }
        let domain = if self.region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        format!("https://{service}.{}.{domain}", self.region)
    }

    /// Signs a request and sends it.
    pub async fn send(
        &self,
        service: &str,
        request: http::request::Builder,
        body: String,
    ) -> Result<http::Response<Bytes>> {
        let env = StaticEnv { home_dir: self.env.get("HOME").map(Into::into), envs: self.env.clone() };
        let context = Context::new().with_file_read(self.io.clone()).with_http_send(self.io.clone()).with_env(env);
        let signer = Signer::new(context, DefaultCredentialProvider::new(), RequestSigner::new(service, &self.region));

        let (mut head, ()) = request.header("x-amz-content-sha256", sha256(&body)).body(())?.into_parts();
        signer
            .sign(&mut head, None)
            .await
            .map_err(|_| anyhow!("the workspace's environment leads to no AWS credentials"))?;
        Ok(self.io.http_send(http::Request::from_parts(head, body.into())).await?)
    }

    pub async fn call(&self, operation: &JsonOperation, request: &Json) -> Result<JsonAnswer> {
        let head = http::Request::post(self.endpoint(operation.service) + "/")
            .header("x-amz-target", operation.target)
            .header("content-type", format!("application/x-amz-json-{}", operation.json_version));
        let response = self.send(operation.service, head, request.to_string()).await?;
        Ok(JsonAnswer {
            is_success: response.status().is_success(),
            body: serde_json::from_slice(response.body()).unwrap_or_default(),
        })
    }

    /// Makes the calls that follow as that role.
    pub async fn assume_role(&mut self, arn: &str, external_id: Option<&str>) -> Result<()> {
        let mut form = assume_role_form("AssumeRole", arn);
        if let Some(id) = external_id {
            form.push(("ExternalId", id));
        }
        let response = self.send("sts", self.sts_request(), serde_urlencoded::to_string(form)?).await?;
        self.take_credentials(&response)
    }

    /// Makes the calls that follow as that role. The request is not signed, since the token proves who asks.
    pub async fn assume_role_with_web_identity(&mut self, arn: &str, token: &str) -> Result<()> {
        let mut form = assume_role_form("AssumeRoleWithWebIdentity", arn);
        form.push(("WebIdentityToken", token));
        let request = self.sts_request().body(serde_urlencoded::to_string(form)?.into())?;
        let response = self.io.http_send(request).await?;
        self.take_credentials(&response)
    }

    fn sts_request(&self) -> http::request::Builder {
        http::Request::post(self.endpoint("sts") + "/").header("content-type", "application/x-www-form-urlencoded")
    }

    /// Replaces our credentials with those in the XML that STS answered.
    fn take_credentials(&mut self, response: &http::Response<Bytes>) -> Result<()> {
        ensure!(response.status().is_success(), "AssumeRole was answered with {}", response.status());
        let answer = String::from_utf8_lossy(response.body());
        for part in credentials::PARTS {
            let text = text_of_element(&answer, part.field).context("AssumeRole gave no credentials")?;
            self.env.insert(part.variable.into(), text.into());
        }
        Ok(())
    }
}

fn assume_role_form<'a>(action: &'a str, arn: &'a str) -> Vec<(&'a str, &'a str)> {
    vec![("Action", action), ("Version", "2011-06-15"), ("RoleArn", arn), ("RoleSessionName", "anchorwatch")]
}

fn text_of_element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    rest.split('<').next()
}
