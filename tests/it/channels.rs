//! Each kind of channel, against the real receiver where one can be installed.

use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const ROUTING_KEY: &str = "planted-routing-key-0123456789ab";

fn start(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Running {
    Running(sandbox.command(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

fn fetch(url: &str) -> Option<Value> {
    client().get(url).send().ok()?.json().ok()
}

#[test]
fn five_hundred_findings_with_any_text_make_one_valid_message_everywhere() {
    let mut sandbox = Sandbox::new("terraform");
    sandbox.apply_one_file("app");
    // Terraform takes quadratic time over one long `for_each`.
    let key = format!("<!channel> `&` [x](y) {}", "é<".repeat(200));
    let many = |name: &str| {
        (0..500)
            .map(|number| {
                format!("resource \"terraform_data\" \"{name}{number}\" {{\n for_each = {{ {key:?} = 1 }}\n}}\n")
            })
            .collect::<String>()
    };
    sandbox.set("KEY", ROUTING_KEY);
    let [slack, teams, pager] = [(); 3].map(|()| Receiver::start());
    let pager_table = pager.table("pager", "pagerduty") + "routing_key = { env = \"KEY\" }\n";
    sandbox.write("app/many.tf", many("many"));
    sandbox.delete_file_of("app");
    let service = sandbox.serve(
        &(sandbox.workspace_table("app")
            + &slack.table("chat", "slack")
            + &teams.table("teams", "teams")
            + &pager_table),
    );
    assert_eq!(slack.wait_for(1)["blocks"][0]["text"]["text"], "app: first check, 501 findings");
    assert_holds(teams.wait_for(1), "and 496 more");
    assert_eq!(pager.wait_for(1)["payload"]["severity"], "error");

    sandbox.write("app/many.tf", many("more"));
    sandbox.apply_target("app", "local_file.it");
    service.check_succeeds("app");
    let message = slack.wait_for(2);
    assert_eq!(message["blocks"][0]["text"]["text"], "app: 500 new, 501 resolved");
    assert_holds(&message["blocks"][1], &format!("*<{}/findings/", service.url));
    assert!(!message.to_string().contains("<!"), "{message}");
    assert!(!teams.wait_for(2).to_string().contains("\"TextBlock\""));
    assert_ne!(pager.wait_for(2)["dedup_key"], pager.wait_for(1)["dedup_key"]);
    assert!([slack, teams, pager].iter().flat_map(Receiver::requests).all(|request| request.status == 200));
    assert!(!(service.log() + &service.text("/api/v1/deliveries")).contains(ROUTING_KEY));
}

#[test]
fn a_finding_opens_and_closes_in_alertmanager_mail_pagerduty_and_a_slack_thread() {
    let mut sandbox = Sandbox::new("terraform");
    let cloud = RestCloud::start();
    let free =
        [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().to_string());
    let [alertmanager, smtp, inbox] = &free;
    sandbox.write("am.yml", "route: {receiver: none}\nreceivers: [{name: none}]\n");
    let listen = format!("--web.listen-address={alertmanager}");
    let start_alertmanager = |sandbox: &Sandbox| {
        start(
            sandbox,
            "prometheus-alertmanager",
            &["--config.file=am.yml", "--storage.path=am", "--cluster.listen-address=", &listen],
        )
    };
    let first_alertmanager = start_alertmanager(&sandbox);
    let _mailpit = start(
        &sandbox,
        "mailpit",
        &["--smtp", smtp, "--listen", inbox, "--disable-version-check", "--smtp-disable-rdns", "--database", "mail.db"],
    );
    let bot = Receiver::start();
    let pager = Receiver::start();
    sandbox.set("KEY", ROUTING_KEY);
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two"]));
    sandbox.apply("app");
    let config = format!(
        "{}labels = {{ 'cost-centre' = 'web' }}\n{}token = {{ env = 'KEY' }}\nchannel = '#drift'\n{}routing_key = {{ env = 'KEY' }}\n\
         [[channel]]\nname = 'am'\ntype = 'alertmanager'\nurl = 'http://{alertmanager}'\n\
         [[channel]]\nname = 'mail'\ntype = 'email'\nurl = 'smtp://{smtp}'\nfrom = 'drift@example.test'\nto = 'ops@example.test'\n",
        sandbox.workspace_table("app"),
        bot.table("bot", "slack"),
        pager.table("pager", "pagerduty"),
    );
    let service = sandbox.serve(&config);
    service.first_check("app");
    let step = |name: &str, colour: &str| {
        cloud.paint(name, colour);
        service.check_succeeds("app");
        for channel in ["bot", "pager", "am", "mail"] {
            service.wait_for_the_outbox(channel);
        }
    };
    let firing = || {
        fetch(&format!("http://{alertmanager}/api/v2/alerts"))
            .map(|all| rows(&all, &["labels/finding", "labels/cost_centre"]))
    };

    bot.refuse_with(Some(403));
    cloud.paint("one", "red\r\nBcc: other@example.test");
    service.check_succeeds("app");
    eventually("an error inside a 200", || {
        service.list("deliveries?channel=bot")[0]["last_error"].to_string().contains("not_in_channel").then_some(())
    });
    bot.refuse_with(None);
    service.wait_for_the_outbox("bot");
    step("two", "green");
    step("one", "blue");
    assert_eq!(firing().unwrap(), ["2 web"]);
    let alert = fetch(&format!("http://{alertmanager}/api/v2/alerts")).unwrap()[0].take();
    let time = |field: &Value| field.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time(&alert["startsAt"]), time(&service.get("findings/2")["opened_at"]));
    step("two", "blue");
    assert_eq!(firing().unwrap(), [""; 0]);

    let calls = bot.requests().into_iter().filter(|request| request.status == 200).map(|request| {
        let body: Value = serde_json::from_str(&request.body).unwrap();
        assert_eq!(request.headers["authorization"], format!("Bearer {ROUTING_KEY}"));
        let place = if body["thread_ts"].is_string() { "reply" } else { request.path.rsplit('.').next().unwrap() };
        format!("{place} {}", body["blocks"][0]["text"]["text"].as_str().unwrap())
    });
    assert_eq!(
        calls.collect::<Vec<_>>(),
        [
            "postMessage app: 1 new",
            "update app: 2 open findings",
            "reply app: 1 new",
            "update app: 1 open finding",
            "reply app: 1 resolved",
            "update app: all resolved",
            "reply app: 1 resolved"
        ]
    );
    let events = pager.accepted();
    assert_eq!(rows(&events.clone().into(), &["event_action"]), ["trigger", "trigger", "resolve", "resolve"]);
    assert!(events[0]["dedup_key"] == events[2]["dedup_key"] && events[1]["dedup_key"] == events[3]["dedup_key"]);
    let mails = fetch(&format!("http://{inbox}/api/v1/messages")).unwrap()["messages"].take();
    assert_eq!(
        rows(&mails, &["Subject", "To/0/Address", "Bcc/0"])[3],
        "[anchorwatch] app: 1 new ops@example.test null"
    );
    assert_holds(
        &fetch(&format!("http://{inbox}/api/v1/message/{}", mails[3]["ID"].as_str().unwrap())).unwrap()["Text"],
        "/findings/1",
    );

    // Alertmanager forgets its alerts when it restarts.
    step("one", "red");
    drop((service, first_alertmanager));
    let _alertmanager = start_alertmanager(&sandbox);
    assert_eq!(eventually("Alertmanager", firing), [""; 0]);
    let _service = sandbox.serve(&config);
    eventually("the alert to be repeated", || firing().filter(|all| *all == ["1 web"]));

    for channel in ["bot", "pager", "am", "mail"] {
        sandbox.anchorwatch(&["channel", "test", channel]).expect(0);
    }
    assert_eq!(firing().unwrap(), ["1 web"]);
    assert_eq!(pager.accepted().last().unwrap()["event_action"], "resolve");
    pager.refuse_with(Some(500));
    let refused = sandbox.anchorwatch(&["channel", "test", "pager"]).expect(1).stderr;
    assert!(refused.contains("500") && !refused.contains("T0KEN"), "{refused}");
}

#[test]
fn one_failure_in_many_workspaces_is_merged_for_people_and_not_for_the_webhook() {
    let sandbox = Sandbox::new("tofu");
    let chat = Receiver::start();
    let hook = Receiver::start();
    let switch = Receiver::start();
    sandbox.write("app/main.tf", "");
    let workspaces: String =
        (0..9).map(|it| sandbox.workspace_table("app").replacen("app", &format!("w{it}"), 1)).collect();
    let base = format!(
        "concurrency = 1\nheartbeat_url = \"{}/ping\"\n{workspaces}{}after_failures = 1\n",
        switch.url,
        hook.table("hook", "webhook")
    );
    let service = sandbox.serve(&base);
    hook.wait_for(9);
    switch.wait_for(1);
    service.wait_for_the_outbox("hook");
    drop(service);

    // A channel that is added hears what is wrong now.
    let service = sandbox.serve(&(base + &chat.table("chat", "slack") + "after_failures = 1\n"));
    assert_holds(chat.wait_for(1), "News from 9 workspaces");
    assert_eq!(items(&service.list("deliveries?channel=chat&status=merged")).len(), 9);

    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    assert_eq!(service.post_json("workspaces/w0/pause", json!({"until": until})).0, 200);
    sandbox.apply_one_file("app");
    service.check_succeeds("w0");
    service.check_succeeds("w1");
    assert_eq!(service.post("workspaces/w0/resume").0, 200);
    hook.wait_for(11);
    assert_eq!(
        rows(&hook.accepted().into(), &["type", "data/workspace"])[8..],
        ["workspace.failing w8", "workspace.recovered w1", "workspace.recovered w0"]
    );
    assert_eq!(chat.accepted().len(), 1);
}

#[test]
fn the_shipped_rules_and_dashboard_hold_for_the_real_metrics() {
    let sandbox = Sandbox::new("tofu");
    let hook = Receiver::start();
    let root = env!("CARGO_MANIFEST_DIR");
    sandbox.run("promtool", &["test", "rules", &format!("{root}/tests/prometheus-rules.yml")]).expect(0);
    let read = |name: &str| std::fs::read_to_string(format!("{root}/config/monitoring/{name}")).unwrap();
    let dashboard: Value = serde_json::from_str(&read("grafana-dashboard.json")).unwrap();
    let rules = rows(&dashboard["panels"], &["targets/0/expr"])
        .into_iter()
        .zip(0..)
        .map(|(expr, at)| json!({"record": format!("r{at}"), "expr": expr}));
    sandbox.write("panels.yml", json!({"groups": [{"name": "panels", "rules": rules.collect::<Value>()}]}).to_string());
    sandbox.run("promtool", &["check", "rules", "panels.yml"]).expect(0);

    sandbox.write("app/main.tf", "");
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &hook.table("hook", "webhook")));
    let metrics = service.text("/metrics");
    let shipped = read("grafana-dashboard.json") + &read("prometheus-rules.yml");
    for name in
        shipped.split(|it: char| !it.is_ascii_lowercase() && it != '_').filter(|word| word.starts_with("anchorwatch_"))
    {
        assert_holds(&metrics, &format!("\n{name}{{"));
    }
}
