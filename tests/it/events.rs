//! Events start partial checks. moto runs the rule and the queue, but makes no CloudTrail events, so the tests put them
//! on its bus. Azure's and Google's feeds are mocks.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::{HeaderMap, StatusCode, Uri};
use jiff::Timestamp;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy1vbmx5";
const DANA: &str = "arn:aws:iam::123456789012:user/dana";
const CODE: &str = r#"
resource "aws_cloudwatch_log_group" "it" {
  for_each          = toset(["orders", "refunds", "audit"])
  name              = each.key
  retention_in_days = 30
}

resource "aws_ssm_parameter" "password" {
  name  = "password"
  type  = "SecureString"
  value = "planted-database-password"
}

resource "aws_security_group" "web" {
  name = "orders"
}

resource "aws_vpc_security_group_ingress_rule" "https" {
  security_group_id = aws_security_group.web.id
  cidr_ipv4         = "10.0.0.0/8"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}
"#;

/// Applies the shipped module, and returns the table of its queue.
fn apply_queue(sandbox: &Sandbox) -> String {
    sandbox.copy_in("../deploy/aws-events", "queue");
    sandbox.apply("queue");
    format!("[[event_source]]\ntype = 'sqs'\nurl = {}\n", sandbox.terraform("queue", &["output", "url"]).trim())
}

fn call(action: &str, parameters: Value) -> Value {
    json!({"eventName": action, "eventTime": Timestamp::now().to_string(), "userAgent": "console", "awsRegion": "us-east-1",
        "sourceIPAddress": "192.0.2.7", "userIdentity": {"arn": DANA}, "requestParameters": parameters})
}

/// The security group of the same name is in another service, and so is not read.
fn log_group_call(action: &str, parameters: Value) -> Value {
    let mut record = call(action, parameters);
    record["eventSource"] = "logs.amazonaws.com".into();
    record
}

fn put_events(sandbox: &Sandbox, records: &[Value]) {
    sandbox.write("records.json", json!(records).to_string());
    sandbox.boto(
        "import json\nrecords, events = json.load(open('records.json')), client('events')\n\
         for start in range(0, len(records), 10):\n    events.put_events(Entries=[\
         {'Source': 'test', 'DetailType': 'AWS API Call via CloudTrail', 'Detail': json.dumps(it)} for it in records[start:start + 10]])",
    );
}

fn set_retention(sandbox: &Sandbox, group: &str, days: u8) -> Value {
    sandbox.boto(&format!("client('logs').put_retention_policy(logGroupName={group:?}, retentionInDays={days})"));
    log_group_call("PutRetentionPolicy", json!({"logGroupName": group}))
}

fn news(alert: &Value) -> Vec<String> {
    rows(&alert["data"]["events"], &["event", "finding/address", "finding/attribution/principal"])
}

#[test]
fn an_event_has_only_its_object_checked_and_names_the_author() {
    let sandbox = Sandbox::with_aws("terraform");
    sandbox.boto(
        "client('sqs').create_queue(QueueName='plain')\nevents = client('events')\n\
         events.put_rule(Name='all', EventPattern='{\"source\": [\"test\"]}')\n\
         events.put_targets(Rule='all', Targets=[{'Id': 'q', 'Arn': 'arn:aws:sqs:us-east-1:123456789012:plain'}])",
    );
    let source =
        format!("[[event_source]]\ntype = 'sqs'\nurl = '{}/123456789012/plain'\n", sandbox.env["AWS_ENDPOINT_URL"]);
    sandbox.write("app/main.tf", CODE);
    sandbox.apply("app");
    set_retention(&sandbox, "audit", 7);
    let hook = Receiver::start();
    let service = sandbox.serve(&[sandbox.workspace_table("app"), hook.table("hook", "webhook"), source].concat());
    let first = service.first_check("app");
    hook.wait_for(1);
    let workspace = service.get("workspaces/app");

    // No event tells of the other two changes, so they wait for the schedule. The tag holds another resource's secret.
    set_retention(&sandbox, "audit", 30);
    set_retention(&sandbox, "refunds", 1);
    sandbox.boto("client('logs').tag_log_group(logGroupName='orders', tags={'Note': 'planted-database-password'})");
    let mut elsewhere = call("PutRetentionPolicy", json!({"logGroupName": "refunds"}));
    elsewhere["awsRegion"] = "eu-west-1".into();
    let mut of_an_apply = call("PutRetentionPolicy", json!({"logGroupName": "refunds"}));
    of_an_apply["userAgent"] = "HashiCorp/1.0 Terraform/1.15.5".into();
    let click = set_retention(&sandbox, "orders", 3);
    put_events(&sandbox, &[json!({"not": "an event"}), elsewhere, of_an_apply, click.clone(), click]);
    let alert = hook.wait_for(2);
    assert_eq!(news(&alert), [format!("new aws_cloudwatch_log_group.it[\"orders\"] {DANA}")]);
    assert!(!alert.to_string().contains("planted"), "{alert}");
    let check = service.list("checks")[0].take();
    assert_eq!(
        rows(&json!([check]), &["trigger", "targets/0", "targets/1", "effort/reads"]),
        [r#"event aws_cloudwatch_log_group.it["orders"] null 1"#]
    );
    assert_holds(service.text(&format!("/checks/{}", check["id"])), "This check was partial");
    assert_eq!(first["effort"]["reads"], 6);
    assert_eq!(service.get("workspaces/app")["last_success_at"], workspace["last_success_at"]);
    assert_eq!(items(&service.list("findings?state=open")).len(), 2);
    assert_eq!(service.metric(r#"events_total{source="sqs",result="malformed"}"#), 1.0);

    // A group is read with its own rules, and so only the rule that nobody manages is news.
    let group = sandbox
        .terraform("app", &["show", "-json"])
        .split('"')
        .find(|text| text.starts_with("sg-"))
        .unwrap()
        .to_owned();
    sandbox.boto(&format!("client('ec2').authorize_security_group_ingress(GroupId={group:?}, IpProtocol='tcp', FromPort=22, ToPort=22, CidrIp='0.0.0.0/0')"));
    put_events(&sandbox, &[call("AuthorizeSecurityGroupIngress", json!({"groupId": group}))]);
    let alert = hook.wait_for(3);
    assert_eq!(news(&alert), [format!("new aws_security_group.web {DANA}")]);
    assert_holds(&alert["data"]["events"][0]["finding"]["summary"], "Port 22 was opened");

    // The whole check has no news of what the partial ones have told.
    service.check_succeeds("app");
    let mut rest = news(&hook.wait_for(4));
    rest.sort();
    assert_eq!(
        rest,
        [r#"new aws_cloudwatch_log_group.it["refunds"] null"#, r#"resolved aws_cloudwatch_log_group.it["audit"] null"#]
    );
}

#[test]
fn a_storm_is_one_check_a_kill_loses_nothing_and_a_creation_is_listed() {
    let sandbox = Sandbox::with_aws("tofu");
    let source = apply_queue(&sandbox);
    sandbox.write("app/main.tf", CODE);
    sandbox.apply("app");
    sandbox.wrapper(
        "wrapper",
        "while [ \"$1\" = plan ] && [ -e \"$HOME/hold\" ]; do touch \"$HOME/held\"; sleep 0.1; done",
    );
    let hook = Receiver::start();
    let listing = "binary = './wrapper'\nsettle = '0s'\nunmanaged = true\nunmanaged_schedule = '300d'\nunmanaged_types = ['aws_cloudwatch_log_group', 'aws_iam_user']\n";
    let config = [sandbox.workspace_table("app"), listing.into(), hook.table("hook", "webhook"), source].concat();
    let service = sandbox.serve(&config);
    service.first_check("app");
    eventually("the baseline", || service.get("coverage")["listings"][0]["coverage"].get(0).map(drop));

    // No event tells of the user, and its type is not listed again.
    sandbox.boto(
        "client('logs').create_log_group(logGroupName='debugging')\nclient('iam').create_user(UserName='untold')",
    );
    put_events(&sandbox, &[call("CreateLogGroup", json!({"logGroupName": "debugging"}))]);
    assert_eq!(news(&hook.wait_for(1)), [format!("new unmanaged.aws_cloudwatch_log_group[\"debugging\"] {DANA}")]);
    let earlier_checks = items(&service.list("checks")).len();
    service.stop(Signal::TERM);

    set_retention(&sandbox, "orders", 3);
    let storm = Vec::from_iter((0..250).map(|number| {
        log_group_call("TagLogGroup", json!({"logGroupName": "orders", "tags": {"n": number.to_string()}}))
    }));
    // moto goes on with the stopped service's long poll, and would hide from the next what that gets.
    sandbox.boto("q = client('sqs'); q.receive_message(QueueUrl=q.list_queues()['QueueUrls'][0], WaitTimeSeconds=10)");
    put_events(&sandbox, &storm);
    sandbox.write("home/hold", "");
    let service = sandbox.serve(&config);
    eventually("the check", || sandbox.path("home/held").exists().then_some(()));
    let left = "q = client('sqs'); a = q.get_queue_attributes(QueueUrl=q.list_queues()['QueueUrls'][0], AttributeNames=['All'])['Attributes']\n\
        assert a['ApproximateNumberOfMessages'] == a['ApproximateNumberOfMessagesNotVisible'] == '0'";
    eventually("the deletion", || {
        (sandbox.run("python3", &["-c", &format!("from boto3 import client\n{left}")]).code == 0).then_some(())
    });
    service.stop(Signal::KILL);
    std::fs::remove_file(sandbox.path("home/hold")).unwrap();

    let service = sandbox.serve(&config);
    assert_eq!(news(&hook.wait_for(2)), [format!("new aws_cloudwatch_log_group.it[\"orders\"] {DANA}")]);
    assert_eq!(items(&service.list("checks")).len(), earlier_checks + 1);
}

/// Azure's and Google's feeds. Both answer in pages, and the first is empty. A row shows for as long as it is in the list.
fn feeds(rows: Arc<Mutex<Vec<Value>>>) -> String {
    let google_calls = Arc::new(Mutex::new(Vec::<Instant>::new()));
    serve(axum::Router::new().fallback(async move |uri: Uri, headers: HeaderMap, Json(request): Json<Value>| {
        if headers["authorization"] != "Bearer planted-feed-token" {
            return (StatusCode::UNAUTHORIZED, Json(json!({})));
        }
        let is_google = uri.path() == "/v2/entries:list";
        let rows = Vec::from_iter(
            rows.lock().unwrap().iter().filter(|row| row["protoPayload"].is_object() == is_google).cloned(),
        );
        let answer = if is_google {
            let mut calls = google_calls.lock().unwrap();
            calls.push(Instant::now());
            assert!(calls.iter().filter(|at| at.elapsed() < Duration::from_secs(60)).count() <= 60, "over the quota");
            assert_eq!(request["resourceNames"], json!(["projects/shop"]));
            if request["pageToken"] == "next" { json!({"entries": rows}) } else { json!({"nextPageToken": "next"}) }
        } else {
            assert!(
                request["options"]["$top"].as_u64().unwrap() <= 1000
                    && uri.query().unwrap().starts_with("api-version=")
            );
            if request["options"]["$skipToken"] == "next" {
                json!({"data": rows})
            } else {
                json!({"data": [], "$skipToken": "next"})
            }
        };
        (StatusCode::OK, Json(answer))
    }))
}

#[test]
fn the_other_sources_name_their_authors_and_say_when_they_are_down() {
    let mut sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one", "two", "three", "four"]));
    sandbox.apply("app");
    sandbox.set("EVENT_SECRET", SECRET);
    let (hook, feed) = (Receiver::start(), Arc::new(Mutex::new(Vec::new())));
    let url = feeds(feed.clone());
    let token = "token_command = ['echo', 'planted-feed-token']";
    let config = format!(
        "{}{}[[event_source]]\ntype = 'http'\nsecret = {{ env = 'EVENT_SECRET' }}\n\
         [[event_source]]\ntype = 'azure'\nurl = {url:?}\nsubscriptions = ['s1']\n{token}\n\
         [[event_source]]\ntype = 'google'\nurl = {url:?}\nprojects = ['shop']\n{token}\n\
         [[event_source]]\nname = 'expired'\ntype = 'google'\nurl = {url:?}\nprojects = ['shop']\ntoken_command = ['echo', 'old']\n\
         [[event_source]]\nname = 'quiet'\ntype = 'http'\nsecret = {{ env = 'EVENT_SECRET' }}\nsilent_after = '1s'\n",
        sandbox.workspace_table("app"),
        hook.table("hook", "webhook"),
    );
    let service = sandbox.serve(&config);
    service.first_check("app");
    let post = |body: Value, secret: &str| {
        let (body, now) = (body.to_string(), Timestamp::now().as_second());
        let signature = standardwebhooks::Webhook::new(secret).unwrap().sign("id", now, body.as_bytes()).unwrap();
        let request = service
            .request(Method::POST, "/hooks/events/http")
            .header("webhook-id", "id")
            .header("webhook-timestamp", now);
        request.header("webhook-signature", signature).body(body).send().unwrap().status().as_u16()
    };
    assert_eq!(post(json!({"workspace": "app"}), "whsec_b3RoZXI="), 403);
    assert_eq!([post(json!({"workspace": "typo"}), SECRET), post(json!([]), SECRET)], [404, 400]);

    // The cloud shows this change only after its event has been checked once.
    assert_eq!(post(json!({"objects": ["one"], "author": "dana"}), SECRET), 202);
    eventually("the check", || {
        (rows(&service.list("checks"), &["trigger", "status"])[0] == "event succeeded").then_some(())
    });
    cloud.paint("one", "red");
    assert_eq!(news(&hook.wait_for(1)), ["new restapi_object.one dana"]);

    let now = Timestamp::now().to_string();
    cloud.paint("two", "red");
    feed.lock().unwrap().push(
        json!({"properties": {"targetResourceId": "two", "changeAttributes": {"timestamp": now, "changedBy": "erin"}}}),
    );
    assert_eq!(news(&hook.wait_for(2)), ["new restapi_object.two erin"]);
    cloud.paint("three", "red");
    let entry = json!({"methodName": "v1.things.patch", "resourceName": "projects/shop/things/three", "authenticationInfo": {"principalEmail": "finn"}});
    feed.lock().unwrap().push(json!({"timestamp": now, "protoPayload": entry}));
    assert_eq!(news(&hook.wait_for(3)), ["new restapi_object.three finn"]);

    // The normal plan after the refresh-only one reads nothing again.
    cloud.paint("four", "red");
    service.check_succeeds("app");
    cloud.paint("four", "green");
    assert_eq!(post(json!({"workspace": "app"}), SECRET), 202);
    assert_eq!(news(&hook.wait_for(5)), ["changed restapi_object.four null"]);
    let fields = [
        "trigger",
        "targets",
        "effort/normal_plans",
        "effort/refresh_only_plans",
        "effort/reads",
        "effort/remembered_reads",
    ];
    assert_eq!(rows(&service.list("checks"), &fields)[0], "event null 1 1 4 4");

    let overview = service.text("/");
    assert_holds(&overview, "The event source expired is down");
    assert_holds(&overview, "The event source quiet is silent");
    assert_eq!(
        [r#"event_source_failing{source="expired"}"#, r#"event_source_failing{source="google"}"#]
            .map(|it| service.metric(it)),
        [1.0, 0.0]
    );
    let doctor = sandbox.anchorwatch(&["doctor"]).expect(1).stdout;
    for line in [
        "ok    event source azure",
        "FAIL  event source expired: the feed answered 401",
        "FAIL  event source quiet: it has been silent",
    ] {
        assert_holds(&doctor, line);
    }
    assert!(!service.log().contains("planted"));
}
