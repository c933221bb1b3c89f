//! A check writes nothing of the user's, and keeps no secret.

use rustix::process::Signal;

use crate::support::*;

with_each_tool!(a_check_sees_the_folder_as_it_is_and_leaves_it_so);
fn a_check_sees_the_folder_as_it_is_and_leaves_it_so(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    sandbox.write("repo/shared/motd.txt", "welcome");
    sandbox.write(
        "repo/modules/site/main.tf",
        r#"
        variable "stage" {}
        data "archive_file" "bundle" {
          type        = "zip"
          source_file = "${path.module}/../../shared/motd.txt"
          output_path = "${path.module}/bundle.zip"
        }
        resource "terraform_data" "it" {
          input = [var.stage, file("../../shared/motd.txt"), data.archive_file.bundle.output_md5, path.module]
        }
        resource "terraform_data" "place" {
          triggers_replace = abspath(path.module)
        }
    "#,
    );
    sandbox.write(
        "repo/envs/prod/main.tf",
        r#"
        terraform {
          backend "local" {}
        }
        variable "stage" {}
        module "site" {
          source = "../../modules/site"
          stage  = var.stage
        }
    "#,
    );
    sandbox.write("repo/envs/prod/blue.tfvars", "\u{feff}stage = \"blue\"\r\n");
    sandbox.terraform("repo/envs/prod", &["init", "-backend-config=workspace_dir=../../states"]);
    sandbox.terraform("repo/envs/prod", &["workspace", "new", "blue"]);
    sandbox.terraform("repo/envs/prod", &["apply", "-auto-approve", "-var-file=blue.tfvars"]);
    std::fs::remove_file(sandbox.path("repo/modules/site/bundle.zip")).unwrap();

    // The folder's own `.terraform` says which backend and workspace.
    let before = sandbox.files("repo");
    sandbox.check(&["repo/envs/prod", "--var-file", "blue.tfvars"]).expect(0);
    assert!(sandbox.files("repo") == before);

    std::fs::remove_dir_all(sandbox.path("repo/envs/prod/.terraform")).unwrap();
    let before = sandbox.files("repo");
    let flags = [
        "repo/envs/prod",
        "--var-file",
        "blue.tfvars",
        "--workspace",
        "blue",
        "--backend-config",
        "workspace_dir=../../states",
    ];
    sandbox.check(&flags).expect(0);
    sandbox.check(&[&flags[..], &["--no-relay"]].concat()).expect(0);
    assert!(sandbox.files("repo") == before);
}

#[test]
fn a_remote_state_is_read_under_another_runs_lock_and_never_written() {
    let sandbox = Sandbox::with_aws("terraform");
    sandbox.boto("client('s3').create_bucket(Bucket='states')");
    let code = "terraform {\n backend \"s3\" {\n bucket = \"states\"\n use_path_style = true\n use_lockfile = true\n}\n}\nresource \"terraform_data\" \"it\" {}\n";
    sandbox.write("app/main.tf", code);
    sandbox.terraform("app", &["init", "-backend-config=key=app"]);
    sandbox.apply("app");
    sandbox.boto("client('s3').put_object(Bucket='states', Key='app.tflock', Body='{\"ID\": \"someone\"}')");
    let requests = sandbox.read("home/moto.log").len();

    sandbox.check(&["app"]).expect(0);
    sandbox.check(&["app", "--backend-config", "key=mistyped"]).expect(1);
    sandbox.check(&["app", "--workspace", "mistyped"]).expect(1);
    let log = sandbox.read("home/moto.log").split_off(requests);
    assert!(log.contains("GET /states/app") && !log.contains("PUT ") && !log.contains("DELETE "), "{log}");
}

#[test]
fn no_secret_is_stored_logged_or_sent_and_a_rotation_still_shows() {
    let mut sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    let receiver = Receiver::start();
    let code = cloud.workspace(&["one"]).replace("colour = \"blue\"", "note = var.phrase")
        + "variable \"phrase\" {\n sensitive = true\n}\n";
    sandbox.write("app/main.tf", code);
    sandbox.set("TF_VAR_phrase", "PLANTED-from-a-file");
    sandbox.apply("app");
    sandbox.env.remove("TF_VAR_phrase");
    sandbox.write("secrets/phrase", "PLANTED-from-a-file\n");
    sandbox.set("OTHERS_KEY", "PLANTED-of-another-workspace");
    sandbox.set("SIGNING", "whsec_PLANTEDAAAAAAAAAAAAAAAAAAAAAAAAA");
    sandbox.wrapper("wrapper", "env | grep -c PLANTED >\"$HOME/secrets-in-env\"");
    sandbox.apply_one_file("other");
    let config = [
        &sandbox.workspace_table("app"),
        "binary = \"./wrapper\"\nvariables = { phrase = { file = \"secrets/phrase\" } }\n",
        &sandbox.workspace_table("other"),
        "env = { KEY = { env = \"OTHERS_KEY\" } }\n",
        &receiver.table("ops", "webhook"),
        "secret = { env = \"SIGNING\" }\n",
        &receiver.table("chat", "slack"),
    ];
    sandbox.set("RUST_LOG", "trace");
    let service = sandbox.serve(&config.concat());
    assert_eq!(service.first_check("app")["open_findings"], 0);
    assert_eq!(sandbox.read("home/secrets-in-env"), "0\n");

    for rotated in ["PLANTED-second", "PLANTED-third"] {
        cloud.objects.lock().unwrap().get_mut("/things/one").unwrap()["note"] = rotated.into();
        service.check_succeeds("app");
    }
    assert_eq!(rows(&service.list("findings/1/history"), &["event"]), ["new", "changed"]);
    sandbox.write("app/leak.tf", "data \"local_file\" \"it\" {\n filename = nonsensitive(var.phrase)\n}\n");
    assert_eq!(service.check("app")["status"], "failed");

    receiver.wait_for(4);
    let mut published: Vec<_> = ["findings", "findings/1/history", "checks", "snapshots", "workspaces"]
        .map(|path| (path.to_owned(), service.get(path).to_string().into_bytes()))
        .into();
    let pages =
        ["/", "/findings/1", "/workspaces/app", "/checks/1", "/metrics", "/api/v1/findings.csv", "/api/v1/deliveries"];
    published.extend(pages.map(|path| (path.to_owned(), service.text(path).into_bytes())));
    // The write-ahead log goes when the service stops.
    published.extend(sandbox.files("data"));
    published.extend(receiver.requests().into_iter().map(|request| ("an alert".to_owned(), request.body.into_bytes())));
    service.stop(Signal::TERM);
    for (place, bytes) in published.into_iter().chain(sandbox.files("data")).chain(sandbox.files("home")) {
        let text = String::from_utf8_lossy(&bytes);
        let leak =
            text.find("PLANTED").or(text.find("T0KEN")).map(|at| text[at..].chars().take(40).collect::<String>());
        assert_eq!(leak, None, "in {place}");
    }
}
