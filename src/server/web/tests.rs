use std::collections::BTreeSet;

use anchorwatch_core::model::text::sha256;
use axum::body::Body;
use axum::http::Request;
use tower::ServiceExt;

use super::*;
use crate::server::access::{Access, Role, Token};
use crate::server::events::Intake;
use crate::server::jobs::Lanes;

const OPEN: [&str; 9] = [
    "/assets/{name}",
    "/hooks/{name}",
    "/hooks/events/{name}",
    "/hooks/pipelines/{name}",
    "/healthz",
    "/readyz",
    "/sign-in",
    "/sign-in/callback",
    "/sign-in/oidc",
];

#[tokio::test(flavor = "multi_thread")]
async fn every_route_but_the_open_ones_needs_a_role_and_every_change_an_operator() {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would double the build time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    let stopping = CancellationToken::new();
    let token = |role: Role| Token { name: role.to_string(), role, sha256: sha256(&role.to_string()) };
    let access = Access { tokens: vec![token(Role::Viewer), token(Role::Operator)], oidc: None };
    let intake = Intake { store: store.clone(), metrics: Arc::new(Metrics::new()) };
    let alerts = Alerts { store: store.clone(), channels: [].into() };
    let router = routes(App {
        posted_events: Arc::new(PostedEvents { secrets: Default::default(), intake }),
        reverts: Reverts { store: store.clone(), alerts: alerts.clone(), pipelines: [].into(), site: String::new() },
        alerts,
        sender: Sender::new(String::new(), String::new()).unwrap(),
        progress: Progress::default(),
        waits: Waits { lanes: Arc::new(Lanes::new(1, 1, [].into())), deserted_pools: Arc::new(Vec::new) },
        metrics: Arc::new(Metrics::new()),
        pull_requests: PullRequests::new(store.clone()),
        forges: [].into(),
        site: Arc::new(Website::new(None, access)),
        hooks: Arc::default(),
        store,
        stopping,
    });

    // A router tells its paths only in its debug form.
    let described = format!("{router:?}");
    let paths: BTreeSet<&str> =
        described.split('"').filter(|text| text.starts_with('/') && !text.contains("__private")).collect();
    assert!(
        ["/", "/triage", "/metrics", "/api/v1/fixes/{id}"].iter().chain(&OPEN).all(|path| paths.contains(path)),
        "{paths:?}"
    );
    for path in paths {
        for method in ["GET", "POST", "PUT", "DELETE"] {
            let mut statuses = Vec::new();
            for token in ["unknown", "viewer", "operator"] {
                let request = Request::builder().method(method).uri(path.replace("{id}", "1").replace("{name}", "a"));
                let request = request.header("authorization", format!("Bearer {token}")).body(Body::empty()).unwrap();
                // Each from another address, or the limit on wrong tokens would answer.
                let peer = std::net::SocketAddr::from((anchorwatch_runner::host::random_bytes::<16>(), 0));
                let response = router.clone().oneshot(with_peer(request, peer)).await.unwrap();
                assert!(response.headers()["content-security-policy"].as_bytes().starts_with(b"default-src 'none'"));
                statuses.push(response.status().as_u16());
            }
            let is_refused = [statuses[0] == 401, statuses[1] == 403, [401, 403].contains(&statuses[2])];
            let is_guarded = !OPEN.contains(&path);
            let is_change = method != "GET" && path != "/sign-out";
            if is_guarded {
                assert_eq!(is_refused, [true, is_change, false], "{method} {path}: {statuses:?}");
            } else {
                assert!(!is_refused[0], "{method} {path}");
            }
        }
    }
}

fn with_peer(mut request: Request<Body>, peer: std::net::SocketAddr) -> Request<Body> {
    request.extensions_mut().insert(axum::extract::ConnectInfo(peer));
    request
}
