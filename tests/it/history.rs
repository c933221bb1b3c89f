//! What only a series of checks can tell.

use serde_json::json;

use crate::support::*;

const STATE: [&str; 4] = ["address", "state", "resolution", "absorbed"];

#[test]
fn absorbed_drift_stays_open_until_it_is_undone_or_accepted() {
    let sandbox = Sandbox::with_aws("tofu");
    let role = r#"resource "aws_iam_role" "app" {
      name               = "app"
      assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "1" } }] })
    }
    resource "aws_ebs_volume" "disk" {
      availability_zone = "us-east-1a"
      size              = 8
    }"#;
    sandbox.write("app/main.tf", role);
    sandbox.apply("app");
    let service = sandbox.serve(&sandbox.workspace_table("app"));
    service.first_check("app");
    let set_type = |kind: &str| {
        sandbox.boto(&format!("ec2 = client('ec2')\nec2.modify_volume(VolumeId=ec2.describe_volumes()['Volumes'][0]['VolumeId'], VolumeType='{kind}')"));
    };
    set_type("standard");
    sandbox.boto("client('iam').put_role_policy(RoleName='app', PolicyName='extra', PolicyDocument='{\"Version\": \"2012-10-17\", \"Statement\": [{\"Effect\": \"Allow\", \"Action\": \"*\", \"Resource\": \"*\"}]}')");
    service.check_succeeds("app");
    let findings = || {
        let mut all = rows(&service.list("findings"), &STATE);
        all.sort();
        all
    };
    assert_eq!(findings(), ["aws_ebs_volume.disk open null false", "aws_iam_role.app open null false"]);
    let triage = format!("findings/{}/triage", service.list("findings?address=aws_iam_role.app")[0]["id"]);
    let accept = || service.post_json(&triage, serde_json::json!({"action": "accept"})).1["state"].clone();
    assert_eq!(accept(), "open");

    sandbox.apply("app");
    for _ in 0..2 {
        service.check_succeeds("app");
        assert_eq!(findings(), ["aws_ebs_volume.disk open null true", "aws_iam_role.app open null true"]);
    }

    assert_eq!(accept(), "resolved");
    service.check_succeeds("app");
    let cleared = service.post_json(&triage, json!({"action": "clear"})).1;
    assert_eq!((&cleared["state"], &cleared["episodes"]), (&json!("open"), &json!(1)));
    service.check_succeeds("app");
    assert_eq!(findings(), ["aws_ebs_volume.disk open null true", "aws_iam_role.app open null true"]);
    assert_eq!(accept(), "resolved");
    service.check_succeeds("app");
    set_type("gp2");
    // The state now holds the drifted type, and a later full check must not take the way back for new drift.
    for comment in ["", "", "# edited"] {
        sandbox.write("app/notes.tf", comment);
        service.check_succeeds("app");
        assert_eq!(
            findings(),
            ["aws_ebs_volume.disk resolved reverted true", "aws_iam_role.app resolved accepted true"]
        );
    }
}

#[test]
fn a_finding_changes_follows_a_move_and_says_how_it_ended() {
    let sandbox = Sandbox::new("terraform");
    let cloud = RestCloud::start();
    let receiver = Receiver::start();
    sandbox.write("app/things.tf", cloud.workspace(&["one"]));
    sandbox.apply_one_file("app");
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &receiver.table("ops", "webhook")));
    service.first_check("app");
    let paint = |colour: &str| cloud.objects.lock().unwrap().get_mut("/things/one").unwrap()["colour"] = colour.into();
    let check = || drop(service.check_succeeds("app"));

    paint("red");
    check();
    paint("green");
    check();
    sandbox.edit("app/things.tf", "\"restapi_object\" \"one\"", "\"restapi_object\" \"uno\"");
    sandbox.write("app/moved.tf", "moved {\n from = restapi_object.one\n to = restapi_object.uno\n}\n");
    check();
    assert_eq!(rows(&service.list("findings"), &["id", "address", "state"]), ["1 restapi_object.uno open"]);
    sandbox.edit("app/things.tf", "blue", "green");
    check();
    sandbox.apply("app");
    sandbox.edit("app/things.tf", "green", "pink");
    check();
    let unchanged = service.check_succeeds("app");
    assert_eq!((&unchanged["effort"]["normal_plans"], &unchanged["open_findings"]), (&json!(0), &json!(1)));
    sandbox.apply("app");
    check();
    sandbox.delete_file_of("app");
    check();
    sandbox.apply("app");
    check();

    let history = |id: u8| rows(&service.list(&format!("findings/{id}/history")), &["event", "finding/kind"]);
    assert_eq!(history(1), ["new changed", "changed changed", "resolved changed"]);
    assert_eq!(history(2), ["new unapplied", "resolved unapplied"]);
    assert_eq!(rows(&service.list("findings"), &["resolution"]), ["recreated", "applied", "adopted"]);
    service.wait_for_the_outbox("ops");
    assert_eq!(receiver.requests().len(), 7);
}

#[test]
fn a_diff_that_outlives_an_apply_is_perpetual() {
    let sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one"]));
    sandbox.apply("app");
    sandbox.edit("app/main.tf", "blue", "ultraviolet");
    let service = sandbox.serve(&sandbox.workspace_table("app"));
    service.first_check("app");
    assert_eq!(rows(&service.list("findings"), &["kind"]), ["unapplied"]);

    // A cloud that takes the value, and keeps the old one.
    sandbox.apply("app");
    cloud.objects.lock().unwrap().get_mut("/things/one").unwrap()["colour"] = "blue".into();
    sandbox.terraform("app", &["apply", "-refresh-only", "-auto-approve"]);
    for _ in 0..2 {
        service.check_succeeds("app");
        assert_eq!(rows(&service.list("findings"), &["kind", "state"]), ["perpetual open"]);
    }
}

#[test]
fn refresh_only_mode_runs_no_normal_plan_and_resolves_no_planned_finding() {
    let sandbox = Sandbox::new("tofu");
    sandbox.apply_one_file("app");
    sandbox.write("app/more.tf", "resource \"terraform_data\" \"more\" {}\n");
    sandbox.serve(&sandbox.workspace_table("app")).first_check("app");

    sandbox.write("app/more.tf", "");
    sandbox.delete_file_of("app");
    let service = sandbox.serve(&(sandbox.workspace_table("app") + "mode = \"refresh-only\"\n"));
    assert_eq!(service.check_succeeds("app")["effort"]["normal_plans"], 0);
    assert_eq!(
        rows(&service.list("findings?state=open"), &["address", "kind", "on_apply"]),
        ["local_file.it deleted unknown", "terraform_data.more unapplied create"]
    );
}

#[test]
fn new_code_on_a_drifted_resource_is_news() {
    let sandbox = Sandbox::new("tofu");
    let cloud = RestCloud::start();
    let receiver = Receiver::start();
    sandbox.write("app/main.tf", cloud.workspace(&["one"]).replace("colour", "size = 1, colour"));
    sandbox.apply("app");
    cloud.paint("one", "red");
    let service = sandbox.serve(&(sandbox.workspace_table("app") + &receiver.table("ops", "webhook")));
    service.first_check("app");
    sandbox.edit("app/main.tf", "size = 1", "size = 2");
    service.check_succeeds("app");
    assert_holds(&service.get("findings/1")["summary"], "The code also changes data.size from 1 to 2.");
    // Taking the edit back is no news.
    sandbox.edit("app/main.tf", "size = 2", "size = 1");
    service.check_succeeds("app");
    service.wait_for_the_outbox("ops");
    assert_eq!(receiver.events(), ["new restapi_object.one", "changed restapi_object.one"]);
}

const GROUP: &str = r#"
resource "aws_security_group" "db" {
  name    = "db"
  ingress = []
}
"#;

#[test]
fn a_different_change_always_alerts_and_a_suggested_rule_hides_only_what_came_back() {
    let sandbox = Sandbox::with_aws("tofu");
    let receiver = Receiver::start();
    sandbox.write("app/main.tf", GROUP);
    sandbox.apply("app");
    let service =
        sandbox.serve(&(sandbox.workspace_table("app") + &receiver.table("ops", "webhook") + "flap_after = 2\n"));
    service.first_check("app");
    let in_cloud = |calls: &[&str]| {
        let group = "ec2 = client('ec2')\nid = ec2.describe_security_groups(GroupNames=['db'])['SecurityGroups'][0]['GroupId']
def rule(verb, port, cidr): getattr(ec2, verb + '_security_group_ingress')(GroupId=id, IpProtocol='tcp', FromPort=port, ToPort=port, CidrIp=cidr)
def tag(verb, name): getattr(ec2, verb + '_tags')(Resources=[id], Tags=[{'Key': name, 'Value': 'x'}])";
        sandbox.boto(&format!("{group}\n{}", calls.join("\n")));
    };
    let open = "rule('authorize', 22, '10.1.2.3/32')";
    let close = "rule('revoke', 22, '10.1.2.3/32')";
    let steps = [
        &[open, "tag('create', 'Once')"][..],
        &[close, "tag('delete', 'Once')"],
        &[open],
        &[close],
        &["rule('authorize', 22, '0.0.0.0/0')"],
        &["rule('revoke', 22, '0.0.0.0/0')"],
        &[open],
    ];
    for calls in steps {
        in_cloud(calls);
        service.check_succeeds("app");
    }
    service.wait_for_the_outbox("ops");
    let fields = ["event", "flapping", "finding/id", "finding/severity"];
    let heard: Vec<_> = receiver.accepted().iter().flat_map(|body| rows(&body["data"]["events"], &fields)).collect();
    assert_eq!(
        heard,
        [
            "new false 1 high",
            "resolved false 1 high",
            "recurring true 1 high",
            "new false 2 critical",
            "resolved false 2 critical"
        ]
    );

    let page = service.text("/repeats");
    let suggested = page[page.find("[[ignore]]").unwrap()..].split('<').next().unwrap().replace("&quot;", "\"");
    assert!(!suggested.contains("Once"), "{suggested}");
    sandbox.write("rules.toml", suggested);
    let check = || sandbox.check(&["app", "--config", "rules.toml"]);
    check().expect(0);
    in_cloud(&["rule('authorize', 22, '0.0.0.0/0')"]);
    assert_eq!(rows(&check().expect(2).workspace()["findings"], &["severity"]), ["critical"]);
}
