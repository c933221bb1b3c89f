//! Input that would give a wrong verdict is refused, with its cause.

use rustix::process::Signal;

use crate::support::*;

#[test]
fn another_version_than_the_pinned_one_is_refused_and_a_shim_may_install_it() {
    let mut sandbox = Sandbox::new("terraform");
    sandbox.write("repo/app/terraform.tfstate", sandbox.plain_state());
    sandbox.write("repo/app/main.tf", PLAIN);
    for (file, text) in [
        ("repo/app/.terraform-version", "\u{feff}# agreed\r\nv1.5.7\r\n"),
        ("repo/.tool-versions", "nodejs 22.0.0\nterraform 1.5.7 # agreed\n"),
        ("repo/mise.toml", "[tools]\nterraform = '1.5.7'\n"),
        ("repo/.mise.toml", "[tools]\nterraform = ['1.5.7', '1.4.0']\n"),
    ] {
        sandbox.write(file, text);
        let error = sandbox.check(&["repo/app"]).expect(1).workspace()["error"].to_string();
        assert!(error.contains(&format!("{file} pins terraform 1.5.7")) && error.contains("is 1.15.5"), "{error}");
        sandbox.write(file, text.replace("1.5.7", "1.15.5"));
        sandbox.check(&["repo/app"]).expect(0);
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }

    sandbox.write("repo/.terraform-version", "1.15.5");
    sandbox.wrapper(
        "bin/terraform",
        "[ -e \"$HOME/installed\" ] || { echo Installing Terraform v0.0.1; touch \"$HOME/installed\"; }",
    );
    sandbox.set("PATH", &format!("{}:{}", sandbox.path("bin").display(), sandbox.env["PATH"]));
    sandbox.check(&["repo/app"]).expect(0);

    sandbox.write("repo/app/terragrunt.hcl", "");
    sandbox.write("repo/.terragrunt-version", "1.0.1");
    assert_holds(sandbox.anchorwatch(&["check", "repo/app"]).expect(1).stdout, "pins terragrunt 1.0.1");
}

#[test]
fn a_file_that_only_terraform_can_parse_fails_the_check() {
    let sandbox = Sandbox::new("terraform");
    let cloud = RestCloud::start();
    let ignoring = "  lifecycle {\n    ignore_changes = [data]\n  }\n  path ";
    let code = cloud.workspace(&["one"]).replace("  path ", ignoring);
    sandbox.write("app/main.tf", &code);
    sandbox.apply("app");
    cloud.paint("one", "red");

    // Neither brackets in a text nor a comment in Windows-1252 is any trouble.
    sandbox.write("app/main.tf", [format!("{code}# {}", ":( ".repeat(200)).as_bytes(), b"Jos\xe9\n"].concat());
    sandbox.check(&["app"]).expect(0);

    sandbox.write("app/main.tf", format!("{code}locals {{\n deep = {}1{}\n}}\n", "(".repeat(120), ")".repeat(120)));
    sandbox.terraform("app", &["plan", "-out=../plan"]);
    sandbox.write("plan.json", sandbox.terraform("app", &["show", "-json", "../plan"]));
    for arguments in [&["app"][..], &["--plan", "plan.json", "app"]] {
        let workspace = sandbox.check(arguments).expect(1).workspace();
        assert_holds(&workspace["error"], "cannot parse main.tf:14");
        assert_eq!(items(&workspace["findings"]).len(), 0);
    }

    // In JSON syntax, a key may stand twice.
    sandbox.write("app/main.tf", cloud.workspace(&[]));
    let one = r#"{"one": {"path": "/things", "data": "{\"colour\":\"blue\",\"id\":\"one\"}", "lifecycle": {"ignore_changes": ["data"]}}}"#;
    sandbox.write("app/main.tf.json", format!(r#"{{"resource": {{"restapi_object": {one}}}, "resource": {{"terraform_data": {{"none": {{"count": 0}}}}}}}}"#));
    let noise = sandbox.check(&["app"]).expect(0).workspace()["noise"].take();
    assert_holds(rows(&noise, &["reason"]).join(" "), "ignore_changes");
}

#[test]
fn a_configuration_or_a_secret_in_another_encoding_is_refused() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("app/main.tf", "");
    let table = sandbox.workspace_table("app");
    sandbox.write("anchorwatch.toml", [table.as_bytes(), b"variables = { owner = 'Jos\xe9' }\n"].concat());
    assert_holds(
        sandbox.anchorwatch(&["check", "--config", "anchorwatch.toml"]).expect(1).stderr,
        "line 6 is not in UTF-8",
    );
    sandbox.write("anchorwatch.toml", table + "variables = { owner = { file = 'owner' } }\n");
    sandbox.write("owner", b"Jos\xe9");
    assert_holds(sandbox.anchorwatch(&["config", "check"]).expect(1).stderr, "Save the file as UTF-8");
}

#[test]
fn an_empty_configuration_archives_nothing() {
    let sandbox = Sandbox::new("tofu");
    sandbox.plain_state();
    sandbox.write("anchorwatch.toml", sandbox.workspace_table("plain"));
    let service = sandbox.serve_with(&["--listen", "127.0.0.1:0"]);
    for (times, text) in (1..).zip(["", "# Drift checks\nconcurrency = 2\n"]) {
        sandbox.write("anchorwatch.toml", text);
        service.reload();
        service.wait_for_log("all would be archived", times);
        assert_eq!(rows(&service.list("workspaces"), &["name"]), ["plain"]);
    }
    service.stop(Signal::TERM);
    sandbox.write("anchorwatch.toml", "");
    assert_holds(
        sandbox.anchorwatch(&["serve", "--listen", "127.0.0.1:0"]).expect(1).stderr,
        "the configuration is empty",
    );
}

#[test]
fn a_variable_in_the_environment_that_is_not_utf_8_is_refused() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("app/main.tf", PLAIN);
    let script = r#"TF_VAR_owner=$(printf 'Jos\351') "$0" check --tool tofu --format json app"#;
    let output = sandbox.run("sh", &["-c", script, env!("CARGO_BIN_EXE_anchorwatch")]).expect(1);
    assert_holds(&output.workspace()["error"], "TF_VAR_owner is not in UTF-8");
}
