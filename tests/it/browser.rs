//! Starts what the journeys in `tests/browser` need. They run in headless Chromium.

use std::process::Stdio;

use crate::support::*;
use crate::triage::drifted_things;

fn script(name: &str) -> String {
    format!("{}/tests/browser/{name}.cjs", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn an_operator_signs_in_with_a_token_triages_and_fixes() {
    let (sandbox, cloud) = drifted_things();
    sandbox.write("empty/main.tf", "");
    let made = sandbox.anchorwatch(&["token", "on-call", "--role", "operator"]).expect(0);
    let token = made.stderr.lines().last().unwrap();
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &sandbox.workspace_table("empty") + &made.stdout));
    sandbox.run("node", &[&script("operator"), &service.url, token, &cloud.url]).expect(0);
    let stored = sandbox.files("data").into_values().chain([service.log().into_bytes(), made.stdout.into_bytes()]);
    assert!(stored.into_iter().all(|bytes| !String::from_utf8_lossy(&bytes).contains(token)));
}

#[test]
fn groups_become_roles_through_oidc_behind_a_proxy_under_a_sub_path() {
    let (mut sandbox, _cloud) = drifted_things();
    sandbox.set("CLIENT_SECRET", "planted-client-secret");
    let mut node = sandbox.command("node");
    let mut node = Running(node.arg(script("oidc")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let line = node.read_line();
    let (issuer, public_url) = line.split_once(' ').unwrap();
    let service = sandbox.serve(&format!(
        "public_url = {public_url:?}\n{}[oidc]\nissuer = {issuer:?}\nclient_id = \"anchorwatch\"\n\
         client_secret = {{ env = \"CLIENT_SECRET\" }}\nviewers = [\"viewers\"]\noperators = [\"operators\"]\n",
        sandbox.workspace_table("app")
    ));
    std::io::Write::write_all(&mut node.0.stdin.take().unwrap(), service.url.as_bytes()).unwrap();
    assert!(node.0.wait().unwrap().success());
    assert!(!service.log().contains("planted-client-secret"));
}

#[test]
fn two_people_approve_a_revert_and_the_demos_pipeline_applies_it() {
    let (mut sandbox, cloud) = drifted_things();
    sandbox.set("PIPELINE_SECRET", "whsec_cGxhbnRlZC1waXBlbGluZS1zZWNyZXQ=");
    let mut python = sandbox.command("python3");
    python
        .args([&format!("{}/scripts/demo_pipeline.py", env!("CARGO_MANIFEST_DIR")), env!("CARGO_BIN_EXE_anchorwatch")]);
    let mut pipeline = Running(python.stdout(Stdio::piped()).spawn().unwrap());
    let [first, second] =
        ["first", "second"].map(|name| sandbox.anchorwatch(&["token", name, "--role", "operator"]).expect(0));
    let service = sandbox.serve(&format!(
        "{}pipeline = 'ci'\n[[pipeline]]\nname = 'ci'\ntype = 'webhook'\nurl = '{}'\nsecret = {{ env = 'PIPELINE_SECRET' }}\napprovers = 2\n{}{}",
        sandbox.workspace_table("app"),
        pipeline.read_line(),
        first.stdout,
        second.stdout
    ));
    let [first, second] = [&first, &second].map(|made| made.stderr.lines().last().unwrap());
    sandbox.run("node", &[&script("revert"), &service.url, &cloud.url, first, second]).expect(0);
    let colours =
        ["one", "two"].map(|name| cloud.objects.lock().unwrap()[&format!("/things/{name}")]["colour"].clone());
    assert_eq!(colours, ["blue", "=1+1"]);
}
