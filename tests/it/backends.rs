//! Backends that create a state, a table or a workspace when they do not find one.

use std::process::Stdio;

use axum::http::Method;

use crate::support::*;

const OUTPUT: &str = "output \"name\" {\n value = \"real\"\n}\n";

fn backend(kind: &str, settings: &str) -> String {
    format!("terraform {{\n backend {kind:?} {{\n {settings}\n}}\n}}\n")
}

#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    assert_holds(output.expect(1).workspace()["error"].as_str().unwrap(), cause);
}

/// The unit `live/app`, which reads the outputs of `live/base`.
fn write_units(sandbox: &Sandbox, backend_of_base: &str) {
    sandbox.write("live/base/terragrunt.hcl", "");
    sandbox.write("live/base/main.tf", [PLAIN, OUTPUT, backend_of_base].concat());
    sandbox.write("live/app/main.tf", [PLAIN, "variable \"name\" {}\n"].concat());
    sandbox.write("live/app/terraform.tfstate", sandbox.plain_state());
    sandbox.write(
        "live/app/terragrunt.hcl",
        "dependency \"base\" {\n config_path = \"../base\"\n}\ninputs = { name = dependency.base.outputs.name }\n",
    );
}

fn check_unit(sandbox: &Sandbox) -> Output {
    sandbox.anchorwatch(&["check", "--format", "json", "live/app"])
}

#[test]
fn nothing_is_created_in_kubernetes_and_its_lease_shows_an_apply() {
    let mut sandbox = Sandbox::new("terraform");
    let cluster = Cluster::start(&sandbox);
    let in_cluster =
        |suffix: &str| backend("kubernetes", &format!("secret_suffix = {suffix:?}\nconfig_path = \"~/.kube/config\""));
    for (tool, context) in [("terraform", "certificate"), ("tofu", "plugin")] {
        sandbox.tool = tool;
        sandbox.set("TG_TF_PATH", tool);
        sandbox.set("KUBE_CTX", context);
        sandbox.write(&format!("{tool}/main.tf"), [PLAIN, OUTPUT, &in_cluster(tool)].concat());
        sandbox.terraform(tool, &["init"]);
        sandbox.terraform(tool, &["workspace", "new", "prod"]);
        sandbox.apply(tool);
        cluster.call(Method::DELETE, &format!("/api/v1/namespaces/default/secrets/tfstate-default-{tool}")).unwrap();
        sandbox.write("base/main.tf", [PLAIN, OUTPUT, &in_cluster("base")].concat());
        sandbox.apply("base");
        let before = cluster.objects();

        sandbox.check(&[tool]).expect(0);
        sandbox.check(&["base"]).expect(0);
        for flags in
            [["--workspace", "default"], ["--workspace", "prdo"], ["--backend-config", "secret_suffix=misspelt"]]
        {
            assert_refused(sandbox.check(&[&[tool], &flags[..]].concat()), "has no state for the Terraform workspace");
        }
        write_units(&sandbox, &in_cluster("base"));
        check_unit(&sandbox).expect(0);
        write_units(&sandbox, &in_cluster("never-applied"));
        assert_refused(check_unit(&sandbox), "cannot read a dependency");
        let config = "{ secret_suffix = \"misspelt\", config_path = \"~/.kube/config\" }";
        sandbox.write(
            "base/reads.tf",
            format!("data \"terraform_remote_state\" \"it\" {{\n backend = \"kubernetes\"\n config = {config}\n}}\n"),
        );
        assert_refused(sandbox.check(&["base"]), "data.terraform_remote_state.it");
        assert_eq!(cluster.objects(), before);
        std::fs::remove_dir_all(sandbox.path("base")).unwrap();
        cluster.call(Method::DELETE, "/api/v1/namespaces/default/secrets/tfstate-default-base").unwrap();
    }

    let wait = "touch $HOME/applying; while [ -e $HOME/applying ]; do sleep 0.1; done";
    sandbox.write(
        "tofu/slow.tf",
        format!(
            "resource \"terraform_data\" \"slow\" {{\n provisioner \"local-exec\" {{\n command = {wait:?}\n}}\n}}\n"
        ),
    );
    let mut apply = Running(
        sandbox.command("tofu").args(["-chdir=tofu", "apply", "-auto-approve"]).stdout(Stdio::null()).spawn().unwrap(),
    );
    eventually("the apply", || sandbox.path("home/applying").exists().then_some(()));
    let during = sandbox.check(&["tofu"]);
    std::fs::remove_file(sandbox.path("home/applying")).unwrap();
    assert!(apply.0.wait().unwrap().success());
    assert_refused(during, "is running");
}

with_each_tool!(nothing_is_created_in_postgres);
fn nothing_is_created_in_postgres(tool: &'static str) {
    let mut sandbox = Sandbox::new(tool);
    let postgres = Postgres::start();
    sandbox.set("TG_TF_PATH", tool);
    sandbox.set("PG_CONN_STR", &postgres.url);
    let in_schema = |name: &str| backend("pg", &format!("schema_name = {name:?}\nskip_index_creation = false"));
    sandbox.write("app/main.tf", [PLAIN, OUTPUT, &in_schema("app")].concat());
    sandbox.apply("app");
    postgres.query("DROP INDEX app.states_by_name").unwrap();
    let contents = || {
        postgres.query("SELECT nspname FROM pg_namespace UNION SELECT relname FROM pg_class UNION SELECT name || data FROM app.states ORDER BY 1")
    };
    let before = contents().unwrap();

    sandbox.check(&["app"]).expect(0);
    assert_refused(sandbox.check(&["app", "--workspace", "prdo"]), "no Terraform workspace");
    assert_refused(sandbox.check(&["app", "--backend-config", "schema_name=misspelt"]), "does not exist");
    write_units(&sandbox, &in_schema("misspelt"));
    assert_refused(check_unit(&sandbox), "does not exist");
    write_units(&sandbox, &in_schema("app"));
    check_unit(&sandbox).expect(0);
    let arguments = "backend = \"pg\"\n workspace = \"prdo\"\n config = { schema_name = \"app\" }";
    sandbox.write("app/reads.tf", format!("data \"terraform_remote_state\" \"it\" {{\n {arguments}\n}}\n"));
    assert_refused(sandbox.check(&["app"]), "no Terraform workspace \"prdo\"");
    std::fs::remove_file(sandbox.path("app/reads.tf")).unwrap();
    sandbox.set("TF_WORKSPACE", "prdo");
    assert_refused(check_unit(&sandbox), "no Terraform workspace \"prdo\"");
    assert!(contents().unwrap() == before);
}

with_each_tool!(nothing_is_created_in_google_or_azure_storage);
fn nothing_is_created_in_google_or_azure_storage(tool: &'static str) {
    let mut sandbox = Sandbox::new(tool);
    sandbox.certificate("storage");
    sandbox.write("objects/app/default.tfstate", sandbox.plain_state());
    sandbox.write("objects/named/prod.tfstate", sandbox.plain_state());
    sandbox.write("objects/appenv:prod", sandbox.plain_state());
    let mut storage = sandbox.command("python3");
    storage.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/object_storage.py"));
    let mut storage = Running(storage.stdout(Stdio::piped()).spawn().unwrap());
    let url = format!("http://127.0.0.1:{}", storage.read_line());
    // The stand-in is also the proxy, so no request can leave this machine.
    sandbox.set("HTTPS_PROXY", &url);
    sandbox.set("SSL_CERT_FILE", sandbox.path("tls/ca.crt").to_str().unwrap());
    sandbox.set("GOOGLE_OAUTH_ACCESS_TOKEN", "test");
    sandbox.set("ARM_ACCESS_KEY", "dGVzdA==");
    sandbox.set("ARM_USE_CLI", "false");

    let google = |prefix: &str| backend("gcs", &format!("bucket = \"states\"\nprefix = {prefix:?}"));
    let at_endpoint = |prefix: &str| {
        google(prefix).replace("bucket", &format!("storage_custom_endpoint = \"{url}/storage/v1/\"\nbucket"))
    };
    let azure = |key: &str| {
        backend("azurerm", &format!("storage_account_name = \"acme\"\ncontainer_name = \"states\"\nkey = {key:?}"))
    };
    for (code, workspace, exists) in [
        (google("app"), "default", true),
        (google("named"), "prod", true),
        (google("named"), "default", false),
        (google("app"), "prdo", false),
        (at_endpoint("app"), "default", true),
        (at_endpoint("misspelt"), "default", false),
        (azure("app"), "prod", true),
        (azure("misspelt"), "default", false),
        (azure("misspelt"), "prod", false),
    ] {
        sandbox.write("app/main.tf", [PLAIN, &code].concat());
        let output = sandbox.check(&["app", "--workspace", workspace]);
        if exists { drop(output.expect(0)) } else { assert_refused(output, "has no state") }
    }
    let requests = sandbox.read("requests");
    assert!(requests.lines().all(|line| line.starts_with("GET ") || line.starts_with("HEAD ")), "{requests}");
}

with_each_tool!(a_misspelt_hcp_workspace_is_not_created);
fn a_misspelt_hcp_workspace_is_not_created(tool: &'static str) {
    let mut sandbox = Sandbox::new(tool);
    let hcp = Hcp::start(&mut sandbox);
    let credentials = format!("credentials \"hcp.test\" {{\n token = \"{HCP_TOKEN}\"\n}}\n");
    sandbox.write("cli.tfrc", sandbox.read("cli.tfrc") + &credentials);
    sandbox.set("TG_TF_PATH", tool);
    for (block, mapping, selected) in [
        ("cloud", "name = \"app-prdo\"", "default"),
        ("backend \"remote\"", "name = \"app-prdo\"", "default"),
        ("backend \"remote\"", "prefix = \"app-\"", "prdo"),
    ] {
        let code = format!(
            "terraform {{\n {block} {{\n hostname = \"hcp.test\"\n organization = \"acme\"\n workspaces {{\n {mapping}\n}}\n}}\n}}\n"
        );
        sandbox.write("app/main.tf", [PLAIN, &code].concat());
        assert_refused(
            sandbox.check(&["app", "--workspace", selected]),
            "no state for the Terraform workspace \"app-prdo",
        );
        if selected == "default" {
            write_units(&sandbox, &code);
            assert_refused(check_unit(&sandbox), "app-prdo");
        }
    }
    hcp.assert_unwritten();
}
