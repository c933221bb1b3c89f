//! A revert from its approval to its outcome. The forges are mocks, and the shipped pipeline files run the real tools.

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// The exit code of `guard` for a fresh plan of the folder.
fn guard(sandbox: &Sandbox, folder: &str, flags: &[&str], digest: &Value) -> Output {
    sandbox.terraform(folder, &[&["plan", "-out=plan"], flags].concat());
    sandbox.write("plan.json", sandbox.terraform(folder, &["show", "-json", "plan"]));
    sandbox.anchorwatch(&["guard", "--plan", "plan.json", "--digest", digest.as_str().unwrap()])
}

with_each_tool!(the_guard_passes_the_approved_plan_in_any_folder_and_no_other);
fn the_guard_passes_the_approved_plan_in_any_folder_and_no_other(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    let cloud = RestCloud::start();
    let in_its_folder =
        "resource \"local_sensitive_file\" \"key\" {\n filename = abspath(\"key\")\n content = \"planted-key\"\n}\n";
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two"]) + in_its_folder);
    sandbox.apply("app");
    std::fs::remove_file(sandbox.path("app/key")).unwrap();
    cloud.paint("one", "red");
    sandbox.run("cp", &["-a", "app", "elsewhere"]).expect(0);
    let revert = |address| {
        sandbox
            .anchorwatch(&["fix", "app", address, "--tool", tool, "--strategy=revert", "--format=json"])
            .expect(0)
            .json()
    };

    let key = revert("local_sensitive_file.key");
    assert_eq!(
        key["apply"]["uncovered"],
        json!(["local_sensitive_file.key.content", "local_sensitive_file.key.filename"])
    );
    assert!(!key.to_string().contains("planted"), "{key}");
    guard(&sandbox, "elsewhere", &["-target=local_sensitive_file.key"], &key["digest"]).expect(0);

    let fix = revert("restapi_object.one");
    let (digest, target) = (&fix["digest"], ["-target=restapi_object.one"]);
    let changes = rows(&fix["apply"]["resources"][0]["changes"], &["path", "before", "after"]);
    assert!(changes.contains(&r#"["data","colour"] red blue"#.into()), "{changes:?}");
    cloud.paint("two", "red");
    guard(&sandbox, "elsewhere", &target, digest).expect(0);
    let too_late =
        ["guard", "--plan=plan.json", "--digest", digest.as_str().unwrap(), "--expires-at=2020-01-01T00:00:00Z"];
    assert_holds(sandbox.anchorwatch(&too_late).expect(2).stdout, "expired");
    assert_holds(guard(&sandbox, "app", &[], digest).expect(2).stdout, "update restapi_object.two");
    cloud.paint("one", "planted-green");
    assert!(!guard(&sandbox, "app", &target, digest).expect(2).stdout.contains("planted"));

    assert_eq!(fix["apply"]["only_undoes_drift"], true);
    cloud.paint("two", "blue");
    sandbox.terraform("app", &["taint", "restapi_object.two"]);
    assert_eq!(revert("restapi_object.two")["apply"]["only_undoes_drift"], false);

    assert_holds(sandbox.anchorwatch(&["guard", "--plan=plan.json", "--digest="]).expect(1).stderr, "not the digest");
    let binary = sandbox.anchorwatch(&["guard", "--plan=app/plan", "--digest", digest.as_str().unwrap()]);
    assert_holds(binary.expect(1).stderr, "a binary plan file");
}

/// The workspace `app`, as the folder `infra/app` of a repository, with one red thing. Its variable comes from a file.
fn drifted_in_a_repository() -> (Sandbox, RestCloud, String) {
    let mut sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    sandbox.write(
        "infra/app/main.tf",
        cloud.workspace(&["one"]).replace("\"blue\"", "var.colour") + "variable \"colour\" {}\n",
    );
    sandbox.write("infra/app/my colours.tfvars", "colour = \"blue\"\n");
    sandbox.publish("infra", "infra.git");
    sandbox.terraform("infra/app", &["init"]);
    sandbox.terraform("infra/app", &["apply", "-auto-approve", "-var-file=my colours.tfvars"]);
    cloud.paint("one", "red");
    sandbox.set("FORGE_TOKEN", FORGE_TOKEN);
    sandbox.set("TRIGGER_TOKEN", TRIGGER_TOKEN);
    let table = sandbox.workspace_table("app").replace("path = \"app", "path = \"infra/app")
        + "pipeline = 'ci'\nvar_files = ['my colours.tfvars']\n";
    (sandbox, cloud, table)
}

#[track_caller]
fn once_it_is(status: &str, id: u32, service: &Service) -> Value {
    let has_come_far_enough =
        |revert: &Value| revert["id"] == id && (revert["status"] == status || revert["finished_at"].is_string());
    let revert =
        eventually(status, || items(&service.list("reverts")).iter().find(|it| has_come_far_enough(it)).cloned());
    assert_eq!(revert["status"], status, "{revert}");
    revert
}

fn request(id: u32, service: &Service) -> Value {
    assert_eq!(service.post("findings/1/reverts").0, 202);
    json!({"digest": once_it_is("waiting", id, service)["plan"]["digest"]})
}

#[test]
fn an_approved_revert_runs_once_on_github_and_only_as_it_was_approved() {
    let (sandbox, cloud, workspace) = drifted_in_a_repository();
    let (pipelines, hook) = (Pipelines::start(), Receiver::start());
    let config = [workspace, pipelines.table("github"), hook.table("hook", "webhook")].concat();
    let service = sandbox.serve(&config);
    service.first_check("app");

    // A check sees a second change before anybody approves.
    let approval = request(1, &service);
    cloud.paint("one", "green");
    service.check_succeeds("app");
    once_it_is("outdated", 1, &service);
    assert_eq!(service.post_json("reverts/1/approve", approval.clone()).0, 409);

    // Only the guard sees this one.
    let (old_approval, approval) = (approval, request(2, &service));
    assert_eq!(service.post_json("reverts/2/approve", old_approval).0, 409);
    cloud.paint("one", "black");
    pipelines.runs.lock().unwrap().names_no_run = true;
    assert_eq!(service.post_json("reverts/2/approve", approval).0, 200);
    assert_eq!(pipelines.run(1, "github-revert.yml", &sandbox, "infra"), "Guard");
    assert_holds(&once_it_is("failed", 2, &service)["note"], "The guard refused");
    assert_eq!(cloud.objects.lock().unwrap()["/things/one"]["colour"], "black");
    eventually("the alert", || hook.accepted().into_iter().find(|body| body["data"]["title"] == "A revert has failed"));

    // The service dies while GitHub starts the run.
    service.settled(1);
    let approval = request(3, &service);
    let mut runs = pipelines.runs.lock().unwrap();
    (runs.names_no_run, runs.loses_answer) = (false, true);
    drop(runs);
    assert_eq!(service.post_json("reverts/3/approve", approval).0, 200);
    eventually("the dispatch", || (pipelines.count() == 2).then_some(()));
    assert_eq!(service.post("reverts/3/cancel").0, 409);
    service.stop(Signal::KILL);
    let service = sandbox.serve(&config);
    assert_eq!(once_it_is("running", 3, &service)["run"]["url"], "https://forge.test/runs/2");
    assert_eq!(pipelines.run(2, "github-revert.yml", &sandbox, "infra"), "");
    once_it_is("succeeded", 3, &service);

    assert_eq!(rows(&service.list("findings"), &["state", "resolution"]), ["resolved reverted"]);
    assert_eq!((pipelines.count(), service.list("checks")[0]["trigger"].take()), (2, json!("revert")));
    let trail = rows(&service.list("audit?finding=1&limit=4"), &["action"]);
    assert_eq!(trail, ["revert_succeeded", "revert_started", "revert_approved", "revert_requested"]);
    assert_holds(sandbox.anchorwatch(&["doctor"]).expect(0).stdout, "ok    pipeline ci");
    assert!(sandbox.files("data").values().all(|bytes| !String::from_utf8_lossy(bytes).contains("planted")));
}

#[test]
fn a_rule_reverts_through_gitlab_until_the_drift_keeps_returning_and_an_approval_expires() {
    let (sandbox, cloud, workspace) = drifted_in_a_repository();
    let (pipelines, hook) = (Pipelines::start(), Receiver::start());
    let rule =
        "[[pipeline.rule]]\nname = 'colours'\nattribute = 'data.colour'\nmax_severity = 'medium'\nstop_after = 1\n";
    let config = [workspace, pipelines.table("gitlab"), rule.into(), hook.table("hook", "webhook")].concat();
    let service = sandbox.serve(&config);
    assert_eq!(pipelines.run(1, "gitlab-revert.yml", &sandbox, "infra"), "");
    assert_eq!(once_it_is("succeeded", 1, &service)["approvals"][0]["by"], "rule colours");

    cloud.paint("one", "red");
    service.check_succeeds("app");
    service.check_succeeds("app");
    assert_eq!(rows(&service.list("reverts?workspace=app"), &["status"]), ["stopped", "succeeded"]);
    let is_the_stop = |body: &Value| body["data"]["title"] == "A rule has stopped reverting";
    eventually("the alert", || hook.accepted().into_iter().find(is_the_stop));

    // GitLab turns the trigger away until the approval is too old.
    pipelines.runs.lock().unwrap().is_rate_limited = true;
    let approval = request(3, &service);
    assert_eq!(service.post_json("reverts/3/approve", approval).0, 200);
    eventually("the refusal", || {
        service.get("reverts/3")["note"].as_str().filter(|note| note.contains("limits our requests")).map(drop)
    });
    let report = service.request(Method::POST, "/hooks/pipelines/ci").bearer_auth(FORGE_TOKEN).body("{}");
    assert_eq!(report.send().unwrap().status(), 403);
    service.stop(Signal::TERM);
    pipelines.runs.lock().unwrap().is_rate_limited = false;
    let sandbox = sandbox.with_settable_clock();
    sandbox.set_clock("+2h");
    let service = sandbox.serve(&config);
    assert_holds(&once_it_is("expired", 3, &service)["note"], "Its approval has expired");
    assert_eq!((pipelines.count(), hook.accepted().into_iter().filter(is_the_stop).count()), (1, 1));
}
