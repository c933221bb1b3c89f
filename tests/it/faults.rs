//! Checks that fail, hang or are cut short. Where a fault needs it, a script stands before the real tool.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const HANG: &str = "if [ \"$1\" = plan ] && [ -e \"$HOME/hang\" ]; then sleep 1000 & sleep 1000; fi";

fn is_hanging(sandbox: &Sandbox) -> bool {
    sandbox.processes_of_checks().iter().any(|command| command.starts_with("sleep"))
}

#[track_caller]
fn assert_fails_with(output: Output, cause: &str) {
    let workspace = output.expect(1).workspace();
    assert_eq!(workspace["status"], "failed");
    assert_holds(&workspace["error"], cause);
}

with_each_tool!(what_terraform_calls_a_success_without_looking_is_a_failure);
fn what_terraform_calls_a_success_without_looking_is_a_failure(tool: &'static str) {
    let mut sandbox = Sandbox::new(tool);
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    assert_fails_with(sandbox.check(&["app", "--workspace", "prdo"]), "no Terraform workspace");

    sandbox.write("empty/main.tf", "resource \"terraform_data\" \"it\" {}\n");
    assert_fails_with(sandbox.check(&["empty"]), "the state is empty");
    assert_fails_with(sandbox.check(&["empty", "--refresh-only"]), "the state is empty");
    sandbox.check(&["empty", "--allow-empty"]).expect(2);
    assert_eq!(sandbox.files("empty").len(), 1);

    sandbox.set("TF_CLI_ARGS_plan", "-refresh=false");
    sandbox.check(&["app"]).expect(2);
    sandbox.write("config.toml", sandbox.workspace_table("app") + "binary = \"./wrapper\"\n");
    for (script, cause) in [
        ("[ \"$1\" = plan ] && set -- \"$@\" -refresh=false", "skipped the refresh"),
        ("[ \"$1\" = plan ] && exit 0", "show failed"),
        ("[ \"$1\" = plan ] && kill -9 $$", "signal 9"),
        ("[ \"$1\" = show ] && echo '{}' && exit 0", "show -json"),
        ("[ \"$1\" = show ] && exit 0", "show -json"),
    ] {
        sandbox.wrapper("wrapper", script);
        assert_fails_with(sandbox.check(&["--config", "config.toml"]), cause);
    }
}

with_each_tool!(a_failed_check_opens_what_it_saw_and_resolves_nothing);
fn a_failed_check_opens_what_it_saw_and_resolves_nothing(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    let cloud = RestCloud::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two"]));
    sandbox.apply("app");
    let paint = |name: &str, colour: &str| {
        cloud.objects.lock().unwrap().get_mut(&format!("/things/{name}")).unwrap()["colour"] = colour.into()
    };
    paint("one", "red");
    let service = sandbox.serve(&sandbox.workspace_table("app"));
    service.first_check("app");

    paint("one", "blue");
    paint("two", "red");
    sandbox.write("app/broken.tf", "data \"local_file\" \"it\" {\n  filename = \"missing\"\n}\n");
    let failed = service.check("app");
    assert_eq!((&failed["status"], &failed["snapshot_id"]), (&json!("failed"), &json!(null)));
    assert_holds(&failed["error"], "broken.tf:1");
    assert_eq!(
        rows(&service.list("findings"), &["address", "state"]),
        ["restapi_object.two open", "restapi_object.one open"]
    );
    assert_eq!(service.get("workspaces/app")["status"], "failed");
    assert_eq!(service.metric("workspace_failing{workspace=\"app\"}"), 1.0);

    sandbox.write("app/broken.tf", "");
    service.check_succeeds("app");
    assert_eq!(rows(&service.list("findings"), &["state", "episodes"]), ["open 1", "resolved 1"]);
}

#[test]
fn a_check_that_hangs_delays_no_other_and_never_overlaps_itself() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply_one_file("stuck");
    sandbox.apply_one_file("fine");
    sandbox.wrapper("wrapper", HANG);
    sandbox.write("home/hang", "");
    let stuck = sandbox.workspace_table("stuck").replace("300d", "1s") + "binary = \"./wrapper\"\n";
    let config = format!("concurrency = 3\n{stuck}{}", sandbox.workspace_table("fine"));
    let service = sandbox.serve(&config);
    eventually("the hang", || is_hanging(&sandbox).then_some(()));

    let first = service.post("workspaces/stuck/checks").1;
    let second = service.post("workspaces/stuck/checks").1;
    assert_eq!(first["id"], second["id"]);
    service.first_check("fine");
    service.check_succeeds("fine");
    assert_eq!(rows(&service.list("checks?workspace=stuck"), &["status"]), ["queued", "running"]);

    // Neither way of stopping leaves a process, loses the check or makes it a failure.
    assert!(service.stop(Signal::TERM).success());
    eventually("the processes to end", || sandbox.processes_of_checks().is_empty().then_some(()));
    let service = sandbox.serve(&config);
    eventually("the hang", || is_hanging(&sandbox).then_some(()));
    service.stop(Signal::KILL);
    eventually("the processes to end", || sandbox.processes_of_checks().is_empty().then_some(()));
    std::fs::remove_file(sandbox.path("home/hang")).unwrap();
    let service = sandbox.serve(&config);
    assert_eq!(service.first_check("stuck")["status"], "succeeded");
    assert_eq!(service.finished(&first["id"])["status"], "succeeded");
    assert_eq!(items(&service.list("checks?workspace=fine")).len(), 2, "a restart checked what was not due");
}

#[test]
fn a_timeout_fails_the_check_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new("terraform");
    sandbox.apply_one_file("app");
    sandbox.wrapper("wrapper", "sleep 1000 & sleep 1000");
    sandbox.write("config.toml", sandbox.workspace_table("app") + "binary = \"./wrapper\"\ntimeout = \"1s\"\n");
    assert_fails_with(sandbox.check(&["--config", "config.toml"]), "timed out after 1s");
    eventually("the processes to end", || sandbox.processes_of_checks().is_empty().then_some(()));
    assert!(sandbox.files("home/.cache/anchorwatch/runs").is_empty());
}

#[test]
fn one_failed_folder_does_not_hide_the_others() {
    let sandbox = Sandbox::new("terraform");
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    sandbox.write("broken/main.tf", "resource {\n");
    let report = sandbox.check(&["broken", "missing", "app"]).expect(1).json();
    assert_eq!(rows(&report["workspaces"], &["name", "status"]), ["broken failed", "missing failed", "app drifted"]);
    assert_holds(&report["workspaces"][0]["error"], "main.tf");
}

#[test]
fn a_data_folder_is_refused_while_in_use_or_without_its_key() {
    let sandbox = Sandbox::new("tofu");
    let service = sandbox.serve("");
    assert_holds(sandbox.anchorwatch(&["serve"]).expect(1).stderr, "another anchorwatch is using it");
    service.stop(Signal::TERM);
    let key = sandbox.files("data").remove("masking.key").unwrap();
    sandbox.write("data/masking.key", [7; 32]);
    assert_holds(sandbox.anchorwatch(&["serve"]).expect(1).stderr, "Restore it");
    sandbox.write("data/masking.key", key);
    assert_eq!(sandbox.serve("").text("/readyz"), "ok\n");
}
