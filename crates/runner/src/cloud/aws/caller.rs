//! Signed calls to AWS, with the credentials that a workspace's environment leads to.

use std::collections::HashMap;
use std::time::Duration;

use anchorwatch_core::model::text::sha256;
use anyhow::{Context as _, Result, anyhow, ensure};
use bytes::Bytes;
use reqsign::aws::{DefaultCredentialProvider, RequestSigner};
use reqsign::{Context, Error, FileRead, HttpSend, Signer, StaticEnv};
use serde_json::Value as Json;

use crate::host;

/// As AWS names them in an answer, and in the environment.
pub const CREDENTIAL_FIELDS: [(&str, &str); 3] = [
    ("AccessKeyId", "AWS_ACCESS_KEY_ID"),
    ("SecretAccessKey", "AWS_SECRET_ACCESS_KEY"),
    ("SessionToken", "AWS_SESSION_TOKEN"),
];
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Caller {
    /// The workspace's, with its credentials.
    pub env: HashMap<String, String>,
    region: String,
    outside: Outside,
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
    pub fn new(region: Option<&str>, env: HashMap<String, String>) -> Result<Self> {
        let region = region.or_else(|| env.get("AWS_REGION").or(env.get("AWS_DEFAULT_REGION")).map(String::as_str));
        let region = region.filter(|region| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
        let region = region.context("the region is not known. Set AWS_REGION")?.to_owned();
        let mut client = host::http_client_builder(TIMEOUT);
        if let Some(bundle) = env.get("AWS_CA_BUNDLE").filter(|path| !path.is_empty()) {
            let pem = std::fs::read(bundle).with_context(|| format!("cannot read the CA bundle {bundle}"))?;
            client = client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        let client = client.build()?;
        Ok(Self { env, region, outside: Outside(client) })
    }

    /// Without a closing slash.
    pub fn endpoint(&self, service: &str) -> String {
        let own = self.env.get(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        let domain = if self.region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let configured = own.or(self.env.get("AWS_ENDPOINT_URL")).map(|url| url.trim_end_matches('/').to_owned());
        configured.unwrap_or_else(|| format!("https://{service}.{}.{domain}", self.region))
    }

    pub async fn send(
        &self,
        service: &str,
        request: http::request::Builder,
        body: String,
    ) -> Result<http::Response<Bytes>> {
        let env = StaticEnv { home_dir: self.env.get("HOME").map(Into::into), envs: self.env.clone() };
        let context =
            Context::new().with_file_read(self.outside.clone()).with_http_send(self.outside.clone()).with_env(env);
        let signer = Signer::new(context, DefaultCredentialProvider::new(), RequestSigner::new(service, &self.region));
        let (mut head, ()) = request.header("x-amz-content-sha256", sha256(&body)).body(())?.into_parts();
        signer
            .sign(&mut head, None)
            .await
            .map_err(|_| anyhow!("the workspace's environment leads to no AWS credentials"))?;
        Ok(self.outside.http_send(http::Request::from_parts(head, body.into())).await?)
    }

    /// For the services that speak JSON. Returns whether it succeeded, and the answer.
    pub async fn call(&self, service: &str, (version, target): (&str, &str), request: &Json) -> Result<(bool, Json)> {
        let head = http::Request::post(self.endpoint(service) + "/").header("x-amz-target", target);
        let head = head.header("content-type", format!("application/x-amz-json-{version}"));
        let response = self.send(service, head, request.to_string()).await?;
        Ok((response.status().is_success(), serde_json::from_slice(response.body()).unwrap_or_default()))
    }

    pub async fn assume_role(&mut self, arn: &str, external_id: Option<&str>) -> Result<()> {
        let (head, form) = self.sts_request("AssumeRole", arn, external_id.map(|id| ("ExternalId", id)))?;
        let response = self.send("sts", head, form).await?;
        self.take_credentials(&response)
    }

    /// The token stands in for a signature.
    pub async fn assume_role_with_web_identity(&mut self, arn: &str, token: &str) -> Result<()> {
        let (head, form) = self.sts_request("AssumeRoleWithWebIdentity", arn, Some(("WebIdentityToken", token)))?;
        let response = self.outside.http_send(head.body(form.into())?).await?;
        self.take_credentials(&response)
    }

    fn sts_request(
        &self,
        action: &str,
        arn: &str,
        more: Option<(&str, &str)>,
    ) -> Result<(http::request::Builder, String)> {
        let fields =
            [("Action", action), ("Version", "2011-06-15"), ("RoleArn", arn), ("RoleSessionName", "anchorwatch")];
        let form = serde_urlencoded::to_string(Vec::from_iter(fields.into_iter().chain(more)))?;
        let head = http::Request::post(self.endpoint("sts") + "/");
        Ok((head.header("content-type", "application/x-www-form-urlencoded"), form))
    }

    fn take_credentials(&mut self, response: &http::Response<Bytes>) -> Result<()> {
        ensure!(response.status().is_success(), "AssumeRole was answered with {}", response.status());
        let answer = String::from_utf8_lossy(response.body());
        for (element, variable) in CREDENTIAL_FIELDS {
            let text = answer.split_once(&format!("<{element}>")).and_then(|(_, rest)| rest.split('<').next());
            self.env.insert(variable.into(), text.context("AssumeRole gave no credentials")?.into());
        }
        Ok(())
    }
}
