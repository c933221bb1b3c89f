//! A server and its workers, over the real NATS with the shipped configuration.

use std::fs::File;
use std::net::TcpListener;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const HANG: &str = "echo $POOL >>\"$HOME/ran-$NAME\"\nif [ \"$1\" = plan ] && [ -e \"$HOME/hang-$NAME\" ]; then echo $WORKER >\"$HOME/hanging-$NAME\"; while [ -e \"$HOME/hang-$NAME\" ]; do sleep 0.1; done; fi";

struct Fleet {
    sandbox: Sandbox,
    port: String,
    /// What a worker's configuration has besides its workspaces.
    worker_tables: String,
}

impl Fleet {
    fn new() -> Self {
        let mut sandbox = Sandbox::new("tofu");
        sandbox.certificate("nats");
        sandbox.wrapper("wrapper", HANG);
        for user in ["SERVER", "PROD", "DEV"] {
            sandbox.set(&format!("ANCHORWATCH_NATS_{user}_PASSWORD"), &format!("PLANTED-{user}"));
        }
        Self {
            sandbox,
            worker_tables: String::new(),
            port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string(),
        }
    }

    fn nats(&self) -> Running {
        let mut command = self.sandbox.command("nats-server");
        let config = concat!(env!("CARGO_MANIFEST_DIR"), "/config/nats-server.conf");
        Running(
            command.args(["-c", config, "-a", "127.0.0.1", "-p", &self.port]).stderr(Stdio::null()).spawn().unwrap(),
        )
    }

    fn queue(&self, user: &str) -> String {
        format!(
            "[queue]\nnats_url = 'tls://127.0.0.1:{}'\nca_file = 'tls/ca.crt'\nlease = '4s'\nuser = '{user}'\npassword = {{ env = 'ANCHORWATCH_NATS_{}_PASSWORD' }}\n",
            self.port,
            user.to_uppercase()
        )
    }

    /// The server knows nothing of a workspace but its name and its pool.
    fn serve(&self, workspaces: &[(&str, &str)], rest: &str) -> Service {
        let table = |(name, pool): &(&str, &str)| {
            format!("[[workspace]]\nname = '{name}'\npath = 'elsewhere'\nschedule = '300d'\npool = '{pool}'\n")
        };
        self.sandbox.serve(&(self.queue("server") + &workspaces.iter().map(table).collect::<String>() + rest))
    }

    fn worker(&self, name: &str, (user, pool): (&str, &str), key: &str, workspaces: &[&str]) -> Running {
        let table = |name: &&str| {
            self.sandbox.workspace_table(name) + &format!("binary = './wrapper'\nenv = {{ NAME = '{name}' }}\n")
        };
        let config =
            self.queue(user) + "masking_key = { env = 'KEY' }\n" + &workspaces.iter().map(table).collect::<String>();
        self.sandbox.write(&format!("{name}.toml"), config + &self.worker_tables);
        let mut command = self.sandbox.command(env!("CARGO_BIN_EXE_anchorwatch"));
        command.args(["worker", "--config", &format!("{name}.toml"), "--pool", pool]).envs([
            ("WORKER", name),
            ("POOL", user),
            ("KEY", &key.repeat(32)),
        ]);
        Running(command.stderr(File::create(self.sandbox.path(&format!("home/{name}.log"))).unwrap()).spawn().unwrap())
    }

    /// Starts a check that stays in its plan. Returns its id, and the worker that has it.
    fn hang(&self, service: &Service, name: &str) -> (serde_json::Value, String) {
        let _ = std::fs::remove_file(self.sandbox.path(&format!("home/hanging-{name}")));
        self.sandbox.write(&format!("home/hang-{name}"), "");
        let id = service.post(&format!("workspaces/{name}/checks")).1["id"].take();
        let hanging = || {
            std::fs::read_to_string(self.sandbox.path(&format!("home/hanging-{name}")))
                .ok()
                .filter(|it| it.ends_with('\n'))
        };
        (id, eventually("the hang", hanging).trim().into())
    }

    fn release(&self, name: &str) {
        std::fs::remove_file(self.sandbox.path(&format!("home/hang-{name}"))).unwrap();
    }
}

#[test]
fn each_check_is_recorded_once_whichever_of_a_worker_nats_and_the_server_dies() {
    let fleet = Fleet::new();
    let receiver = Receiver::start();
    let sandbox = &fleet.sandbox;
    let names = [("p1", "prod"), ("p2", "prod"), ("d1", "dev"), ("unlisted", "dev")];
    for name in ["p1", "p2", "d1"] {
        sandbox.write(&format!("{name}/terraform.tfstate"), sandbox.plain_state());
        sandbox.write(&format!("{name}/main.tf"), PLAIN);
    }
    let service = fleet.serve(&names, &receiver.table("ops", "webhook"));
    let mut nats = fleet.nats();
    // It has the password of another pool.
    let _intruder = fleet.worker("intruder", ("dev", "prod"), "i", &["p1", "p2"]);
    let _dev = fleet.worker("dev", ("dev", "dev"), "d", &["d1"]);
    assert_holds(&service.first_check("unlisted")["error"], "the worker's configuration has no workspace");
    assert_eq!(service.first_check("d1")["status"], "succeeded");
    eventually("the refusal", || sandbox.read("home/intruder.log").contains("Permissions Violation").then_some(()));
    assert_eq!(rows(&service.list("checks?status=queued"), &["workspace", "status"]), ["p2 queued", "p1 queued"]);
    let mut prod =
        Vec::from(["one", "two"].map(|name| (name, fleet.worker(name, ("prod", "prod"), "p", &["p1", "p2"]))));
    service.settled(4);
    let add_finding = |name: &str, resource: &str| {
        sandbox.write(&format!("{name}/{resource}.tf"), PLAIN.replace("\"it\"", &format!("{resource:?}")))
    };

    add_finding("p1", "worker");
    let (id, holder) = fleet.hang(&service, "p1");
    eventually("progress", || {
        service.get(&format!("checks/{id}"))["progress"].as_str().filter(|it| *it == "plan").map(drop)
    });
    prod.retain(|(name, _)| *name != holder);
    fleet.release("p1");
    assert_eq!(service.finished(&id)["status"], "succeeded");

    add_finding("p2", "nats");
    let (id, _) = fleet.hang(&service, "p2");
    drop(nats);
    let meanwhile = service.post("workspaces/d1/checks").1["id"].take();
    fleet.release("p2");
    nats = fleet.nats();
    assert_eq!([id, meanwhile].map(|id| service.finished(&id)["status"].take()), ["succeeded"; 2]);

    add_finding("d1", "server");
    let (id, _) = fleet.hang(&service, "d1");
    service.wait_for_the_outbox("ops");
    service.stop(Signal::KILL);
    fleet.release("d1");
    // This time NATS also loses all that it had stored.
    drop(nats);
    std::fs::remove_dir_all(sandbox.path("jetstream")).unwrap();
    let service = fleet.serve(&names, &receiver.table("ops", "webhook"));
    let _nats = fleet.nats();
    assert_eq!(service.finished(&id)["status"], "succeeded");

    service.wait_for_the_outbox("ops");
    assert_eq!(receiver.events(), ["worker", "nats", "server"].map(|name| format!("new terraform_data.{name}")));
    let mut checks = rows(&service.list("checks"), &["workspace"]);
    checks.sort();
    assert_eq!(checks, ["d1", "d1", "d1", "p1", "p1", "p2", "p2", "unlisted"]);
    assert!(!(sandbox.read("home/ran-p1") + &sandbox.read("home/ran-p2")).contains("dev"));
}

#[test]
fn a_pool_masks_under_its_own_key_and_makes_fixes_and_reports_of_any_size() {
    let fleet = Fleet::new();
    let cloud = RestCloud::start();
    let sandbox = &fleet.sandbox;
    sandbox.write(
        "app/main.tf",
        cloud.workspace(&["one", "two"]).replacen("colour = \"blue\"", "password = \"PLANTED-first\"", 1),
    );
    sandbox.apply("app");
    let rotate =
        |password: &str| cloud.objects.lock().unwrap().get_mut("/things/one").unwrap()["password"] = password.into();
    rotate("PLANTED-second");
    cloud.paint("two", "red");
    let _nats = fleet.nats();
    let service = fleet.serve(&[("app", "prod")], "");
    let worker = fleet.worker("one", ("prod", "prod"), "a", &["app"]);
    assert_eq!(service.first_check("app")["open_findings"], 2);
    assert_eq!(service.fix(&json!(2), "adopt")["result"]["outcome"], "verified");
    let whole = service.adopt_all("app")["result"].take();
    assert_eq!(rows(&whole["adopted"], &["address"]), ["restapi_object.two"], "{whole}");
    assert!(!whole.to_string().contains("PLANTED"));

    // Without a worker, a check waits for the next one. A fix fails, although that check stands before it.
    drop(worker);
    let waiting = service.post("workspaces/app/checks").1["id"].take();
    assert_holds(&service.fix(&json!(2), "ignore")["error"], "no worker of the pool");
    let _worker = fleet.worker("one", ("prod", "prod"), "b", &["app"]);
    assert_eq!(service.finished(&waiting)["status"], "succeeded");
    assert_eq!(rows(&service.list("findings/1/history"), &["event"]), ["new"]);
    rotate("PLANTED-third");
    let noise: String =
        (0..12_000).map(|number: u32| blake3::hash(&number.to_le_bytes()).to_hex().to_string()).collect();
    cloud.paint("two", &noise);
    service.check_succeeds("app");
    assert_eq!(
        [1, 2].map(|id| rows(&service.list(&format!("findings/{id}/history")), &["event"])),
        [["new", "changed"]; 2]
    );
    assert_eq!(
        sandbox.sql("data", "SELECT length(body) > 2200000 FROM observations"),
        ["1"],
        "it fits into one message"
    );
    for (place, bytes) in sandbox.files("data").into_iter().chain(sandbox.files("home")) {
        assert!(!bytes.windows(7).any(|part| part == b"PLANTED"), "in {place}");
    }
}

#[test]
fn a_pool_may_acknowledge_its_own_jobs_in_either_form_and_no_others() {
    let fleet = Fleet::new();
    let _nats = fleet.nats();
    let allowed = [
        "$JS.ACK.anchorwatch_jobs_prod.main.1.2.3.4.0",
        "$JS.ACK._.account.anchorwatch_jobs_prod.main.1.2.3.4.0",
        "$JS.ACK.domain.account.anchorwatch_jobs_prod.main.1.2.3.4.0.more",
    ];
    let denied = [
        "$JS.ACK.anchorwatch_jobs_dev.main.1.2.3.4.0",
        "$JS.ACK._.account.anchorwatch_jobs_dev.main.1.2.3.4.0",
        "$JS.ACK._.account.anchorwatch_reports_prod.main.1.2.3.4.0",
        "$JS.ACK.anchorwatch_jobs_dev.main.anchorwatch_jobs_prod.main.3.4.0",
        "$JS.ACK.anchorwatch_jobs_prod.main.anchorwatch_jobs_dev.main.1.2.3.4.0",
    ];
    let (refuse, refusals) = std::sync::mpsc::channel();
    let note_refusal = move |event: async_nats::Event| {
        if let Some(subject) = event.to_string().split('"').nth(1) {
            let _ = refuse.send(subject.to_lowercase());
        }
        std::future::ready(())
    };
    install_crypto();
    let options = async_nats::ConnectOptions::with_user_and_password("prod".into(), "PLANTED-PROD".into())
        .add_root_certificates(fleet.sandbox.path("tls/ca.crt"))
        .retry_on_initial_connect()
        .event_callback(note_refusal);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let client = runtime.block_on(options.connect(format!("tls://127.0.0.1:{}", fleet.port))).unwrap();
    for subject in allowed.into_iter().chain(denied) {
        runtime.block_on(client.publish(subject, "".into())).unwrap();
    }
    // NATS answers in order, so a refusal of an allowed subject would come first.
    for subject in denied {
        assert_eq!(eventually("the refusal", || refusals.try_recv().ok()), subject.to_lowercase());
    }
}

#[test]
fn the_doctor_tries_the_queue_and_malformed_credentials_never_load() {
    let fleet = Fleet::new();
    let doctor = ["doctor", "--pool", "prod"];
    let sandbox = &fleet.sandbox;
    let _nats = fleet.nats();
    sandbox.write("anchorwatch.toml", fleet.queue("prod"));
    assert_holds(sandbox.anchorwatch(&doctor).expect(0).stdout, "ok    queue");
    sandbox.edit("anchorwatch.toml", "NATS_PROD", "NATS_DEV");
    assert_holds(sandbox.anchorwatch(&doctor).expect(1).stdout, "NATS does not let us in");

    let credentials = "credentials = { env = 'ANCHORWATCH_NATS_DEV_PASSWORD' }";
    sandbox.write("anchorwatch.toml", format!("[queue]\nnats_url = 'nats://127.0.0.1:9'\n{credentials}\n"));
    let said = sandbox.anchorwatch(&["config", "check"]).expect(1).stderr;
    assert!(said.contains("not the text of a .creds file") && !said.contains("PLANTED"), "{said}");
}

#[test]
fn a_new_row_in_the_servers_tables_counts_in_a_pools_next_check() {
    let fleet = Fleet::new();
    let cloud = RestCloud::start();
    fleet.sandbox.write("app/main.tf", cloud.workspace(&["one"]));
    fleet.sandbox.apply("app");
    cloud.paint("one", "red");
    fleet.sandbox.write("ours.toml", "");
    let table = "[[workspace]]\nname = 'app'\npath = 'elsewhere'\nschedule = '300d'\npool = 'prod'\n";
    let service = fleet.sandbox.serve(&format!("knowledge = ['ours.toml']\n{}{table}", fleet.queue("server")));
    let _nats = fleet.nats();
    let _worker = fleet.worker("one", ("prod", "prod"), "p", &["app"]);
    service.first_check("app");
    assert_eq!(rows(&service.list("findings"), &["severity"]), ["medium"]);

    // `path` has not drifted, so only a worker that knows the row reports it.
    fleet.sandbox.write("ours.toml", "[[risk]]\nattribute = '*'\nwhen = { path = '/things' }\nreason = 'is ours'\n");
    service.reload();
    service.wait_for_log("listening on", 2);
    service.check_succeeds("app");
    assert_eq!(rows(&service.list("findings"), &["severity"]), ["critical"]);
}

#[test]
fn a_pool_asks_its_event_source_with_its_own_credentials() {
    let mut fleet = Fleet::new();
    let (cloud, hook) = (RestCloud::start(), Receiver::start());
    fleet.sandbox.write("app/main.tf", cloud.workspace(&["one"]));
    fleet.sandbox.apply("app");
    let entries = std::sync::Arc::new(std::sync::Mutex::new(json!([])));
    let shown = entries.clone();
    let feed =
        serve(axum::Router::new().fallback(async move || axum::Json(json!({"entries": *shown.lock().unwrap()}))));
    let source = |command: &str| {
        format!(
            "[[event_source]]\ntype = 'google'\npool = 'prod'\nprojects = ['shop']\nurl = {feed:?}\ntoken_command = [{command}]\n"
        )
    };
    fleet.worker_tables = source("'echo', 'token'");
    let _nats = fleet.nats();
    let service = fleet.serve(&[("app", "prod")], &(hook.table("ops", "webhook") + &source("'false'")));
    let _worker = fleet.worker("prod", ("prod", "prod"), "p", &["app"]);
    service.first_check("app");

    cloud.paint("one", "red");
    let call =
        json!({"methodName": "patch", "resourceName": "things/one", "authenticationInfo": {"principalEmail": "finn"}});
    *entries.lock().unwrap() = json!([{"timestamp": jiff::Timestamp::now().to_string(), "protoPayload": call}]);
    assert_eq!(rows(&hook.wait_for(1)["data"]["events"], &["finding/attribution/principal"]), ["finn"]);
}

#[test]
fn a_pool_finds_a_stacks_unit_and_plans_the_revert_that_a_pipeline_applies() {
    let mut fleet = Fleet::new();
    let (cloud, pipelines) = (RestCloud::start(), Pipelines::start());
    let repository = "[[repository]]\nname = 'infra'\nurl = 'infra.git'\npool = 'prod'\n";
    fleet.worker_tables = repository.into();
    fleet.sandbox.set("TG_TF_PATH", "tofu");
    fleet.sandbox.set("FORGE_TOKEN", FORGE_TOKEN);
    let sandbox = &fleet.sandbox;
    let backend = format!("terraform {{\n backend \"local\" {{\n path = {:?}\n }}\n}}\n", sandbox.path("state"));
    let code = cloud.workspace(&["one"]).replace("\"blue\"", "var.colour") + "variable \"colour\" {}\n";
    sandbox.write("infra/catalog/app/main.tf", code + &backend);
    sandbox.write("infra/catalog/app/terragrunt.hcl", "inputs = { colour = \"blue\" }\n");
    sandbox
        .write("infra/live/terragrunt.stack.hcl", "unit \"app\" {\n source = \"../catalog/app\"\n path = \"app\"\n}\n");
    sandbox.publish("infra", "infra.git");
    sandbox.run("cp", &["-a", "infra", "applied"]).expect(0);
    sandbox.run("terragrunt", &["stack", "run", "apply", "--non-interactive", "--working-dir=applied/live"]).expect(0);
    cloud.paint("one", "red");

    let _nats = fleet.nats();
    let _worker = fleet.worker("prod", ("prod", "prod"), "p", &[]);
    let rule = "[[pipeline.rule]]\nname = 'colours'\nattribute = 'data'\nmax_severity = 'medium'\n";
    let service = fleet.serve(&[], &[repository, "pipeline = 'ci'\n", &pipelines.table("github"), rule].concat());
    assert_eq!(pipelines.run(1, "github-revert.yml", sandbox, "infra"), "");
    let revert =
        eventually("the outcome", || Some(service.get("reverts/1")).filter(|it| it["finished_at"].is_string()));
    assert_eq!(rows(&json!([revert]), &["workspace", "status"]), ["infra/live/.terragrunt-stack/app succeeded"]);
}
