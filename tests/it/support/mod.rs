mod backends;
mod forge;
mod hcp;
mod pipelines;
mod receiver;
mod rest_cloud;
mod sandbox;
mod service;

use std::time::{Duration, Instant};

pub use backends::{Cluster, HttpBackend, Postgres};
pub use forge::{FORGE_TOKEN, Forge};
pub use hcp::{HCP_TOKEN, Hcp};
pub use pipelines::{Pipelines, TRIGGER_TOKEN};
pub use receiver::Receiver;
pub use rest_cloud::RestCloud;
pub use sandbox::{Output, Sandbox};
use serde_json::Value;
pub use service::Service;

pub const PLAIN: &str = "resource \"terraform_data\" \"it\" {}\n";

/// Declares one test for each tool.
macro_rules! with_each_tool {
    ($name:ident) => {
        mod $name {
            #[test]
            fn terraform() {
                super::$name("terraform");
            }

            #[test]
            fn tofu() {
                super::$name("tofu");
            }
        }
    };
}
pub(crate) use with_each_tool;

/// The limit only ends a test that would hang.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// Each item as its fields' values, joined by spaces. A field may be a path such as `finding/address`.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let text = |item: &Value, field: &str| match item.pointer(&format!("/{field}")).unwrap_or(&Value::Null) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    items(list).iter().map(|item| fields.iter().map(|field| text(item, field)).collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
pub fn assert_holds(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in: {text}");
}

/// A helper program, which ends with the test.
pub struct Running(pub std::process::Child);

impl Running {
    pub fn read_line(&mut self) -> String {
        let output = std::io::BufReader::new(self.0.stdout.as_mut().unwrap());
        std::io::BufRead::lines(output).next().unwrap().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub fn install_crypto() {
    #[expect(deprecated, reason = "the product uses the same provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn client() -> reqwest::blocking::Client {
    install_crypto();
    reqwest::blocking::Client::builder().no_proxy().build().unwrap()
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Serves on a free loopback port until the tests end, and returns the URL.
pub fn serve(router: axum::Router) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await })
    });
    url
}
