//! OpenID Connect: the code flow with PKCE. The provider is looked up at each sign-in, so its keys can rotate.

use std::collections::BTreeSet;
use std::time::Duration;

use anchorwatch_runner::host;
use anyhow::{Context, Result, ensure};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::cookie::SIGN_IN;
use super::sign_in::{self, Fields};
use crate::server::access::{Credential, Oidc};
use crate::server::web::problem::Problem;
use crate::server::web::{App, Site, pages};

const TIMEOUT: Duration = Duration::from_secs(15);
const NO_ROLE: &str = "None of your groups has a role here. Ask whoever runs this service.";

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// Kept in the browser's cookie.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    state: String,
    code: Option<String>,
}

fn settings(site: &Site) -> Result<&Oidc, Problem> {
    site.access.oidc.as_ref().ok_or_else(|| Problem::not_found("identity provider in the configuration"))
}

/// The provider's own words could hold a token, so only the log gets the outermost cause.
fn failed(site: &Site, status: StatusCode, next: &str, error: &anyhow::Error) -> Response {
    tracing::warn!(
        error = error.chain().take(2).map(ToString::to_string).collect::<Vec<_>>().join(": "),
        "sign-in failed"
    );
    (status, pages::sign_in(site, next, Some(&format!("Sign-in failed: {error}.")))).into_response()
}

pub async fn start(State(app): State<App>, Query(Fields { next, .. }): Query<Fields>) -> Result<Response, Problem> {
    let oidc = settings(&app.site)?;
    let client = match discover(&app.site, oidc).await {
        Ok(client) => client,
        Err(error) => return Ok(failed(&app.site, StatusCode::BAD_GATEWAY, &next, &error)),
    };
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let request =
        client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
    let (url, state, nonce) =
        request.add_scopes(oidc.scopes.iter().cloned().map(Scope::new)).set_pkce_challenge(challenge).url();
    let attempt = serde_json::to_vec(&Attempt { state: state.into_secret(), nonce, verifier, next });
    let cookie = SIGN_IN.set(&app.site, &BASE64_URL_SAFE_NO_PAD.encode(attempt.map_err(anyhow::Error::from)?));
    Ok(([cookie], Redirect::to(url.as_str())).into_response())
}

pub async fn finish(
    State(app): State<App>,
    headers: HeaderMap,
    Query(answer): Query<Answer>,
) -> Result<Response, Problem> {
    let oidc = settings(&app.site)?;
    let attempt = SIGN_IN.read(&headers).and_then(decode::<Attempt>).filter(|attempt| attempt.state == answer.state);
    let next = attempt.as_ref().map(|attempt| attempt.next.clone()).unwrap_or_default();
    match redeem(&app.site, oidc, attempt, answer).await {
        Ok(credential) => sign_in::begin(&app, &headers, credential, &next, NO_ROLE).await,
        Err(error) => Ok(failed(&app.site, StatusCode::FORBIDDEN, &next, &error)),
    }
}

async fn redeem(site: &Site, oidc: &Oidc, attempt: Option<Attempt>, answer: Answer) -> Result<Credential> {
    let attempt = attempt.context("it took too long, or began in another browser or under another address")?;
    let code = AuthorizationCode::new(answer.code.context("the identity provider refused it")?);
    let client = discover(site, oidc).await?;
    let request = client.exchange_code(code)?.set_pkce_verifier(attempt.verifier);
    let tokens = request.request_async(&send).await.context("the identity provider did not take the code")?;
    let id_token = tokens.id_token().context("the identity provider sent no ID token")?;
    id_token.claims(&client.id_token_verifier(), &attempt.nonce).context("the ID token is not valid")?;
    let mut claims: Json =
        id_token.to_string().split('.').nth(1).and_then(decode).context("the ID token is not valid")?;
    if let Some(url) = client.user_info_url().filter(|_| groups(oidc, &claims).is_none()) {
        let request = host::http_client(TIMEOUT)?.get(url.as_str()).bearer_auth(tokens.access_token().secret());
        let fetch =
            async { anyhow::Ok(serde_json::from_slice(&request.send().await?.error_for_status()?.bytes().await?)?) };
        let more: Json = fetch.await.context("the identity provider did not tell who you are")?;
        ensure!(more["sub"] == claims["sub"], "the identity provider described someone else");
        claims.as_object_mut().into_iter().zip(more.as_object()).for_each(|(all, more)| all.extend(more.clone()));
    }
    let name = ["email", "preferred_username", "sub"].iter().find_map(|claim| claims[claim].as_str());
    let groups = groups(oidc, &claims).unwrap_or_default();
    Ok(Credential::Oidc { issuer: oidc.issuer.clone(), name: name.unwrap_or_default().to_owned(), groups })
}

/// The claim's name may be a path, as `realm_access.roles` is.
fn groups(oidc: &Oidc, claims: &Json) -> Option<BTreeSet<String>> {
    let name = &oidc.groups_claim;
    match claims.get(name).or_else(|| claims.pointer(&format!("/{}", name.replace('.', "/"))))? {
        Json::String(only) => Some([only.clone()].into()),
        all => Some(all.as_array()?.iter().filter_map(Json::as_str).map(Into::into).collect()),
    }
}

fn decode<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
}

async fn discover(site: &Site, oidc: &Oidc) -> Result<Client> {
    let provider = CoreProviderMetadata::discover_async(IssuerUrl::new(oidc.issuer.clone())?, &send).await;
    let provider = provider.context("the identity provider cannot be reached, or `issuer` is not its exact name")?;
    let secret = oidc.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose_secret().into()));
    let back = site.public_url.as_ref().context("public_url is not set")?.join(&site.path("/sign-in/callback"))?;
    Ok(CoreClient::from_provider_metadata(provider, ClientId::new(oidc.client_id.clone()), secret)
        .set_redirect_uri(RedirectUrl::from_url(back)))
}

async fn send(request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let response = host::http_client(TIMEOUT)?.execute(request.try_into()?).await?;
    let (status, headers) = (response.status(), response.headers().clone());
    let mut answer = HttpResponse::new(response.bytes().await?.into());
    (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
    Ok(answer)
}
