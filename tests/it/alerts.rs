use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

const SECRET: &str = "whsec_YW5jaG9yd2F0Y2gtdGVzdC1zaWduaW5nLWtleQ==";

#[test]
fn alerts_outlive_an_outage_and_a_crash_in_order_and_signed() {
    let mut sandbox = Sandbox::new("tofu");
    let flaky = Receiver::start();
    let steady = Receiver::start();
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    sandbox.set("SIGNING", SECRET);
    flaky.refuse_with(Some(503));
    let config = sandbox.workspace_table("app")
        + &steady.table("steady", "webhook")
        + &flaky.table("flaky", "webhook")
        + "secret = { env = \"SIGNING\" }\n";
    let service = sandbox.serve(&config);
    service.first_check("app");
    sandbox.apply("app");
    service.check_succeeds("app");
    service.wait_for_the_outbox("steady");
    eventually("a second attempt", || flaky.requests().get(1).cloned());
    service.stop(Signal::KILL);

    flaky.refuse_with(None);
    sandbox.serve(&config).wait_for_the_outbox("flaky");
    assert_eq!(flaky.events(), ["new local_file.it", "resolved local_file.it"]);
    assert_eq!(steady.events(), flaky.events());
    let mut ids: Vec<_> = flaky.requests().iter().map(|request| request.headers["webhook-id"].clone()).collect();
    ids.dedup();
    assert_eq!(ids.len(), 2);
    for request in flaky.requests() {
        standardwebhooks::Webhook::new(SECRET).unwrap().verify(request.body.as_bytes(), &request.headers).unwrap();
    }
}

#[test]
fn retry_after_is_obeyed() {
    let sandbox = Sandbox::new("terraform");
    let slack = Receiver::start();
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    slack.refuse_with(Some(429));
    let _service = sandbox.serve(&(sandbox.workspace_table("app") + &slack.table("chat", "slack")));
    let refused = eventually("an attempt", || slack.requests().pop());
    slack.refuse_with(None);
    slack.wait_for(1);
    assert!(slack.requests()[1].at - refused.at >= Duration::from_millis(2900));
}

fn titles(slack: &Receiver) -> Vec<String> {
    rows(&slack.accepted().into(), &["blocks/0/text/text"])
}

fn pager_table(sandbox: &mut Sandbox, pager: &Receiver) -> String {
    sandbox.set("KEY", &"k".repeat(32));
    pager.table("pager", "pagerduty") + "routing_key = { env = 'KEY' }\n"
}

#[test]
fn a_channel_that_works_again_hears_what_is_still_open_and_no_end_of_what_it_never_heard() {
    let mut sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    let [hook, slack, pager] = [(); 3].map(|()| Receiver::start());
    sandbox.write("app/main.tf", cloud.workspace(&["ends", "passes", "stays"]));
    sandbox.apply("app");
    let tables = hook.table("hook", "webhook") + &slack.table("chat", "slack") + &pager_table(&mut sandbox, &pager);
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &tables));
    service.first_check("app");
    let step = |colours: &[(&str, &str)]| {
        colours.iter().for_each(|(name, colour)| cloud.paint(name, colour));
        service.check_succeeds("app");
        ["hook", "chat", "pager"].iter().for_each(|channel| service.wait_for_the_outbox(channel));
    };
    step(&[("ends", "red")]);
    [&hook, &slack, &pager].iter().for_each(|receiver| receiver.refuse_with(Some(400)));
    step(&[("ends", "blue"), ("passes", "red"), ("stays", "red")]);
    step(&[("passes", "blue")]);
    let failed = service.list("deliveries?status=failed&channel=hook");
    assert_eq!(rows(&failed, &["attempts", "last_error"])[0], "1 the answer was 400 Bad Request (ok)");

    // No check runs, and nobody presses a button.
    [&hook, &slack, &pager].iter().for_each(|receiver| receiver.refuse_with(None));
    let _ = (hook.wait_for(2), slack.wait_for(2), pager.wait_for(3));
    assert_eq!(hook.events(), ["new restapi_object.ends", "resolved restapi_object.ends, new restapi_object.stays"]);
    assert_eq!(titles(&slack), ["app: 1 new", "app: 1 new, 1 resolved"]);
    let pages = pager.accepted();
    assert_eq!(rows(&pages.clone().into(), &["event_action"]), ["trigger", "trigger", "resolve"]);
    assert_eq!(pages[0]["dedup_key"], pages[2]["dedup_key"]);

    // What a person sends again is closed again, if it has ended meanwhile.
    assert_eq!(service.post(&format!("deliveries/{}/retry", items(&failed).last().unwrap()["id"])).0, 200);
    hook.wait_for(4);
    assert_eq!(hook.events()[3], "resolved restapi_object.passes");
}

#[test]
fn a_slack_channel_that_is_archived_or_has_not_invited_the_bot_hears_it_afterwards() {
    let mut sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    let bot = Receiver::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two"]));
    sandbox.apply("app");
    sandbox.set("KEY", "bot-token");
    let service = sandbox.serve(
        &(sandbox.workspace_table("app")
            + &bot.table("bot", "slack")
            + "token = { env = 'KEY' }\nchannel = '#drift'\n"),
    );
    service.first_check("app");
    for (name, error, heard) in [("one", "channel_not_found", 1), ("two", "is_archived", 3)] {
        bot.refuse_as_slack(Some(error));
        cloud.paint(name, "red");
        service.check_succeeds("app");
        eventually("a refusal", || {
            service.list("deliveries?status=failed")[0]["last_error"].to_string().contains(error).then_some(())
        });
        bot.refuse_as_slack(None);
        bot.wait_for(heard);
    }
    assert_eq!(titles(&bot)[..2], ["app: 1 new", "app: 2 open findings"]);
}

#[test]
fn a_message_that_is_too_large_goes_again_shorter() {
    let sandbox = Sandbox::new("tofu");
    let hook = Receiver::start();
    let slack = Receiver::start();
    let code = |text: &str| {
        format!("resource \"terraform_data\" \"it\" {{\n count = 6\n input = {:?}\n}}\n", text.repeat(3000))
    };
    sandbox.write("app/main.tf", code("a"));
    sandbox.apply("app");
    sandbox.write("app/main.tf", code("b"));
    hook.take_at_most(2500);
    slack.take_at_most(1000);
    let service = sandbox
        .serve(&(sandbox.workspace_table("app") + &hook.table("hook", "webhook") + &slack.table("chat", "slack")));
    service.first_check("app");
    service.wait_for_the_outbox("hook");
    let all: Vec<String> = (0..6).map(|number| format!("new terraform_data.it[{number}]")).collect();
    assert_eq!(hook.events().join(", "), all.join(", "));
    assert_eq!(hook.wait_for(1)["data"]["shortened"], true);
    assert_holds(slack.wait_for(1), "and 5 more");
    assert_eq!(service.list("deliveries?status=failed"), serde_json::json!([]));
}

#[test]
fn an_archived_workspace_closes_its_incidents_and_opens_them_again_when_it_returns() {
    let mut sandbox = Sandbox::new("tofu");
    let hook = Receiver::start();
    let pager = Receiver::start();
    sandbox.plain_state();
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    sandbox.write("broken/main.tf", "resource {");
    let channels = hook.table("hook", "webhook") + &pager_table(&mut sandbox, &pager) + "after_failures = 1\n";
    let rest = sandbox.workspace_table("plain") + &channels;
    let all = sandbox.workspace_table("app") + &sandbox.workspace_table("broken") + &rest;
    let service = sandbox.serve(&all);
    pager.wait_for(2);
    let reload = |config: &str| {
        sandbox.write("anchorwatch.toml", format!("listen = '127.0.0.1:0'\n{config}"));
        service.reload();
    };
    reload(&rest);
    pager.wait_for(4);
    let mut events = rows(&pager.accepted().into(), &["dedup_key", "event_action"]);
    events.sort();
    assert!(
        events.chunks(2).all(|pair| pair[0].replace("resolve", "trigger") == pair[1] && pair[0] != pair[1]),
        "{events:?}"
    );
    assert_eq!(hook.wait_for(2)["data"]["archived"], true);
    assert_eq!(rows(&service.list("findings?workspace=app"), &["state"]), ["open"]);
    reload(&all);
    hook.wait_for(3);
    assert_eq!(hook.events(), ["new local_file.it", "resolved local_file.it", "new local_file.it"]);
}
