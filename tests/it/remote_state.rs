//! Backends that others use at the same time, and what a check needs to reach them.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

/// Replacing the gate keeps an apply waiting, after it has changed the thing.
const GATE: &str = r#"
resource "terraform_data" "gate" {
  triggers_replace = restapi_object.one.data
  provisioner "local-exec" {
    command = "touch $HOME/applying; while [ -e $HOME/hold ]; do sleep 0.1; done"
  }
}
"#;

#[test]
fn a_check_beside_an_apply_neither_blocks_it_nor_raises_an_alert() {
    let mut sandbox = Sandbox::with_aws("terraform");
    // A call that misses moto ends here.
    sandbox.set("HTTPS_PROXY", "http://127.0.0.1:9");
    let cloud = RestCloud::start();
    let receiver = Receiver::start();
    sandbox.boto(
        "client('s3').create_bucket(Bucket='states')
client('dynamodb').create_table(TableName='locks', BillingMode='PAY_PER_REQUEST', KeySchema=[{'AttributeName': 'LockID', 'KeyType': 'HASH'}],
    AttributeDefinitions=[{'AttributeName': 'LockID', 'AttributeType': 'S'}])",
    );
    let s3 = |rest: &str| {
        format!("terraform {{\n backend \"s3\" {{\n bucket = \"states\"\n use_path_style = true\n {rest}\n}}\n}}\n")
    };
    sandbox.certificate("unused");
    sandbox.write("home/keys", "[state]\naws_access_key_id = test\naws_secret_access_key = test\n");
    sandbox.write(
        "home/profiles",
        r#"[profile role]
role_arn = arn:aws:iam::123456789012:role/state
source_profile = vault
[profile vault]
credential_process = echo '{"Version": 1, "AccessKeyId": "test", "SecretAccessKey": "test"}'
"#,
    );
    let backends = [
        (
            "file",
            s3(
                "key = \"a b/é\"\nuse_lockfile = true\nassume_role = { role_arn = \"arn:aws:iam::123456789012:role/state\" }",
            ),
        ),
        (
            "identity",
            s3(&format!(
                "key = \"identity\"\nuse_lockfile = true\nshared_credentials_files = [\"~/keys\"]\nprofile = \"state\"\ncustom_ca_bundle = {:?}\n\
             sse_customer_key = \"{}=\"\nassume_role_with_web_identity = {{ role_arn = \"arn:aws:iam::123456789012:role/web\", web_identity_token = \"test\" }}",
                sandbox.path("tls/ca.crt"),
                "A".repeat(43)
            )),
        ),
        (
            "shared",
            // For a profile's role, Terraform ignores `AWS_ENDPOINT_URL`.
            s3(&format!(
                "key = \"shared\"\nuse_lockfile = true\nshared_config_files = [\"~/profiles\"]\nprofile = \"role\"\nendpoints = {{ sts = {:?} }}",
                sandbox.env["AWS_ENDPOINT_URL"]
            )),
        ),
        ("table", s3("key = \"table\"\ndynamodb_table = \"locks\"")),
        ("local", String::new()),
    ];
    for (name, backend) in &backends {
        sandbox.write(
            &format!("{name}/main.tf"),
            cloud.workspace(&["one"]).replace("id = \"one\"", &format!("id = {name:?}")) + GATE + backend,
        );
        sandbox.apply(name);
    }
    sandbox.wrapper("wrapper", "if [ \"$1\" = show ] && [ -e \"$HOME/late\" ]; then [ -s \"$HOME/late\" ] || { echo 1 >\"$HOME/late\"; exec terraform \"$@\"; }; rm \"$HOME/hold\"; while [ -e \"$HOME/late\" ]; do sleep 0.1; done; fi");
    let tables = backends.each_ref().map(|(name, _)| sandbox.workspace_table(name) + "binary = './wrapper'\n").concat();
    let service = sandbox.serve(&(tables + &receiver.table("ops", "webhook") + "after_failures = 1\n"));
    service.settled(backends.len());

    for (name, _) in backends {
        std::fs::remove_file(sandbox.path("home/applying")).unwrap();
        sandbox.write("home/hold", "");
        sandbox.edit(&format!("{name}/main.tf"), "blue", "red");
        let mut apply = sandbox.command("terraform");
        let mut apply = Running(
            apply.args([&format!("-chdir={name}"), "apply", "-auto-approve"]).stdout(Stdio::null()).spawn().unwrap(),
        );
        eventually("the apply", || sandbox.path("home/applying").exists().then_some(()));
        assert_holds(&service.check(name)["error"], "is running");

        // This time the apply ends between the second plan and the look at the lock.
        sandbox.write("home/late", "");
        let late = service.post(&format!("workspaces/{name}/checks")).1;
        assert!(apply.0.wait().unwrap().success());
        std::fs::remove_file(sandbox.path("home/late")).unwrap();
        assert_holds(&service.finished(&late["id"])["error"], "wrote the state during the check");
        service.check_succeeds(name);
    }
    assert_eq!((service.list("findings"), service.list("deliveries")), (json!([]), json!([])));
}

#[test]
fn an_apply_whose_lock_cannot_be_seen_raises_no_alert_and_drift_still_does() {
    let sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    let receiver = Receiver::start();
    let backend = HttpBackend::start();
    for folder in ["app", "branch"] {
        sandbox.write(&format!("{folder}/main.tf"), cloud.workspace(&["one"]) + GATE + &backend.block);
    }
    sandbox.apply("branch");
    // The apply outlasts the plans, and the wrapper ends it only when the check comes back for a second look.
    let ends_apply =
        "case \"$*\" in *-target=*) rm -f \"$HOME/hold\"; while [ -e \"$HOME/running\" ]; do sleep 0.1; done;; esac";
    sandbox.wrapper("wrapper", ends_apply);
    let service = sandbox.serve(
        &(sandbox.workspace_table("app") + "binary = './wrapper'\nsettle = '1s'\n" + &receiver.table("ops", "webhook")),
    );
    service.first_check("app");

    std::fs::remove_file(sandbox.path("home/applying")).unwrap();
    sandbox.edit("branch/main.tf", "blue", "red");
    let script = "touch home/hold home/running; tofu -chdir=branch apply -auto-approve; rm home/running";
    let _apply = Running(sandbox.command("sh").args(["-c", script]).stdout(Stdio::null()).spawn().unwrap());
    eventually("the apply", || sandbox.path("home/applying").exists().then_some(()));
    let check = service.check("app");
    let _ = std::fs::remove_file(sandbox.path("home/hold"));
    assert_holds(&check["error"], "wrote the state during the check");
    sandbox.edit("app/main.tf", "blue", "red");
    assert_eq!(service.check_succeeds("app")["open_findings"], 0);
    assert_eq!(service.list("deliveries"), json!([]));

    backend.methods.lock().unwrap().clear();
    cloud.paint("one", "green");
    assert_eq!(service.check_succeeds("app")["open_findings"], 1);
    // Only news waits.
    sandbox.write("app/notes.tf", "# edited");
    assert_eq!(service.check_succeeds("app")["effort"]["refresh_only_plans"], 1);
    assert!(backend.methods.lock().unwrap().iter().all(|method| method == "GET"));
}

const REGISTRY: &str = r#"
import http.server, json, ssl, sys
class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Bearer PLANTED-short-lived" else 401)
        self.send_header("X-Terraform-Get", sys.argv[1])
        self.end_headers()
        if self.path.endswith("versions"):
            self.wfile.write(json.dumps({"modules": [{"versions": [{"version": "1.0.0"}]}]}).encode())
    def log_message(self, *_): pass
server, tls = http.server.HTTPServer(("127.0.0.1", 0), Registry), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("tls/registry.crt", "tls/registry.key")
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
"#;

#[test]
fn a_credentials_command_and_a_private_ca_open_a_private_registry_of_git_modules() {
    let mut sandbox = Sandbox::new("terraform");
    sandbox.certificate("registry");
    sandbox.write("module/main.tf", "output \"name\" {\n value = 1\n}\n");
    sandbox.publish("module", "module.git");
    let mut registry = sandbox.command("python3");
    registry.args(["-c", REGISTRY, &format!("git::file://{}", sandbox.path("module.git").display())]);
    let mut registry = Running(registry.stdout(Stdio::piped()).spawn().unwrap());
    let services = format!(
        "host \"registry.test\" {{\n services = {{ \"modules.v1\" = \"https://127.0.0.1:{}/\" }}\n}}\n",
        registry.read_line()
    );
    sandbox.write("app/terraform.tfstate", sandbox.plain_state());
    sandbox.write("app/main.tf", format!("{PLAIN}module \"it\" {{\n source = \"registry.test/acme/naming/any\"\n}}\n"));
    sandbox.write("cli.tfrc", services);
    sandbox.set("TF_CLI_CONFIG_FILE", sandbox.path("cli.tfrc").to_str().unwrap());
    let env = format!("env = {{ SSL_CERT_FILE = {:?} }}\n", sandbox.path("tls/ca.crt"));
    sandbox
        .write("config.toml", sandbox.workspace_table("app") + &env + "credentials_command = ['./login', 'short']\n");

    sandbox.script(
        "login",
        "echo OPAQUE=PLANTED-half; echo \"$ANCHORWATCH_WORKSPACE: PLANTED-half has expired\" >&2; exit 3",
    );
    assert_holds(
        &sandbox.check(&["--config", "config.toml"]).expect(1).workspace()["error"],
        "app: (sensitive) has expired",
    );
    sandbox.script("login", "echo export TF_TOKEN_registry_test=PLANTED-$1-lived");
    sandbox.check(&["--config", "config.toml"]).expect(0);
}
