//! Secrets that no search for a known value would find.

use serde_json::json;

use crate::support::*;

/// In any case, and also in base64.
#[track_caller]
fn assert_no_secret(place: &str, text: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(text.as_ref());
    let found = text.to_lowercase().find("planted").or(text.find("UExBTlRFRC"));
    assert_eq!(
        found.map(|at| text.get(at..).unwrap_or(&text).chars().take(60).collect::<String>()),
        None,
        "in {place}"
    );
}

fn assert_service_kept_no_secret(sandbox: &Sandbox, service: &Service, receiver: &Receiver) {
    assert_no_secret("the log", service.log());
    receiver.requests().iter().for_each(|request| assert_no_secret("an alert", &request.body));
    sandbox.files("data").iter().for_each(|(name, bytes)| assert_no_secret(name, bytes));
}

with_each_tool!(an_error_is_withheld_if_its_block_can_reach_a_secret);
fn an_error_is_withheld_if_its_block_can_reach_a_secret(tool: &'static str) {
    let sandbox = Sandbox::new(tool);
    let receiver = Receiver::start();
    let reading =
        |name: &str, value: &str| format!("data \"local_file\" {name:?} {{\n filename = \"/nope/${{{value}}}\"\n}}\n");
    sandbox.write("app/terraform.tfstate", sandbox.plain_state());
    let outputs = json!({"pin": {"value": "planted-output", "type": "string", "sensitive": true}});
    sandbox.write("app/other.tfstate", json!({"version": 4, "serial": 1, "outputs": outputs}).to_string());
    sandbox.write("app/pin.txt", "planted-in-a-file");
    sandbox.write("app/terraform.tfvars", "pin = \"first/planted-lower\"\nencoded = \"UExBTlRFRC1kZWNvZGVk\"\n");
    sandbox.write(
        "app/child/main.tf",
        format!("variable \"it\" {{\n sensitive = true\n}}\n{}", reading("child", "var.it")),
    );
    let code = [
        PLAIN.into(),
        "variable \"pin\" {\n sensitive = true\n}\nvariable \"encoded\" {\n sensitive = true\n}\n".into(),
        "module \"child\" {\n source = \"./child\"\n it = \"planted-input\"\n}\n".into(),
        "locals {\n parts = split(\"/\", var.pin)\n}\n".into(),
        reading("marked", "sensitive(file(\"pin.txt\"))"),
        reading("upper", "upper(var.pin)"),
        reading("split", "local.parts[1]"),
        reading("decoded", "base64decode(var.encoded)"),
        reading("harmless", "upper(\"visible\")"),
        format!(
            "check \"it\" {{\n{}assert {{\n condition = data.local_file.scoped.id != \"\"\n error_message = \"no\"\n}}\n}}\n",
            reading("scoped", "upper(var.pin)")
        ),
        "data \"terraform_remote_state\" \"it\" {\n backend = \"local\"\n config = { path = \"other.tfstate\" }\n}\n"
            .into(),
        reading("remote", "data.terraform_remote_state.it.outputs.pin"),
        "data \"external\" \"it\" {\n program = [\"sed\", \"s/lower/other/\"]\n query = { text = var.pin }\n}\n".into(),
        reading("program", "data.external.it.result.text"),
    ];
    sandbox.write("app/main.tf", code.concat());
    sandbox.write("token/main.tf", "module \"it\" {\n source = \"git::http://planted@127.0.0.1:9/it.git\"\n}\n");
    let tables = sandbox.workspace_table("app") + &sandbox.workspace_table("token");
    let service = sandbox.serve(&(tables + &receiver.table("ops", "webhook") + "after_failures = 1\n"));

    let check = service.first_check("app");
    let errors = rows(&check["diagnostics"], &["address", "detail"]).join("\n");
    assert_holds(&errors, "/nope/VISIBLE");
    assert_holds(
        &errors,
        "data.local_file.upper Its text is withheld, since it could quote a secret from var.pin. It mentions: no such file.",
    );
    assert_holds(&service.first_check("token")["error"], "(sensitive)@127.0.0.1:9");
    receiver.wait_for(2);
    assert_service_kept_no_secret(&sandbox, &service, &receiver);

    // With nothing else wrong, the plan succeeds and the `check` block reports the error.
    sandbox.write("app/main.tf", [&code[0], &code[1], &code[9]].map(String::as_str).concat());
    let output = sandbox.check(&["app"]).expect(0);
    assert_eq!(rows(&output.workspace()["failed_checks"], &["address"]), ["check.it"]);
    assert_no_secret("the report", output.stdout);

    // Validation knows no resource's values, so its errors are shown.
    sandbox.write("app/main.tf", format!("{PLAIN}output \"it\" {{\n value = terraform_data.it.outptu\n}}\n"));
    assert_holds(&sandbox.check(&["app"]).expect(1).workspace()["error"], "Did you mean");
}

#[test]
fn a_sensitive_output_of_a_units_dependency_stays_secret() {
    let sandbox = Sandbox::new("tofu");
    sandbox.write("live/base/terragrunt.hcl", "");
    sandbox.write("live/base/main.tf", "output \"pin\" {\n value = \"planted-output\"\n sensitive = true\n}\n");
    sandbox.run("terragrunt", &["run", "--working-dir", "live/base", "--", "apply", "-auto-approve"]).expect(0);
    let unit =
        "dependency \"base\" {\n config_path = \"../base\"\n}\ninputs = { name = dependency.base.outputs.pin }\n";
    sandbox.write("live/app/terragrunt.hcl", unit);
    sandbox.write("live/app/terraform.tfstate", sandbox.plain_state());
    let reader = "variable \"name\" {}\ndata \"local_file\" \"it\" {\n filename = \"/nope/${upper(var.name)}\"\n}\n";
    sandbox.write("live/app/main.tf", [PLAIN, reader].concat());
    let output = sandbox.anchorwatch(&["check", "--format", "json", "live/app"]).expect(1);
    assert_holds(&output.workspace()["error"], "a secret from var.name");
    assert_no_secret("the report", output.stdout);
}

#[test]
fn a_kubernetes_secret_and_the_other_side_of_a_masked_change_are_secret() {
    let sandbox = Sandbox::new("tofu");
    let manifest = |value: &str| json!({"object": {"apiVersion": "v1", "kind": "Secret", "data": {"url": value}}});
    let yaml = |value: &str| json!({"body": format!("kind: Secret\nstringData:\n  url: {value}\n")});
    let task = |value: &str| {
        let environment = json!([{"name": "MODE", "value": "visible"}, {"name": "DSN", "value": value}]);
        json!({"containers": json!([{"environment": environment}]).to_string(), "note": format!("uses {value}")})
    };
    let drift = |name: &str, before, after| json!({"address": format!("x_thing.{name}"), "provider_name": "x", "change": {"actions": ["update"], "before": before, "after": after}});
    let plan = json!({
        "format_version": "1.2", "planned_values": {},
        "variables": {"dsn": {"value": "planted-known"}},
        "configuration": {"root_module": {"variables": {"dsn": {"sensitive": true}}}},
        "resource_drift": [
            drift("manifest", manifest("UExBTlRFRC1vbGQ="), manifest("UExBTlRFRC1uZXc=")),
            drift("task", task("planted-known"), task("planted-by-hand")),
            drift("yaml", yaml("planted-1"), yaml("planted-2")),
        ],
    });
    sandbox.write("plan.json", plan.to_string());
    let output = sandbox.check(&["--plan", "plan.json"]).expect(2);
    assert_eq!(rows(&output.workspace()["findings"], &["changes/0/path"])[0], r#"["object","data","url"]"#);
    assert_eq!(items(&output.workspace()["findings"]).len(), 3);
    assert_no_secret("the report", output.stdout);
}

#[test]
fn a_revert_command_names_its_secret_variables_without_their_values() {
    let mut sandbox = Sandbox::new("tofu");
    sandbox.write("app/child/main.tf", "variable \"it\" {\n sensitive = true\n}\n");
    sandbox.write("app/more.tf", "variable \"pin\" {\n sensitive = true\n}\nvariable \"inner\" {}\nvariable \"stage\" {}\nmodule \"child\" {\n source = \"./child\"\n it = var.inner\n}\n");
    ["pin", "inner", "stage"].iter().for_each(|name| sandbox.set(&format!("TF_VAR_{name}"), "other"));
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    sandbox.write(
        "config.toml",
        sandbox.workspace_table("app") + "variables = { pin = 'planted-1', inner = 'planted-2', stage = 'prod' }\n",
    );
    let output = sandbox
        .anchorwatch(&["fix", "app", "local_file.it", "--strategy", "revert", "--config", "config.toml"])
        .expect(0);
    assert_eq!(output.stdout, "tofu apply '-target=local_file.it' '-var=stage=prod'\n");
    assert!(output.stderr.contains("TF_VAR_pin") && output.stderr.contains("TF_VAR_inner"), "{}", output.stderr);
}

#[test]
fn what_is_sensitive_in_one_workspace_is_masked_in_another_that_shares_the_object() {
    let sandbox = Sandbox::with_aws("tofu");
    let receiver = Receiver::start();
    let group = |tag: &str| {
        format!("resource \"aws_cloudwatch_log_group\" \"it\" {{\n name = \"shared\"\n tags = {{ Pin = {tag} }}\n}}\n")
    };
    sandbox.write("plain/main.tf", group("\"none\""));
    sandbox.apply("plain");
    let import = "import {\n to = aws_cloudwatch_log_group.it\n id = \"shared\"\n}\n";
    sandbox.write("marks/main.tf", group("sensitive(\"planted1\")") + import);
    sandbox.apply("marks");

    let output = sandbox.check(&["plain", "marks"]).expect(2);
    assert_eq!(
        rows(&output.workspace()["findings"], &["cause", "changes/0/after"]),
        [r#"two_owners {"sensitive":true}"#]
    );
    assert_no_secret("the report", output.stdout);

    let service = sandbox.serve(
        &(sandbox.workspace_table("plain") + &sandbox.workspace_table("marks") + &receiver.table("ops", "webhook")),
    );
    service.settled(2);
    receiver.wait_for(1);
    assert_holds(&service.fix(&1.into(), "adopt")["result"]["summary"], "secret");
    assert_service_kept_no_secret(&sandbox, &service, &receiver);
}
