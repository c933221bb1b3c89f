//! The workspaces that no file of a repository names: those in submodules, in stacks, and in a backend's list.

use serde_json::Value;

use crate::support::*;

fn statuses(workspaces: &Value) -> Vec<String> {
    let mut statuses = rows(workspaces, &["name", "status"]);
    statuses.sort();
    statuses
}

fn backend(postgres: &Postgres, schema: &str) -> String {
    format!("terraform {{\n backend \"pg\" {{\n conn_str = {:?}\n schema_name = {schema:?}\n }}\n}}\n", postgres.url)
}

#[test]
fn submodules_and_a_backends_workspaces_are_watched_and_an_outage_archives_none() {
    let sandbox = Sandbox::new("tofu");
    let postgres = Postgres::start();
    let named = |name: &str| {
        format!("resource \"terraform_data\" \"it\" {{\n input = \"{name} ${{terraform.workspace}}\"\n}}\n")
    };
    sandbox.write("library/naming/main.tf", named("one"));
    sandbox.write("library/uncalled/main.tf", PLAIN);
    sandbox.write("library/dns/main.tf", backend(&postgres, "dns") + PLAIN);
    sandbox.publish("library", "library.git");
    sandbox.write("infra/.gitignore", ".terraform*\n");
    sandbox
        .write("infra/app/main.tf", backend(&postgres, "app") + "module \"it\" {\n source = \"../vendor/naming\"\n}\n");
    sandbox.publish("infra", "infra.git");
    sandbox.git("infra", &["-c", "protocol.file.allow=always", "submodule", "add", "../library.git", "vendor"]);
    sandbox.publish("infra", "infra.git");
    sandbox.apply("infra/vendor/dns");
    sandbox.terraform("infra/app", &["init"]);
    let add_workspace = |name: &str| {
        sandbox.terraform("infra/app", &["workspace", "new", name]);
        sandbox.apply("infra/app");
    };
    add_workspace("prod");
    sandbox.terraform("infra/app", &["workspace", "new", "pr-7"]);

    let service = sandbox
        .serve("[[repository]]\nname = 'infra'\nurl = 'infra.git'\ntool = 'tofu'\npoll = '2s'\nexclude = '*:pr-*'\n");
    assert_eq!(statuses(&service.settled(2)), ["infra/app:prod clean", "infra/vendor/dns clean"]);
    add_workspace("stage");
    service.settled(3);

    let pin = |commit: &str| {
        sandbox.git("infra", &["update-index", "--cacheinfo", &format!("160000,{commit},vendor")]);
        sandbox.git("infra", &["commit", "-m", "Pin"]);
        sandbox.git("infra", &["push", "origin", "main"]);
    };
    sandbox.write("library/naming/main.tf", named("two"));
    sandbox.publish("library", "library.git");
    pin(&sandbox.git("library", &["rev-parse", "HEAD"]));
    assert_eq!(service.check_succeeds("infra/app:stage")["open_findings"], 1);

    pin(&"1".repeat(40));
    for name in ["infra/app:stage", "infra/vendor/dns"] {
        assert_holds(&service.check(name)["error"], "cannot fetch the submodule vendor: its server does not have");
    }
    service.wait_for_log("cannot look for its further workspaces", 1);
    assert_eq!(rows(&service.list("workspaces?archived=true"), &["name"]), [""; 0]);
}

#[test]
fn a_stacks_units_are_generated_in_the_mirror_and_checked() {
    let mut sandbox = Sandbox::new("terragrunt");
    sandbox.set("TG_TF_PATH", "tofu");
    let states = sandbox.path("states").display().to_string();
    sandbox.write("infra/.gitignore", ".terragrunt-*\n");
    sandbox.write(
        "infra/modules/app/main.tf",
        "variable \"size\" {}\nresource \"terraform_data\" \"it\" {\n input = var.size\n}\n",
    );
    sandbox.write(
        "infra/catalog/app/terragrunt.hcl",
        format!(
            "terraform {{\n source = \"${{get_repo_root()}}/modules/app\"\n}}\ninputs = {{ size = values.size }}\n\
             generate \"backend\" {{\n path = \"backend.tf\"\n if_exists = \"overwrite\"\n \
             contents = \"terraform {{\\n backend \\\"local\\\" {{ path = \\\"{states}/${{basename(get_terragrunt_dir())}}\\\" }}\\n}}\"\n}}\n"
        ),
    );
    let unit = |name: &str, source: &str, more: &str| {
        format!(
            "unit {name:?} {{\n source = {source:?}\n path = {name:?}\n values = {{ size = \"small\" }}\n{more}}}\n"
        )
    };
    sandbox.write("infra/catalog/pair/terragrunt.stack.hcl", unit("inner", "${get_repo_root()}/catalog/app", ""));
    let nested = "stack \"pair\" {\n source = \"../catalog/pair\"\n path = \"pair\"\n}\n";
    sandbox.write(
        "infra/live/terragrunt.stack.hcl",
        unit("web", "../catalog/app", " no_dot_terragrunt_stack = true\n") + nested,
    );
    sandbox.publish("infra", "infra.git");
    sandbox.run("cp", &["-a", "infra", "applied"]).expect(0);
    sandbox.run("terragrunt", &["stack", "run", "apply", "--non-interactive", "--working-dir=applied/live"]).expect(0);
    sandbox.edit("infra/live/terragrunt.stack.hcl", "small", "large");
    sandbox.publish("infra", "infra.git");

    let expected = ["infra/live/.terragrunt-stack/pair/.terragrunt-stack/inner clean", "infra/live/web drifted"];
    let before = sandbox.files("infra");
    assert_eq!(
        statuses(&sandbox.anchorwatch(&["check", "infra", "--format=json"]).expect(2).json()["workspaces"]),
        expected
    );
    assert_eq!(sandbox.files("infra"), before);
    let service = sandbox.serve("[[repository]]\nname = 'infra'\nurl = 'infra.git'\n");
    assert_eq!(statuses(&service.settled(2)), expected);
}
