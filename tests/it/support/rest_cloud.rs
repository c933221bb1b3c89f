//! A store of JSON objects, for the `restapi` provider: it speaks plugin protocol 6, and no table knows it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{Method, StatusCode, Uri};
use serde_json::Value;

pub struct RestCloud {
    pub url: String,
    pub objects: Arc<Mutex<BTreeMap<String, Value>>>,
    /// The status of every answer. With 0 there is none.
    pub trouble: Arc<Mutex<Option<u16>>>,
}

impl RestCloud {
    pub fn start() -> Self {
        let objects = Arc::new(Mutex::new(BTreeMap::<String, Value>::new()));
        let trouble = Arc::new(Mutex::new(None));
        let shared = objects.clone();
        let shared_trouble = trouble.clone();
        let answer = async move |method: Method, uri: Uri, body: String| {
            let trouble = *shared_trouble.lock().unwrap();
            match trouble.map(StatusCode::from_u16) {
                Some(Ok(status)) => return Err(status),
                Some(Err(_)) => std::future::pending().await,
                None => {}
            }
            let mut objects = shared.lock().unwrap();
            let mut path = uri.path().to_owned();
            if let Ok(object) = serde_json::from_str::<Value>(&body) {
                if method == Method::POST {
                    path = format!("{path}/{}", object["id"].as_str().unwrap());
                }
                objects.insert(path.clone(), object);
            }
            let found = if method == Method::DELETE { objects.remove(&path) } else { objects.get(&path).cloned() };
            found.map(Json).ok_or(StatusCode::NOT_FOUND)
        };
        Self { url: super::serve(axum::Router::new().fallback(answer)), objects, trouble }
    }

    pub fn paint(&self, name: &str, colour: &str) {
        self.objects.lock().unwrap().get_mut(&format!("/things/{name}")).unwrap()["colour"] = colour.into();
    }

    /// Code for one blue thing of each name.
    pub fn workspace(&self, names: &[&str]) -> String {
        let thing = |name: &&str| {
            format!(
                "\nresource \"restapi_object\" \"{name}\" {{\n  path = \"/things\"\n  data = jsonencode({{ id = \"{name}\", colour = \"blue\" }})\n}}\n"
            )
        };
        let provider = format!(
            "provider \"restapi\" {{\n  uri                  = {:?}\n  write_returns_object = true\n}}\n",
            self.url
        );
        provider + &names.iter().map(thing).collect::<String>()
    }
}
