use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

const SECRET: &str = "whsec_YW5jaG9yd2F0Y2gtdGVzdC1zaWduaW5nLWtleQ==";

#[test]
fn alerts_outlive_an_outage_and_a_crash_in_order_and_signed() {
    let (mut sandbox, flaky, steady) = (Sandbox::new("tofu"), Receiver::start(), Receiver::start());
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
    let (sandbox, slack) = (Sandbox::new("terraform"), Receiver::start());
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    slack.refuse_with(Some(429));
    let _service = sandbox.serve(&(sandbox.workspace_table("app") + &slack.table("chat", "slack")));
    let refused = eventually("an attempt", || slack.requests().pop());
    slack.refuse_with(None);
    slack.wait_for(1);
    assert!(slack.requests()[1].at - refused.at >= Duration::from_millis(2900));
}

#[test]
fn a_message_that_is_refused_for_good_does_not_block_the_next() {
    let (sandbox, slack) = (Sandbox::new("tofu"), Receiver::start());
    sandbox.apply_one_file("app");
    sandbox.delete_file_of("app");
    slack.refuse_with(Some(410));
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &slack.table("chat", "slack")));
    service.first_check("app");
    service.wait_for_the_outbox("chat");
    slack.refuse_with(None);
    sandbox.apply("app");
    service.check_succeeds("app");
    assert_holds(slack.wait_for(1), "1 resolved");
    assert_eq!(service.metric("delivery_attempts_total{channel=\"chat\",result=\"failed\"}"), 1.0);

    let failed = service.list("deliveries?status=failed");
    assert_eq!(rows(&failed, &["attempts", "last_error"]), ["1 the answer was 410 Gone (ok)"]);
    assert_eq!(service.post(&format!("deliveries/{}/retry", failed[0]["id"])).0, 200);
    assert_holds(slack.wait_for(2), "first check, 1 finding");
}
