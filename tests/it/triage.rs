use reqwest::Method;
use serde_json::json;

use crate::support::*;

/// Two drifted things in the workspace `app`.
pub fn drifted_things() -> (Sandbox, RestCloud) {
    let sandbox = Sandbox::new("terraform");
    let cloud = RestCloud::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two"]));
    sandbox.apply("app");
    cloud.paint("one", "</pre><script>window.wasRun = true</script>");
    cloud.paint("two", "=1+1");
    (sandbox, cloud)
}

#[test]
fn triage_holds_for_the_value_that_was_seen_and_leaves_a_trail() {
    let (sandbox, cloud) = drifted_things();
    let service = sandbox.serve(&(sandbox.workspace_table("app") + "labels = { team = \"web\" }\n"));
    let seen_at = service.first_check("app")["finished_at"].clone();
    let statuses = || rows(&service.list("findings"), &["address", "triage/status"]);

    assert_eq!(service.post_json("triage", json!({"ids": [1, 9], "action": "acknowledge"})).0, 404);
    assert_eq!(service.post_json("triage", json!({"ids": [1], "action": "snooze"})).0, 400);
    assert_eq!(statuses(), ["restapi_object.two null", "restapi_object.one null"]);
    let both = json!({"ids": [1, 2], "action": "accept", "note": "agreed", "as_of": seen_at});
    assert_eq!(service.post_json("triage", both.clone()).0, 200);

    cloud.paint("one", "green");
    service.check_succeeds("app");
    assert_eq!(statuses(), ["restapi_object.two accepted", "restapi_object.one null"]);
    assert_eq!(service.post_json("triage", both).0, 409);

    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(5);
    assert_eq!(
        service.post_json("findings/1/triage", json!({"action": "snooze", "until": until})).1["triage"]["status"],
        "snoozed"
    );
    eventually("the snooze to end", || service.get("findings/1")["triage"].is_null().then_some(()));
    assert_eq!(
        rows(&service.list("audit?finding=1"), &["actor", "action", "workspace"]),
        ["anchorwatch clear app", "anonymous snooze app", "anchorwatch clear app", "anonymous accept app"]
    );

    for (filter, ids) in [
        ("triage=untriaged", "1"),
        ("q=TWO", "2"),
        ("q=%25", ""),
        ("q=ap&sort=severity", "2 1"),
        ("label=team=web", "2 1"),
        ("label=team=db", ""),
    ] {
        assert_eq!(rows(&service.list(&format!("findings?{filter}")), &["id"]).join(" "), ids, "{filter}");
    }
    let next = service.get("findings?sort=severity&limit=1")["next"].clone();
    assert_eq!(
        rows(&service.list(&format!("findings?sort=severity&cursor={}", next.as_str().unwrap())), &["id"]),
        ["1"]
    );
    let export = service.text("/api/v1/findings.csv?triage=accepted");
    assert_eq!(export.lines().count(), 2);
    assert_holds(export, r#""2","app","restapi_object.two","open","medium""#);
}

#[test]
fn an_open_install_answers_only_its_own_host_and_its_own_pages() {
    let sandbox = Sandbox::new("tofu");
    let service = sandbox.serve("public_url = \"https://ops.test/drift\"\n");
    for (method, header, value, status) in [
        (Method::GET, "host", "localhost:1", 200),
        (Method::GET, "host", "ops.test", 200),
        (Method::GET, "host", "127.0.0.1.other.test", 403),
        (Method::POST, "origin", "https://ops.test", 405),
        (Method::POST, "origin", "https://other.test", 403),
        (Method::POST, "origin", "null", 403),
        (Method::POST, "sec-fetch-site", "same-site", 403),
        (Method::POST, "cookie", "anchorwatch_session=x", 403),
    ] {
        for path in ["/", "/drift", "/drift/", "/drift/api/v1/findings"] {
            let response = service.request(method.clone(), path).header(header, value).send().unwrap();
            assert_eq!(response.status(), status, "{method} {path} with {header}: {value}");
        }
    }
    assert_holds(service.text("/"), "Nothing is watched yet");
    assert_holds(service.text("/"), "href=\"/drift/findings\"");
}
