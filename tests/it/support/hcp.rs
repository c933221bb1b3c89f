//! The reads of HCP Terraform's API that Terraform and anchorwatch make, for the organization `acme` on `hcp.test`. It has
//! the documented limits: pages of 20 items, or 100 on request, and 30 requests a second. Sensitive values are not sent.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Sandbox;

pub const HCP_TOKEN: &str = "planted-hcp-token";

#[derive(Default)]
pub struct HcpWorkspace {
    pub state: Option<String>,
    /// The attributes of each, with `of_a_set` for those of a variable set.
    pub variables: Vec<Value>,
    pub tags: Vec<&'static str>,
    /// A gzipped tar file, whose root module is in `app`.
    pub code: Option<Vec<u8>>,
    pub is_local: bool,
    pub is_applying: bool,
}

#[derive(Default)]
pub struct Estate {
    pub workspaces: BTreeMap<String, HcpWorkspace>,
    /// Each request that was no `GET`.
    pub writes: Vec<String>,
    /// Others use up the rate limit just as each command makes its first request, but not when it is run again.
    pub is_busy: bool,
    has_refused_a_ping: bool,
    requests: Vec<Instant>,
}

pub struct Hcp(pub Arc<Mutex<Estate>>);

fn shown(name: &str, workspace: &HcpWorkspace) -> Value {
    let related = |kind: &str, is_there: bool| json!({"data": is_there.then(|| json!({"id": name, "type": kind}))});
    let mode = if workspace.is_local { "local" } else { "remote" };
    json!({"id": format!("ws-{name}"), "type": "workspaces",
        "attributes": {"name": name, "execution-mode": mode, "operations": !workspace.is_local, "terraform-version": "1.9.0",
            "working-directory": "app", "tag-names": workspace.tags, "locked": workspace.is_applying, "permissions": {"can-queue-run": true}},
        "relationships": {"current-state-version": related("state-versions", workspace.state.is_some()),
            "current-configuration-version": related("configuration-versions", workspace.code.is_some()),
            "locked-by": related("runs", workspace.is_applying)}})
}

fn shown_variable(variable: &Value) -> Value {
    let mut attributes = variable.clone();
    if variable["sensitive"] == true {
        attributes["value"] = Value::Null;
    }
    let owner = if variable["of_a_set"] == true { "varsets" } else { "workspaces" };
    json!({"id": "var-1", "type": "vars", "attributes": attributes, "relationships": {"configurable": {"data": {"id": "1", "type": owner}}}})
}

fn page_of(items: Vec<Value>, query: &HashMap<String, String>) -> Value {
    let number = |name: &str, default: usize| query.get(name).map_or(default, |text| text.parse().unwrap());
    let (size, page) = (number("page[size]", 20).min(100), number("page[number]", 1));
    let pages = items.len().div_ceil(size).max(1);
    let pagination =
        json!({"current-page": page, "next-page": (page < pages).then_some(page + 1), "total-pages": pages});
    json!({"data": items.chunks(size).nth(page - 1).unwrap_or_default(), "meta": {"pagination": pagination}})
}

fn read(estate: &Estate, steps: &[&str], query: &HashMap<String, String>, own_url: &str) -> Option<Response> {
    let named = |name: &str| estate.workspaces.get(name.trim_start_matches("ws-"));
    let data = |kind: &str, attributes: Value| json!({"data": {"id": "1", "type": kind, "attributes": attributes}});
    let body = match *steps {
        ["ping"] => json!({}),
        ["organizations", "acme", "entitlement-set"] => data("entitlement-sets", json!({"operations": true})),
        ["organizations", "acme", "workspaces"] => {
            let is_wanted = |(name, workspace): &(&String, &HcpWorkspace)| {
                query.get("search[name]").is_none_or(|part| name.contains(part))
                    && query
                        .get("search[tags]")
                        .is_none_or(|tags| tags.split(',').all(|tag| workspace.tags.contains(&tag)))
            };
            page_of(estate.workspaces.iter().filter(is_wanted).map(|(name, it)| shown(name, it)).collect(), query)
        }
        ["organizations", "acme", "workspaces", name] => json!({"data": shown(name, named(name)?)}),
        ["workspaces", id, "all-vars"] => page_of(named(id)?.variables.iter().map(shown_variable).collect(), query),
        ["workspaces", id, "current-state-version"] => {
            named(id)?.state.as_ref()?;
            data("state-versions", json!({"hosted-state-download-url": format!("{own_url}/api/v2/states/{id}")}))
        }
        ["states", id] => return Some(named(id)?.state.clone()?.into_response()),
        ["runs", _] => data("runs", json!({"status": "applying"})),
        ["configuration-versions", id, "download"] => {
            return Some((StatusCode::FOUND, [("location", format!("{own_url}/archive/{id}"))]).into_response());
        }
        _ => return None,
    };
    Some(([("tfp-api-version", "2.6")], Json(body)).into_response())
}

impl Hcp {
    /// Has the sandbox's tools find it. They get no token.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let estate = Arc::new(Mutex::new(Estate::default()));
        let shared = estate.clone();
        let answer =
            async move |method: Method, uri: Uri, Query(query): Query<HashMap<String, String>>, headers: HeaderMap| {
                let mut estate = shared.lock().unwrap();
                let token = headers.get("authorization");
                if method != Method::GET {
                    estate.writes.push(format!("{method} {uri}"));
                    return StatusCode::FORBIDDEN.into_response();
                } else if let Some(name) = uri.path().strip_prefix("/archive/") {
                    assert_eq!(token, None);
                    return estate.workspaces[name].code.clone().unwrap().into_response();
                } else if token.is_none_or(|token| *token != format!("Bearer {HCP_TOKEN}")) {
                    return StatusCode::UNAUTHORIZED.into_response();
                }
                estate.requests.retain(|at| at.elapsed() < Duration::from_secs(1));
                let is_contended = estate.is_busy && uri.path().ends_with("/ping");
                estate.has_refused_a_ping ^= is_contended;
                if estate.requests.len() >= 30 || (is_contended && estate.has_refused_a_ping) {
                    return (StatusCode::TOO_MANY_REQUESTS, [("x-ratelimit-reset", "0.2")]).into_response();
                }
                estate.requests.push(Instant::now());
                let steps = Vec::from_iter(uri.path().trim_start_matches("/api/v2/").split('/'));
                let own_url = format!("http://{}", headers["host"].to_str().unwrap());
                read(&estate, &steps, &query, &own_url).unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
            };
        let url = super::serve(axum::Router::new().fallback(answer));
        let services =
            ["tfe.v2", "tfe.v2.1", "state.v2"].map(|name| format!("{name:?} = \"{url}/api/v2/\"\n")).concat();
        let providers = std::fs::read_to_string(&sandbox.env["TF_CLI_CONFIG_FILE"]).unwrap();
        sandbox.write("cli.tfrc", format!("{providers}host \"hcp.test\" {{\n services = {{\n{services}}}\n}}\n"));
        sandbox.set("TF_CLI_CONFIG_FILE", sandbox.path("cli.tfrc").to_str().unwrap());
        Self(estate)
    }

    /// It is made if it is missing.
    pub fn change(&self, name: &str, change: impl FnOnce(&mut HcpWorkspace)) {
        change(self.0.lock().unwrap().workspaces.entry(name.into()).or_default());
    }

    #[track_caller]
    pub fn assert_unwritten(&self) {
        assert_eq!(self.0.lock().unwrap().writes, [""; 0]);
    }
}
