//! `fix`, on real providers.

use crate::support::*;
use crate::verdicts::{drifted_estate, verdicts};

impl Sandbox {
    fn fix(&self, folder: &str, address: &str, strategy: &str, more: &[&str]) -> Output {
        self.anchorwatch(&[&["fix", folder, address, "--strategy", strategy, "--tool", self.tool], more].concat())
    }
}

#[test]
fn the_estates_findings_are_fixed_or_explained() {
    let sandbox = drifted_estate("terraform");
    sandbox.run("git", &["init", "-q"]).expect(0);
    let untouched = sandbox.files("estate");
    for (address, strategy, words) in [
        ("aws_ssm_parameter.rotated", "adopt", "a secret never enters a patch"),
        ("aws_security_group.contested", "adopt", "ingress at perpetual.tf:34"),
        ("aws_cloudwatch_log_stream.replaced", "adopt", "depends_on at perpetual.tf:16"),
        ("aws_ecr_repository.deleted", "ignore", "remove it from the code at drift.tf:27"),
        ("aws_vpc.main", "adopt", "aws_vpc.main has no finding"),
    ] {
        let refused = sandbox.fix("estate", address, strategy, &["--write"]).expect(1);
        assert_holds(&refused.stderr, words);
        assert!(refused.stdout.is_empty() && !refused.stderr.contains("planted-secret"));
    }
    assert_holds(sandbox.fix("estate", "aws_network_acl.edge", "revert", &[]).expect(1).stderr, "will not help");
    let ranker = r#"module.logs["ranker"].aws_cloudwatch_log_group.this"#;
    let revert = sandbox.fix("estate", ranker, "revert", &[]).expect(0);
    assert_holds(&revert.stdout, &format!("terraform apply '-target={ranker}' "));
    assert_holds(&revert.stderr, "It also moves aws_sns_topic.old_name to aws_sns_topic.new_name");

    sandbox.write("fix.patch", sandbox.fix("estate", "aws_sns_topic.renamed", "adopt", &[]).expect(0).stdout);
    assert_eq!(sandbox.files("estate"), untouched);
    sandbox.run("git", &["apply", "fix.patch"]).expect(0);
    assert_eq!(sandbox.read("estate/terraform.tfvars"), "topic_title = \"Pager \\\"$${loud}\\\" <!channel>\"\n");

    for (address, file, line) in [
        (
            "aws_ecr_repository.tagged",
            "drift.tf",
            r#"merge(local.common_tags, { Name = "tagged", "cost:centre" = "4711" })"#,
        ),
        ("aws_network_acl.inline", "drift.tf", "    cidr_block = \"10.4.0.0/16\"\n    from_port  = 5601"),
        ("aws_network_acl.edge", "drift.tf", "to = aws_network_acl_rule.edge_ingress_50"),
        ("aws_security_group.cache", "drift.tf", "security_group_id = aws_security_group.cache.id\n  type "),
        ("aws_iam_role.indexer", "drift.tf", "resource \"aws_iam_role_policy_attachment\" \"indexer_spare\""),
        ("aws_iam_role_policy.widened", "drift.tf", r#"Action = ["es:ESHttpGet", "es:*"]"#),
        ("aws_sns_topic.decrypted", "drift.tf", "  name = \"decrypted\"\n}"),
        (ranker, "drift.tf", "{ crawler = 30, ranker = 14 }"),
        ("aws_ec2_managed_prefix_list.respelled", "perpetual.tf", "cidr = \"fd00:ab::/48\""),
    ] {
        sandbox.fix("estate", address, "adopt", &["--write"]).expect(0);
        assert_holds(sandbox.read(&format!("estate/{file}")), line);
    }
    let ignored =
        sandbox.fix("estate", "module.stamped.aws_cloudwatch_log_group.this", "ignore", &["--write"]).expect(0);
    assert_holds(&ignored.stdout, "+    ignore_changes = [tags[\"Run\"]]");
    assert_holds(&ignored.stderr, "also hides that in module.logs[\"crawler\"]");

    sandbox.terraform("estate", &["fmt", "-check", "-recursive"]);
    let mut left = verdicts(&sandbox.check(&["estate"]).expect(2).workspace());
    left.retain(|verdict| !verdict.contains("unapplied"));
    let addresses: Vec<_> = left.iter().map(|verdict| verdict.split(' ').next().unwrap()).collect();
    assert_eq!(addresses, ["aws_ecr_repository.deleted", "aws_security_group.contested", "aws_ssm_parameter.rotated"]);
}

#[test]
fn a_patch_is_written_only_when_proved_and_keeps_the_file_as_it_was_saved() {
    let sandbox = Sandbox::with_aws("tofu");
    let code = r#"variable "token" {
  sensitive = true
  default   = "planted-secret"
}
locals { days = 30 }
resource "aws_cloudwatch_log_group" "one" {
  name              = "one"
  retention_in_days = local.days # as agreed
}
resource "aws_cloudwatch_log_group" "two" {
  name              = "two"
  retention_in_days = local.days
}"#;
    let saved = |code: &str| format!("\u{feff}{}", code.replace('\n', "\r\n"));
    sandbox.write("my app/café.tf", saved(code));
    sandbox.apply("my app");
    sandbox.boto("client('logs').put_retention_policy(logGroupName='one', retentionInDays=7)");

    // The local is shared, so its proof fails, and the value is written on the spot.
    let fix = sandbox.fix("my app", "aws_cloudwatch_log_group.one", "adopt", &[]).expect(0);
    assert!(!fix.stdout.contains("planted-secret"));
    sandbox.write("fix.patch", fix.stdout);
    sandbox.run("git", &["-C", "my app", "apply", "../fix.patch"]).expect(0);
    assert_eq!(sandbox.read("my app/café.tf"), saved(&code.replace("local.days #", "7 #")));

    // A patch that leaves another finding in place of the first is shown, and not written.
    let edited = saved(&code.replace("\"one\"\n", "\"one\"\n  tags              = { A = \"b\" }\n"));
    sandbox.write("my app/café.tf", &edited);
    let fix =
        sandbox.fix("my app", "aws_cloudwatch_log_group.one", "adopt", &["--write", "--format=json"]).expect(1).json();
    assert_eq!(fix["outcome"], "unverified");
    assert_holds(rows(&fix["remaining"], &["address", "kind"]).join(","), "aws_cloudwatch_log_group.one unapplied");
    assert!(!fix.to_string().contains("planted-secret"));
    assert_eq!(sandbox.read("my app/café.tf"), edited);
    let revert = sandbox.fix("my app", "aws_cloudwatch_log_group.one", "revert", &[]).expect(0);
    assert_holds(&revert.stderr, "also applies the code's pending change to tags.A");
}
