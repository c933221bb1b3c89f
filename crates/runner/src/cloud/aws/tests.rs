//! Whom our calls run as. A stand-in on loopback plays STS, a container's agent and the service that is called.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{Caller, Surroundings};
use crate::process::{Limits, ProcessGroup};
use crate::terraform::Environment;

const CONFIG: &str = r#"
[profile only-a-region]
region = eu-north-1

[profile process] # with a comment
  credential_process = sh "./print keys" ; and another
  s3 =
    credential_process = false

[profile from-process]
role_arn = one
source_profile = process
[profile twice]
role_arn = two
source_profile = from-process
[profile own-source]
role_arn = one
source_profile = own-source
[profile from-environment]
role_arn = one
credential_source = Environment
[profile from-container]
role_arn = one
credential_source = EcsContainer
[profile web]
role_arn = one
web_identity_token_file = token
[profile guarded]
role_arn = guarded
external_id = agreed
source_profile = keys

[profile failing]
credential_process = echo PLANTED; echo PLANTED >&2; exit 3
[profile babbling]
credential_process = echo PLANTED
[profile refused]
role_arn = guarded
source_profile = keys
[profile lost-source]
role_arn = one
source_profile = misspelt
[profile empty-source]
role_arn = one
source_profile = only-a-region
[profile circle]
role_arn = one
source_profile = circle
[profile two-sources]
role_arn = one
source_profile = keys
credential_source = Environment
[profile no-role]
credential_source = EcsContainer
[profile odd-source]
role_arn = one
credential_source = Laptop
[profile from-instance]
role_arn = one
credential_source = Ec2InstanceMetadata
[profile half]
aws_access_key_id = half
[profile signed-out]
sso_start_url = https://sso.test
sso_region = eu-west-1
sso_account_id = 123456789012
sso_role_name = reader
"#;
const CREDENTIALS: &str = "[keys]\naws_access_key_id = file\naws_secret_access_key = test\n\
                           [own-source]\naws_access_key_id=own\naws_secret_access_key=test\n";
const PRINT_KEYS: &str = r#"echo >>runs
echo "{\"Version\": 1, \"AccessKeyId\": \"process$WHO\", \"SecretAccessKey\": \"test\", \"Expiration\": \"$(cat end)\"}""#;

struct Bench {
    home: TempDir,
    workspace: &'static str,
    environment: Environment,
    url: String,
    /// The first line and the body of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Bench {
    async fn new() -> Self {
        #[expect(deprecated, reason = "the product uses the same provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let home = tempfile::tempdir().unwrap();
        let variables = [
            ("HOME", home.path().to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("CHECKPOINT_DISABLE", "1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &url),
            ("AWS_ACCESS_KEY_ID", "environment"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{url}/container")),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        let environment = Environment {
            variables,
            own_names: Default::default(),
            selected_workspace: None,
            data_folder: Default::default(),
        };
        let bench = Self { home, workspace: "app", environment, url, requests: Arc::default() };

        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        fs::create_dir(bench.home.path().join(".aws")).unwrap();
        bench.write(".aws/config", CONFIG);
        bench.write(".aws/credentials", CREDENTIALS);
        bench.write("print keys", PRINT_KEYS);
        bench.write("token", "jwt\n");
        bench.write("ca.crt", &identity.cert.pem());
        bench.let_keys_last(60);

        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let tls = rustls::ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap();
        tokio::spawn(serve(listener, Arc::new(tls).into(), bench.requests.clone()));
        bench
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join(name), text).unwrap();
    }

    fn let_keys_last(&self, minutes: i64) {
        self.write("end", &(Timestamp::now() + SignedDuration::from_mins(minutes)).to_string());
    }

    fn runs_of_the_process(&self) -> usize {
        fs::read(self.home.path().join("runs")).unwrap().len()
    }

    async fn sign_in(&self, settings: &Json) -> Result<Caller> {
        let limits = Limits { deadline: Instant::now() + Duration::from_mins(2), cancel: CancellationToken::new() };
        let group = ProcessGroup::start(limits)?;
        let surroundings = Surroundings {
            workspace: self.workspace,
            environment: &self.environment,
            folder: self.home.path(),
            group: &group,
        };
        Caller::sign_in(settings, Some("eu-west-1"), &surroundings).await
    }

    /// The id of the key that a call is signed with, or the error.
    async fn identity(&self, settings: Json) -> String {
        let call = async { get(&self.sign_in(&settings).await?, "whoami").await };
        call.await.unwrap_or_else(|error| format!("{error:#}"))
    }
}

async fn get(caller: &Caller, path: &str) -> Result<String> {
    let request = http::Request::get(format!("{}/{path}", caller.endpoint("s3")));
    Ok(String::from_utf8(caller.send("s3", request, String::new()).await?.body().to_vec())?)
}

/// It is also a proxy, which answers in place of any host.
async fn serve(listener: TcpListener, tls: TlsAcceptor, requests: Arc<Mutex<Vec<String>>>) {
    while let Ok((mut stream, _)) = listener.accept().await {
        if answer_one(&mut stream, &requests).await.starts_with("CONNECT")
            && let Ok(mut tunnel) = tls.accept(stream).await
        {
            answer_one(&mut tunnel, &requests).await;
        }
    }
}

/// Returns the request's first line.
async fn answer_one(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), requests: &Mutex<Vec<String>>) -> String {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await.unwrap() > 0 {}
    let after = |start: &str, end: char| head.split_once(start).and_then(|(_, rest)| rest.split(end).next());
    let mut body = vec![0; after("content-length: ", '\r').map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await.unwrap();
    let body = String::from_utf8(body).unwrap();

    let line = head.lines().next().unwrap_or_default().to_owned();
    requests.lock().unwrap().push(format!("{line} {body}"));
    let response = if line.starts_with("CONNECT") {
        "HTTP/1.1 200 OK\r\n\r\n".to_owned()
    } else {
        let (status, text) = answer(&line, after("Credential=", '/').unwrap_or_default(), &body);
        format!("HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{text}", text.len())
    };
    stream.write_all(response.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    line
}

/// A role's key is named after whoever took it, so the last key tells the whole chain.
fn answer(line: &str, signer: &str, body: &str) -> (u16, String) {
    let end = Timestamp::now() + SignedDuration::from_hours(1);
    let form: HashMap<String, String> = serde_urlencoded::from_str(body).unwrap();
    match line.split(' ').nth(1) {
        Some("/whoami") => (200, signer.to_owned()),
        Some("/container") => {
            let keys = json!({"AccessKeyId": "container", "SecretAccessKey": "test", "Token": "t", "Expiration": end});
            (200, keys.to_string())
        }
        Some("/") if form["RoleArn"] != "guarded" || form.get("ExternalId").is_some_and(|id| id == "agreed") => {
            assert!(form.contains_key("RoleSessionName"));
            let id = format!("{}-{}", form.get("WebIdentityToken").map_or(signer, String::as_str), form["RoleArn"]);
            let rest = "<SecretAccessKey>test</SecretAccessKey><SessionToken>t</SessionToken>";
            (200, format!("<AccessKeyId>{id}</AccessKeyId>{rest}<Expiration>{end}</Expiration>"))
        }
        _ => (403, "<Code>AccessDenied</Code><Message>PLANTED</Message>".into()),
    }
}

#[tokio::test]
async fn each_kind_of_profile_and_block_leads_to_the_identity_that_terraform_has() {
    let bench = Bench::new().await;
    bench.write("more", "[profile twice]\nrole_arn = three\n");
    let tagged = json!({"role_arn": "two", "session_name": "ci", "tags": {"team": "ops"}, "source_identity": "me"});
    for (settings, identity) in [
        (json!({}), "environment"),
        (json!({"profile": "keys"}), "file"),
        (json!({"profile": "keys", "access_key": "block", "secret_key": "test"}), "block"),
        (json!({"profile": "process"}), "process"),
        (json!({"profile": "twice"}), "process-one-two"),
        (json!({"profile": "twice", "shared_config_files": ["~/.aws/config", "more"]}), "process-one-three"),
        (json!({"profile": "own-source"}), "own-one"),
        (json!({"profile": "from-environment"}), "environment-one"),
        (json!({"profile": "from-container"}), "container-one"),
        (json!({"profile": "only-a-region"}), "container"),
        (json!({"profile": "web"}), "jwt-one"),
        (json!({"profile": "guarded"}), "file-guarded"),
        (json!({"profile": "from-process", "assume_role": {"role_arn": "state"}}), "process-one-state"),
        (json!({"assume_role": [{"role_arn": "one"}, {"role_arn": ""}, tagged]}), "environment-one-two"),
        (json!({"assume_role": null, "role_arn": "guarded", "external_id": "agreed"}), "environment-guarded"),
        (json!({"assume_role_with_web_identity": [{"role_arn": "one", "web_identity_token": "own"}]}), "own-one"),
    ] {
        assert_eq!(bench.identity(settings.clone()).await, identity, "{settings}");
    }
    let parameters = "RoleSessionName=ci&SourceIdentity=me&Tags.member.1.Key=team&Tags.member.1.Value=ops";
    assert!(bench.requests.lock().unwrap().iter().any(|request| request.ends_with(parameters)));
}

#[tokio::test]
async fn the_environments_keys_go_before_its_web_identity_and_that_before_its_profile() {
    let mut bench = Bench::new().await;
    bench.environment.set("AWS_PROFILE", "keys");
    bench.environment.set("AWS_WEB_IDENTITY_TOKEN_FILE", "token");
    bench.environment.set("AWS_ROLE_ARN", "pod");
    for (identity, variable) in
        [("environment", "AWS_ACCESS_KEY_ID"), ("jwt-pod", "AWS_WEB_IDENTITY_TOKEN_FILE"), ("file", "AWS_PROFILE")]
    {
        assert_eq!(bench.identity(json!({})).await, identity);
        bench.environment.remove(variable);
    }
    assert_eq!(bench.identity(json!({})).await, "container");

    bench.environment.set("AWS_PROFILE", "misspelt");
    assert!(bench.identity(json!({})).await.contains("no AWS profile \"misspelt\""));
}

#[tokio::test]
async fn a_profile_that_fails_says_why_and_never_leads_to_other_credentials() {
    let bench = Bench::new().await;
    for (profile, cause) in [
        ("misspelt", "no AWS profile \"misspelt\""),
        ("failing", "exit status: 3"),
        ("babbling", "has to print JSON"),
        ("refused", "STS answered AccessDenied"),
        ("lost-source", "no AWS profile \"misspelt\""),
        ("empty-source", "has no credentials"),
        ("circle", "its own source"),
        ("two-sources", "Remove one"),
        ("no-role", "needs a `role_arn`"),
        ("odd-source", "has to be Environment"),
        ("from-instance", "switched off"),
        ("half", "needs both"),
        ("signed-out", "aws sso login"),
    ] {
        let error = bench.identity(json!({"profile": profile})).await;
        assert!(error.contains(cause) && !error.contains("PLANTED"), "{profile}: {error}");
    }
    let error = bench.identity(json!({"assume_role": [{"role_arn": {"unknown": true}}]})).await;
    assert!(error.contains("`role_arn` is not known"), "{error}");
    assert!(bench.requests.lock().unwrap().iter().all(|request| request.contains("RoleArn=guarded")));
}

#[tokio::test]
async fn credentials_are_kept_for_one_workspace_until_they_near_their_end_or_are_refused() {
    let mut bench = Bench::new().await;
    let settings = json!({"profile": "process"});
    bench.let_keys_last(4);
    bench.sign_in(&settings).await.unwrap();
    bench.let_keys_last(60);
    bench.sign_in(&settings).await.unwrap();
    assert_eq!(bench.runs_of_the_process(), 2);

    bench.environment.set("PWD", "the next check's mirror");
    let caller = bench.sign_in(&settings).await.unwrap();
    assert_eq!(bench.runs_of_the_process(), 2);
    get(&caller, "forbidden").await.unwrap();
    bench.sign_in(&settings).await.unwrap();
    assert_eq!(bench.runs_of_the_process(), 3);

    bench.workspace = "other";
    bench.sign_in(&settings).await.unwrap();
    assert_eq!(bench.runs_of_the_process(), 4);
    bench.environment.set("WHO", "-else");
    assert_eq!(bench.identity(settings).await, "process-else");
}

#[tokio::test]
async fn calls_go_through_the_workspaces_proxy_and_trust_its_certificates() {
    let mut bench = Bench::new().await;
    // With the dot, it is not among the hosts that are always reached without a proxy.
    bench.environment.set("AWS_ENDPOINT_URL", "https://localhost.:9");
    bench.environment.set("HTTPS_PROXY", bench.url.clone());
    let error = bench.identity(json!({})).await;
    assert!(error.contains("certificate"), "{error}");

    assert_eq!(bench.identity(json!({"custom_ca_bundle": "ca.crt"})).await, "environment");
    for variable in ["SSL_CERT_FILE", "AWS_CA_BUNDLE"] {
        bench.environment.set(variable, bench.home.path().join("ca.crt"));
        assert_eq!(bench.identity(json!({"role_arn": variable})).await, format!("environment-{variable}"));
        bench.environment.remove(variable);
    }
}
