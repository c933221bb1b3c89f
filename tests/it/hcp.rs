//! Workspaces whose state, variables and code are in HCP Terraform. Its API is a mock, and the tools are real.

use serde_json::{Value, json};

use crate::support::*;

const CODE: &str = r#"
variable "text" {}
variable "ports" {
  type = list(number)
}
variable "from_file" {
  default = "default"
}
variable "from_environment" {
  default = "default"
}
variable "password" {
  default = "default"
}
data "external" "region" {
  program = ["sh", "-c", "echo \"{\\\"name\\\": \\\"$AWS_REGION $AWS_ACCESS_KEY_ID $LD_PRELOAD\\\"}\""]
}
resource "terraform_data" "it" {
  input = [var.text, jsonencode(var.ports), var.from_file, var.from_environment, var.password, data.external.region.result.name]
}
"#;

fn variable(category: &str, key: &str, value: &str, more: &[&str]) -> Value {
    let mut variable = json!({"category": category, "key": key, "value": value});
    more.iter().for_each(|flag| variable[flag] = true.into());
    variable
}

fn block(kind: &str, mapping: &str) -> String {
    format!(
        "terraform {{\n {kind} {{\n hostname = \"hcp.test\"\n organization = \"acme\"\n workspaces {{\n {mapping}\n }}\n }}\n}}\n"
    )
}

with_each_tool!(a_workspace_that_runs_remotely_is_checked_here_with_its_variables);
fn a_workspace_that_runs_remotely_is_checked_here_with_its_variables(tool: &'static str) {
    let mut sandbox = Sandbox::new(tool);
    sandbox.write("applied/main.tf", CODE);
    let values = json!({"text": "${no} \"template\"", "ports": [80, 443], "from_file": "file", "from_environment": "set", "password": "planted-password"});
    sandbox.write("applied/terraform.tfvars.json", values.to_string());
    sandbox.set("AWS_REGION", "eu-west-1");
    sandbox.apply("applied");
    sandbox.set("AWS_REGION", "us-east-1");

    let hcp = Hcp::start(&mut sandbox);
    sandbox.set("TF_TOKEN_hcp_test", HCP_TOKEN);
    hcp.change("app", |app| {
        app.state = Some(sandbox.read("applied/terraform.tfstate"));
        app.variables.extend(
            (0..120).map(|number| variable("terraform", &format!("unused{number}"), "", &["sensitive", "of_a_set"])),
        );
        app.variables.extend([
            variable("terraform", "text", "overridden", &["of_a_set"]),
            variable("terraform", "text", "${no} \"template\"", &[]),
            variable("terraform", "ports", "[\n  80,\n  443,\n]", &["hcl", "of_a_set"]),
            variable("terraform", "password", "", &["sensitive"]),
            variable("env", "TF_VAR_from_environment", "set", &[]),
            variable("env", "TF_CLI_ARGS_plan", "-refresh=false -var-file=../prod.tfvars", &[]),
            variable("env", "AWS_REGION", "eu-west-1", &[]),
            variable("env", "AWS_ACCESS_KEY_ID", "theirs", &[]),
            variable("env", "LD_PRELOAD", "theirs", &[]),
            variable("env", "DATADOG_API_KEY", "", &["sensitive"]),
        ]);
    });
    sandbox.write("prod.tfvars", "from_file = \"file\"\n");
    sandbox.write("app/stale.auto.tfvars", "text = \"stale\"\npassword = \"stale\"\n");
    sandbox.write("app/main.tf", [CODE, &block("cloud", "name = \"app\"")].concat());
    assert_holds(&sandbox.check(&["app"]).expect(1).workspace()["error"], "cannot be read: password. Give");

    sandbox.set("TF_VAR_password", "planted-password");
    hcp.0.lock().unwrap().is_busy = true;
    let report = sandbox.check(&["app"]).expect(0).workspace();
    hcp.0.lock().unwrap().is_busy = false;
    assert_eq!(rows(&report["diagnostics"], &["summary"]), ["HCP Terraform keeps DATADOG_API_KEY sensitive"]);

    sandbox.write("app/main.tf", [CODE, &block("backend \"remote\"", "prefix = \"a\"")].concat());
    sandbox.set("TF_VAR_password", "planted-other-password");
    let changed = sandbox.check(&["app", "--workspace", "pp"]).expect(2);
    assert_eq!(rows(&changed.workspace()["findings"], &["address", "kind"]), ["terraform_data.it unapplied"]);
    assert!(!changed.stdout.contains("planted"), "{}", changed.stdout);
    hcp.change("app", |app| app.is_applying = true);
    assert_holds(
        &sandbox.check(&["app", "--workspace", "pp"]).expect(1).workspace()["error"],
        "an apply by the run app is running",
    );

    sandbox.write("app/main.tf", [CODE, &block("cloud", "tags = [\"shop\"]")].concat());
    assert_holds(&sandbox.check(&["app", "--workspace", "app"]).expect(1).workspace()["error"], "lacks the tags");
    hcp.assert_unwritten();
}

#[test]
fn an_organization_and_a_blocks_tags_are_sources_of_workspaces() {
    let mut sandbox = Sandbox::new("terraform");
    let code =
        "variable \"size\" {\n default = \"default\"\n}\nresource \"terraform_data\" \"it\" {\n input = var.size\n}\n";
    sandbox.write("applied/main.tf", code);
    sandbox.terraform("applied", &["apply", "-auto-approve", "-var=size=large"]);
    // As in a remote run, the backend that the code names does not count.
    sandbox.write("upload/app/main.tf", format!("{code}terraform {{\n backend \"http\" {{}}\n}}\n"));
    sandbox.run("tar", &["-czf", "upload.tar.gz", "-C", "upload", "."]).expect(0);
    sandbox.write("infra/shop/main.tf", [code, &block("cloud", "tags = [\"shop\"]")].concat());
    sandbox.publish("infra", "infra.git");

    let hcp = Hcp::start(&mut sandbox);
    let add = |name: &str, size: &str| {
        hcp.change(name, |workspace| {
            workspace.state = Some(sandbox.read("applied/terraform.tfstate"));
            workspace.code = Some(std::fs::read(sandbox.path("upload.tar.gz")).unwrap());
            workspace.variables.push(variable("terraform", "size", size, &[]));
        });
    };
    (0..110).for_each(|number| hcp.change(&format!("empty-{number}"), |_| {}));
    for (name, size) in [("prod", "large"), ("sandbox", "large"), ("stage", "small"), ("on-a-laptop", "large")] {
        add(name, size);
    }
    hcp.change("on-a-laptop", |workspace| (workspace.is_local, workspace.tags) = (true, vec!["shop"]));
    sandbox.write("token", HCP_TOKEN);
    let service = sandbox.serve(
        "[[organization]]\nname = 'acme'\nhostname = 'hcp.test'\ntoken = { file = 'token' }\npoll = '2s'\nexclude = 'sand*'\n\
         [[organization.override]]\npath = 'prod'\nlabels = { env = 'prod' }\n\
         [[repository]]\nname = 'infra'\nurl = 'infra.git'\nenv = { TF_TOKEN_hcp_test = { file = 'token' } }\n",
    );
    let mut statuses = rows(&service.settled(3), &["name", "status", "labels/env", "error"]);
    statuses.sort();
    // HCP Terraform gives a workspace in the mode Local no variables, so it has its default.
    assert_eq!(
        statuses,
        ["acme/prod clean prod null", "acme/stage drifted null null", "infra/shop:on-a-laptop drifted null null"]
    );
    assert_eq!(service.list("findings?workspace=acme/stage")[0]["source"], json!({"file": "main.tf", "line": 5}));

    hcp.0.lock().unwrap().workspaces.remove("stage");
    eventually("the archiving", || {
        (rows(&service.list("workspaces?archived=true"), &["name"]) == ["acme/stage"]).then_some(())
    });
    hcp.assert_unwritten();
    assert!(!service.log().contains("planted"));
}
