//! The pull request routes of GitHub and GitLab, as their REST documentation has them, over one bare repository.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};

pub const FORGE_TOKEN: &str = "planted-forge-token";

#[derive(Default)]
pub struct Requests {
    pub opened: Vec<Value>,
    /// The next request is opened, but its answer is an error.
    pub loses_answer: bool,
}

pub struct Forge {
    pub url: String,
    pub requests: Arc<Mutex<Requests>>,
}

impl Forge {
    pub fn start(repository: PathBuf) -> Self {
        let requests = Arc::new(Mutex::new(Requests::default()));
        let shared = requests.clone();
        let answer = async move |method: Method,
                                 uri: Uri,
                                 Query(query): Query<HashMap<String, String>>,
                                 headers: HeaderMap,
                                 body: String| {
            let refuse =
                |status: u16, message: &str| (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message})));
            let path = percent_encoding::percent_decode_str(uri.path()).decode_utf8_lossy();
            let number = path.rsplit('/').next().unwrap().parse::<usize>().ok();
            let list = if number.is_some() { path.rsplit_once('/').unwrap().0 } else { &path };
            let ([head, base, text, link, owner], limit, duplicate) = match list {
                "/repos/acme/infra/pulls" => (["head", "base", "body", "html_url", "acme:"], 65_536, 422),
                "/projects/acme/infra/merge_requests" if uri.path().contains("%2F") => {
                    (["source_branch", "target_branch", "description", "web_url", ""], 1_048_576, 409)
                }
                _ => return refuse(404, "Not Found"),
            };
            if headers["authorization"] != format!("Bearer {FORGE_TOKEN}") || !headers.contains_key("user-agent") {
                return refuse(401, "Bad credentials");
            }
            let mut requests = shared.lock().unwrap();
            let is_github = head == "head";
            if let Some(number) = number {
                let Some(request) = requests.opened.get_mut(number - 1) else { return refuse(404, "Not Found") };
                let edit: Value = serde_json::from_str(&body).unwrap_or_default();
                match (method, is_github) {
                    (Method::GET, _) => {}
                    (Method::PATCH, true) if edit["state"] == "closed" => request["state"] = "closed".into(),
                    (Method::PUT, false) if edit["state_event"] == "close" => request["state"] = "closed".into(),
                    _ => return refuse(404, "Not Found"),
                }
                return (StatusCode::OK, Json(request.clone()));
            }
            if method == Method::GET {
                let is_wanted = |it: &&Value| query[head] == format!("{owner}{}", it[head].as_str().unwrap());
                return (StatusCode::OK, Json(requests.opened.iter().filter(is_wanted).cloned().collect()));
            }
            let mut request: Value = serde_json::from_str(&body).unwrap();
            let exists = |field: &str| {
                let name = format!("refs/heads/{}", request[field].as_str().unwrap());
                Command::new("git")
                    .arg("-C")
                    .arg(&repository)
                    .args(["show-ref", "-q", &name])
                    .status()
                    .unwrap()
                    .success()
            };
            let length = |field: &str| request[field].as_str().unwrap().chars().count();
            if !exists(head) || !exists(base) || !(1..=255).contains(&length("title")) || length(text) > limit {
                return refuse(422, "Validation Failed");
            } else if requests.opened.iter().any(|other| other[head] == request[head]) {
                return refuse(duplicate, "It already exists");
            }
            request[link] = format!("https://forge.test/{}", requests.opened.len() + 1).into();
            request["state"] = if is_github { "open" } else { "opened" }.into();
            requests.opened.push(request.clone());
            if std::mem::take(&mut requests.loses_answer) {
                refuse(502, "Bad Gateway")
            } else {
                (StatusCode::CREATED, Json(request))
            }
        };
        Self { url: super::serve(axum::Router::new().fallback(answer)), requests }
    }
}
