//! The routes by which GitHub and GitLab start and show a run, with their documented limits. The project is `acme/infra`,
//! its branch `main`, and its workflow `revert.yml`. A test runs each run itself, from the shipped file.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::Query;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{FORGE_TOKEN, Sandbox, eventually};

pub const TRIGGER_TOKEN: &str = "planted-trigger-token";

#[derive(Default)]
pub struct Runs {
    /// The inputs of each, and the step that it failed in once it has ended.
    pub started: Vec<(Value, Option<String>)>,
    /// The next run starts, but its request gets no answer.
    pub loses_answer: bool,
    /// As GitHub Enterprise Server did before it knew `return_run_details`.
    pub names_no_run: bool,
    pub is_rate_limited: bool,
}

pub struct Pipelines {
    pub url: String,
    pub runs: Arc<Mutex<Runs>>,
}

fn refuse(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}

fn shown(runs: &Runs, id: usize, is_github: bool) -> Value {
    let (inputs, failed_step) = &runs.started[id - 1];
    let title = format!("anchorwatch revert {} in app", inputs["revert"].as_str().unwrap());
    let url = format!("https://forge.test/runs/{id}");
    let (status, conclusion, gitlab_status) = match failed_step.as_deref() {
        None => ("in_progress", None, "running"),
        Some("") => ("completed", Some("success"), "success"),
        Some(_) => ("completed", Some("failure"), "failed"),
    };
    if is_github {
        json!({"id": id, "display_title": title, "html_url": url, "status": status, "conclusion": conclusion})
    } else {
        json!({"id": id, "name": title, "web_url": url, "status": gitlab_status})
    }
}

fn start(runs: &mut Runs, request: &Value, is_github: bool) -> Response {
    let inputs = request["inputs"].as_object().unwrap();
    let (max_inputs, invalid) = if is_github { (10, 422) } else { (20, 400) };
    if runs.is_rate_limited {
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "60")]).into_response();
    } else if request["ref"] != "main" {
        return refuse(invalid, "No ref found");
    } else if inputs.len() > max_inputs
        || !inputs.values().all(Value::is_string)
        || request["inputs"].to_string().len() > 65_535
    {
        return refuse(invalid, "The inputs are not valid");
    } else if runs.names_no_run && !request["return_run_details"].is_null() {
        return refuse(422, "\"return_run_details\" is not a permitted key.");
    }
    runs.started.push((request["inputs"].clone(), None));
    let id = runs.started.len();
    match (is_github, request["return_run_details"] == true) {
        (false, _) => (StatusCode::CREATED, Json(shown(runs, id, false))).into_response(),
        (true, true) => {
            Json(json!({"workflow_run_id": id, "html_url": shown(runs, id, true)["html_url"]})).into_response()
        }
        (true, false) => StatusCode::NO_CONTENT.into_response(),
    }
}

fn read(runs: &Runs, steps: &[&str], query: &HashMap<String, String>) -> Option<Value> {
    let all = |is_github| Value::from_iter((1..=runs.started.len()).rev().map(|id| shown(runs, id, is_github)));
    let known = |id: &str| id.parse().ok().filter(|id| (1..=runs.started.len()).contains(id));
    assert!(query.get("per_page").is_none_or(|size| size.parse::<u32>().unwrap() <= 100));
    Some(match steps {
        ["actions", "workflows", "revert.yml"] => json!({"state": "active"}),
        ["actions", "workflows", "revert.yml", "runs"] => json!({"workflow_runs": all(true)}),
        ["actions", "runs", id] => shown(runs, known(id)?, true),
        ["actions", "runs", id, "jobs"] => {
            json!({"jobs": [{"steps": [{"name": runs.started[known(id)? - 1].1, "conclusion": "failure"}]}]})
        }
        ["pipelines"] => all(false),
        ["pipelines", id] => shown(runs, known(id)?, false),
        _ => return None,
    })
}

impl Pipelines {
    pub fn start() -> Self {
        let runs = Arc::new(Mutex::new(Runs::default()));
        let shared = runs.clone();
        let answer = async move |method: Method,
                                 uri: Uri,
                                 Query(query): Query<HashMap<String, String>>,
                                 headers: HeaderMap,
                                 body: String| {
            let in_project =
                uri.path().strip_prefix("/repos/acme/infra/").or(uri.path().strip_prefix("/projects/acme%2Finfra/"));
            let steps = Vec::from_iter(in_project.unwrap_or_default().split('/'));
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            let has_token = headers.get("authorization").is_some_and(|it| *it == format!("Bearer {FORGE_TOKEN}"));
            let is_github = match (method, &steps[..]) {
                (Method::POST, ["trigger", "pipeline"]) if request["token"] == TRIGGER_TOKEN => false,
                _ if !has_token || !headers.contains_key("user-agent") => return refuse(401, "Bad credentials"),
                (Method::POST, ["actions", "workflows", "revert.yml", "dispatches"]) => true,
                (Method::GET, _) => {
                    return read(&shared.lock().unwrap(), &steps, &query)
                        .map_or_else(|| refuse(404, "Not Found"), |it| Json(it).into_response());
                }
                _ => return refuse(404, "Not Found"),
            };
            let response = start(&mut shared.lock().unwrap(), &request, is_github);
            if std::mem::take(&mut shared.lock().unwrap().loses_answer) {
                std::future::pending::<()>().await;
            }
            response
        };
        Self { url: super::serve(axum::Router::new().fallback(answer)), runs }
    }

    /// The table of a pipeline named `ci`.
    pub fn table(&self, kind: &str) -> String {
        let own =
            if kind == "github" { "workflow = 'revert.yml'" } else { "trigger_token = { env = 'TRIGGER_TOKEN' }" };
        format!(
            "[[pipeline]]\nname = 'ci'\ntype = '{kind}'\nproject = 'acme/infra'\napi_url = '{}'\ntoken = {{ env = 'FORGE_TOKEN' }}\n{own}\n",
            self.url
        )
    }

    pub fn count(&self) -> usize {
        self.runs.lock().unwrap().started.len()
    }

    /// Waits for the run of this number, and runs a file of `deploy` in `folder`. Returns the step that failed, if any.
    pub fn run(&self, number: usize, file: &str, sandbox: &Sandbox, folder: &str) -> String {
        let inputs = eventually("the run", || Some(self.runs.lock().unwrap().started.get(number - 1)?.0.to_string()));
        let top = env!("CARGO_MANIFEST_DIR");
        let programs = std::path::Path::new(env!("CARGO_BIN_EXE_anchorwatch")).parent().unwrap().display();
        let mut python = sandbox.command("python3");
        python.args([format!("{top}/tests/run_pipeline.py"), format!("{top}/deploy/{file}"), inputs]);
        let output = python
            .current_dir(sandbox.path(folder))
            .env("PATH", format!("{programs}:{}", sandbox.env["PATH"]))
            .output()
            .unwrap();
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success());
        let failed_step = String::from_utf8(output.stdout).unwrap();
        self.runs.lock().unwrap().started[number - 1].1 = Some(failed_step.clone());
        failed_step
    }
}
